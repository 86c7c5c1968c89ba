"""One answer however PostgreSQL splits the work: over workers, over batches, and over shard servers."""

import pytest
from aggregate_calls import CALLS, COLUMNS, every_call, load, random_rows

from harness import ROOT, exact

PARALLEL = """
    SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
    SET parallel_leader_participation = off"""
EVERYTHING = f"{every_call()}, {every_call('wr_{}_state')}"


def plan(db, query):
    return "\n".join(db.column(f"EXPLAIN (VERBOSE, COSTS OFF) {query}"))


def in_parallel(db, query):
    db.execute(PARALLEL)
    steps = "\n".join(db.column(f"EXPLAIN (ANALYZE, COSTS OFF) {query}"))
    assert steps.index("Finalize") < steps.index("Gather") < steps.index("Partial"), steps
    assert "Workers Launched: 2" in steps
    rows = db.rows(query)
    db.execute("RESET ALL")
    return rows


@pytest.mark.parametrize("grouping", ["", "GROUP BY i % 3 ORDER BY i % 3", "WHERE i + 0 < 0"])
def test_serial_parallel_and_sqlite_agree(pg, sqlite, grouping):
    for db in (pg, sqlite):
        load(db, random_rows(1, 6000))
    pg.execute("CREATE STATISTICS thirds ON (i % 3) FROM t; ANALYZE t")
    query = f"SELECT {EVERYTHING} FROM t {grouping}"
    assert "Gather" not in plan(pg, query)
    serial = pg.rows(query)
    assert exact(in_parallel(pg, query)) == exact(serial)
    assert sqlite.rows(query) == serial


def test_merge_union_and_any_type_run_in_parallel(pg):
    pg.execute("""
        CREATE TABLE t AS
        SELECT i, wr_mean_state(i) AS s, ARRAY[i % 5] AS a, i / 7.0 AS d, i * interval '1 s' AS span
        FROM generate_series(1, 5000) AS i GROUP BY i""")
    calls = [
        "merge(s)",
        "union(a)",
        "sum(d)",
        "max(span)",
        "last(ROW(i, a), ROW(i % 10, i))",
        "first(point(i, 0), i)",
    ]
    query = f"SELECT {', '.join(f'wr_{call}::text' for call in calls)} FROM t"
    assert in_parallel(pg, query) == pg.rows(query)
    assert pg.row(query)[3:] == ("01:23:20", "(4999,{4})", "(1,0)")


def test_every_aggregate_is_declared_parallel_and_moving(pg):
    declared = pg.rows("""
        SELECT proparallel = 's' AND 0 NOT IN (aggcombinefn, aggserialfn, aggdeserialfn, aggminvtransfn),
               proname
        FROM pg_aggregate JOIN pg_proc ON oid = aggfnoid WHERE proname LIKE 'wr\\_%'""")
    assert {name for _, name in declared} >= {f"wr_{call.name}" for call in CALLS}
    assert all(is_complete for is_complete, _ in declared)


def test_spilled_groups_grouping_sets_and_rescans(pg):
    load(pg, random_rows(2, 3000))
    pg.execute("ANALYZE t")
    query = f"SELECT k, {EVERYTHING} FROM t GROUP BY k ORDER BY k"
    expected = pg.rows(query)
    total = (None, *pg.row(f"SELECT {EVERYTHING} FROM t"))
    assert pg.rows(query.replace("GROUP BY k", "GROUP BY ROLLUP (k)")) == [*expected, total]
    keys = "(SELECT DISTINCT k FROM t ORDER BY k LIMIT 50) AS o"
    assert (
        pg.rows(f"SELECT * FROM {keys}, LATERAL (SELECT {EVERYTHING} FROM t WHERE k = o.k) AS z")
        == expected[:50]
    )
    pg.execute("SET work_mem = '64kB'; SET enable_sort = off")
    query = query.removesuffix("ORDER BY k")
    assert "Disk Usage" in "".join(pg.column(f"EXPLAIN ANALYZE {query}"))
    assert sorted(pg.rows(query), key=lambda row: row[0]) == expected


