"""Crashes, full disks, cancels and races lose nothing and double nothing."""

import itertools
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import (
    SIMPLE,
    assert_sound,
    config,
    create_stream,
    objects,
    refresh,
    status,
    sums,
    tumbling,
    wait_for,
)

from harness import SQLITE_LIBRARY

CONFIG = config(tumbling(10), events={})


def with_backlog(db, rows):
    db.create_table("r", SIMPLE, [(t, 1) for t in range(300)])
    create_stream(db, CONFIG)
    db.insert("r", [(t, 1) for t in range(250, 250 + rows)])
    db.execute("DELETE FROM r WHERE t = 7")


def snapshot(db):
    tables = [db.rows(f"SELECT * FROM {name} ORDER BY 1, 2") for name in ("r", "s", "s_changes", "s_events")]
    return tables, status(db), objects(db)


def assert_counted_once(db):
    refresh(db)
    assert db.rows("SELECT t, sum FROM s ORDER BY t") == db.rows(
        "SELECT t / 10 * 10, sum(v) FROM r GROUP BY 1 ORDER BY 1"
    )
    assert_sound(db)


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_sqlite_process_killed_in_mid_refresh(sqlite, journal):
    sqlite.execute(f"PRAGMA journal_mode = {journal}")
    with_backlog(sqlite, 40_000)
    before = snapshot(sqlite)
    log = sqlite.path.with_name(sqlite.path.name + ("-wal" if journal == "wal" else "-journal"))
    for written in (1, 100_000, 400_000):
        sqlite.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        size = sqlite.path.stat().st_size
        commands = [f'.load "{SQLITE_LIBRARY}"', "PRAGMA cache_size = 5", "SELECT wr_refresh()"]
        process = subprocess.Popen(["sqlite3", sqlite.path, *commands], stdout=subprocess.DEVNULL)
        wait_for(
            lambda n=written, s=size: (
                log.exists() and log.stat().st_size + sqlite.path.stat().st_size - s >= n
            )
        )
        process.kill()
        assert process.wait() == -signal.SIGKILL
        assert snapshot(sqlite) == before
    assert sqlite.value("PRAGMA integrity_check") == "ok"
    assert_counted_once(sqlite)


CALLS = ["wr_refresh()", "wr_purge('r', 280)", "wr_rebuild('s')", "wr_flush('s')", "wr_drop('s')"]


@pytest.mark.parametrize("in_transaction", [False, True])
@pytest.mark.parametrize("call", CALLS)
def test_sqlite_call_interrupted_at_any_point(sqlite, call, in_transaction):
    with_backlog(sqlite, 100)
    before = snapshot(sqlite)
    for attempt in itertools.count(1):
        steps = itertools.count(-int(1.25**attempt) - attempt)
        sqlite.execute("BEGIN" if in_transaction else "")
        sqlite.connection.set_progress_handler(
            lambda steps=steps: next(steps) == 0 and sqlite.connection.interrupt(), 1
        )
        try:
            sqlite.execute(f"SELECT {call}")
            failure = None
        except sqlite.Error as error:
            failure = str(error)
        sqlite.connection.set_progress_handler(None, 1)
        if in_transaction and sqlite.connection.in_transaction:
            sqlite.execute("COMMIT")
        assert not sqlite.connection.in_transaction, f"attempt {attempt} left a transaction open: {failure}"
        if not failure:
            break
        assert "interrupt" in failure
        if objects(sqlite) != before[2] or status(sqlite)["pending"] == 0:
            break  # The interrupt came after the call's end.
        assert snapshot(sqlite) == before
    assert attempt > 10
    if "drop" in call:
        assert not any(name == "s" or "s_" in str(name) for name in objects(sqlite))
    else:
        assert (refresh(sqlite), sqlite.value("SELECT sum(sum) FROM s")) == (0, 399)
        assert_sound(sqlite)


