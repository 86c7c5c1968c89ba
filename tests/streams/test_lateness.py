"""The watermark, the horizon, purging and arrival time."""

import time
from datetime import datetime, timezone

import pytest
from support import (
    CYCLE,
    FLAGGED,
    SIMPLE,
    assert_sound,
    config,
    create_stream,
    field,
    refresh,
    refusal,
    session,
    status,
    sums,
    tumbling,
)

from harness import time_text

DAY = 86400


def feed(db, *rows):
    db.insert("r", rows)
    refresh(db)


def rejected(db):
    return sorted((record["t"], record["v"]) for record in db.column("SELECT record FROM s_rejects"))


def seconds(shown):
    """A time from `wr_status` as Unix seconds."""
    return datetime.fromisoformat(shown + "+00:00").timestamp() if isinstance(shown, str) else shown


def watermark(db):
    return seconds(status(db)["watermark"])


def test_a_time_window_completes_when_the_watermark_reaches_its_end(db):
    db.create_table("r", SIMPLE, [(1, 1), (14, 2)])
    create_stream(db, config(tumbling(10), max_out_of_orderness=5, emit_window="when_complete"))
    assert (watermark(db), sums(db)) == (9, [])
    feed(db, (15, 4))
    assert (watermark(db), sums(db)) == (10, [(0, 1, 1)])


def test_a_session_completes_when_the_watermark_is_past_its_end(db):
    db.create_table("r", SIMPLE, [(0, 1), (1, 1), (2, 1)])
    create_stream(db, config(session(5)))
    db.execute("SELECT wr_advance('s', 7)")
    assert sums(db) == [(0, 3, 0)]
    db.execute("SELECT wr_advance('s', 8)")
    assert sums(db) == [(0, 3, 1)]


@pytest.mark.parametrize(
    "settings", [{"max_out_of_orderness": 2}, {"allowed_lateness": 0, "max_out_of_orderness": 0}], ids=str
)
def test_a_cycle_waits_for_stragglers(db, settings):
    delay = settings["max_out_of_orderness"]
    db.create_table("r", FLAGGED, [(1, 1, False), (5, 2, True)])
    create_stream(db, config(CYCLE, watermark_interval=1, **settings))
    db.execute("SELECT wr_advance('s', ?)", 5 + delay)
    assert sums(db) == [(1, 3, 0)]
    feed(db, (6 + delay, 4, False))
    assert sums(db) == [(1, 3, 1), (6 + delay, 4, 0)]


def test_one_partition_closes_the_windows_of_another(db):
    db.create_table("r", {**SIMPLE, "m": "text"}, [(1, 1, "idle")])
    create_stream(
        db, config(tumbling(10, emit_empty="until_now"), partition_by=["m"], emit_window="when_complete")
    )
    feed(db, (35, 2, "busy"))
    assert sums(db) == [(0, 1, 1), (10, 0, 1), (20, 0, 1)]
    feed(db, (12, 4, "idle"))
    assert sums(db) == [(0, 1, 1), (10, 4, 1), (20, 0, 1)]
    assert_sound(db)


def test_the_watermark_never_moves_back(db):
    db.create_table("r", SIMPLE, [(1, 1), (50, 1)])
    create_stream(db, config(tumbling(10)))
    db.execute("DELETE FROM r WHERE t = 50; SELECT wr_advance('s', 20)")
    assert (watermark(db), sums(db)) == (50, [(0, 1, 1)])


def test_only_advance_takes_the_watermark_past_the_clock(db):
    now = int(time.time())
    db.create_table("r", SIMPLE, [(now + DAY, 1)])
    create_stream(db, config(tumbling(10), allowed_lateness=60))
    assert now <= watermark(db) <= time.time()
    feed(db, (now, 2))
    assert rejected(db) == []
    db.execute("SELECT wr_advance('s', ?)", now + 2 * DAY)
    assert watermark(db) == now + 2 * DAY
    assert db.column("SELECT window_complete FROM s") == [1, 1]


def test_the_defaults_without_lateness(db):
    db.create_table("r", SIMPLE, [(1019, 1)])
    create_stream(db, config(tumbling(10), allowed_lateness=0))
    assert watermark(db) == seconds(status(db)["horizon"]) == 690


def test_55_seconds_late_counts_and_70_does_not(db):
    db.create_table("r", SIMPLE, [(1000, 1)])
    create_stream(
        db, config(tumbling(3600), allowed_lateness=0, max_out_of_orderness=60, watermark_interval=5)
    )
    feed(db, (945, 2), (930, 4))
    assert (sums(db), rejected(db)) == ([(0, 3, 0)], [(930, 4)])
    assert "late" in db.value("SELECT reason FROM s_rejects")
    assert abs(seconds(db.value("SELECT rejected_at FROM s_rejects")) - time.time()) < 60
    assert status(db)["rejected_rows"] == 1


