"""Streams of windows that are closed on the right, are cumulative, or have a zone for each partition."""

import pytest
from scenarios import BASIC, FIELDS, GRIDS, MEASURES, NEW_YORK_CHANGE, PATH, ZONED_GRIDS, ZONES, Readings
from support import SIMPLE, assert_sound, config, create_stream, cumulative, refresh, sliding, sums, tumbling

from model import SECOND

from .history import History
from .test_histories import LATENESS, SEED, CheckedHistory, play

MIXED = [*BASIC, PATH, MEASURES[1], MEASURES[5], MEASURES[8]]


@pytest.mark.parametrize("lateness", LATENESS)
@pytest.mark.parametrize("kind", GRIDS)
def test_short_history(db, kind, lateness):
    fields = list(FIELDS.values())[
        (list(GRIDS).index(kind) + list(LATENESS).index(lateness) + db.is_sqlite) % 2
    ]
    shape = {"rounds": 10, "rows": [0, 30], "batch": 6, "calm": [3, 8], "machines": ["a", "a", None]}
    play(db, (db.engine, kind, lateness), GRIDS[kind], fields, lateness, **shape)


@pytest.mark.parametrize("lateness", ["corrected", "purged"])
@pytest.mark.parametrize("window", [cumulative("1 hour", "5 minutes"), sliding(60, 20, closed="right")])
def test_long_history(db, window, lateness):
    shape = {"rounds": 6, "rows": [1200], "batch": 200, "calm": [300], "machines": ["a"]}
    play(db, (db.engine, window, lateness), window, MIXED, lateness, **shape)


@pytest.mark.parametrize("purges", [False, True])
@pytest.mark.parametrize("kind", ZONED_GRIDS)
def test_history_with_a_zone_for_each_partition(db, kind, purges):
    start = NEW_YORK_CHANGE - 100_000 * SECOND
    readings = Readings((SEED, db.engine, kind, purges), machines=ZONES, start=start, pace=300)
    zoned = readings.config(ZONED_GRIDS[kind], MIXED, time_zone={"field": "machine"}, order_by=["id"])
    History(db, readings, zoned, 40, True).play(8, purges)


@pytest.mark.parametrize("lateness", ["corrected", "final"])
@pytest.mark.parametrize(
    "window",
    [tumbling(5, closed="right", emit_empty="until_now"), cumulative(20, 5, emit_empty="until_now")],
)
def test_history_until_now(db, window, lateness):
    readings = Readings((SEED, db.engine, window, lateness))
    until_now = readings.config(window, MIXED, **LATENESS[lateness], events={})
    CheckedHistory(db, readings, until_now, 50, True, 20).play(8, lateness != "corrected")


def test_a_row_at_the_watermark_is_on_time_for_the_window_that_ends_there(db):
    db.create_table("r", SIMPLE, [(5, 1), (10, 2)])
    strict = {"allowed_lateness": 0, "max_out_of_orderness": 0, "watermark_interval": 1}
    create_stream(db, config(tumbling(10, closed="right", emit_empty="until_now"), **strict))
    assert sums(db) == [(0, 3, 0)]
    db.insert("r", [(10, 4)])
    refresh(db)
    assert sums(db) == [(0, 7, 0)]
    db.execute("SELECT wr_advance('s', 11)")
    assert sums(db) == [(0, 7, 1), (10, 0, 0)]
    assert_sound(db)


def test_an_idle_partition_gets_its_next_day_at_its_own_midnight(db):
    columns = {"t": "time", "zone": "text", "v": "integer"}
    db.create_table("r", columns, [("2024-03-05 12:00:00", zone, 1) for zone in ("Asia/Tokyo", "UTC")])
    days = tumbling("1 day", emit_empty="until_now")
    # A measure's window stays open at its end, so nothing but the next start is due.
    integral = {"function": "integral", "from_field": "v", "to_field": "sum"}
    create_stream(db, config(days, integral, partition_by="zone", time_zone={"field": "zone"}))
    db.execute("SELECT wr_advance('s', '2024-03-05 15:00:00Z')")
    assert db.rows("SELECT zone, t FROM s ORDER BY t") == [
        ("Asia/Tokyo", "2024-03-04 15:00:00"),
        ("UTC", "2024-03-05 00:00:00"),
        ("Asia/Tokyo", "2024-03-05 15:00:00"),
    ]


def test_a_late_row_corrects_the_totals_from_its_step_on(db):
    db.create_table("r", SIMPLE, [(25, 1), (45, 1)])
    create_stream(db, config(cumulative(40, 10), alerts=[{"name": "any", "when": "sum > 0"}], events={}))
    last_change, last_event = db.row("SELECT (SELECT max(change_id) FROM s_changes), count(*) FROM s_events")
    db.insert("r", [(15, 2)])
    refresh(db)
    changes = db.rows("SELECT change, window_end, sum FROM s_changes WHERE change_id > ?", last_change)
    assert sorted(changes) == [(-1, 30, 1), (-1, 40, 1), (1, 20, 2), (1, 30, 3), (1, 40, 3)]
    events = db.rows("SELECT type, body FROM s_events ORDER BY event_id")[last_event:]
    assert {kind for kind, _ in events if "window" in kind} == {"cumulative.window.aggregator"}
    assert [body["row"]["window_end"] for kind, body in events if "window" not in kind] == [20]
