"""`wr_freeze` and `wr_reset`."""

import pytest
from support import (
    CYCLE,
    FLAGGED,
    SIMPLE,
    SUM,
    assert_sound,
    config,
    create_stream,
    field,
    refresh,
    session,
    sliding,
    status,
    sums,
    tumbling,
)

from .test_lateness import feed, rejected, seconds, watermark

TEN = tumbling(10)
PEAK = field("max", "v")


def reset(db, settings=None) -> int:
    return db.value("SELECT wr_reset('s', ?)", settings) if settings else db.value("SELECT wr_reset('s')")


def refused(db, settings=None):
    """The error of a reset, which must change nothing."""
    before = [db.rows(f"SELECT * FROM {table}") for table in ("s", "s_changes", "s_rejects", "wr_status()")]
    failure = db.error("SELECT wr_reset('s', ?)", settings) if settings else db.error("SELECT wr_reset('s')")
    assert [
        db.rows(f"SELECT * FROM {table}") for table in ("s", "s_changes", "s_rejects", "wr_status()")
    ] == before
    return failure


def test_a_freeze_serves_every_stream_and_deletes_nothing(db):
    db.create_table("r", SIMPLE, [(1, 1), (12, 2)])
    assert "no stream" in db.warnings("SELECT wr_freeze('r', 5)")[0]
    create_stream(db, config(TEN))
    create_stream(db, config(tumbling(100)), "long")
    db.insert("r", [(3, 4)])
    assert db.value("SELECT wr_freeze('r', 10)") == 2
    assert db.value("SELECT count(*) FROM r") == 3
    db.execute("DELETE FROM r WHERE t < 10; INSERT INTO r VALUES (9, 8), (10, 16); SELECT wr_refresh()")
    assert (sums(db), sums(db, "long"), rejected(db)) == ([(0, 5, 1), (10, 18, 0)], [(0, 23, 0)], [(9, 8)])
    assert "future" in db.error("SELECT wr_freeze('r', 99999999999)")
    assert "NULL" in db.error("SELECT wr_freeze('r', NULL)")


def test_a_reset_takes_in_a_refused_backfill_and_writes_the_difference(db):
    db.create_table("r", SIMPLE, [(11, 1), (25, 2), (100, 4)])
    create_stream(db, config(TEN, allowed_lateness=5, events={"all_aggregators": False}, live=True))
    feed(db, (1, 8), (12, 16))
    db.execute("UPDATE r SET v = 32 WHERE t = 25; INSERT INTO r VALUES (101, 64)")
    changes, events = db.row("SELECT max(change_id), (SELECT max(event_id) FROM s_events) FROM s_changes")
    assert reset(db) == 7
    assert sums(db) == sums(db, "s_live") == [(0, 8, 1), (10, 17, 1), (20, 32, 1), (100, 68, 0)]
    assert (
        db.column("SELECT change_id FROM s_changes WHERE change_id > ? ORDER BY 1", changes)[0] == changes + 1
    )
    bodies = db.column("SELECT body FROM s_events WHERE event_id > ? ORDER BY event_id", events)
    assert [(body["time"], body["correction"]) for body in bodies] == [(t * 1000, True) for t in (10, 20, 30)]
    assert (rejected(db), seconds(status(db)["horizon"]), reset(db)) == ([], 96, 0)
    assert_sound(db)


def test_a_reset_forgets_a_watermark_that_ran_ahead(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(TEN, allowed_lateness=5))
    db.execute("SELECT wr_advance('s', 1000000)")
    feed(db, (2, 2))
    reset(db)
    assert (sums(db), watermark(db)) == ([(0, 3, 0)], 2)


def test_a_reset_lists_the_bad_rows_that_are_still_there(db):
    db.create_table("r", SIMPLE, [(1, -1), (2, -2), (3, 4)])
    create_stream(db, config(TEN, preconditions=["v > 0"], on_record_error="send_to_error"))
    db.execute("UPDATE r SET v = 1 WHERE t = 1")
    reset(db)
    assert (sums(db), rejected(db)) == ([(0, 5, 0)], [(2, -2)])


