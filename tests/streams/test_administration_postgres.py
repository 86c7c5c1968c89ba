"""Partitions, rewrites, crashes, dumps and isolation levels in PostgreSQL."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import SIMPLE, assert_sound, config, create_stream, refresh, status, sums, tumbling, wait_for

HUNDRED = tumbling(100)
PARTITIONED = """CREATE TABLE r (t bigint, v bigint) PARTITION BY RANGE (t);
    CREATE TABLE r0 PARTITION OF r FOR VALUES FROM (0) TO (100); INSERT INTO r VALUES (1, 1)"""
R1 = "FOR VALUES FROM (100) TO (200)"
ARRIVALS = config(tumbling("1000 years"), time_field=None)


def totals(db):
    refresh(db)
    assert_sound(db)
    return db.rows("SELECT t, sum FROM s ORDER BY t")


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])
@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE r ADD id serial",
        "ALTER TABLE r0 SET UNLOGGED",
        "TRUNCATE r; INSERT INTO r VALUES (0, 2), (1, 1)",
        "ALTER TABLE s ADD id serial",
        "ALTER TABLE _wr_pending_s SET UNLOGGED",
    ],
)
def test_a_snapshot_older_than_a_rewrite(pg, isolation, change):
    pg.execute(PARTITIONED)
    create_stream(pg, config(HUNDRED))
    pg.execute("INSERT INTO r VALUES (0, 2)")
    altering, refreshing = pg.connect(), pg.connect()
    altering.execute(f"BEGIN; {change}")
    refreshing.execute(f"SET default_transaction_isolation = '{isolation}'")
    with ThreadPoolExecutor() as pool:
        refreshed = pool.submit(refresh, refreshing)
        wait_for(lambda: refreshed.done() or pg.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        altering.execute("COMMIT")
        error = refreshed.exception()
    assert getattr(error, "sqlstate", error) == (None if isolation == "READ COMMITTED" else "40001")
    assert sums(pg) == [(0, 1 if error else 3, 0)]
    refresh(refreshing)
    assert sums(pg) == [(0, 3, 0)]


@pytest.mark.parametrize(
    "visit",
    [
        f"CREATE TABLE r1 PARTITION OF r {R1}; INSERT INTO r VALUES (150, 50); DROP TABLE r1",
        f"CREATE TABLE r1 PARTITION OF r {R1}; INSERT INTO r1 VALUES (150, NULL); DROP TABLE r1",
        "CREATE TABLE r1 PARTITION OF r DEFAULT; INSERT INTO r VALUES (NULL, 5); DROP TABLE r1",
        f"""CREATE TABLE r1 (LIKE r); INSERT INTO r1 VALUES (150, 50); ALTER TABLE r ATTACH PARTITION r1 {R1};
            UPDATE r SET t = 160 WHERE t = 150; ALTER TABLE r DETACH PARTITION r1""",
    ],
)
def test_a_partition_that_comes_and_goes_between_refreshes(pg, visit):
    pg.execute(PARTITIONED)
    create_stream(pg, config(HUNDRED))
    pg.execute(f"{visit}; INSERT INTO r VALUES (2, 2)")
    assert totals(pg) == [(0, 3)]


def test_a_child_that_was_away(pg):
    pg.execute("CREATE TABLE r (t bigint, v bigint); CREATE TABLE child () INHERITS (r)")
    create_stream(pg, config(HUNDRED))
    pg.execute("ALTER TABLE child NO INHERIT r; INSERT INTO child VALUES (1, 5); ALTER TABLE child INHERIT r")
    assert totals(pg) == [(0, 5)]


def test_a_partition_truncated_twice_in_one_transaction(pg):
    pg.execute(PARTITIONED)
    create_stream(pg, config(HUNDRED))
    pg.execute("""BEGIN; TRUNCATE r0; INSERT INTO r VALUES (2, 7); SELECT wr_refresh();
        TRUNCATE r0; INSERT INTO r VALUES (3, 1000); COMMIT""")
    assert totals(pg) == [(0, 1000)]


def test_a_truncated_table_is_filled_again(pg):
    pg.create_table("r", SIMPLE, [(1, 1)])
    create_stream(pg, config(HUNDRED))
    pg.execute("TRUNCATE s; INSERT INTO r VALUES (150, 2); SELECT wr_refresh()")
    assert sums(pg) == [(0, 1, 1), (100, 2, 0)]


@pytest.mark.parametrize(("unlogged", "expected"), [("r", []), ("s", [(0, 3)]), ("_wr_pending_s", [(0, 3)])])
def test_a_crash_of_a_backend_empties_an_unlogged_table(new_cluster, unlogged, expected):
    cluster = new_cluster()
    db = cluster.create_database()
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(HUNDRED))
    db.execute(f"ALTER TABLE {unlogged} SET UNLOGGED; SELECT wr_refresh(); INSERT INTO r VALUES (2, 2)")
    os.kill(db.connection.info.backend_pid, signal.SIGKILL)
    wait_for(lambda: cluster.log().count("ready to accept connections") == 2)
    db = cluster.connect(db.name)
    refresh(db)
    assert db.rows("SELECT t, sum FROM s") == expected
    db.close()


@pytest.mark.parametrize("settings", [config(HUNDRED), ARRIVALS], ids=["timed", "arrivals"])
@pytest.mark.parametrize(
    "steps",
    [
        "ALTER TABLE r RENAME t TO u; INSERT INTO r VALUES (10, 100); ALTER TABLE r RENAME u TO t",
        "ALTER TABLE r RENAME v TO u; INSERT INTO r VALUES (10, 100); ALTER TABLE r RENAME u TO v",
        """ALTER TABLE r RENAME v TO u; ALTER TABLE r ADD v bigint; INSERT INTO r VALUES (10, 100, 7);
           ALTER TABLE r DROP v; ALTER TABLE r RENAME u TO v""",
        "ALTER SCHEMA public RENAME TO p; INSERT INTO p.r VALUES (10, 100); ALTER SCHEMA p RENAME TO public",
    ],
)
def test_rows_written_under_another_name(pg, settings, steps):
    pg.execute(PARTITIONED)
    create_stream(pg, settings)
    pg.execute(f"INSERT INTO r VALUES (2, 2); {steps}")
    assert pg.warnings("SELECT wr_refresh()") == []
    assert pg.column("SELECT sum FROM s") == [103]


def test_columns_that_swapped_names_are_an_error_that_a_rebuild_mends(pg):
    pg.create_table("r", SIMPLE, [(1, 150)])
    create_stream(pg, config(HUNDRED))
    pg.execute("ALTER TABLE r RENAME t TO u; ALTER TABLE r RENAME v TO t; ALTER TABLE r RENAME u TO v")
    for call in ("wr_refresh()", "wr_purge('r', 100)"):
        assert "is now called" in pg.error(f"SELECT {call}")
    pg.execute("SELECT wr_rebuild('s')")
    assert totals(pg) == [(100, 1)]


def test_a_row_that_moves_between_partitions_does_not_arrive_again(pg):
    pg.execute(f"{PARTITIONED}; CREATE TABLE r1 PARTITION OF r {R1}; TRUNCATE r")
    create_stream(pg, ARRIVALS)
    pg.execute(
        "INSERT INTO r VALUES (1, 5), (2, 20); UPDATE r SET t = t + 100; INSERT INTO r VALUES (3, 100)"
    )
    pg.execute("DELETE FROM r WHERE t = 3; INSERT INTO r VALUES (4, 1000)")
    pg.execute("""MERGE INTO r USING (VALUES (4), (7)) AS n(t) ON r.t = n.t
        WHEN MATCHED THEN UPDATE SET t = 104 WHEN NOT MATCHED THEN INSERT VALUES (7, 10000)""")
    refresh(pg)
    assert pg.column("SELECT sum FROM s") == [11_125]


def test_arrivals_that_no_trigger_saw_are_warned_of(pg):
    pg.execute(PARTITIONED)
    create_stream(pg, ARRIVALS)
    pg.execute(f"CREATE TABLE r1 PARTITION OF r {R1}; INSERT INTO r VALUES (150, 2)")
    assert pg.warnings("SELECT wr_refresh()") == []
    pg.execute("ALTER TABLE r DISABLE TRIGGER ALL; INSERT INTO r VALUES (2, 4)")
    (warning,) = pg.warnings("SELECT wr_refresh()")
    assert "not counted" in warning
    pg.execute("INSERT INTO r VALUES (3, 8); SELECT wr_refresh()")
    assert pg.column("SELECT sum FROM s") == [11]


@pytest.mark.parametrize(
    "index",
    ["INDEX i ON {} (_wr_change)", "UNIQUE INDEX i ON {} (v)", "INDEX i ON {} ((t + 1)) WHERE v > 1"],
)
def test_an_index_on_the_pending_table_is_harmless_and_stays_whole(pg, index):
    pg.create_table("r", SIMPLE, [(1, 1)])
    create_stream(pg, config(HUNDRED))
    pg.execute(f"CREATE {index.format('_wr_pending_s')}; SET enable_seqscan = off")
    pg.execute("INSERT INTO r VALUES (2, 2), (3, 2), (4, 1); UPDATE r SET v = 4 WHERE t = 1")
    indexed = "SELECT count(*) FROM _wr_pending_s WHERE _wr_change > 0 AND t + 1 > 0 AND v > 1"
    assert pg.value(indexed) == 3
    assert totals(pg) == [(0, 9)]


def test_updates_cost_the_same_after_the_empty_pending_table_was_analyzed(pg):
    """Counted in rows that the pending table's scans give, which a join planned for one row squares."""
    rows = 2000
    pg.create_table("r", SIMPLE)
    create_stream(pg, config(HUNDRED))
    pg.insert("r", [(t, 1) for t in range(rows)])
    pg.execute("SELECT wr_refresh(); ANALYZE _wr_pending_s; UPDATE r SET v = 2; UPDATE r SET v = 3")
    pg.execute("SELECT pg_stat_force_next_flush(); BEGIN")
    read = "SELECT pg_stat_get_xact_tuples_returned('_wr_pending_s'::regclass)"
    before = pg.value(read)
    refresh(pg)
    assert pg.value(read) - before < 50 * rows
    pg.execute("COMMIT")
    assert totals(pg) == [(t, 300) for t in range(0, rows, 100)]


