"""Events in the shape of StreamSets' Windowing Aggregator, alerts and NOTIFY."""

import math
import time

import pytest
from scenarios import AGGREGATES, WINDOWS, Readings
from support import (
    CYCLE,
    FLAGGED,
    SIMPLE,
    SUM,
    config,
    create_stream,
    field,
    refresh,
    refusal,
    sliding,
    tumbling,
)

from harness import exact

TEN = tumbling(10)
DOUBLES = {"t": "integer", "v": "double"}


def bodies(db, kind="%"):
    return db.column("SELECT body FROM s_events WHERE type LIKE ? ORDER BY event_id", kind)


def closed(db, rows, *fields, columns=DOUBLES, window=TEN, events=None, **settings):
    """A stream that has taken in the rows and been advanced to 30."""
    db.create_table("r", columns)
    create_stream(db, config(window, *fields, events=events or {}, **settings))
    db.insert("r", rows)
    db.execute("SELECT wr_advance('s', 30)")


DEVIATION = {"type": "DoubleStdDevAggregatable", "count": 2, "total": 3.0, "totalSquare": 5.0}
SHAPES = {
    ("count", None): {"type": "CounterAggregatable", "count": 2},
    ("sum", None): {"type": "DoubleSumAggregatable", "count": 2, "sum": 3.0},
    ("sum", "integer"): {"type": "LongSumAggregatable", "count": 2, "sum": 3},
    ("mean", None): {"type": "DoubleAvgAggregatable", "count": 2, "total": 3.0, "average": 1.5},
    ("avg", "integer"): {"type": "LongAvgAggregatable", "count": 2, "total": 3, "average": 2},
    ("min", None): {"type": "DoubleMinAggregatable", "min": 1.0},
    ("min", "integer"): {"type": "LongMinAggregatable", "min": 1},
    ("max", None): {"type": "DoubleMaxAggregatable", "max": 2.0},
    ("max", "integer"): {"type": "LongMaxAggregatable", "max": 2},
    ("stddev", None): {**DEVIATION, "stdDev": 0.7071067811865476},
    ("standard_deviation", None): {**DEVIATION, "stdDev": 0.7071067811865476},
    ("stddev_pop", None): {**DEVIATION, "stdDev": 0.5},
    ("var_pop", None): {"type": "var_pop", "value": 0.25},
    ("median", None): {"type": "median", "value": 1.5},
    ("last", None): {"type": "last", "value": 2.0},
    ("unique", None): {"type": "unique", "value": [1.0, 2.0]},
    ("integral", None): {"type": "integral", "value": 1.0},
}


def test_the_body_for_each_function(db):
    fields = [field(name, "v", f"{name} {kind}", **({"type": kind} if kind else {})) for name, kind in SHAPES]
    fields[-1]["max_gap"] = 5
    closed(db, [(1, 1.0), (2, 2.0)], *fields)
    expected = [
        {
            "name": f["to_field"],
            "time": 10_000,
            "complete": True,
            "aggregatable": {"name": f["to_field"], **shape},
        }
        for f, shape in zip(fields, SHAPES.values(), strict=True)
    ]
    assert exact(bodies(db)) == exact(expected)


def test_the_columns(db):
    closed(db, [(1, 1.0)])
    (event,) = db.records("SELECT * FROM s_events")
    assert list(event) == ["event_id", "type", "version", "creation_timestamp", "body"]
    assert (event["type"], event["version"]) == ("rolling.window.aggregator", 1)
    assert abs(event["creation_timestamp"] / 1000 - time.time()) < 60
    assert isinstance(db.raw("SELECT body FROM s_events")[0][0], str)


def test_a_body_may_be_jsonb(pg):
    closed(pg, [(1, 1.0)], events={"text": False})
    assert pg.row("SELECT pg_typeof(body)::text, body ->> 'name' FROM s_events") == ("jsonb", "sum")


def test_all_aggregators(db):
    closed(db, [(1, 1.0)], SUM, field("count"), events={"all_aggregators": True})
    assert bodies(db, "rolling.window.all.aggregators") == [bodies(db, "rolling.window.aggregator")]
    assert len(bodies(db)) == 3


def test_per_aggregator_can_be_switched_off(db):
    closed(db, [(1, 1.0)], events={"all_aggregators": True, "per_aggregator": False})
    assert db.column("SELECT type FROM s_events") == ["rolling.window.all.aggregators"]


def test_groups_and_partitions(db):
    rows = [(1, 1.0, "a", 7), (2, 2.0, None, 7), (3, 4.0, "a", 7)]
    closed(
        db,
        rows,
        field("sum", "v", group_by="g"),
        columns={**DOUBLES, "g": "text", "m": "integer"},
        partition_by=["m"],
    )
    groups = {
        "a": {"name": "a", "type": "DoubleSumAggregatable", "count": 2, "sum": 5.0},
        "null": {"name": "null", "type": "DoubleSumAggregatable", "count": 1, "sum": 2.0},
    }
    aggregatable = {"name": "sum", "type": "GroupByAggregatable", "groups": groups}
    assert bodies(db) == [
        {"name": "sum", "time": 10_000, "complete": True, "partition": {"m": 7}, "aggregatable": aggregatable}
    ]


def test_empty_windows_and_infinities(db):
    closed(db, [(1, math.inf), (21, -math.inf)], field("mean", "v"), window=tumbling(10, emit_empty=True))
    figures = [[body["aggregatable"][key] for key in ("count", "total", "average")] for body in bodies(db)]
    assert figures == [[1, "Infinity", "Infinity"], [0, 0, None], [1, "-Infinity", "-Infinity"]]