def test_a_change_is_judged_by_the_horizon_at_the_start_of_the_refresh(db):
    db.create_table("r", SIMPLE, [(20, 1)])
    create_stream(db, config(tumbling(100), allowed_lateness=10))
    feed(db, (5000, 2), (10, 4), (9, 8))
    assert (sums(db), rejected(db)) == ([(0, 5, 1), (5000, 2, 0)], [(9, 8)])


def test_changes_before_and_across_the_horizon(db):
    db.create_table("r", SIMPLE, [(1, 1), (2, 2), (3, 4), (45, 8), (50, 16)])
    create_stream(db, config(tumbling(100), allowed_lateness=10))
    db.execute("UPDATE r SET v = 1000 WHERE t = 1; DELETE FROM r WHERE t = 2")
    assert (refresh(db), rejected(db)) == (0, [])
    db.execute("UPDATE r SET t = 4 WHERE t = 45; SELECT wr_refresh()")
    assert (sums(db), rejected(db)) == ([(0, 23, 0)], [(4, 8)])
    db.execute("UPDATE r SET t = 46 WHERE t = 3; SELECT wr_refresh()")
    assert sums(db) == [(0, 27, 0)]
    assert_sound(db)


def test_a_purged_day_is_never_recomputed_from_what_is_left(db):
    db.create_table("r", SIMPLE, [(10, 1), (20, 2)])
    create_stream(db, config(tumbling("1 day")))
    assert db.value("SELECT wr_purge('r', ?)", 2 * DAY) == 2
    assert watermark(db) == seconds(status(db)["horizon"]) == 2 * DAY
    feed(db, (30, 4))
    assert (sums(db), rejected(db)) == ([(0, 3, 1)], [(30, 4)])
    db.execute("SELECT wr_rebuild('s')")
    assert sums(db) == [(0, 3, 1)]


def test_a_purged_value_still_holds(db):
    db.create_table("r", SIMPLE, [(0, 2), (9, 1)])
    create_stream(db, config(tumbling(4), field("integral", "v")))
    assert db.value("SELECT wr_purge('r', 8)") == 1
    feed(db, (12, 1))
    assert db.value("SELECT integral FROM s WHERE t = 8") == 5


def test_a_window_that_straddles_the_horizon_is_still_corrected(db):
    db.create_table("r", SIMPLE, [(t, t) for t in range(1, 8)])
    create_stream(db, config(tumbling(10), field("sum", "v"), field("median", "v"), field("max", "v")))
    db.execute("SELECT wr_purge('r', 5); DELETE FROM r WHERE t > 5; SELECT wr_refresh()")
    assert db.rows("SELECT sum, median, max FROM s") == [(15, 3, 5)]


def test_purge_serves_every_stream_on_the_source(db):
    db.create_table("r", {"t": "time", "v": "integer"})
    create_stream(db, config(tumbling("1 hour")))
    create_stream(db, config(tumbling("1 day")), "daily")
    db.insert("r", [("2024-01-01 10:00:00", 1), ("2024-01-01 12:00:00", 2)])
    assert db.value("SELECT wr_purge('r', '2024-01-01 12:00:00')") == 1
    db.execute("SELECT wr_refresh()")
    assert (db.column("SELECT sum FROM s ORDER BY t"), db.column("SELECT sum FROM daily")) == ([1, 2], [3])
    assert "future" in db.error("SELECT wr_purge('r', '2999-01-01')")
    assert db.value("SELECT count(*) FROM r") == 1


def test_dropping_a_partition_behind_the_horizon_changes_nothing(pg):
    pg.execute("""
        CREATE TABLE r (t bigint, v bigint) PARTITION BY RANGE (t);
        CREATE TABLE old PARTITION OF r FOR VALUES FROM (0) TO (15);
        CREATE TABLE new PARTITION OF r DEFAULT;
        INSERT INTO r VALUES (1, 1), (12, 2), (19, 4)""")
    create_stream(pg, config(tumbling(10), allowed_lateness=4))
    pg.execute("DROP TABLE old")
    assert refresh(pg) == 0
    feed(pg, (16, 8))
    assert sums(pg) == [(0, 1, 1), (10, 14, 0)]


def test_the_log_is_kept_for_keep_log(db):
    db.create_table("r", SIMPLE, [(50, 1)])
    create_stream(db, config(tumbling(10), keep_log="1 second", allowed_lateness=1, events={}))
    feed(db, (1, 1), (60, 1))
    newest = db.value("SELECT max(change_id) FROM s_changes")
    assert rejected(db) and db.rows("SELECT * FROM s_events")
    time.sleep(1.2)
    refresh(db)
    assert [db.value(f"SELECT count(*) FROM s_{log}") for log in ("changes", "rejects", "events")] == [
        0,
        0,
        0,
    ]
    feed(db, (61, 1))
    assert status(db)["oldest_change_id"] == db.value("SELECT min(change_id) FROM s_changes") > newest


