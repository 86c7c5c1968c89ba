"""Known answers for late inserts, updates and deletes, and what `_changes` says of them."""

from support import (
    CYCLE,
    FLAGGED,
    SIMPLE,
    assert_sound,
    config,
    create_stream,
    create_view,
    field,
    refresh,
    session,
    sums,
    tumbling,
)


def changes(db, sql=None):
    """Runs SQL and a refresh, and returns what that added to the log."""
    last = db.value("SELECT coalesce(max(change_id), 0) FROM s_changes")
    if sql:
        db.execute(sql)
    written = refresh(db)
    added = db.rows("SELECT change, t, sum FROM s_changes WHERE change_id > ? ORDER BY change_id", last)
    assert written == len(added)
    return added


def test_a_stream_takes_in_the_rows_already_there(db):
    db.create_table("r", SIMPLE, [(100, 1)])
    create_stream(db, config(tumbling("1 day")))
    assert sums(db) == [(0, 1, 0)]
    assert changes(db, "INSERT INTO r VALUES (200, 2)") == [(-1, 0, 1), (1, 0, 3)]
    assert changes(db) == []
    assert_sound(db)


def test_a_stream_has_the_columns_of_its_view(db):
    db.create_table("r", {**SIMPLE, "m": "text"})
    settings = config(tumbling(10), partition_by=["m"])
    create_stream(db, settings)
    create_view(db, settings)
    columns = db.names("SELECT * FROM w")
    assert db.names("SELECT * FROM s") == columns
    assert db.names("SELECT * FROM s_changes") == ["change_id", "change", *columns]
    assert db.names("SELECT * FROM s_rejects") == ["reason", "record", "rejected_at"]


def test_the_table_is_indexed_by_partition_and_start(db):
    db.create_table("r", {**SIMPLE, "m": "text"})
    create_stream(db, config(tumbling(10), partition_by=["m"]))
    query = "SELECT * FROM s WHERE m = 'a' AND t = 10"
    if db.is_postgres:
        assert "Index Cond: ((m = 'a'::text) AND (t = 10" in str(
            db.shell(f"SET enable_seqscan = off; EXPLAIN {query}").stdout
        )
    else:
        assert "(m=? AND t=?)" in db.row(f"EXPLAIN QUERY PLAN {query}")[-1]


def test_two_late_rows_change_two_windows(db):
    db.create_table("r", SIMPLE, [(hour * 3600 + 60, 1) for hour in range(1440)])
    create_stream(db, config(tumbling("1 hour")))
    last = 1439 * 3600
    added = changes(db, f"INSERT INTO r VALUES (1, 10), ({last + 1}, 20)")
    assert sorted(added) == [(-1, 0, 1), (-1, last, 1), (1, 0, 11), (1, last, 21)]


def test_a_refresh_reads_only_rows_near_a_change(sqlite):
    seen = []
    sqlite.connection.create_function("seen", 1, lambda t: seen.append(t) or 1, deterministic=True)
    sqlite.create_table("r", FLAGGED, [(t, 1, t % 50 == 0 and t < 15_000) for t in range(30_000)])
    sqlite.execute("CREATE INDEX by_time ON r (t)")
    create_stream(sqlite, config(CYCLE, field("sum", expression="seen(t)")))
    for sql, most in (
        ("INSERT INTO r VALUES (30000, 1, 0)", 5),
        ("INSERT INTO r VALUES (7, 1, 0), (14007, 1, 0)", 2000),
    ):
        seen.clear()
        assert changes(sqlite, sql)
        assert len(seen) <= most


def test_a_late_row_bridges_two_sessions(db):
    db.create_table("r", SIMPLE, [(0, 1), (8, 1)])
    create_stream(db, config(session(5)))
    assert sums(db) == [(0, 1, 1), (8, 1, 0)]
    changes(db, "INSERT INTO r VALUES (4, 1)")
    assert sums(db) == [(0, 3, 0)]
    changes(db, "DELETE FROM r WHERE t = 4")
    assert sums(db) == [(0, 1, 1), (8, 1, 0)]


def test_a_late_row_splits_a_run_and_leaves_later_ones_alone(db):
    db.create_table("r", {**SIMPLE, "k": "text"}, [(1, 1, "A"), (3, 1, "A"), (4, 1, "B"), (5, 1, "A")])
    create_stream(db, config({"type": "change", "fields": ["k"]}))
    assert changes(db, "INSERT INTO r VALUES (2, 1, 'B')") == [(-1, 1, 2), (1, 1, 1), (1, 2, 1), (1, 3, 1)]
    assert db.column("SELECT t FROM s ORDER BY t") == [1, 2, 3, 4, 5]


def test_a_late_flag_splits_a_cycle_and_a_deleted_one_joins_two(db):
    db.create_table("r", FLAGGED, [(1, 1, False), (3, 4, True), (4, 8, True)])
    create_stream(db, config(CYCLE))
    changes(db, "INSERT INTO r VALUES (2, 2, true)")
    assert sums(db) == [(1, 3, 1), (3, 4, 1), (4, 8, 1)]
    changes(db, "DELETE FROM r WHERE t = 3")
    assert sums(db) == [(1, 3, 1), (4, 8, 1)]
    changes(db, "UPDATE r SET flag = false")
    assert sums(db) == [(1, 11, 0)]


