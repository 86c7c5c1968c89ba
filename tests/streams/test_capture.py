"""A stream follows every way of changing a table, also those that fire no trigger."""

import time

import pytest
from support import SIMPLE, assert_sound, config, create_stream, refresh, sums, tumbling

TEN = tumbling(10)
ROWS = "INSERT INTO r VALUES (1, 1, 1, 'a'), (2, 12, 2, 'b'), (3, 23, 4, 'c')"
KEYED = "CREATE TABLE r (id integer PRIMARY KEY, t bigint, v bigint, tag text UNIQUE)"
PLAIN = "CREATE TABLE r (id integer, t bigint, v bigint, tag text)"
PARTITIONED = f"""{PLAIN} PARTITION BY RANGE (t);
    CREATE TABLE early PARTITION OF r FOR VALUES FROM (0) TO (20);
    CREATE TABLE late PARTITION OF r FOR VALUES FROM (20) TO (40) PARTITION BY LIST (tag);
    CREATE TABLE leaf (tag text, v bigint, t bigint, id integer);
    ALTER TABLE late ATTACH PARTITION leaf DEFAULT"""
REPLACE = "INSERT OR REPLACE INTO r VALUES "

# The table, and steps after each of which the stream is refreshed and must be right.
BOTH = {
    "upsert": (
        KEYED,
        "INSERT INTO r VALUES (1, 15, 8, 'x'), (9, 2, 16, 'y') "
        "ON CONFLICT (id) DO UPDATE SET t = excluded.t, v = 32",
        "INSERT INTO r VALUES (2, 30, 64, 'z') ON CONFLICT DO NOTHING",
    ),
    "delete_all": (PLAIN, "DELETE FROM r", ROWS),
    "savepoint": (PLAIN, f"BEGIN; {ROWS}; SAVEPOINT p; DELETE FROM r WHERE t > 5; ROLLBACK TO p; COMMIT"),
    "added_column": (
        PLAIN,
        "ALTER TABLE r ADD COLUMN more text; INSERT INTO r VALUES (9, 2, 8, 'x', 'y')",
        "DELETE FROM r WHERE id = 1",
    ),
    "vacuum": (PLAIN, f"DELETE FROM r WHERE id = 1; {ROWS}", "VACUUM", "UPDATE r SET v = 8 WHERE id = 2"),
    "renamed_and_back": (
        PLAIN,
        "ALTER TABLE r RENAME TO q; DELETE FROM q WHERE id = 1; ALTER TABLE q RENAME TO r",
    ),
    "cascade": (
        "CREATE TABLE tags (tag text PRIMARY KEY); INSERT INTO tags VALUES ('a'), ('b'), ('c');"
        "CREATE TABLE r (id integer, t bigint, v bigint, tag text REFERENCES tags ON DELETE CASCADE)",
        "DELETE FROM tags WHERE tag = 'b'",
    ),
    "generated": (
        "CREATE TABLE r (id integer, t bigint, raw bigint, tag text, "
        "v bigint GENERATED ALWAYS AS (raw * 2) STORED)",
        "UPDATE r SET raw = 8 WHERE id = 1",
        "INSERT INTO r VALUES (9, 24, 16, 'x')",
    ),
}
SQLITE = {
    "replace": (
        KEYED,
        REPLACE + "(1, 25, 8, 'x')",
        REPLACE + "(2, 26, 16, 'c')",
        REPLACE + "(2, 26, 16, 'c')",
    ),
    "replace_twice": (KEYED, REPLACE + "(7, 25, 8, 'x'), (7, 26, 16, 'y'), (8, 3, 32, 'y')"),
    "replace_by_rowid": (PLAIN, "INSERT OR REPLACE INTO r (rowid, t, v) VALUES (1, 25, 8)"),
    "replace_recursive": (KEYED, f"PRAGMA recursive_triggers = on; {REPLACE} (1, 25, 8, 'b')"),
    "replace_without_rowid": (KEYED + " WITHOUT ROWID", REPLACE + "(1, 25, 8, 'b')"),
    "replace_by_constraint": (
        PLAIN[:-1] + " UNIQUE ON CONFLICT REPLACE)",
        "INSERT INTO r VALUES (9, 25, 8, 'a')",
    ),
    "replace_nocase": (
        PLAIN + "; CREATE UNIQUE INDEX u ON r (tag COLLATE NOCASE)",
        REPLACE + "(9, 25, 8, 'A')",
    ),
    "replace_by_expression": (
        PLAIN + "; CREATE UNIQUE INDEX u ON r (upper(tag))",
        REPLACE + "(9, 25, 8, 'A')",
    ),
    "replace_partial": (
        PLAIN + "; CREATE UNIQUE INDEX u ON r (tag) WHERE v < 9",
        REPLACE + "(8, 25, 8, 'a'), (9, 26, 16, 'b')",
    ),
    "replace_default": (
        PLAIN[:-1] + " NOT NULL DEFAULT 'a' UNIQUE)",
        REPLACE + "(9, 25, 8, NULL)",
    ),
    "update_or_replace": (
        KEYED,
        "UPDATE OR REPLACE r SET tag = 'a' WHERE id = 3",
        "UPDATE OR REPLACE r SET id = 2 WHERE id = 3",
    ),
    "ignore": (
        KEYED,
        "INSERT OR IGNORE INTO r VALUES (1, 25, 8, 'x'), (9, 26, 16, 'y')",
        "UPDATE OR IGNORE r SET tag = 'a', v = 32",
    ),
    "later_unique_index": (
        PLAIN,
        f"CREATE UNIQUE INDEX u ON r (tag); {REPLACE} (8, 25, 8, 'a')",
        REPLACE + "(9, 26, 16, 'b')",
    ),
    "table_replaced": (PLAIN, f"DROP TABLE r; {PLAIN}; INSERT INTO r VALUES (9, 15, 8, 'x')", ROWS),
    "own_trigger": (
        PLAIN,
        "CREATE TRIGGER clamp AFTER INSERT ON r "
        "BEGIN UPDATE r SET v = 9 WHERE rowid = new.rowid AND v > 9; END;"
        "INSERT INTO r VALUES (9, 25, 100, 'x')",
    ),
}
POSTGRES = {
    "truncate": (PLAIN, f"{ROWS}; TRUNCATE r; INSERT INTO r VALUES (9, 15, 8, 'x')", "TRUNCATE r"),
    "merge": (
        KEYED,
        """MERGE INTO r USING (VALUES (1), (2), (9)) AS n(id) ON r.id = n.id
           WHEN MATCHED AND r.id = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET v = 8
           WHEN NOT MATCHED THEN INSERT VALUES (9, 24, 16, 'x')""",
    ),
    "writable_cte": (
        PLAIN,
        "WITH gone AS (DELETE FROM r RETURNING *) INSERT INTO r SELECT id, t + 10, v FROM gone",
    ),
    "replica_role": (
        PLAIN,
        f"SET session_replication_role = replica; {ROWS}; DELETE FROM r WHERE id = 1",
        "TRUNCATE r",
    ),
    "triggers_disabled": (PLAIN, f"ALTER TABLE r DISABLE TRIGGER ALL; {ROWS}", ROWS),
    "triggers_disabled_for_a_load": (
        PLAIN,
        f"ALTER TABLE r DISABLE TRIGGER ALL; {ROWS}; ALTER TABLE r ENABLE TRIGGER ALL",
    ),
    "rewritten": (PLAIN, "VACUUM FULL r", "ALTER TABLE r DROP COLUMN id; INSERT INTO r VALUES (2, 8, 'x')"),
    "into_partitions": (
        PARTITIONED,
        "INSERT INTO r VALUES (8, 24, 8, 'x'); INSERT INTO leaf VALUES ('y', 16, 25, 9)",
        "DELETE FROM early",
    ),
    "across_partitions": (PARTITIONED, "UPDATE r SET t = 39 - t"),
    "truncate_partition": (PARTITIONED, "TRUNCATE leaf", "TRUNCATE r"),
    "new_partition": (
        PARTITIONED,
        "CREATE TABLE later PARTITION OF r DEFAULT; INSERT INTO later VALUES (9, 45, 8, 'x')",
        "TRUNCATE later",
    ),
    "attach_and_detach": (
        PARTITIONED,
        "CREATE TABLE q (LIKE r); INSERT INTO q VALUES (9, 45, 8, 'x');"
        "ALTER TABLE r ATTACH PARTITION q DEFAULT",
        "ALTER TABLE r DETACH PARTITION early",
        "INSERT INTO early VALUES (8, 3, 16, 'y'); DROP TABLE late",
    ),
    "detach_change_attach": (
        PARTITIONED,
        "ALTER TABLE r DETACH PARTITION early; UPDATE early SET v = 8;"
        "ALTER TABLE r ATTACH PARTITION early FOR VALUES FROM (0) TO (20)",
    ),
}