def connect_shards(pg, shards):
    pg.execute("CREATE EXTENSION postgres_fdw")
    for name, shard in shards.items():
        address = f"host '{shard.cluster.host}', port '{shard.cluster.port}', dbname '{shard.name}'"
        options = f"OPTIONS ({address}, extensions 'windrow')"
        pg.execute(f"CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw {options}")
        pg.execute(f"CREATE USER MAPPING FOR CURRENT_USER SERVER {name} OPTIONS (user 'postgres')")


@pytest.fixture
def shards(pg, new_cluster):
    shards = {name: new_cluster().create_database() for name in ("shard_a", "shard_b")}
    connect_shards(pg, shards)
    yield shards
    for shard in shards.values():
        shard.close()


def test_shards_aggregate_and_only_states_cross(pg, sqlite, shards):
    rows = random_rows(3, 1200)
    load(sqlite, rows)
    columns = ", ".join(f"{name} {pg.TYPES[kind]}" for name, kind in COLUMNS.items())
    pg.execute(f"CREATE TABLE t ({columns}) PARTITION BY HASH (n); SET enable_partitionwise_aggregate = on")
    for remainder, (name, shard) in enumerate(shards.items()):
        shard.create_table(name, COLUMNS)
        bounds = f"FOR VALUES WITH (MODULUS 2, REMAINDER {remainder})"
        pg.execute(f"CREATE FOREIGN TABLE {name} PARTITION OF t {bounds} SERVER {name}")
    pg.insert("t", [tuple(row.values()) for row in rows])
    pg.execute("ANALYZE shard_a, shard_b")

    states = ", ".join(f"{call.sql('wr_{}_state')} AS s{index}" for index, call in enumerate(CALLS))
    merges = ", ".join(f"wr_merge(s{index})" for index in range(len(CALLS)))
    total = f"SELECT {merges} FROM (SELECT {states} FROM t GROUP BY n) AS z"
    by_key = f"SELECT n, {every_call()} FROM t GROUP BY n ORDER BY n NULLS FIRST"
    for query in (total, by_key):
        remote = [line for line in plan(pg, query).splitlines() if "Remote SQL" in line]
        assert len(remote) == 2 and all("GROUP BY" in line and "wr_quantile" in line for line in remote)
    assert pg.row(total) == sqlite.row(f"SELECT {every_call('wr_{}_state')} FROM t")
    assert pg.rows(by_key) == sqlite.rows(by_key)


def example(name):
    return (ROOT / "sql/examples" / name).read_text()


def test_the_sharding_example(pg, shards):
    for shard in shards.values():
        shard.shell(example("shard.sql"))
    output = pg.shell(example("coordinator.sql")).stdout
    assert output.count("Remote SQL: SELECT") == output.count("GROUP BY") == 2
    assert [shard.value("SELECT count(*) FROM readings") for shard in shards.values()] == [2000, 2000]
    rows = pg.row(
        "SELECT wr_mean(temperature), wr_stddev_samp(temperature), wr_last(temperature, ts) FROM readings"
    )
    assert tuple(map(float, output.splitlines()[-1].split("|"))) == rows


def test_the_edge_example(pg, sqlite):
    columns = {"machine": "text", "ts": "time", "temperature": "double"}
    rows = [(f"m{i % 2}", f"2024-01-0{1 + i % 3} {i % 24:02}:{i % 60:02}:00", i / 7) for i in range(500)]
    pg.create_table("readings", columns, rows)
    sqlite.create_table("readings", columns)
    exports = []
    for part in (rows[:250], rows[250:]):
        sqlite.execute("DELETE FROM readings")
        sqlite.insert("readings", part)
        exports.append(sqlite.shell(example("edge.sql")).stdout)
    pg.shell(example("central.sql"))
    for edge, export in enumerate(exports):
        for _ in range(2):
            pg.shell(f"TRUNCATE arrivals; COPY arrivals FROM STDIN (FORMAT csv);\n{export}\\.\n")
            pg.execute(f"CALL take_arrivals('edge {edge}')")
    assert pg.rows("SELECT * FROM daily ORDER BY 1, 2") == pg.rows("""
        SELECT machine, wr_bucket(ts, '1 day'), wr_mean(temperature), wr_stddev_samp(temperature),
               wr_last(temperature, ts)
        FROM readings GROUP BY 1, 2 ORDER BY 1, 2""")
