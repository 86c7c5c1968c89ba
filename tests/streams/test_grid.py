"""Streams of windows that are closed on the right, are cumulative, or have a zone for each partition."""

import pytest
from scenarios import BASIC, FIELDS, GRIDS, MEASURES, NEW_YORK_CHANGE, PATH, ZONED_GRIDS, ZONES, Readings
from signal_scenarios import SIGNAL_FIELDS, Samples, signal_settings
from support import (
    SIMPLE,
    assert_sound,
    config,
    create_stream,
    create_view,
    cumulative,
    refresh,
    sliding,
    sums,
    tumbling,
)

from model import SECOND
from model.tables import Table, with_lookups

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


class Moving(History):
    """Machines look their zones up, and these are edited."""

    def __init__(self, db, window, seed, rows):
        start = NEW_YORK_CHANGE - 100_000 * SECOND
        readings = Readings((SEED, db.engine, seed), machines=["a", "b"], start=start, pace=18_000 // rows)
        self.sites = Table("sites", [{"machine": machine, "zone": "UTC"} for machine in "ab"])
        db.create_table("sites", {"machine": "text", "zone": "text"}, [("a", "UTC"), ("b", "UTC")])
        lookups = {"site": {"table": self.sites, "on": {"machine": "machine"}}}
        zoned = readings.config(
            window, MIXED, lookups=lookups, time_zone={"field": "site.zone"}, order_by=["id"]
        )
        super().__init__(db, readings, zoned, rows, True)
        create_view(db, zoned)
        self.has_view = True

    def update(self):
        site = self.rng.choice(self.sites.entries)
        site["zone"] = self.rng.choice(ZONES)
        self._run("UPDATE sites SET zone = ? WHERE machine = ?", site["zone"], site["machine"])

    def _rows(self):
        return [with_lookups(self.config, row, {"site": ["zone"]}) for row in super()._rows()]


@pytest.mark.parametrize("kind", ZONED_GRIDS)
def test_a_stream_follows_edits_of_a_looked_up_zone(db, kind):
    Moving(db, ZONED_GRIDS[kind], kind, 60).play(12, purges=False)


def test_an_edit_of_a_zone_reaches_all_segments(db):
    history = Moving(db, ZONED_GRIDS["shifts_right"], "long", 1500)
    db.execute("UPDATE sites SET zone = 'Asia/Kathmandu' WHERE machine = 'a'")
    history.sites.entries[0]["zone"] = "Asia/Kathmandu"
    history.refresh()
    history._compare()


def sited(db, window, rows, **settings):
    db.create_table("sites", {"zone": "text"}, [("UTC",)])
    db.create_table("r", {"t": "time", "v": "integer"}, [(f"2024-03-{time}:00:00", v) for time, v in rows])
    lookups = {"site": {"table": "sites"}}
    create_stream(db, config(window, lookups=lookups, time_zone={"field": "site.zone"}, **settings))


def days(db):
    rows = db.rows("SELECT t, window_end, sum FROM s ORDER BY t")
    return [(start[8:13], end[8:13], total) for start, end, total in rows]


def test_a_new_zone_starts_after_the_window_that_is_open_at_the_horizon(db):
    sited(db, tumbling("1 day"), [("04 12", 1), ("05 06", 2), ("05 20", 4), ("06 10", 8), ("06 20", 16)])
    db.execute("SELECT wr_purge('r', '2024-03-05 12:00:00Z')")
    db.execute("UPDATE sites SET zone = 'Asia/Tokyo'")
    refresh(db)
    moved = [("04 00", "05 00", 1), ("05 00", "06 00", 6), ("06 00", "06 15", 8), ("06 15", "07 15", 16)]
    assert days(db) == moved
    db.execute("SELECT wr_purge('r', '2024-03-06 12:00:00Z')")
    db.insert("r", [("2024-03-06 13:00:00", 32)])
    refresh(db)
    assert days(db) == [*moved[:2], ("06 00", "06 15", 40), moved[3]]
    assert_sound(db)


def test_a_misspelled_zone_stops_the_refresh_and_loses_nothing(db):
    sited(db, tumbling("1 day"), [("04 12", 1), ("04 20", 2)])
    db.execute("UPDATE sites SET zone = 'Asia/Tokio'")
    assert "Asia/Tokyo" in db.error("SELECT wr_refresh('s')")
    db.execute("UPDATE sites SET zone = 'Asia/Tokyo'")
    refresh(db)
    assert days(db) == [("03 15", "04 15", 1), ("04 15", "05 15", 2)]


def test_an_idle_partition_takes_up_its_new_zone_with_its_next_row(db):
    sited(db, tumbling("1 day", emit_empty="until_now"), [("04 12", 1)])
    db.execute("SELECT wr_purge('r', '2024-03-04 13:00:00Z')")
    db.execute("UPDATE sites SET zone = 'Asia/Tokyo'")
    db.execute("SELECT wr_advance('s', '2024-03-06 00:00:00Z')")
    db.insert("r", [("2024-03-06 20:00:00", 2)])
    refresh(db)
    assert days(db) == [
        ("04 00", "05 00", 1),
        ("05 00", "05 15", 0),
        ("05 15", "06 15", 0),
        ("06 15", "07 15", 2),
    ]
    assert_sound(db)


@pytest.mark.parametrize("kind", ["days", "day_so_far"])
def test_signals_follow_each_partitions_zone(db, kind):
    samples = Samples(
        (SEED, db.engine, kind), machines=ZONES, start=NEW_YORK_CHANGE - 50_000 * SECOND, pace=200
    )
    settings = {**signal_settings(samples.rng, is_tall=True), "time_zone": {"field": "machine"}}
    zoned = samples.config(ZONED_GRIDS[kind], SIGNAL_FIELDS["held"], hold_until="now", **settings)
    History(db, samples, zoned, 80, True).play(6, purges=True)