def assert_follows(db):
    refresh(db)
    assert db.rows("SELECT t, sum FROM s ORDER BY t") == db.rows(
        "SELECT t / 10 * 10, sum(v) FROM r GROUP BY 1 ORDER BY 1"
    )
    assert_sound(db)


def follow(db, writer, table, *steps):
    db.execute(f"{table}; {ROWS}")
    create_stream(db, config(TEN))
    for step in steps:
        writer.execute(step)
        assert_follows(db)


@pytest.mark.parametrize("way", BOTH | SQLITE)
def test_sqlite_writer_without_the_extension(sqlite, way):
    writer = sqlite.connect(load=False)
    writer.execute("PRAGMA foreign_keys = on; PRAGMA trusted_schema = off")
    follow(sqlite, writer, *(BOTH | SQLITE)[way])


@pytest.mark.parametrize("way", BOTH | POSTGRES)
def test_postgres_writer(pg, way):
    follow(pg, pg.connect(), *(BOTH | POSTGRES)[way])


def test_a_partition_as_the_source_sees_writes_to_its_parent(pg):
    pg.execute(
        "CREATE TABLE parent (t bigint, v bigint) PARTITION BY RANGE (t);"
        "CREATE TABLE r PARTITION OF parent DEFAULT"
    )
    create_stream(pg, config(TEN))
    pg.execute("INSERT INTO parent VALUES (1, 1), (2, 2); DELETE FROM parent WHERE t = 1")
    assert_follows(pg)


