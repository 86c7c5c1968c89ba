"""With parallel workers, a PostgreSQL view gives the same rows, rights and errors as without."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import plant
import pytest
from scenarios import AGGREGATES, MEASURES, STATISTICS, TIMES, WINDOWS, Readings, assert_matches
from signal_scenarios import SIGNAL_FIELDS, SIGNAL_WINDOWS, Samples, signal_settings
from support import bag, config, create_view, field, tumbling, wait_for

import model
from harness import timescale

from .test_random import store

EAGER = "SET min_parallel_table_scan_size = 0; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0"
MACHINES = ["a", "b", "c", "a name of more than sixteen bytes", "ü", None]
WORKERS = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'parallel worker' AND datname = ?"
# Such windows are never shared out by pages.
COUNTED = {"type": "count", "size": 20}
# Tells the processes apart, which the planner would otherwise not allow.
PROCESS = """CREATE FUNCTION process() RETURNS integer STABLE PARALLEL SAFE LANGUAGE plpgsql
    AS 'BEGIN RETURN pg_backend_pid(); END'"""


def by_machine(*fields, window=None, **settings):
    return config(window or tumbling(100), *fields, **{"partition_by": ["machine"], **settings})


def allow(db, workers=1):
    db.execute(f"{EAGER}; SET max_parallel_workers_per_gather = {workers}; SET client_min_messages = debug1")
    return db


def launched(db, query="SELECT count(*) FROM w") -> int:
    db.notices.clear()
    db.rows(query)
    return sum(map(int, re.findall(r"reads a view with (\d+) of", "\n".join(db.notices))))


def assert_same(db, query="SELECT w::text FROM w", workers=1, expected=None):
    """The text of a row has all its bits."""
    alone = bag(allow(db, 0).rows(query))
    count = launched(allow(db, workers), query)
    # Rows that turn out to be stored out of order are read again, with new workers.
    assert alone and count in ((workers, 2 * workers) if expected is None else (expected,))
    assert bag(db.rows(query)) == alone


def without_and_with_a_worker(db):
    failures = [allow(db, workers).error("SELECT * FROM w") for workers in (0, 1)]
    return [(failure.sqlstate, failure.message, failure.hint) for failure in failures]


@pytest.fixture
def db(pg):
    """The machines 0 to 5 take turns. Shared out by partitions, the leader has the even ones."""
    pg.execute("""CREATE TABLE r AS SELECT i % 6 AS machine, i AS t, i * 0.1::float8 AS v
        FROM generate_series(0, 5999) AS i; ANALYZE r""")
    return allow(pg)


def test_every_window_equals_the_model(pg):
    allow(pg)
    for index, (kind, window) in enumerate(WINDOWS.items()):
        times = list(TIMES.values())[index % len(TIMES)]
        readings = Readings(kind, times, MACHINES)
        rows = store(pg, readings, 150, ["in_order", "shuffled", "one_late"][index % 4 % 3], f"r{index}")
        fields = [AGGREGATES, MEASURES, STATISTICS][index % 3]
        partition_by = [["machine"], ["machine", "state"], ["n"], ["weight"], ["machine"]][index % 5]
        settings = readings.config(window, fields, order_by=["id"], partition_by=partition_by)
        pg.execute(f"ALTER TABLE r{index} SET (parallel_workers = 2)")
        pg.execute("SELECT wr_replace('w', ?, ?)", f"r{index}", settings)
        assert_same(pg, workers=1 + index % 2)
        if partition_by == ["machine"]:
            assert_matches(pg, "w", model.view(settings, rows), times, kind)


def test_signals(pg):
    for index, (fields, window) in enumerate(zip(SIGNAL_FIELDS.values(), cycle(SIGNAL_WINDOWS.values()))):
        samples = Samples(index, machines=MACHINES)
        store(pg, samples, 300, ["in_order", "shuffled"][index % 3 // 2], f"r{index}")
        settings = signal_settings(samples.rng, is_tall=index % 2 == 0)
        settings = samples.config(window, fields, order_by=["id"], **settings)
        pg.execute("SELECT wr_replace('w', ?, ?)", f"r{index}", settings)
        assert_same(pg)


def test_lookups_and_calendars(pg):
    readings = Readings("plant", machines=plant.MACHINES)
    store(pg, readings, 300, "in_order")
    tables = plant.Plant(pg, readings, reach=1500)
    for case in ("fields", "partition", "timed_partition", "filter", "calendar_empty", "calendar_by_lookup"):
        pg.execute("SELECT wr_replace('w', 'r', ?)", tables.config(case))
        assert_same(pg)


def test_outputs_and_the_engines_own_types(db):
    db.execute("""CREATE TYPE mood AS ENUM ('calm', 'odd');
        CREATE FUNCTION unsafe(float8) RETURNS float8 STABLE LANGUAGE plpgsql AS 'BEGIN RETURN -$1; END';
        CREATE TABLE typed AS SELECT *, (enum_range(NULL::mood))[1 + t % 2] AS mood,
        t * interval '1 day' AS age, (t / 7.0)::numeric(9, 3) AS amount FROM r""")
    fields = [field("last", "age"), field("unique", "mood"), field("sum", "amount"), field("max", "v")]
    outputs = [{"to_field": "less", "expression": "unsafe(max)"}]
    settings = by_machine(*fields, outputs=outputs, having="max > 9", partition_by=["machine", "mood"])
    create_view(db, settings, source="typed")
    assert_same(db)


def test_more_windows_than_a_queue_holds_from_a_partitioned_table(db):
    db.execute("""CREATE TABLE parted (LIKE r) PARTITION BY RANGE (t);
        CREATE TABLE early PARTITION OF parted FOR VALUES FROM (MINVALUE) TO (9000);
        CREATE TABLE late PARTITION OF parted DEFAULT;
        INSERT INTO parted SELECT i % 9001, i, i FROM generate_series(1, 30000) AS i""")
    create_view(db, by_machine(), source="parted")
    query = "SELECT count(*), count(DISTINCT machine), sum(sum) FROM w"
    assert launched(db, query) == 1 and db.row(query) == (30000, 9001, 30000 * 30001 // 2)


@pytest.mark.parametrize(
    ("workers", "takes_part", "shares"), [(1, "on", [3, 3]), (2, "on", [2, 2, 2]), (2, "off", [0, 3, 3])]
)
def test_the_partitions_are_dealt_out_evenly(db, workers, takes_part, shares):
    db.execute(f"{PROCESS}; ALTER TABLE r SET (parallel_workers = 2)")
    db.execute(f"SET parallel_leader_participation = {takes_part}")
    create_view(db, by_machine(field("max", expression="process()"), window=COUNTED))
    counts = dict(allow(db, workers).rows("SELECT max, count(DISTINCT machine) FROM w GROUP BY 1"))
    assert [counts.pop(db.connection.info.backend_pid, 0), *counts.values()] == shares


def test_a_rows_sql_runs_in_the_process_that_has_its_partition(db):
    db.execute("""CREATE FUNCTION told(integer) RETURNS integer STABLE PARALLEL SAFE LANGUAGE plpgsql
        AS 'BEGIN RAISE NOTICE ''ran''; RETURN $1; END'; DELETE FROM r WHERE t >= 600""")
    create_view(db, by_machine(field("sum", expression="told(t)"), window=COUNTED))
    db.notices.clear()
    assert db.value("SELECT sum(sum) FROM w") == sum(range(600))
    # Each process reads the first row of the other's three machines in full.
    assert db.notices.count("ran") == 600 + 6


@pytest.mark.parametrize(
    "change",
    [
        "SET max_parallel_workers_per_gather = 0",
        "SET max_parallel_workers = 0",
        "SET min_parallel_table_scan_size = '1MB'",
        "RESET parallel_setup_cost",
        "ALTER TABLE r SET (parallel_workers = 0)",
    ],
)
def test_the_servers_settings_decide(db, change):
    create_view(db, by_machine())
    with_worker = bag(db.rows("SELECT * FROM w"))
    assert launched(db) == 1
    db.execute(change)
    assert launched(db) == 0 and bag(db.rows("SELECT * FROM w")) == with_worker


def test_a_server_without_a_free_slot(new_cluster):
    db = new_cluster({"max_worker_processes": 0}).create_database()
    db.execute("CREATE TABLE r AS SELECT i % 6 AS machine, i AS t, 1 AS v FROM generate_series(1, 600) AS i")
    create_view(db, by_machine())
    assert allow(db).value("SELECT sum(sum) FROM w") == 600
    assert "with 0 of 1 parallel workers" in "".join(db.notices)


def test_what_a_worker_cannot_repeat_stays_in_one_process(db):
    body = "RETURNS float8 LANGUAGE plpgsql AS 'BEGIN RETURN $1; END'"
    db.execute(f"""CREATE FUNCTION unsafe(float8) {body} IMMUTABLE;
        CREATE FUNCTION restricted(float8) {body} STABLE PARALLEL RESTRICTED;
        CREATE FUNCTION fickle(float8) {body} VOLATILE PARALLEL SAFE;
        CREATE TEMPORARY TABLE passing AS SELECT * FROM r;
        CREATE VIEW some_rows AS SELECT * FROM r LIMIT 500;
        CREATE VIEW names AS SELECT DISTINCT machine AS id, unsafe(machine) AS size FROM r""")
    names = {"m": {"table": "names", "on": {"id": "machine"}}}
    cases = [
        *(("r", by_machine(filter=f"{name}(v) > 1")) for name in ("unsafe", "restricted", "fickle")),
        ("r", by_machine(field("sum", expression="unsafe(v)"))),
        ("r", by_machine(field("custom", lift="v", combine="unsafe(a) + b"))),
        ("r", by_machine(field("sum", "m.size"), lookups=names)),
        ("r", by_machine(partition_by=["span"], computed={"span": "machine * interval '1 day'"})),
        ("r", by_machine(partition_by=[], window=COUNTED)),
        ("some_rows", by_machine()),
        ("passing", by_machine()),
    ]
    for source, settings in cases:
        create_view(db, settings, source=source)
        assert_same(db, expected=0)
        db.execute("SELECT wr_drop('w')")


def test_a_view_of_a_view_and_a_readers_conditions(db):
    create_view(db, by_machine(), "inner_view")
    create_view(db, by_machine(field("sum", "sum")), source="inner_view")
    assert_same(db)
    assert_same(db, "SELECT * FROM inner_view WHERE sum > 500")
    assert_same(db, "SELECT * FROM inner_view WHERE machine = 1", expected=0)


def test_a_worker_has_the_statements_snapshot(db):
    create_view(db, by_machine(field("count")))
    other, total = db.connect(), "SELECT sum(count) FROM w"
    db.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; DELETE FROM r WHERE t < 600")
    other.execute("INSERT INTO r SELECT * FROM r")
    assert db.value(total) == 5400 and launched(db) == 1
    db.execute("COMMIT")
    # The view is first read when the statement has deleted a row of each machine.
    db.execute("CREATE TABLE seen (t integer, total numeric)")
    deleting = f"""WITH gone AS (DELETE FROM r WHERE t >= 5994 RETURNING t)
        INSERT INTO seen SELECT max(t), CASE WHEN count(*) > 0 THEN ({total}) END FROM gone"""
    assert launched(db, deleting) >= 1 and db.rows("SELECT * FROM seen") == [(5999, 11400)]


def test_a_worker_has_the_readers_rights_and_settings(db, role):
    reader = allow(role("reader"))
    create_view(db, by_machine())
    db.execute(f"GRANT SELECT ON w TO {reader.user}")
    alone, together = without_and_with_a_worker(reader)
    assert alone == together and "permission denied for table r" in alone[1]
    db.execute(f"""GRANT SELECT ON r TO {reader.user}; ALTER TABLE r ENABLE ROW LEVEL SECURITY;
        CREATE POLICY early ON r USING (t < current_setting('plant.until')::integer)""")
    db.execute(f"SET ROLE {reader.user}")
    for connection in (reader, db):
        connection.execute("SET plant.until = 200")
        assert launched(connection) == 1 and connection.value("SELECT count(*) FROM w") == 12


def test_a_worker_has_the_owners_rights_where_those_are_lent(db, role):
    reader = allow(role("reader"))
    create_view(db, by_machine(rights="owner", preconditions=["v >= 0"]))
    db.execute(f"GRANT SELECT ON w TO {reader.user}")
    assert_same(reader)
    db.execute("INSERT INTO r VALUES (1, 7000, -4711)")
    alone, together = without_and_with_a_worker(reader)
    assert alone == together and "4711" not in reader.error("SELECT * FROM w")
    assert "4711" in db.error("SELECT * FROM w")


@pytest.mark.parametrize("machine", [0, 1])
def test_errors_are_the_same_in_either_process(db, machine):
    db.execute(f"INSERT INTO r VALUES ({machine}, 7000, 1e308), ({machine}, 7001, 1e308)")
    for settings in (
        by_machine(preconditions=["v < 1e9"]),
        by_machine(preconditions=["v < 1e9"], window=COUNTED),
        by_machine(field("max", "v", type="integer")),
        by_machine(field("custom", lift="v", combine="a + b")),
        by_machine(filter="v * 10 > 0"),
    ):
        db.execute("SELECT wr_replace('w', 'r', ?)", settings)
        alone, together = without_and_with_a_worker(db)
        assert alone == together
    db.execute("""DO $$ BEGIN PERFORM FROM w; EXCEPTION WHEN numeric_value_out_of_range THEN
        DELETE FROM r WHERE t >= 7000; END $$""")
    assert_same(db)


@pytest.mark.parametrize("how", ["cancel", "timeout", "terminate"])
def test_a_reading_that_is_cut_short_leaves_no_worker(db, how):
    leader, other = db.connection.info.backend_pid, db.connect()
    db.execute(f"""CREATE FUNCTION stalls() RETURNS boolean STABLE PARALLEL SAFE LANGUAGE plpgsql AS
        'BEGIN IF pg_backend_pid() <> {leader} THEN PERFORM pg_sleep(100); END IF; RETURN true; END'""")
    create_view(db, by_machine(filter="stalls() AND v >= 0"))
    db.execute(f"SET statement_timeout = {300 if how == 'timeout' else 0}")
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(db.error, "SELECT * FROM w")
        if how != "timeout":
            wait_for(lambda: other.rows(f"{WORKERS} AND wait_event = 'PgSleep'", db.name))
            (worker,) = other.column(WORKERS, db.name)
            other.execute(f"SELECT pg_{how}_backend(?)", leader if how == "cancel" else worker)
        assert reading.result().sqlstate == ("57P01" if how == "terminate" else "57014")
    assert other.rows(WORKERS, db.name) == []
    db.execute("RESET statement_timeout; SELECT wr_drop('w')")
    create_view(db, by_machine())
    assert_same(db)


def test_a_hypertable_with_a_compressed_chunk(installation, new_cluster):
    if not installation.has_extension("timescaledb"):
        pytest.skip("TimescaleDB is not installed in this PostgreSQL")
    db = new_cluster(timescale.SETTINGS).create_database()
    db.execute("""CREATE EXTENSION timescaledb;
        CREATE TABLE r (machine integer, t integer NOT NULL, v float8);
        SELECT create_hypertable('r', by_range('t', 2000));
        INSERT INTO r SELECT i % 6, i, i * 0.1 FROM generate_series(0, 5999) AS i; ANALYZE r""")
    create_view(db, by_machine())
    assert_same(db)
    db.execute("""ALTER TABLE r SET (timescaledb.compress, timescaledb.compress_segmentby = 'machine');
        SELECT compress_chunk(chunk) FROM show_chunks('r', older_than => 2000) AS chunk""")
    assert_same(db)