def test_a_refresh_can_be_prepared_and_only_then_sends_no_notice(new_cluster):
    db = new_cluster({"max_prepared_transactions": 1}).create_database()
    db.create_table("r", SIMPLE)
    for name in ("s", "other"):
        create_stream(db, config(HUNDRED), name)
    listener = db.connect()
    listener.execute("LISTEN windrow")
    db.execute("BEGIN; INSERT INTO r VALUES (1, 1); SELECT wr_refresh('s'); PREPARE TRANSACTION 'p'")
    db.execute("COMMIT PREPARED 'p'")
    assert sums(db) == [(0, 1, 0)]
    db.execute("""BEGIN; INSERT INTO r VALUES (2, 2); SAVEPOINT p; SELECT wr_refresh('s'); ROLLBACK TO p;
        SAVEPOINT q; SELECT wr_refresh('other'); RELEASE q; SAVEPOINT later; ROLLBACK TO later; COMMIT""")
    db.execute("NOTIFY windrow, 'end'")
    heard = listener.connection.notifies(timeout=20, stop_after=2)
    assert [note.payload for note in heard] == ["other", "end"]
    db.close()


@pytest.mark.parametrize("settings", [config(HUNDRED), ARRIVALS], ids=["timed", "arrivals"])
def test_a_dump_of_the_source_alone_restores_cleanly(pg, settings):
    pg.execute(PARTITIONED)
    create_stream(pg, settings)
    copy = pg.cluster.create_database()
    copy.shell(pg.client("pg_dump", "-t", "r", "-t", "r0").stdout)
    copy.execute("INSERT INTO r VALUES (2, 2); UPDATE r SET v = v * 2")
    create_stream(copy, config(HUNDRED))
    copy.execute("INSERT INTO r VALUES (3, 8)")
    assert status(copy)["pending"] == 1
    copy.execute("DELETE FROM r WHERE t = 1")
    assert totals(copy) == [(0, 12)]
    pg.cluster.drop_database(copy)


