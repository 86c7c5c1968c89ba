"""A stream's `outputs` and `having`: in its table, its changes, its events and its alerts."""

import random

import pytest
from derived import CASES, OUTPUTS, RISE
from scenarios import QUICK_WINDOWS, TIMES, WINDOWS, Readings
from signal_scenarios import SIGNAL_WINDOWS, Samples, signal_settings
from support import (
    SIMPLE,
    assert_sound,
    bag,
    config,
    create_stream,
    create_view,
    field,
    objects,
    refresh,
    refusal,
    tumbling,
)

from .history import History
from .test_histories import LATENESS, LONG_WINDOWS, SEED

GAIN = {"outputs": {"gain": "sum - previous.sum"}}


def play(db, seed, window, case, lateness, rows, batch, rounds):
    rng = random.Random(f"{SEED}{db.engine}{seed}{lateness}")
    readings = Readings(rng.random(), rng.choice(list(TIMES.values())), ["a", "a", "a", None], batch)
    fields, settings = CASES[case]
    emits = rng.choice(["each_update", "each_update", "when_complete"])
    made = readings.config(
        window, fields, order_by=["id"], emit_window=emits, **settings, **LATENESS[lateness]
    )
    History(db, readings, made, rows, rng.random() < 0.7, batch).play(rounds, lateness != "corrected")
    if lateness == "corrected":
        db.execute("SELECT wr_advance('s')")
        create_view(db, made)
        assert bag(db.rows("SELECT * FROM s")) == bag(db.rows("SELECT * FROM w"))


@pytest.mark.parametrize("lateness", LATENESS)
@pytest.mark.parametrize("kind", QUICK_WINDOWS)
def test_short_history(db, kind, lateness):
    case = list(CASES)[(QUICK_WINDOWS.index(kind) + list(LATENESS).index(lateness) + db.is_sqlite) % 2]
    play(db, kind, WINDOWS[kind], case, lateness, rows=40, batch=6, rounds=14)


@pytest.mark.parametrize(
    ("kind", "lateness"), [("cycle", "corrected"), ("tumbling_empty", "purged"), ("session", "patient")]
)
def test_long_history(db, kind, lateness):
    play(db, kind, LONG_WINDOWS[kind], "having", lateness, rows=1500, batch=30, rounds=8)


@pytest.mark.parametrize("kind", ["contiguous", "run", "tumbling_empty", "cumulative"])
def test_history_with_signals(db, kind):
    rng = random.Random(f"{SEED}{db.engine}{kind}")
    samples, lateness = Samples(rng.random(), machines=["a"], calm=5), rng.choice(list(LATENESS))
    settings = {**signal_settings(rng, is_tall=True), **LATENESS[lateness], "order_by": ["id"]}
    outputs = {"gain": OUTPUTS["gain"], "follows_complete": OUTPUTS["follows_complete"], "rise": RISE}
    fields = [field("count", "amps"), field("integral", "volts", hidden=True)]
    hold_until = rng.choice(["last_row", "now"])
    made = samples.config(SIGNAL_WINDOWS[kind], fields, outputs=outputs, hold_until=hold_until, **settings)
    History(db, samples, made, 40, True).play(12, lateness != "corrected")


def start(db, rows, *fields, **settings):
    db.create_table("r", SIMPLE, rows)
    db.execute("CREATE INDEX by_time ON r (t)")
    create_stream(db, config(tumbling(10), *fields, **settings))


def test_a_correction_reaches_one_window_further(db):
    # With 256 rows to a window, each has a checkpoint of its own.
    start(db, [(t, 1) for t in range(0, 60, 10) for _ in range(256)], **GAIN)
    before = db.value("SELECT max(change_id) FROM s_changes")
    db.insert("r", [(25, 4)])
    refresh(db)
    assert db.rows(
        "SELECT change, t, gain FROM s_changes WHERE change_id > ? ORDER BY change_id", before
    ) == [
        (-1, 20, 0),
        (1, 20, 4),
        (-1, 30, 0),
        (1, 30, -4),
    ]


def test_the_window_before_may_have_been_purged(db):
    start(db, [(1, 5), (11, 7), (21, 1)], **GAIN)
    db.execute("SELECT wr_purge('r', 20)")
    db.insert("r", [(22, 2)])
    refresh(db)
    assert db.rows("SELECT t, gain FROM s ORDER BY t") == [(0, None), (10, 2), (20, -4)]