def test_a_late_row_shifts_all_later_count_windows(db):
    db.create_table("r", SIMPLE, [(t, t) for t in range(2, 7)])
    create_stream(db, config({"type": "count", "size": 2}))
    changes(db, "INSERT INTO r VALUES (1, 1)")
    assert sums(db) == [(1, 3, 1), (3, 7, 1), (5, 11, 1)]


def test_changes_that_cancel_write_nothing(db):
    db.create_table("r", {**SIMPLE, "note": "text"}, [(1, 1, ""), (2, 2, ""), (15, 4, "")])
    create_stream(db, config(tumbling(10)))
    assert changes(db, "UPDATE r SET note = 'checked'") == []
    assert changes(db, "UPDATE r SET v = 3 - v WHERE t < 10") == []
    assert changes(db, "INSERT INTO r VALUES (99, 1, ''); DELETE FROM r WHERE t = 99") == []


def test_equal_rows_count_one_by_one(db):
    db.create_table("r", {**SIMPLE, "id": "integer"}, [(1, 5, number) for number in range(6)])
    create_stream(db, config({"type": "count", "size": 2}))
    assert sums(db) == [(1, 10, 1)] * 3
    changes(db, "DELETE FROM r WHERE id < 2")
    assert sums(db) == [(1, 10, 1)] * 2
    assert_sound(db)


def test_a_partition_that_loses_all_its_rows_is_gone(db):
    db.create_table("r", {**SIMPLE, "m": "text"}, [(1, 1, "a"), (25, 1, "a"), (2, 2, None)])
    create_stream(db, config(tumbling(10, emit_empty=True), partition_by=["m"]))
    changes(db, "DELETE FROM r WHERE m = 'a'")
    assert sums(db) == [(0, 2, 1)]


def test_corrections_find_rows_however_their_text_is_spelled(db):
    rows = [("2024-01-01T12:00:00+11:00", "1", "1"), ("2024/1/1 1:30", "2", " 1.0"), ("2024-01-02", "4", "1")]
    db.create_table("r", {"t": "text", "v": "text", "line": "text"}, rows)
    db.execute("CREATE INDEX by_line ON r (line, t)")
    create_stream(db, config(tumbling("1 hour"), partition_by=["line"]))
    changes(db, "INSERT INTO r VALUES ('2023-12-31 20:10 -05:00', '0.5', '1e0')")
    assert sums(db) == [("2024-01-01 01:00:00", 3.5, 1), ("2024-01-02 00:00:00", 4, 0)]


def test_corrections_follow_computed_times_and_partitions(db):
    db.create_table("r", SIMPLE, [(t, t) for t in range(1000)])
    computed = {"back": "1000 - t", "odd": "v % 2"}
    create_stream(db, config(tumbling(100), time_field="back", computed=computed, partition_by=["odd"]))
    db.execute("DELETE FROM r WHERE t IN (3, 500, 998); UPDATE r SET v = v + 1 WHERE t = 700")
    refresh(db)
    assert db.value("SELECT sum(sum) FROM s") == db.value("SELECT sum(v) FROM r")
    assert_sound(db)


def test_retractions_match_values_of_every_type(db):
    columns = {"t": "time", "x": "double", "b": "bytes", "s": "text", "f": "flag"}
    row = ("2024-01-01 00:00:00.000001", float("inf"), b"\0\xff", "é'\"\\", True)
    db.create_table("r", columns, [row])
    fields = [field("last", name, f"last_{name}") for name in columns]
    fields += [field("unique", "s", "texts"), field("mean", "x", state=True), field("count", group_by="s")]
    create_stream(db, config(tumbling(10), *fields, partition_by=["b", "x", "f"]))
    for sql in ("INSERT INTO r SELECT * FROM r", "UPDATE r SET x = 0.1 + 0.2", "UPDATE r SET s = 'z'"):
        db.execute(sql)
        assert refresh(db) == 2
        assert db.rows("SELECT last_t, last_x, last_b, last_s, last_f FROM s") == db.rows(
            "SELECT DISTINCT * FROM r"
        )
    assert_sound(db)


def test_postgres_writer_settings_change_no_value(pg):
    pg.create_table("r", {"t": "time", "v": "double", "d": "interval"})
    create_stream(pg, config(tumbling("1 day"), field("sum", "v"), field("max", "d")))
    writer = pg.connect()
    writer.execute("""
        SET extra_float_digits = -10; SET datestyle = 'SQL, DMY'; SET timezone = 'Asia/Kolkata';
        SET intervalstyle = 'sql_standard'; SET search_path = '';
        INSERT INTO public.r
        VALUES ('2024-03-04 05:06:07Z', 0.30000000000000004, interval '-1 day' - interval '1 hour')""")
    refresh(pg)
    assert pg.rows("SELECT t, sum, max::text FROM s") == [
        ("2024-03-04 00:00:00", 0.1 + 0.2, "-1 days -01:00:00")
    ]