def test_anything_can_change_where_nothing_is_frozen(db):
    db.create_table("r", SIMPLE, [(11, 1), (25, 2), (100, 4)])
    create_stream(db, config(TEN, allowed_lateness=5))
    db.execute("SELECT wr_freeze('r', 5)")
    other = config(session(20), PEAK, refresh_every="1 hour")
    assert "wr_reset" in db.error("SELECT wr_rebuild('s', ?)", other)
    reset(db, other)
    assert db.rows("SELECT t, max FROM s ORDER BY t") == [(11, 2), (100, 4)]
    assert (status(db)["horizon"], db.column("SELECT name FROM wr_schedule()")) == (None, ["s"])
    assert_sound(db)


@pytest.mark.parametrize("lateness", [{}, {"allowed_lateness": 5}], ids=["frozen", "behind the horizon"])
def test_frozen_windows_stay_with_null_in_a_new_column(db, lateness):
    db.create_table("r", SIMPLE, [(1, 1), (11, 2), (16, 4), (21, 8), (50, 16)])
    create_stream(db, config(TEN, **lateness))
    db.execute("SELECT wr_freeze('r', 15); DELETE FROM r WHERE t < 15")
    feed(db, (2, 100), (17, 32), (22, 64))
    reset(db, config(TEN, PEAK, SUM, outputs={"twice": "2 * sum"}, **lateness))
    wanted = [(0, None, 1, None), (10, None, 38, 76), (20, 64, 72, 144), (50, 16, 16, 32)]
    for call in ("wr_refresh", "wr_rebuild", "wr_reset"):
        assert db.value(f"SELECT {call}('s')") == 0
        assert db.rows("SELECT t, max, sum, twice FROM s ORDER BY t") == wanted
        assert_sound(db)


@pytest.mark.parametrize("lateness", [{}, {"allowed_lateness": 1}], ids=["frozen", "behind the horizon"])
def test_an_open_cycle_and_its_measure_go_on_under_a_new_config(db, lateness):
    db.create_table("r", FLAGGED, [(0, 1, False), (4, 2, True), (10, 3, False), (20, 5, False)])
    held = field("integral", "v")
    create_stream(db, config(CYCLE, SUM, held, **lateness))
    db.execute("SELECT wr_purge('r', 15)")
    reset(db, config(CYCLE, field("time_weighted_mean", "v", "mean"), held, PEAK, SUM, **lateness))
    feed(db, (30, 7, True), (40, 2, False), (50, 4, True))
    assert db.rows("SELECT t, sum, integral, max, mean FROM s ORDER BY t") == [
        (0, 3, 4, None, None),
        (10, 15, 80, None, None),
        (40, 6, 20, 4, 2),
    ]
    assert_sound(db)


def test_signals_hold_through_a_reset_that_adds_one(db):
    rows = [
        (0, "state", 1),
        (8, "state", 0),
        (9, "amps", 2),
        (19, "state", 1),
        (22, "volts", 3),
        (40, "amps", 2),
    ]
    db.create_table("r", {"t": "integer", "tag": "text", "v": "integer"}, rows)
    db.create_table("stops", {"starts": "integer", "ends": "integer"}, [(32, 35)])
    lookups = {"stop": {"table": "stops", "from": "starts", "until": "ends"}}
    settings = {"tags": {"field": "tag", "value": "v"}, "lookups": lookups}
    signals = {"state": {"min_duration": 5}, "amps": {}}
    fields = [field("integral", "state", "up", filter="stop.starts IS NULL"), field("count", "amps")]
    window = tumbling(10, emit_empty=True)
    create_stream(db, config(window, *fields, signals=signals, **settings))
    db.execute("SELECT wr_purge('r', 20)")
    more = [
        field("integral", "volts", "flux"),
        field("integral", "amps", "charge"),
        field("count", to="rows"),
    ]
    reset(
        db, config(window, *more, *fields, signals={"amps": {}, "a": {}, "volts": {}, **signals}, **settings)
    )
    assert db.rows("SELECT t, up, flux, charge, rows FROM s WHERE t < 40 ORDER BY t") == [
        (0, 8, None, None, None),
        (10, 1, None, None, None),
        (20, 10, 24, 20, 1),
        (30, 7, 30, 20, 0),
    ]
    assert_sound(db)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (config(tumbling(20)), '"window" cannot change'),
        (config(TEN, partition_by=["v"]), '"partition_by" cannot change'),
        (config(TEN, PEAK), 'drops or changes the column "sum"'),
        (config(TEN, field("sum", expression="v * 2")), 'the field "sum" cannot change'),
    ],
)
def test_what_frozen_windows_do_not_allow(db, settings, reason):
    db.create_table("r", SIMPLE, [(1, 1), (11, 2), (21, 4)])
    create_stream(db, config(TEN))
    db.execute("SELECT wr_purge('r', 15)")
    assert reason in refused(db, settings)


