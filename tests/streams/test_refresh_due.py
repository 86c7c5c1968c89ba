"""`refresh_every`, `advance_when_idle`, `wr_refresh_due` and `wr_schedule`, with no worker running."""

import time
from datetime import datetime, timezone

import pytest
from support import (
    SIMPLE,
    assert_sound,
    config,
    create_stream,
    field,
    objects,
    refresh,
    refusal,
    status,
    sums,
    tumbling,
    wait_for,
)

QUICK = config(tumbling(10), refresh_every="100 ms")


@pytest.fixture(autouse=True)
def no_worker(db):
    if db.is_postgres:
        db.execute(f"ALTER DATABASE {db.name} SET windrow.refresh_in_background = off")
        db.execute("SET windrow.refresh_in_background = off")
    db.create_table("r", SIMPLE)


def due(db):
    time.sleep(0.11)
    return db.rows("SELECT * FROM wr_refresh_due()")


def schedule(db, name="s"):
    """The seconds until a stream is due, and its last error."""
    when, error = db.row("SELECT next_refresh, last_error FROM wr_schedule() WHERE name = ?", name)
    when = datetime.fromisoformat(when.rstrip("Z")).replace(tzinfo=timezone.utc)
    return when.timestamp() - time.time(), error


def test_those_whose_time_has_come_are_refreshed_sources_first(db):
    create_stream(db, QUICK)
    create_stream(db, config(tumbling(100), field("sum", "sum"), refresh_every=0.1), "above", "s")
    create_stream(db, {**QUICK, "refresh_every": "1 hour"}, "hourly")
    create_stream(db, config(tumbling(10)), "by_hand")
    db.insert("r", [(1, 1), (11, 2)])
    assert due(db) == [("s", 2, None), ("above", 1, None)]
    assert sums(db, "above") == [(0, 3, 0)] and sums(db, "hourly") == sums(db, "by_hand") == []
    assert sorted(db.column("SELECT name FROM wr_schedule()")) == ["above", "hourly", "s"]
    assert 3000 < schedule(db, "hourly")[0] <= 3600


@pytest.mark.parametrize("idle", [None, 0])
def test_nothing_is_written_where_there_is_nothing_to_do(db, idle):
    create_stream(db, {**QUICK, "advance_when_idle": idle})
    db.insert("r", [(1, 1)])
    for _ in range(3):
        due(db)
    db.execute("BEGIN READ ONLY" if db.is_postgres else "PRAGMA query_only = on")
    assert due(db) == [("s", 0, None)]


@pytest.mark.parametrize("cause", [{"preconditions": ["v < 100"]}, {"filter": "abs(v * -1 - 1) >= 0"}])
def test_a_failing_stream_is_tried_less_and_less_often_beside_the_others(db, cause):
    for name, settings in [("a", {}), ("s", cause), ("z", {})]:
        create_stream(db, {**QUICK, "fields": [field("count")], **settings}, name)
    db.insert("r", [(1, 2**63 - 1)])
    first, (name, changes, error), last = due(db)
    assert (first, name, changes, last) == (("a", 1, None), "s", None, ("z", 1, None))
    assert error and schedule(db)[1] == error and schedule(db, "a")[1] is None
    assert db.value("SELECT count FROM a") == db.value("SELECT count FROM z") == 1
    for _ in range(3):
        wait_for(lambda: "s" in db.column("SELECT name FROM wr_refresh_due()"))
    waits = "SELECT failures, failed_at FROM _wr_schedule_s"
    failures, failed_at = db.row(waits)
    assert failures == 4 and schedule(db)[0] + time.time() >= failed_at / 1e6 + 1.59

    db.execute("UPDATE r SET v = 1")
    assert refresh(db) == 1 and schedule(db)[1] is None
    assert ("s", 0, None) in due(db)
    assert_sound(db)


def test_a_silent_source_is_advanced(db):
    create_stream(db, {**QUICK, "advance_when_idle": "1 hour"})
    db.insert("r", [(1, 1)])
    assert due(db) == [("s", 1, None)] and due(db) == [("s", 0, None)] and sums(db) == [(0, 1, 0)]

    def an_hour_passes():
        db.execute("UPDATE _wr_schedule_s SET heard_at = heard_at - 3600000000")

    an_hour_passes()
    db.insert("r", [(2, 1)])
    refresh(db)
    assert due(db) == [("s", 0, None)] and sums(db) == [(0, 2, 0)]
    an_hour_passes()
    assert due(db) == [("s", 2, None)] and sums(db) == [(0, 2, 1)]


def test_windows_of_arrivals_close_by_the_clock(db):
    create_stream(db, {**config(tumbling(0.2), refresh_every=0.1), "time_field": None})
    db.insert("r", [(1, 1)])
    wait_for(lambda: due(db) and db.column("SELECT window_complete FROM s") == [1])


def test_an_edit_of_a_lookup_is_work(db):
    db.create_table("prices", {"v": "integer", "cents": "integer"}, [(1, 10)])
    db.insert("r", [(1, 1)])
    lookups = {"price": {"table": "prices", "on": {"v": "v"}}}
    create_stream(db, {**QUICK, "lookups": lookups, "fields": [field("sum", "price.cents")]})
    db.execute("UPDATE prices SET cents = 20")
    assert due(db) == [("s", 2, None)] and sums(db) == [(0, 20, 0)]
    db.execute("BEGIN READ ONLY" if db.is_postgres else "PRAGMA query_only = on")
    assert due(db) == [("s", 0, None)]


def test_lost_triggers_are_work(db):
    create_stream(db, QUICK)
    if db.is_postgres:
        db.execute("ALTER TABLE r DISABLE TRIGGER ALL")
    else:
        for name in db.column("SELECT name FROM sqlite_schema WHERE type = 'trigger'"):
            db.execute(f'DROP TRIGGER "{name}"')
    db.insert("r", [(1, 1)])
    assert due(db) == [("s", 1, None)]
    db.insert("r", [(2, 1)])
    assert status(db)["pending"] == 1


def test_a_stream_that_another_connection_holds_has_not_failed(db):
    create_stream(db, QUICK)
    db.insert("r", [(1, 1)])
    other = db.connect()
    other.execute("BEGIN; SELECT wr_refresh('s')")
    db.execute("SET lock_timeout = '50ms'" if db.is_postgres else "PRAGMA busy_timeout = 0")
    assert "lock" in due(db)[0][2]
    other.execute("ROLLBACK")
    assert schedule(db)[1] is None and due(db) == [("s", 1, None)]


def test_a_rebuild_changes_the_schedule_and_a_drop_leaves_nothing(db):
    before = objects(db)
    create_stream(db, config(tumbling(10), allowed_lateness=0))
    db.insert("r", [(1, 1), (1001, 1)])
    refresh(db)
    db.execute("SELECT wr_rebuild('s', ?)", {**QUICK, "allowed_lateness": 0})
    assert due(db) == [("s", 0, None)]
    db.execute("SELECT wr_drop('s')")
    assert objects(db) == before and due(db) == []


def test_wrong_settings_are_refused(db):
    assert "100 ms or more" in refusal(db, {**QUICK, "refresh_every": "99 ms"}, "stream")
    assert "refresh_every" in refusal(db, config(tumbling(10), advance_when_idle=5), "stream")