def test_bulk_loads_from_the_shell(db, tmp_path):
    db.create_table("r", SIMPLE)
    create_stream(db, config(TEN))
    (tmp_path / "rows.csv").write_text("1,1\n12,2\n")
    load = "\\copy r FROM '{}' CSV" if db.is_postgres else ".dbconfig defensive on\n.import --csv '{}' r"
    db.shell(load.format(tmp_path / "rows.csv"))
    refresh(db)
    assert sums(db) == [(0, 1, 1), (10, 2, 0)]


def test_an_ignored_insert_is_not_too_late(sqlite):
    sqlite.execute(f"{KEYED}; {ROWS}")
    create_stream(sqlite, config(TEN, allowed_lateness=1))
    sqlite.execute(ROWS.replace("INSERT", "INSERT OR IGNORE"))
    assert refresh(sqlite) == 0
    assert sqlite.rows("SELECT * FROM s_rejects") == []


def test_a_dropped_trigger_is_noticed_and_put_back(sqlite):
    follow(sqlite, sqlite, PLAIN)
    for trigger in sqlite.column("SELECT name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = 'r'"):
        sqlite.execute(f'DROP TRIGGER "{trigger}"')
        for _ in range(2):
            sqlite.execute(f"DELETE FROM r WHERE id = 1; {ROWS}; UPDATE r SET v = v + 1 WHERE id = 2")
            assert_follows(sqlite)


def test_rowid_as_time_survives_vacuum(sqlite):
    sqlite.create_table("r", {"v": "integer"}, [(2**power,) for power in range(6)])
    create_stream(sqlite, config({"type": "count", "size": 2}, time_field="rowid"))
    sqlite.execute(
        "DELETE FROM r WHERE v < 4; SELECT wr_refresh(); VACUUM;"
        "INSERT INTO r VALUES (64); SELECT wr_refresh()"
    )
    assert sqlite.column("SELECT sum FROM s ORDER BY sum") == [12, 48, 64]


def test_logical_replication(pg, new_cluster):
    publisher = new_cluster({"wal_level": "logical"}).create_database(extension=False)
    publisher.execute(f"{KEYED}; {ROWS}; CREATE PUBLICATION readings FOR TABLE r")
    pg.execute(KEYED)
    create_stream(pg, config(TEN))
    address = publisher.cluster.address(publisher.name)
    pg.execute(f"CREATE SUBSCRIPTION readings CONNECTION '{address}' PUBLICATION readings")
    try:
        for step in (
            "SELECT",
            "UPDATE r SET v = 8 WHERE id = 1; DELETE FROM r WHERE id = 2",
            "TRUNCATE r",
            ROWS,
        ):
            publisher.execute(step)
            deadline = time.monotonic() + 60
            while pg.rows("SELECT * FROM r ORDER BY id") != publisher.rows("SELECT * FROM r ORDER BY id"):
                assert time.monotonic() < deadline, pg.cluster.log()[-2000:]
                time.sleep(0.05)
            assert_follows(pg)
    finally:
        pg.execute("DROP SUBSCRIPTION readings")
        publisher.close()


def test_a_stream_works_in_a_database_that_publishes_all_tables(pg):
    pg.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    follow(pg, pg, KEYED, "UPDATE r SET v = 8 WHERE id = 1")


@pytest.mark.parametrize("way", ["in_the_statement", "from_a_row_trigger"])
def test_a_refresh_inside_the_writing_statement_doubles_nothing(pg, way):
    follow(pg, pg, PLAIN)
    pg.execute("INSERT INTO r VALUES (4, 2, 8, 'late')")
    if way == "in_the_statement":
        pg.execute("WITH i AS (INSERT INTO r VALUES (5, 30, 16, 'x') RETURNING 1) SELECT wr_refresh() FROM i")
    else:
        pg.execute("""
            CREATE FUNCTION keep_up() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM wr_refresh(); RETURN NULL; END';
            CREATE TRIGGER keep_up AFTER INSERT ON r FOR EACH ROW EXECUTE FUNCTION keep_up();
            INSERT INTO r VALUES (5, 30, 16, 'x'), (6, 31, 32, 'y'), (7, 45, 64, 'z')""")
    assert_follows(pg)