def test_events_and_alerts_have_outputs_and_nothing_hidden(db):
    fields = field("sum", "v", hidden=True), field("count")
    outputs = {
        "twice": {"expression": "sum * 2", "hidden": True},
        "more": "twice + 1",
        "odd": "count % 2 = 1",
    }
    alerts = [{"name": "low", "when": "more < 10 AND odd"}]
    start(
        db, [(1, 3), (11, -1), (21, 50)], *fields, outputs=outputs, having="sum > 0", events={}, alerts=alerts
    )
    *events, alert = db.column("SELECT body FROM s_events ORDER BY event_id")
    assert [event["aggregatable"] for event in events] == [
        {"name": "count", "type": "CounterAggregatable", "count": 1},
        {"name": "more", "type": "output", "value": 7},
        {"name": "odd", "type": "output", "value": True},
    ]
    assert db.value("SELECT count(*) FROM s_events WHERE body LIKE ?", '%"odd":%true%') == 1
    assert list(alert["row"])[:4] == ["t", "count", "more", "odd"]

    db.execute("DELETE FROM s_events; UPDATE r SET v = 2 - v WHERE t < 20")
    refresh(db)
    assert db.rows("SELECT t, more FROM s ORDER BY t") == [(10, 7), (20, 101)]
    (alert,) = db.column("SELECT body FROM s_events WHERE type = 'alert'")
    assert (alert["row"]["t"], alert["correction"]) == (10, True)
    assert_sound(db)


def test_a_hidden_change_that_no_column_shows_is_no_change(db):
    start(db, [(1, 3), (11, 1)], field("sum", "v", hidden=True), outputs={"big": "sum > 2"}, events={})
    db.execute("UPDATE r SET v = 4 WHERE t = 1")
    assert refresh(db) == 0
    assert db.value("SELECT count(*) FROM s_events") == 1


def test_flushed_windows_have_their_outputs(db):
    start(db, [(1, 3), (11, 8)], emit_window="when_complete", having="sum > 0", **GAIN)
    db.execute("SELECT wr_flush('s')")
    assert db.rows("SELECT t, gain FROM s ORDER BY t") == [(0, None), (10, 5)]
    assert_sound(db)
    db.insert("r", [(2, 1)])
    refresh(db)
    assert db.rows("SELECT t, gain FROM s") == [(0, None)]


def test_an_error_names_the_output_and_loses_nothing(db):
    outputs = {"fine": "sum + 1", "size": "abs(-9223372036854775807 - sum)"}
    start(db, [(1, 0), (12, 0), (31, 0)], outputs=outputs, allowed_lateness=15)
    db.insert("r", [(32, 1)])
    failure = db.error("SELECT wr_refresh('s')")
    assert 'stream "s": output "size", in the window t = 30' in failure

    # The mended SQL is taken although there is a horizon. Final rows stay as they are.
    mended = config(tumbling(10), outputs={"fine": "sum + 2", "size": "abs(sum)"}, allowed_lateness=15)
    db.execute("SELECT wr_rebuild('s', ?)", mended)
    assert db.rows("SELECT t, fine FROM s ORDER BY t") == [(0, 1), (10, 2), (30, 3)]
    assert_sound(db)


def test_new_outputs_replace_the_row_of_a_window_that_ended_at_the_horizon(db):
    start(db, [(1, 1), (11, 2), (35, 3)], allowed_lateness=10)
    outputs = {"twice": "sum * 2"}
    db.execute("SELECT wr_rebuild('s', ?)", config(tumbling(10), outputs=outputs, allowed_lateness=10))
    assert db.rows("SELECT t, twice FROM s ORDER BY t") == [(0, None), (10, 4), (30, 6)]
    assert db.rows("SELECT * FROM wr_check('s')") == []
    later = config(tumbling(10), outputs={"twice": "previous.sum * 2"}, allowed_lateness=10)
    assert "read the window before" in db.error("SELECT wr_rebuild('s', ?)", later)


def test_the_sql_must_be_deterministic(db):
    db.create_table("r", SIMPLE)
    for settings in ({"outputs": {"x": "sum * random()"}}, {"having": "previous.sum > random()"}):
        assert "must be deterministic" in refusal(db, config(tumbling(10), **settings), "stream")


def test_dump_and_drop(db, restore):
    db.create_table("r", SIMPLE, [(1, 3)])
    before = objects(db)
    create_stream(db, config(tumbling(10), **GAIN))
    create_view(db, config(tumbling(10), **GAIN))
    copy = restore(db)
    copy.insert("r", [(11, 5)])
    refresh(copy)
    assert [copy.column(f"SELECT gain FROM {name} ORDER BY t") for name in "sw"] == [[None, 2]] * 2
    db.execute("SELECT wr_drop('s'); SELECT wr_drop('w')")
    assert objects(db) == before