def test_a_copy_of_a_schema_feeds_only_its_own_stream(pg):
    pg.execute("CREATE SCHEMA a; CREATE TABLE a.r (t bigint, v bigint)")
    create_stream(pg, ARRIVALS, "a.s", "a.r")
    dump = pg.client("pg_dump", "-n", "a").stdout
    pg.execute("ALTER SCHEMA a RENAME TO b")
    pg.shell(dump)
    pg.execute("INSERT INTO a.r VALUES (1, 1); INSERT INTO b.r VALUES (1, 2); SELECT wr_refresh()")
    assert pg.rows("SELECT a.s.sum, b.s.sum FROM a.s, b.s") == [(1, 2)]


def test_dropping_the_schema_of_a_stream_takes_its_triggers(pg):
    pg.execute(f"{PARTITIONED}; CREATE SCHEMA reports; CREATE SCHEMA elsewhere")
    create_stream(pg, config(HUNDRED), "reports.s")
    pg.execute("ALTER TABLE reports.s SET SCHEMA elsewhere")
    assert 'ALTER TABLE elsewhere.s SET SCHEMA "reports"' in pg.error("SELECT wr_refresh()")
    pg.execute("DROP SCHEMA reports CASCADE")
    assert pg.rows("SELECT tgname FROM pg_trigger WHERE tgrelid IN ('r'::regclass, 'r0'::regclass)") == []


def test_the_stream_s_table_is_truncated_twice_in_one_transaction(pg):
    pg.create_table("r", SIMPLE, [(1, 1), (101, 2)])
    create_stream(pg, config(HUNDRED))
    pg.execute("BEGIN; TRUNCATE s; SELECT wr_refresh('s'); TRUNCATE s; COMMIT")
    refresh(pg)
    assert pg.rows("SELECT t, sum FROM s ORDER BY t") == [(0, 1), (100, 2)]


def test_a_writer_needs_no_right_on_the_system_catalogs(pg, role):
    writer = role("writer")
    pg.create_table("r", SIMPLE, [(1, 1)])
    create_stream(pg, config(HUNDRED))
    pg.execute(f"GRANT INSERT ON r TO {writer.user}; REVOKE SELECT ON pg_rewrite, pg_trigger FROM PUBLIC")
    writer.execute("INSERT INTO r VALUES (2, 10)")
    assert totals(pg) == [(0, 11)]
