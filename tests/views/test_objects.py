"""A view as an object of the database: names, sources, queries on it, dumps and dropping."""

import re
import threading
import time
from pathlib import Path

import pytest
from scenarios import BASIC, WINDOWS, Readings
from support import CYCLE, FLAGGED, SIMPLE, bag, config, create_view, field, objects, select, tumbling

from harness import Sqlite

TEN = tumbling(10)
ODD = "a \"b\"; 'c' -- é.%s $1 ?"


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def test_a_view_follows_its_source(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_view(db, config(TEN))
    db.insert("r", [(2, 2)])
    db.execute("ALTER TABLE r ADD COLUMN extra text")
    assert db.connect().column("SELECT sum FROM w") == [3]


def test_the_source_may_be_a_view(db):
    db.create_table("r", SIMPLE, [(1, 1), (2, 2), (3, 4)])
    db.execute("CREATE VIEW chosen AS SELECT t, v * 10 AS v FROM r WHERE v > 1")
    assert select(db, config(TEN), "sum", "chosen") == [(60,)]


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_names_may_hold_any_character(db, kind):
    source, name = quoted("source " + ODD), quoted("result " + ODD)
    db.create_table(source, {"when " + ODD: "integer", ODD: "integer", "select": "text"}, [(1, 2, "x")])
    settings = config(TEN, field("sum", ODD, "sum " + ODD), time_field="when " + ODD, partition_by=["select"])
    db.execute(
        f"SELECT wr_create_{kind}(?, ?, ?)", name, source, {**settings, "on_record_error": "send_to_error"}
    )
    db.insert(source, [(2, 3, "x")])
    db.execute("SELECT wr_refresh()")
    assert db.names(f"SELECT * FROM {name}")[:3] == ["when " + ODD, "select", "sum " + ODD]
    assert db.row(f"SELECT * FROM {name}")[:3] == (0, "x", 5)
    db.execute("SELECT wr_drop(?)", name)
    assert db.rows("SELECT * FROM wr_list()") == []


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_names_may_be_qualified(db, kind, tmp_path):
    db.execute("CREATE SCHEMA plant" if db.is_postgres else f"ATTACH '{tmp_path / 'plant.db'}' AS plant")
    db.create_table("r", SIMPLE, [(1, 100)])
    db.create_table("plant.r", SIMPLE, [(1, 1)])
    db.execute(f"SELECT wr_create_{kind}('plant.w', 'plant.r', ?)", config(TEN))
    db.execute(f"SELECT wr_create_{kind}('W', 'R', ?)", config(TEN))
    db.insert("plant.r", [(2, 2)])
    db.execute("SELECT wr_refresh()")
    assert (db.value("SELECT sum FROM plant.w"), db.value("SELECT sum FROM w")) == (3, 100)
    db.execute("SELECT wr_drop('plant.w')")
    assert db.value("SELECT sum FROM w") == 100


def test_columns_may_have_the_names_that_custom_sql_uses(db):
    db.create_table("r", {"t": "integer", "a": "integer", "b": "integer"}, [(1, 1, 10), (2, 2, 20)])
    assert select(db, config(TEN, field("custom", lift="a + b", combine="a * b")), "custom") == [(242,)]


def test_computed_fields_serve_wherever_a_field_is_named(db):
    db.create_table("r", SIMPLE, [(t, t) for t in range(1, 7)])
    computed = {"at": "t * 10", "odd": "v % 2", "done": "v IN (3, 4)", "twice": "v * 2"}
    settings = {"computed": computed, "time_field": "at", "partition_by": ["odd"], "boundary_field": "done"}
    settings |= {"order_by": ["twice"], "required_fields": ["twice"], "filter": "twice < 12"}
    rows = select(db, {**settings, "fields": [field("sum", "twice")]}, "at, odd, sum", order="at")
    assert rows == [(10, 1, 8), (20, 0, 12), (50, 1, 10)]


def test_list_and_drop(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    before = objects(db)
    settings = config(TEN, field("custom", lift="v", combine="a + b"), on_record_error="send_to_error")
    create_view(db, settings)
    db.execute("SELECT wr_create_stream('s', 'r', ?)", {**settings, "events": {}})
    assert db.rows("SELECT name, kind, source, config FROM wr_list() ORDER BY name") == [
        ("s", "stream", "r", {**settings, "events": {}}),
        ("w", "view", "r", settings),
    ]
    db.execute("SELECT wr_drop('w'); SELECT wr_drop('s')")
    assert objects(db) == before
    assert "nowhere" in db.error("SELECT wr_drop('nowhere')")
    assert db.error("SELECT wr_drop('r')") and db.rows("SELECT * FROM r") == [(1, 1)]


def test_a_dropped_name_can_be_used_for_another_config(db):
    db.create_table("r", SIMPLE, [(1, 1), (2, 5)])
    other = db.connect()
    for function, expected in (("sum", 6), ("max", 5)):
        create_view(db, config(TEN, field(function, "v", "x")))
        assert other.value("SELECT x FROM w") == expected
        db.execute("SELECT wr_drop('w')")


CONDITIONS = [
    "machine = 'a'",
    "machine IS NULL",
    "machine IN ('a', 'b')",
    "machine > 'a'",
    "machine = 'nowhere'",
    "machine = 'a' OR count > 5",
    "machine = 'b' AND t >= '2023-11-14 22:20:00'",
    "t < '2023-11-14 22:20:00'",
    "count = 3",
]


@pytest.mark.parametrize("kind", ["cycle", "run", "tumbling"])
def test_a_condition_selects_whole_windows(db, kind):
    readings = Readings(kind)
    db.create_table("r", readings.columns, [readings.stored(readings.next()) for _ in range(300)])
    db.execute("CREATE INDEX by_machine ON r (machine, t)")
    create_view(db, readings.config(WINDOWS[kind], BASIC))
    db.execute("CREATE TABLE copied AS SELECT * FROM w")
    for condition in CONDITIONS + ["state = 'run'"] * (kind == "run"):
        assert bag(db.rows(f"SELECT * FROM w WHERE {condition}")) == bag(
            db.rows(f"SELECT * FROM copied WHERE {condition}")
        )


def test_a_condition_on_a_text_column_of_numbers(db):
    db.create_table("r", {**SIMPLE, "line": "text"}, [(1, 1, "1"), (2, 2, "1.0"), (3, 4, "2")])
    create_view(db, config(TEN, partition_by=["line"]))
    assert db.column("SELECT sum FROM w WHERE line = 1") == [3]


def test_a_view_can_be_joined_rescanned_and_left_early(db):
    db.create_table("r", {**SIMPLE, "m": "integer"}, [(t, 1, t % 3) for t in range(60)])
    create_view(db, config(TEN, partition_by=["m"]))
    assert db.value("SELECT count(*) FROM w AS a JOIN w AS b ON a.t = b.t AND a.m < b.m") == 18
    assert set(db.column("SELECT (SELECT CAST(sum(sum) AS integer) FROM w WHERE w.m = r.m) FROM r")) == {20}
    assert len(db.rows("SELECT * FROM w LIMIT 2")) == 2
    db.execute("INSERT INTO r SELECT t + 100, sum, m FROM w")
    assert db.value("SELECT sum(sum) FROM w") == 120


def test_many_windows_in_and_out_of_order(db):
    db.create_table("r", FLAGGED, [(t, t, True) for t in range(1, 150_001)])
    create_view(db, config(CYCLE))
    assert db.row("SELECT count(*), sum(sum) FROM w") == (150_000, 150_000 * 150_001 // 2)
    db.insert("r", [(0, 7, False)])
    assert db.row("SELECT count(*), sum(sum) FROM w") == (150_000, 150_000 * 150_001 // 2 + 7)


@pytest.mark.timeout(60)
@pytest.mark.parametrize("work", ["reading", "emitting"])
def test_a_long_query_stops_on_cancel(db, work):
    if work == "reading":
        db.create_table("n", {"i": "integer"}, [(1,)])
        db.execute("CREATE VIEW r AS SELECT 1 AS t, a.i AS v FROM n AS a, n AS b, n AS c")
        create_view(db, config(TEN))
        db.insert("n", [(i,) for i in range(3000)])
    else:
        db.create_table("r", SIMPLE, [(i * 9_000_000, 1) for i in range(1000)])
        create_view(db, config(tumbling(1, emit_empty=True)))
    timer = threading.Timer(0.3, db.connection.cancel if db.is_postgres else db.connection.interrupt)
    timer.start()
    started = time.monotonic()
    failure = db.error("SELECT count(*) FROM w")
    assert time.monotonic() - started < 10
    assert failure.sqlstate == "57014" if db.is_postgres else "interrupt" in failure
    assert db.value("SELECT count(*) FROM wr_list()") == 1


def test_a_view_survives_dump_and_restore(db, restore):
    db.create_table("r", {"t": "integer", "v": "text"}, [(1, "9"), (2, "10"), (None, "1")])
    fields = [field("max", "v"), field("custom", lift="v", combine="a + b")]
    create_view(db, config(TEN, *fields, on_record_error="send_to_error"))
    create_view(db, config(tumbling(100), field("max", "max")), "above", "w")
    copy = restore(db)
    assert copy.rows("SELECT max, custom FROM w") == [(10, 19)]
    assert copy.value("SELECT max FROM above") == 10
    assert copy.value("SELECT count(*) FROM w_rejects") == 1
    copy.execute("SELECT wr_drop('above'); SELECT wr_drop('w')")
    assert copy.rows("SELECT * FROM wr_list()") == []


def test_postgres_knows_that_a_view_needs_its_source(pg):
    pg.create_table("r", SIMPLE, [(1, 1)])
    create_view(pg, config(TEN))
    assert pg.error("DROP TABLE r").sqlstate == "2BP01"
    pg.execute("ALTER TABLE r RENAME TO renamed")
    assert pg.column("SELECT sum FROM w") == [1]
    pg.execute("DROP TABLE renamed CASCADE")
    assert pg.rows("SELECT * FROM wr_list()") == []


def test_postgres_reads_a_view_in_read_only_and_parallel_queries(pg):
    pg.create_table("r", SIMPLE, [(t, 1) for t in range(5000)])
    create_view(pg, config(tumbling(10_000)))
    pg.execute("""
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
        SET default_transaction_read_only = on""")
    assert pg.column("SELECT sum FROM w") == [5000]


def test_sqlite_file_stays_usable_without_the_extension(sqlite):
    sqlite.create_table("r", SIMPLE, [(1, 1)])
    sqlite.create_table("other", SIMPLE)
    create_view(sqlite, config(TEN, field("sum", expression="v + 1"), on_record_error="send_to_error"))
    plain = sqlite.connect(load=False)
    plain.execute("INSERT INTO r VALUES (2, 2); ALTER TABLE other RENAME TO renamed; VACUUM")
    assert sqlite.column("SELECT sum FROM w") == [5]


def test_sqlite_reads_a_view_without_writing(sqlite):
    sqlite.create_table("r", SIMPLE, [(2, 1), (1, 1)])
    create_view(sqlite, config(TEN, field("custom", lift="v", combine="a + b")))
    reader = sqlite.connect()
    reader.execute("PRAGMA query_only = on")
    assert reader.column("SELECT custom FROM w") == [2]


def test_sqlite_view_of_a_missing_source_is_an_error_and_can_be_dropped(sqlite):
    sqlite.create_table("readings", SIMPLE)
    create_view(sqlite, config(TEN), source="readings")
    sqlite.execute("DROP TABLE readings")
    later = sqlite.connect()
    assert "readings" in later.error("SELECT * FROM w")
    later.execute("SELECT wr_drop('w')")
    assert later.rows("SELECT * FROM wr_list()") == []


def test_sqlite_connections_in_threads_do_not_mix(tmp_path):
    totals = {}

    def work(number):
        db = Sqlite(tmp_path / f"{number}.db")
        db.create_table("r", SIMPLE, [(t, number) for t in range(2000)])
        create_view(db, config(TEN))
        totals[number] = {db.value("SELECT sum(sum) FROM w") for _ in range(30)}
        db.close()

    threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == {number: {2000 * number} for number in range(4)}


@pytest.mark.parametrize("join", ["RIGHT", "FULL"])
def test_an_outer_join_gives_each_window_once(db, join):
    db.create_table("r", {**SIMPLE, "m": "integer"}, [(1, 10, 1), (1, 20, 2), (1, 30, 3), (11, 40, 3)])
    db.create_table("wanted", {"m": "integer"}, [(3,)])
    create_view(db, config(TEN, partition_by=["m"]))
    rows = db.rows(f"SELECT wanted.m, sum FROM wanted {join} JOIN w ON w.m = wanted.m ORDER BY sum")
    assert rows == [(None, 10), (None, 20), (3, 30), (3, 40)]


def test_sorting_rows_with_an_enum_takes_bounded_memory(pg):
    def peak_kib():
        status = Path(f"/proc/{pg.value('SELECT pg_backend_pid()')}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1])

    pg.execute("CREATE TYPE mode AS ENUM ('idle')")
    pg.execute("CREATE TABLE r AS SELECT -t AS t, 'idle'::mode AS v FROM generate_series(1, 60000) t")
    create_view(pg, config(tumbling(1000), field("last", "v")))
    before = peak_kib()
    assert pg.column("SELECT DISTINCT last FROM w") == ["idle"]
    assert peak_kib() - before < 50_000


def test_a_temporary_view_reads_the_table_that_it_was_given(sqlite):
    sqlite.execute("""
        ATTACH ':memory:' AS other;
        CREATE TABLE r (t integer, v integer); INSERT INTO r VALUES (1, 1);
        CREATE TABLE other.r (t integer, v integer); INSERT INTO other.r VALUES (1, 2)""")
    create_view(sqlite, config(tumbling(10)), "temp.w", "other.r")
    assert sqlite.column("SELECT sum FROM w") == [2]