def test_a_field_can_change_at_a_windows_edge(db):
    db.create_table("r", SIMPLE, [(1, 1), (11, 2), (21, 4)])
    create_stream(db, config(TEN))
    db.execute("SELECT wr_purge('r', 20)")
    reset(db, config(TEN, field("sum", expression="v * 2")))
    assert db.column("SELECT sum FROM s ORDER BY t") == [1, 2, 8]
    assert_sound(db)


LOSSES = {
    "the oldest": "DELETE FROM r WHERE t < 200",
    "one row": "DELETE FROM r WHERE t = 333",
    "made up for": "DELETE FROM r WHERE t < 5; INSERT INTO r SELECT t, 1 FROM r WHERE t < 50",
    "all": "DELETE FROM r",
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("settings", [None, config(session(5))], ids=["same", "other"])
def test_a_reset_never_destroys_the_only_copy(db, loss, settings):
    db.create_table("r", SIMPLE, [(t, 1) for t in range(1000)])
    create_stream(db, config(tumbling(100), allowed_lateness=50))
    db.execute(LOSSES[loss])
    assert "wr_freeze" in refused(db, settings)
    refresh(db)
    db.execute("SELECT wr_rebuild('s')")
    assert "wr_freeze" in refused(db, settings)


@pytest.mark.parametrize("before", [200, 50])
@pytest.mark.parametrize("window", [tumbling(100), sliding(100, 50)], ids=["tumbling", "sliding"])
def test_a_freeze_after_the_rows_have_gone_lets_a_reset_go_through(db, window, before):
    db.create_table("r", SIMPLE, [(t, 1) for t in range(1000)])
    create_stream(db, config(window, allowed_lateness=50))
    db.execute("DELETE FROM r WHERE t < 200; INSERT INTO r VALUES (555, 1000)")
    db.execute("SELECT wr_freeze('r', ?)", before)
    reset(db)
    totals = db.column("SELECT sum FROM s WHERE t % 100 = 0 AND t >= 0 ORDER BY t")
    assert totals == [100] * 5 + [1100] + [100] * 4
    assert db.value("SELECT min(sum) FROM s WHERE t BETWEEN 0 AND 900") == 100
    assert_sound(db)


def test_cycles_whose_rows_have_gone_are_frozen_up_to_the_horizon(db):
    db.create_table("r", FLAGGED, [(t, 1, t % 10 == 9) for t in range(100)])
    create_stream(db, config(CYCLE, allowed_lateness=14))
    db.execute("DELETE FROM r WHERE t < 25")
    (warning,) = db.warnings("SELECT wr_freeze('r', 25)")
    assert "frozen up to 1970-01-01 00:01:25" in warning
    assert (reset(db), db.column("SELECT sum FROM s")) == (0, [10] * 10)


def test_a_late_flag_before_the_frozen_time_loses_no_part_of_a_cycle(db):
    db.create_table("r", FLAGGED, [(2 * t, 1, t % 10 == 9) for t in range(50)])
    create_stream(db, config(CYCLE, allowed_lateness=14))
    feed(db, (23, 1, True))
    db.execute("SELECT wr_purge('r', 30)")
    assert "wr_freeze" in refused(db)
    db.execute("SELECT wr_freeze('r', 84)")
    assert (reset(db), db.column("SELECT sum FROM s")) == (0, [10] * 5)


def test_a_frozen_window_keeps_out_the_row_that_came_too_late_for_it(db):
    db.create_table("r", SIMPLE, [(1, 1), (100, 2)])
    create_stream(db, config(TEN, allowed_lateness=5))
    feed(db, (2, 4))
    db.execute("SELECT wr_purge('r', 50)")
    assert (reset(db), sums(db)) == (0, [(0, 1, 1), (100, 2, 0)])
    assert_sound(db)


def test_deleted_shifts_are_not_reset_away(db):
    db.create_table("r", SIMPLE, [(t, 1) for t in range(100)])
    db.create_table(
        "shifts", {"starts": "integer", "ends": "integer"}, [(t, t + 10) for t in range(0, 100, 10)]
    )
    shifts = {"type": "calendar", "table": "shifts", "from": "starts", "until": "ends"}
    create_stream(db, config(shifts, allowed_lateness=5))
    db.execute("DELETE FROM shifts WHERE starts < 20; UPDATE shifts SET ends = 55 WHERE starts = 50")
    assert "00:00:20" in refused(db)
    db.execute("SELECT wr_freeze('r', 20)")
    reset(db)
    assert db.column("SELECT sum FROM s ORDER BY t") == [10] * 5 + [5] + [10] * 4
    assert_sound(db)


def test_a_dropped_partition_counts_as_a_loss_until_it_is_frozen(pg):
    pg.execute("""
        CREATE TABLE r (t bigint, v bigint) PARTITION BY RANGE (t);
        CREATE TABLE old PARTITION OF r FOR VALUES FROM (0) TO (20);
        CREATE TABLE new PARTITION OF r DEFAULT;
        INSERT INTO r VALUES (1, 1), (12, 2), (29, 4), (90, 8)""")
    create_stream(pg, config(TEN, allowed_lateness=4))
    pg.execute("DROP TABLE old; INSERT INTO r VALUES (21, 16), (22, 32), (23, 64)")
    assert "wr_freeze('r'" in refused(pg).hint
    pg.execute("SELECT wr_freeze('r', 20)")
    reset(pg)
    assert sums(pg) == [(0, 1, 1), (10, 2, 1), (20, 116, 1), (90, 8, 0)]


def test_a_reset_is_the_cure_for_a_column_that_is_gone(db):
    db.create_table("r", {**SIMPLE, "w": "integer"}, [(1, 1, 10), (50, 2, 20)])
    create_stream(db, config(TEN, allowed_lateness=5))
    if db.is_postgres:
        db.execute("ALTER TABLE r DROP v CASCADE")
    else:
        db.execute("DROP TABLE r")
        db.create_table("r", {"t": "integer", "w": "integer"}, [(1, 10), (50, 20)])
    other = config(TEN, field("sum", "w"))
    db.execute("DELETE FROM r WHERE t = 1")
    assert "wr_freeze" in db.error("SELECT wr_reset('s', ?)", other)
    db.insert("r", [(1, 10)])
    reset(db, other)
    assert db.column("SELECT sum FROM s ORDER BY t") == [10, 20]


def test_what_is_frozen_survives_a_dump(db, restore):
    db.create_table("r", SIMPLE, [(1, 1), (11, 2), (16, 4), (90, 8)])
    create_stream(db, config(TEN, allowed_lateness=5))
    db.execute("SELECT wr_purge('r', 15)")
    copy = restore(db)
    feed(copy, (17, 16))
    reset(copy)
    assert sums(copy) == [(0, 1, 1), (10, 22, 1), (90, 8, 0)]


def test_arrivals_cannot_be_reset(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(TEN, time_field=None))
    assert db.value("SELECT wr_freeze('r', 5)") == 1
    assert "arrival" in refused(db)


@pytest.mark.parametrize(
    "change",
    [
        {"filter": "v < 100"},
        {"missing": [999]},
        {"missing": {"v": [999]}},
        {"preconditions": ["v < 100"], "on_record_error": "discard"},
        {"computed": {"v": "1"}},
    ],
)
def test_no_window_is_made_by_two_configs(db, change):
    rows = [(t, 999 if t in (110, 170, 210) else 1) for t in range(300)]
    db.create_table("r", {"t": "integer", "v": "integer"}, rows)
    create_stream(db, config(tumbling(100)))
    db.execute("SELECT wr_freeze('r', 150)")
    reset = "SELECT wr_reset('s', ?)", config(tumbling(100), **change)
    assert f'"{next(iter(change))}" cannot change while a window is open' in db.error(*reset)
    db.execute("SELECT wr_freeze('r', 200)")
    db.execute(*reset)
    assert db.column("SELECT sum FROM s ORDER BY t") == [100, 2096, 100 if "computed" in change else 99]