def test_an_event_comes_on_completion_correction_and_flush(db):
    def events(sql):
        db.execute(f"DELETE FROM s_events; {sql}; SELECT wr_refresh()")
        return [(body["time"], body["complete"], body["aggregatable"]["sum"]) for body in bodies(db)]

    db.create_table("r", SIMPLE)
    create_stream(db, config(TEN, events={}))
    assert events("INSERT INTO r VALUES (1, 1)") == []
    assert events("INSERT INTO r VALUES (12, 2)") == [(10_000, 1, 1)]
    assert events("INSERT INTO r VALUES (2, 4), (13, 8)") == [(10_000, 1, 5)]
    assert events("UPDATE r SET t = 3 WHERE t = 2") == []
    assert events("SELECT wr_rebuild('s')") == []
    assert events("SELECT wr_flush('s')") == [(13_000, 0, 10)]


@pytest.mark.parametrize("kind", ["cycle", "run", "dead_band", "session", "count", "tumbling", "sliding"])
def test_both_engines_write_the_same_bodies(pg, sqlite, kind):
    written = []
    for db in (pg, sqlite):
        readings = Readings(kind)
        db.create_table("r", readings.columns, [readings.stored(readings.next()) for _ in range(60)])
        create_stream(
            db, readings.config(WINDOWS[kind], AGGREGATES, order_by=["id"], events={"all_aggregators": True})
        )
        db.execute("UPDATE r SET x = 1 WHERE id % 9 = 0; SELECT wr_flush('s')")
        written.append(sorted(db.raw("SELECT type, body FROM s_events")))
    name = WINDOWS[kind]["type"].replace("tumbling", "rolling")
    assert {kind for kind, _ in written[0]} == {f"{name}.window.aggregator", f"{name}.window.all.aggregators"}
    assert written[0] == written[1]


def test_each_sliding_window_has_its_event(db):
    closed(db, [(7, 1.0), (12, 2.0)], window=sliding(10, 5))
    assert [(body["time"], body["aggregatable"]["sum"]) for body in bodies(db)] == [
        (10_000, 1),
        (15_000, 3),
        (20_000, 2),
    ]


def test_an_alert_comes_once_when_its_condition_becomes_true(db):
    def alerts(sql):
        db.execute(f"DELETE FROM s_events; {sql}; SELECT wr_refresh()")
        return [(body["name"], body["row"]["t"], body["row"]["max"]) for body in bodies(db)]

    db.create_table("r", FLAGGED)
    rules = [
        {"name": 'too "hot"', "when": "max > 90"},
        {"name": "cold", "when": "max < 5 AND window_complete"},
    ]
    create_stream(db, config(CYCLE, field("max", "v"), alerts=rules))
    assert alerts("INSERT INTO r VALUES (1, 80, false)") == []
    assert alerts("INSERT INTO r VALUES (2, 91, false)") == [('too "hot"', 1, 91)]
    assert db.column("SELECT type FROM s_events") == ["alert"]
    assert list(bodies(db)[0]["row"]) == db.names("SELECT * FROM s")
    assert alerts("INSERT INTO r VALUES (3, 95, true), (4, 1, false)") == []
    assert alerts("INSERT INTO r VALUES (5, 2, true), (6, 99, true)") == [
        ("cold", 4, 2),
        ('too "hot"', 6, 99),
    ]
    assert alerts("UPDATE r SET v = 50 WHERE t = 6") == []
    assert alerts("UPDATE r SET v = 92 WHERE t = 6") == [('too "hot"', 6, 92)]


def test_an_alert_is_checked_at_creation(db):
    db.create_table("r", SIMPLE)
    for when in ("nothing_here > 1", "sum > 1) OR (true"):
        assert "alerts[0].when" in refusal(db, config(TEN, alerts=[{"name": "a", "when": when}]), "stream")
    assert "per_aggregator" in refusal(db, config(TEN, events={"per_agregator": True}), "stream")


def test_notify_comes_after_the_commit_and_only_after_a_change(pg):
    pg.create_table("r", SIMPLE)
    create_stream(pg, config(TEN))
    listener = pg.connect()
    listener.execute("LISTEN windrow")

    def heard():
        return [note.payload for note in listener.connection.notifies(timeout=0.3)]

    refresh(pg)
    pg.execute("BEGIN; INSERT INTO r VALUES (1, 1); SELECT wr_refresh(); ROLLBACK")
    pg.execute("BEGIN; INSERT INTO r VALUES (1, 1); SELECT wr_refresh()")
    assert heard() == []
    pg.execute("COMMIT")
    assert [note.payload for note in listener.connection.notifies(timeout=20, stop_after=1)] == ["s"]
    assert heard() == []


def test_events_are_turned_on_while_a_window_before_the_horizon_waits_for_a_measure(db):
    settings = config(TEN, field("integral", "v"), allowed_lateness=10)
    db.create_table("r", DOUBLES, [(5, 2.0), *((t, None) for t in range(6, 1000))])
    create_stream(db, settings)
    db.insert("r", [(1000, None)])
    refresh(db)
    db.execute("SELECT wr_rebuild('s', ?)", {**settings, "events": {}})
    db.insert("r", [(1001, 2.0)])
    refresh(db)
    assert db.column("SELECT integral FROM s WHERE t < 20 ORDER BY t") == [10, 20]
    assert [body["aggregatable"]["value"] for body in bodies(db, "%.aggregator")[:2]] == [10, 20]