@pytest.mark.parametrize("in_transaction", [False, True])
def test_sqlite_database_full(sqlite, in_transaction):
    with_backlog(sqlite, 2000)
    sqlite.execute("VACUUM")
    before, pages = snapshot(sqlite), sqlite.value("PRAGMA page_count")
    for room in (0, 1, 3):
        sqlite.execute(f"PRAGMA max_page_count = {pages + room}; {'BEGIN' * in_transaction}")
        assert "full" in sqlite.error("SELECT wr_refresh()")
        if in_transaction and sqlite.connection.in_transaction:
            sqlite.execute("COMMIT")
        assert not sqlite.connection.in_transaction
        assert snapshot(sqlite) == before
    sqlite.execute("PRAGMA max_page_count = 1000000")
    assert_counted_once(sqlite)


def test_sqlite_refresh_in_a_locked_file_fails_cleanly(sqlite):
    with_backlog(sqlite, 100)
    other = sqlite.connect(load=False)
    sqlite.execute("PRAGMA busy_timeout = 0")
    for holding in ("BEGIN IMMEDIATE", "BEGIN; SELECT count(*) FROM r"):
        other.execute(holding)
        assert "locked" in sqlite.error("SELECT wr_refresh()")
        assert not sqlite.connection.in_transaction
        other.execute("ROLLBACK")
    assert_counted_once(sqlite)


def test_a_failed_write_to_the_log_undoes_the_refresh(db):
    with_backlog(db, 100)
    if db.is_postgres:
        db.execute("""
            CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
            CREATE TRIGGER no_space AFTER INSERT ON s_changes
                FOR EACH ROW WHEN (new.t = 330) EXECUTE FUNCTION no_space()""")
    else:
        db.execute(
            "CREATE TRIGGER no_space AFTER INSERT ON s_changes WHEN new.t = 330 "
            "BEGIN SELECT RAISE(FAIL, 'disk_full'); END"
        )
    before = snapshot(db)
    assert "disk_full" in db.error("SELECT wr_refresh()")
    assert snapshot(db) == before
    db.execute("DROP TRIGGER no_space" + " ON s_changes" * db.is_postgres)
    assert_counted_once(db)


def stalled_refresh(db, pool):
    """Starts a refresh that stops in mid-write until `db` lets go of an advisory lock."""
    db.execute("""
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
        CREATE TRIGGER stall AFTER INSERT ON s_changes EXECUTE FUNCTION stall();
        SELECT pg_advisory_lock(1)""")
    worker = db.connect()
    pid = worker.connection.info.backend_pid
    result = pool.submit(refresh, worker)
    wait_for(
        lambda: result.done() or db.value("SELECT count(*) FROM pg_locks WHERE pid = ? AND NOT granted", pid)
    )
    return result, pid


@pytest.mark.parametrize("fault", ["cancel", "terminate", "kill_backend", "kill_cluster"])
def test_postgres_refresh_cut_off(new_cluster, fault):
    cluster = new_cluster()
    db = cluster.create_database()
    with_backlog(db, 2000)
    before = snapshot(db)[:2]
    with ThreadPoolExecutor() as pool:
        result, pid = stalled_refresh(db, pool)
        if fault == "kill_cluster":
            cluster.kill()
            cluster.start()
        elif fault == "kill_backend":
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda: cluster.log().count("ready to accept connections") == 2)
        else:
            db.execute(f"SELECT pg_{fault}_backend(?)", pid)
        assert isinstance(result.exception(), db.Error)
    db.close()
    db = cluster.connect(db.name)
    assert snapshot(db)[:2] == before
    assert_counted_once(db)
    db.close()


def test_postgres_writers_do_not_wait_for_a_refresh_and_are_not_missed(pg):
    with_backlog(pg, 100)
    with ThreadPoolExecutor() as pool:
        result, _ = stalled_refresh(pg, pool)
        try:
            pg.execute(
                "SET lock_timeout = '2s';INSERT INTO r VALUES (8, 100), (900, 1); DELETE FROM r WHERE t = 260"
            )
        finally:
            pg.execute("SELECT pg_advisory_unlock(1)")
        assert result.result() > 0
    assert_counted_once(pg)


