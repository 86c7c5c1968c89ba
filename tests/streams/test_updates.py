"""Which updates are queued: none of the columns that a stream does not read, and few of a sweeping one."""

import pytest
from support import assert_sound, config, create_stream, field, refresh, status, sums, tumbling

from .counting import fill

COLUMNS = {"t": "integer", "v": "integer", "note": "text"}


def queued(db) -> int:
    return db.value("SELECT count(*) FROM _wr_pending_s")


@pytest.mark.parametrize(
    "table",
    [
        "(t bigint, v bigint, note text)",
        "(t integer PRIMARY KEY, v bigint, note text)",
        "(t bigint, v bigint, note text UNIQUE)",
        "(t bigint, v bigint, note text, PRIMARY KEY (t, note)) WITHOUT ROWID",
        "(t bigint, v bigint, note text) PARTITION BY RANGE (t); CREATE TABLE rest PARTITION OF r DEFAULT",
    ],
)
def test_an_update_of_other_columns_is_not_queued(db, table):
    if ("ROWID" if db.is_postgres else "PARTITION") in table:
        pytest.skip("the other engine's")
    db.execute(f"CREATE TABLE r {table}; INSERT INTO r VALUES (1, 1, 'a'), (2, NULL, 'b')")
    create_stream(db, config(tumbling(10)))
    db.execute("UPDATE r SET note = note || '!'; UPDATE r SET t = t, v = v + 0")
    assert queued(db) == 0
    db.execute("UPDATE r SET v = 5, note = 'c' WHERE t = 2")
    assert status(db)["pending"] == 1
    refresh(db)
    assert sums(db) == [(0, 6, 0)]


@pytest.mark.parametrize(
    "settings",
    [
        {"filter": "note <> 'x'"},
        {"computed": {"w": "CASE WHEN note = 'x' THEN 0 ELSE v END"}, "fields": [field("sum", "w")]},
        {"fields": [field("sum", "v", filter="note <> 'x'")]},
        {"preconditions": ["note <> 'x'"], "on_record_error": "discard"},
    ],
)
def test_a_column_that_only_sql_reads_counts(db, settings):
    db.create_table("r", COLUMNS, [(1, 1, "a"), (2, 2, "b")])
    create_stream(db, {**config(tumbling(10)), **settings})
    db.execute("UPDATE r SET note = 'x' WHERE t = 2")
    refresh(db)
    assert sums(db) == [(0, 1, 0)]


def test_a_column_counts_once_a_rebuild_has_made_the_stream_read_it(db):
    db.create_table("r", COLUMNS, [(1, 1, "a"), (2, 2, "b")])
    create_stream(db, config(tumbling(10)))
    writer = db.connect()
    writer.execute("UPDATE r SET note = 'c'")
    db.execute("SELECT wr_rebuild('s', ?)", config(tumbling(10), filter="note <> 'x'"))
    writer.execute("UPDATE r SET note = 'x' WHERE t = 2")
    refresh(db)
    assert sums(db) == [(0, 1, 0)]


def test_a_row_that_a_refresh_saw_before_its_trigger_did_can_go_again(pg):
    pg.create_table("r", COLUMNS, [(1, 1, "a"), (5, 2, "b")])
    create_stream(pg, config(tumbling(10)))
    pg.execute("INSERT INTO r VALUES (2, 4, 'late')")
    pg.execute("WITH i AS (INSERT INTO r VALUES (3, 8, 'x') RETURNING 1) SELECT wr_refresh() FROM i")
    pg.execute("DELETE FROM r WHERE t = 3")
    refresh(pg)
    assert sums(pg) == [(0, 7, 0)]


def test_what_a_trigger_or_a_generated_column_changes_is_queued(db):
    generated = "twice bigint GENERATED ALWAYS AS (2 * base) STORED"
    db.execute(f"CREATE TABLE r (t bigint, v bigint, note text, base bigint, {generated})")
    db.execute("INSERT INTO r (t, v, note, base) VALUES (1, 1, 'a', 1)")
    if db.is_postgres:
        db.execute("""
            CREATE FUNCTION measure() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN new.v = length(new.note); RETURN new; END';
            CREATE TRIGGER measure BEFORE UPDATE OF note ON r FOR EACH ROW EXECUTE FUNCTION measure()""")
    else:
        db.execute(
            "CREATE TRIGGER measure BEFORE UPDATE OF note ON r BEGIN UPDATE r SET v = length(new.note); END"
        )
    create_stream(db, config(tumbling(10), field("sum", "v"), field("max", "twice")))
    for change, expected in (("note = 'four'", (4, 2)), ("base = 5", (4, 10))):
        db.execute(f"UPDATE r SET {change}")
        refresh(db)
        assert db.row("SELECT sum, max FROM s") == expected


def test_an_update_to_a_value_that_only_compares_equal_is_queued(db):
    if db.is_postgres:
        db.execute("CREATE TABLE r (t bigint, x float8, n numeric, name text)")
    else:
        db.execute("CREATE TABLE r (t integer, x, n, name text COLLATE NOCASE)")
    db.execute("INSERT INTO r VALUES (1, ?, 1, 'a')", 0.0)
    fields = field("last", "x"), field("last", "name", "name"), field("last", to="n", expression="n || ''")
    create_stream(db, config(tumbling(10), *fields))
    for change, *values in (("x = ?", -0.0), ("x = 1",), ("name = 'A'",), ("n = 1.0",)):
        db.execute(f"UPDATE r SET {change}", *values)
        assert status(db)["pending"] == 1
        refresh(db)
    assert db.value("SELECT name FROM s") == "A"
    assert_sound(db)