def test_arrival_time(db):
    def now():
        return time_text(datetime.now(timezone.utc))

    db.create_table("r", {"v": "integer"})
    create_stream(db, config(tumbling("100 ms"), time_field=None))
    assert db.names("SELECT * FROM s")[0] == "window_start"
    before = now()
    db.insert("r", [(1,)])
    after = now()
    time.sleep(0.3)
    db.insert("r", [(2,)])
    db.execute("UPDATE r SET v = 100; DELETE FROM r")
    time.sleep(0.15)
    refresh(db)
    (start, end, *first), (_, _, *second) = db.rows(
        "SELECT window_start, window_end, sum, window_complete FROM s ORDER BY 1"
    )
    assert start <= after and before[:22] <= end
    assert (first, second) == ([1, 1], [2, 1])
    assert "arrival" in db.error("SELECT wr_rebuild('s')").message.lower()


def test_no_arrival_is_ever_late(db):
    db.create_table("r", {"v": "integer"})
    create_stream(db, config(tumbling("1 hour"), time_field=None, allowed_lateness=0, max_out_of_orderness=0))
    db.execute("SELECT wr_advance('s', '2999-01-01 00:30:00')")
    feed(db, (1,))
    assert db.rows("SELECT window_start, sum FROM s") == [("2999-01-01 00:00:00", 1)]
    assert db.rows("SELECT * FROM s_rejects") == []


def test_a_view_has_no_arrival_time(db):
    db.create_table("r", SIMPLE)
    assert "time_field" in refusal(db, config(tumbling(10), time_field=None))


@pytest.mark.parametrize("between", ["SELECT 1", "SELECT wr_rebuild('s')"])
def test_final_empty_windows_outlast_the_rows_after_them(db, between):
    db.create_table("r", SIMPLE, [(5, 1), (55, 2)])
    lateness = {"allowed_lateness": 0, "max_out_of_orderness": 20, "watermark_interval": 1}
    create_stream(db, config(tumbling(10, emit_empty=True), field("count", to="sum"), **lateness))
    final = [(0, 1, 1), (10, 0, 1), (20, 0, 1)]
    db.execute("DELETE FROM r WHERE t = 55")
    refresh(db)
    db.execute(between)
    assert sums(db) == final
    assert_sound(db)
    feed(db, (45, 4))
    assert sums(db) == [*final, (30, 0, 0), (40, 1, 0)]
    assert db.rows("SELECT * FROM s_changes WHERE change = -1 AND window_complete") == []
    assert_sound(db)


@pytest.mark.parametrize("time_field", ["t", "computed"])
def test_an_update_before_the_horizon_is_not_late_when_it_makes_a_row_pass_the_filter(db, time_field):
    db.create_table("r", SIMPLE, [(1, -1), (2, -2), (95, 4), (100, 8)])
    settings = {"time_field": time_field, "computed": {"computed": "t + 0"}, "filter": "v > 0"}
    create_stream(db, config(tumbling(10), allowed_lateness=10, **settings))
    db.execute("""
        UPDATE r SET v = 1 WHERE t = 1;
        UPDATE r SET v = 2 WHERE t = 2; UPDATE r SET t = 3 WHERE t = 2;
        UPDATE r SET t = 5 WHERE t = 95""")
    refresh(db)
    assert db.column("SELECT record FROM s_rejects") == [{"t": 5, "v": 4}]
    assert db.column("SELECT sum FROM s") == [8]


def test_a_row_that_passes_the_filter_as_it_moves_across_the_horizon_is_late(db):
    db.create_table("r", SIMPLE, [(1, -1), (95, -4), (100, 8)])
    create_stream(db, config(tumbling(10), allowed_lateness=10, filter="v > 0"))
    db.execute("UPDATE r SET v = -2 WHERE t = 1; UPDATE r SET t = 5, v = 4 WHERE t = 95")
    refresh(db)
    assert db.column("SELECT record FROM s_rejects") == [{"t": 5, "v": 4}]


def test_a_late_row_is_listed_though_bad_rows_are_discarded(db):
    db.create_table("r", SIMPLE, [(100, 1)])
    create_stream(db, config(tumbling(10), allowed_lateness=10, on_record_error="discard"))
    feed(db, (None, 2), (5, 4))
    assert db.column("SELECT record FROM s_rejects") == [{"t": 5, "v": 4}]