def test_postgres_transactions_that_commit_out_of_order(pg):
    pg.create_table("r", SIMPLE)
    create_stream(pg, CONFIG)
    slow, undone = pg.connect(), pg.connect()
    slow.execute("BEGIN; INSERT INTO r VALUES (1, 1)")
    undone.execute("BEGIN; INSERT INTO r VALUES (2, 100)")
    pg.execute("SET lock_timeout = '2s'; INSERT INTO r VALUES (3, 2); SELECT wr_refresh()")
    assert sums(pg) == [(0, 2, 0)]
    slow.execute("COMMIT")
    undone.execute("ROLLBACK")
    assert_counted_once(pg)


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_postgres_stream_created_while_a_writer_commits(pg, isolation):
    pg.create_table("r", SIMPLE, [(1, 1)])
    writer, creator = pg.connect(), pg.connect()
    writer.execute("BEGIN; INSERT INTO r VALUES (2, 2)")
    creator.execute(f"SET default_transaction_isolation = '{isolation}'")
    with ThreadPoolExecutor() as pool:
        created = pool.submit(create_stream, creator, CONFIG)
        wait_for(lambda: created.done() or pg.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        writer.execute("COMMIT")
        if error := created.exception():
            assert isolation != "READ COMMITTED" and "READ COMMITTED" in str(error).upper()
            create_stream(pg, CONFIG)
    assert_counted_once(pg)


def test_postgres_refresh_from_an_old_snapshot_doubles_nothing(pg):
    with_backlog(pg, 100)
    stale = pg.connect()
    stale.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM r")
    refresh(pg)
    try:
        assert refresh(stale) == 0
    except pg.Error as error:
        assert error.sqlstate == "40001"
    stale.execute("COMMIT")
    assert_counted_once(pg)


def test_postgres_purge_does_not_swallow_a_row_that_commits_meanwhile(pg):
    pg.create_table("r", SIMPLE, [(1, 1), (50, 1)])
    create_stream(pg, CONFIG)
    writer = pg.connect()
    writer.execute("BEGIN; INSERT INTO r VALUES (2, 2)")
    with ThreadPoolExecutor() as pool:
        purged = pool.submit(pg.connect().execute, "SELECT wr_purge('r', 20)")
        wait_for(lambda: purged.done() or pg.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        writer.execute("COMMIT")
        purged.result()
    refresh(pg)
    rejected = sum(record["v"] for record in pg.column("SELECT record FROM s_rejects"))
    assert pg.value("SELECT sum FROM s WHERE t = 0") + rejected == 3


def test_writers_and_refreshes_race_while_a_reader_follows_the_log(db):
    if db.is_sqlite:
        db.execute("PRAGMA journal_mode = wal")
    db.create_table("r", {**SIMPLE, "writer": "integer"})
    create_stream(db, CONFIG)

    def write(connection, writer):
        rng = random.Random(writer)
        for step in range(60):
            connection.execute("BEGIN IMMEDIATE" if db.is_sqlite else "BEGIN")
            connection.insert(
                "r", [(rng.randint(step * 5, step * 5 + 40), rng.randint(1, 99), writer) for _ in range(8)]
            )
            connection.execute(
                "UPDATE r SET v = v + 1 WHERE writer = ? AND t = ?", writer, rng.randint(0, step * 5)
            )
            connection.execute("DELETE FROM r WHERE writer = ? AND t = ?", writer, rng.randint(0, step * 5))
            time.sleep(rng.random() / 100)
            connection.execute("ROLLBACK" if rng.random() < 0.2 else "COMMIT")
            time.sleep(rng.random() / 100)

    def keep_refreshing(connection):
        while not all(writer.done() for writer in writers):
            refresh(connection)
            time.sleep(0.003)

    seen = [0]
    with ThreadPoolExecutor(5) as pool:
        writers = [pool.submit(write, db.connect(), writer) for writer in range(3)]
        tasks = writers + [pool.submit(keep_refreshing, db.connect()) for _ in range(2)]
        while True:
            finished = all(task.done() for task in tasks)
            seen += db.column("SELECT change_id FROM s_changes WHERE change_id > ? ORDER BY 1", seen[-1])
            if finished:
                break
            time.sleep(0.002)
    assert [task.result() for task in tasks] == [None] * 5
    assert seen[1:] == db.column("SELECT change_id FROM s_changes ORDER BY 1")
    assert_counted_once(db)