def test_a_bad_row_leaves_no_trace_though_another_column_changed_before_it_went(db):
    db.create_table("r", COLUMNS, [(1, 1, "a")])
    create_stream(db, config(tumbling(10)))
    for mend in ("DELETE FROM r", "UPDATE r SET t = 2", "UPDATE r SET note = NULL"):
        db.execute("INSERT INTO r VALUES (NULL, NULL, 'new')")
        assert "new" in db.error("SELECT wr_refresh('s')")
        db.execute(f"UPDATE r SET note = 'seen'; {mend} WHERE t IS NULL")
        refresh(db)
    assert sums(db) == [(0, 1, 0)]


def test_of_two_bad_rows_that_differ_in_another_column_the_one_that_stays_is_listed(db):
    db.create_table("r", COLUMNS, [(1, 1, "a")])
    create_stream(db, config(tumbling(10), on_record_error="send_to_error"))
    db.insert("r", [(None, 2, "stays"), (None, 2, "goes"), (None, 3, "changes")])
    db.execute("UPDATE r SET note = 'goes' WHERE v = 3; DELETE FROM r WHERE note = 'goes'")
    refresh(db)
    assert [record["note"] for record in db.column("SELECT record FROM s_rejects")] == ["stays"]


@pytest.mark.parametrize("key", ["UNIQUE (note)", "PRIMARY KEY (note)"])
def test_a_row_that_an_update_of_another_column_replaces_goes(sqlite, key):
    options = "WITHOUT ROWID" if "PRIMARY" in key else ""
    sqlite.execute(f"CREATE TABLE r (t integer, v integer, note text, {key}) {options}")
    sqlite.insert("r", [(1, 1, "a"), (1, 1, "b")])
    create_stream(sqlite, config(tumbling(10)))
    sqlite.execute("UPDATE OR REPLACE r SET note = 'a' WHERE note = 'b'")
    refresh(sqlite)
    assert sums(sqlite) == [(0, 1, 0)]


ROWS = 30_000


def swept(db, partitions=0, **settings):
    if partitions:
        db.execute("CREATE TABLE r (t bigint, v bigint, note text) PARTITION BY HASH (t)")
        for rest in range(partitions):
            bounds = f"WITH (MODULUS {partitions}, REMAINDER {rest})"
            db.execute(f"CREATE TABLE r{rest} PARTITION OF r FOR VALUES {bounds}")
    else:
        db.create_table("r", COLUMNS)
    fill(db, "i, 1, ''", 0, ROWS)
    create_stream(db, config(tumbling(1000), **settings))


def assert_sums(db, since=0):
    expected = f"SELECT t / 1000 * 1000, sum(v) FROM r WHERE t >= {since} GROUP BY 1 ORDER BY 1"
    assert db.rows(f"SELECT t, sum FROM s WHERE t >= {since} ORDER BY 1") == db.rows(expected)


def test_an_update_of_every_row(db):
    swept(db, live=True)
    db.execute("UPDATE r SET v = t, t = t + 500")
    assert queued(db) < (ROWS if db.is_postgres else 3 * ROWS)
    db.execute("INSERT INTO r VALUES (99000, 4, '')")
    assert db.value("SELECT sum(sum) FROM s_live") == db.value("SELECT sum(v) FROM r")
    refresh(db)
    assert_sums(db)
    assert_sound(db)


def test_a_sweeping_update_is_counted_across_partitions_and_anew_after_a_rollback(pg):
    swept(pg, partitions=4)
    pg.execute(
        "BEGIN; SAVEPOINT s; UPDATE r SET v = 2; ROLLBACK TO s; UPDATE r SET v = 3 WHERE t = 5; COMMIT"
    )
    assert queued(pg) == 2
    pg.execute("UPDATE r SET v = v + 1")
    assert queued(pg) < ROWS
    refresh(pg)
    assert_sums(pg)


def test_a_sweeping_update_lists_its_bad_rows(db):
    swept(db, on_record_error="send_to_error", required_fields=["v"])
    db.execute(f"UPDATE r SET v = CASE WHEN t < {ROWS - 1} THEN 2 END")
    refresh(db)
    assert [record["t"] for record in db.column("SELECT record FROM s_rejects")] == [ROWS - 1]
    assert_sums(db)


def test_a_sweeping_update_stops_at_its_bad_rows(db):
    swept(db, required_fields=["v"])
    db.execute(f"UPDATE r SET v = CASE WHEN t < {ROWS - 1} THEN 2 END")
    assert str(ROWS - 1) in db.error("SELECT wr_refresh('s')")
    db.execute("DELETE FROM r WHERE v IS NULL")
    refresh(db)
    assert_sums(db)


@pytest.mark.parametrize("by", ["lateness", "purge"])
def test_a_sweeping_update_lists_the_rows_that_it_makes_too_late(db, by):
    swept(db, **({"allowed_lateness": ROWS - 1001} if by == "lateness" else {}))
    if by == "purge":
        db.execute("SELECT wr_purge('r', 1000)")
    db.execute(f"UPDATE r SET v = 2, t = CASE WHEN t = {ROWS - 1} THEN 5 ELSE t END")
    assert queued(db) < (ROWS if db.is_postgres else 3 * ROWS)
    refresh(db)
    assert [record["t"] for record in db.column("SELECT record FROM s_rejects")] == [5]
    assert db.value("SELECT sum FROM s WHERE t = 0") == 1000
    assert_sums(db, since=1000)
