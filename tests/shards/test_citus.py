"""What is particular to Citus. These tests are skipped where it is not installed."""

import re

import pytest
from aggregate_calls import CALLS, COLUMNS, every_call, load, random_rows
from support import assert_sound, bag, create_stream, create_view, refresh

from .plant import CONFIGS, HOURLY, config, readings

LOOKS_UP = config(lookups={"m": {"table": "machines", "on": {"name": "machine"}}}, filter="v > m.least")
MACHINES = "CREATE TABLE machines AS SELECT * FROM (VALUES ('can', 0), ('box', 500)) AS m(name, least)"


def rows_sent(db, query):
    """How many rows the workers send for a query, by Citus's own count."""
    db.execute("SET citus.explain_all_tasks = on")
    plan = "\n".join(db.column(f"EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) {query}"))
    (count,) = re.findall(r"Custom Scan \(Citus Adaptive\).*actual rows=(\d+)", plan)
    return int(count)


def move_a_shard(plant):
    """The one that has the machine `can`."""
    plant.db.execute("""
        SELECT citus_move_shard_placement(shardid, source.nodeid, target.nodeid, 'block_writes')
        FROM pg_dist_placement JOIN pg_dist_node source USING (groupid), pg_dist_node target
        WHERE shardid = get_shard_id_for_distribution_column('r', 'can')
        AND target.groupid NOT IN (0, source.groupid)""")
    plant.db.execute("CALL citus_cleanup_orphaned_resources()")


def test_aggregates_run_on_the_workers(citus, sqlite):
    db, rows = citus.db, [row for row in random_rows(3, 1200) if row["n"] is not None]
    for row in rows:
        row["n"] %= 10
    load(sqlite, rows)
    db.create_table("t", COLUMNS)
    db.execute("SELECT create_distributed_table('t', 'n')")
    db.insert("t", [tuple(row.values()) for row in rows])

    by_key = f"SELECT n, {every_call()} FROM t GROUP BY n ORDER BY n"
    one_key = f"SELECT {every_call()} FROM t WHERE n = 3"
    total = f"SELECT {every_call()} FROM t"
    for query, sent in ((by_key, 10), (one_key, 1), (total, len(rows))):
        assert db.rows(query) == sqlite.rows(query) and rows_sent(db, query) == sent

    states = ", ".join(f"{call.sql('wr_{}_state')} AS s{index}" for index, call in enumerate(CALLS))
    merges = ", ".join(f"wr_merge(s{index})" for index in range(len(CALLS)))
    recipe = f"""SELECT half, {merges} FROM (SELECT i % 2 AS half, {states} FROM t GROUP BY n, half) AS z
        GROUP BY half ORDER BY half"""
    expected = sqlite.rows(f"SELECT i % 2, {every_call('wr_{}_state')} FROM t GROUP BY 1 ORDER BY 1")
    assert db.rows(recipe) == expected and rows_sent(db, recipe) == 20


def test_only_windows_leave_the_workers(citus):
    def received(name):
        citus.db.notices.clear()
        citus.db.rows(f"SELECT * FROM {name}")
        sizes = re.findall(r"received from nodes: (\d+) (bytes|kB)", "".join(citus.db.notices))
        return sum(int(size) * {"bytes": 1, "kB": 1024}[unit] for size, unit in sizes)

    citus.insert(readings(9000, seed=1))
    citus.distribute()
    create_view(citus.db, HOURLY, "pulled")
    citus.db.execute("""LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0;
        SET auto_explain.log_nested_statements = on; SET auto_explain.log_level = notice;
        SET auto_explain.log_analyze = on""")
    assert 0 < received("w") < 80 * 100 < received("pulled") / 20


@pytest.mark.parametrize(
    "how",
    [
        "create_distributed_table('later', 'machine')",
        "create_reference_table('later')",
        "citus_add_local_table_to_metadata('later')",
    ],
)
def test_a_plain_view_never_reads_the_shell(citus, how):
    db = citus.db
    db.execute("CREATE TABLE later AS SELECT * FROM plain")
    create_view(db, CONFIGS["cycles"], "w", "later")
    create_view(db, CONFIGS["cycles"], "expected", "plain")
    citus.assert_right()
    draft = db.value("SELECT wr_draft('later')")
    db.execute(f"SELECT {how}")
    # The coordinator keeps its copy of the rows, which is now out of date.
    for table in ("later", "plain"):
        db.insert(table, readings(100, seed=1))
    citus.assert_right()
    citus.assert_right(where="machine = 'can' AND ts > '2024-01-01 05:00Z'")
    assert db.value("SELECT wr_draft('later')") == draft
    assert "later is a Citus table" in db.error("SELECT wr_create_stream('s', 'later', ?)", HOURLY)


def test_a_reference_table_has_no_shards_to_run_on(citus):
    citus.db.execute("CREATE TABLE copied (LIKE plain); SELECT create_reference_table('copied')")
    assert "copied is not sharded" in citus.refusal(source="copied")


def test_a_table_distributed_after_its_stream_was_made(citus):
    db = citus.db
    db.execute("CREATE TABLE later AS SELECT * FROM plain")
    create_stream(db, config(live=True), "s", "later")
    distribute = "SELECT create_distributed_table('later', 'machine')"
    assert "triggers" in db.error(distribute)
    for trigger in db.column("SELECT tgname FROM pg_trigger WHERE tgrelid = 'later'::regclass"):
        db.execute(f"DROP TRIGGER {trigger} ON later")
    db.execute(distribute)
    windows = bag(db.rows("SELECT * FROM s"))
    for sql in ("wr_refresh('s')", "wr_rebuild('s')", "* FROM wr_check('s')", "* FROM s_live"):
        assert "later is a Citus table" in db.error(f"SELECT {sql}")
    assert "is a Citus table" in db.error("SELECT wr_purge('later', timestamptz '2024-01-02')")
    assert bag(db.rows("SELECT * FROM s")) == windows
    assert db.value("SELECT wr_drop('s')") == "s"


def test_a_table_that_citus_takes_over_for_a_foreign_key(citus):
    db = citus.db
    db.execute(
        "CREATE TABLE names AS SELECT DISTINCT machine FROM plain; ALTER TABLE names ADD UNIQUE (machine)"
    )
    db.execute("SELECT create_reference_table('names'); CREATE TABLE later AS SELECT * FROM plain")
    create_stream(db, HOURLY, "s", "later")
    db.execute("ALTER TABLE later ADD FOREIGN KEY (machine) REFERENCES names (machine)")
    db.insert("later", readings(10, seed=1))
    assert "later is a Citus table" in db.error("SELECT wr_refresh('s')")
    assert db.value("SELECT wr_drop('s')") == "s"


def test_a_streams_own_table_must_stay_here(citus):
    create_stream(citus.db, HOURLY, "s", "plain")
    citus.db.execute("SELECT create_distributed_table('s', 'machine')")
    assert "its table s is a Citus table" in citus.db.error("SELECT wr_refresh('s')")


@pytest.mark.parametrize(
    "how", ["create_distributed_table('machines', 'name')", "create_reference_table('machines')"]
)
def test_plain_views_and_streams_look_up_in_citus_tables(citus, how):
    db = citus.db
    db.execute(f"{MACHINES}; SELECT {how}")
    create_stream(db, LOOKS_UP, "s", "plain")
    create_view(db, LOOKS_UP, "w", "plain")
    assert "use wr_distribute" in db.error("SELECT wr_create_view('pulled', 'r', ?)", LOOKS_UP)
    db.execute("INSERT INTO machines VALUES ('lid', -100); SELECT wr_advance('s')")
    expected = db.rows("""SELECT machine, count(*) FROM plain JOIN (SELECT * FROM machines OFFSET 0) AS m
        ON name = machine WHERE v > m.least GROUP BY 1 ORDER BY 1""")
    for name in ("s", "w"):
        assert db.rows(f"SELECT machine, sum(count) FROM {name} GROUP BY 1 ORDER BY 1") == expected
    assert len(expected) == 3
    assert_sound(db)


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_shards_look_up_in_reference_tables(citus, kind):
    citus.db.execute(MACHINES)
    assert "not a reference table" in citus.refusal(LOOKS_UP, kind)
    citus.db.execute("SELECT create_reference_table('machines')")
    citus.distribute(LOOKS_UP, kind)
    citus.db.execute("INSERT INTO machines VALUES ('lid', -100)")
    citus.db.execute("SELECT wr_advance('w')" if kind == "stream" else "SELECT")
    citus.assert_right()
    citus.assert_right(where="machine = 'lid'")


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_a_shard_that_moves_and_comes_back(citus, kind):
    citus.distribute(HOURLY, kind)
    for seed in (1, 2):
        move_a_shard(citus)
        citus.insert(readings(50, seed))
        assert "has moved" in citus.db.error("SELECT * FROM w")
        warnings = citus.db.warnings("SELECT wr_distribute('w')")
        assert ["remains" in warning for warning in warnings] == [True] * (kind == "stream")
        citus.db.execute("SELECT wr_advance('w')" if kind == "stream" else "SELECT")
        citus.assert_right()


def test_a_tenant_with_a_shard_of_its_own(citus):
    citus.distribute()
    citus.db.execute("SELECT isolate_tenant_to_new_shard('r', 'can', 'CASCADE', 'block_writes')")
    assert "is new" in citus.db.error("SELECT * FROM w")
    citus.db.execute("SELECT wr_distribute('w')")
    citus.assert_right()
    citus.assert_right(where="machine = 'can'")


@pytest.mark.parametrize("key", ["ascii(machine)::smallint", "md5(machine)::uuid", "machine::varchar(10)"])
def test_other_keys_and_partitions_by_time(citus, key):
    db = citus.db
    db.execute(f"""DROP TABLE r; ALTER TABLE plain RENAME TO earlier;
        CREATE TABLE plain AS SELECT {key} AS machine, ts, v FROM earlier;
        CREATE TABLE r (LIKE plain) PARTITION BY RANGE (ts); CREATE INDEX ON r (machine, ts);
        CREATE TABLE early PARTITION OF r FOR VALUES FROM (MINVALUE) TO ('2024-01-01 05:30Z')""")
    db.execute("SELECT create_distributed_table('r', 'machine')")
    citus.distribute(HOURLY, "stream")
    db.execute("CREATE TABLE late PARTITION OF r FOR VALUES FROM ('2024-01-01 05:30Z') TO (MAXVALUE)")
    db.execute("INSERT INTO r SELECT * FROM plain")
    db.execute("SELECT wr_advance('w')")
    citus.assert_right()
    citus.assert_right(where=f"machine = '{db.value('SELECT min(machine::text) FROM plain')}'")


def test_writes_through_a_worker_are_followed(citus):
    citus.distribute(HOURLY, "stream")
    for row in readings(16, seed=1):
        citus.shards[0].execute("INSERT INTO r VALUES (?, ?, ?, ?, ?)", *row)
        citus.db.insert("plain", [row])
    assert citus.db.value("SELECT pending FROM wr_status('w')") == 16
    citus.db.execute("SELECT wr_advance('w')")
    citus.assert_right()


def test_shards_on_the_coordinator_and_a_role_without_privileges(citus):
    db, node = citus.db, (citus.db.cluster.host, citus.db.cluster.port)
    db.execute("CREATE ROLE fitter LOGIN; CREATE ROLE visitor LOGIN")
    db.execute("DROP TABLE r")
    db.execute("SELECT citus_set_node_property(?, ?, 'shouldhaveshards', true)", *node)
    owner, reader = (
        db.connect(user=user, options="-c search_path=works,wr") for user in ("fitter", "visitor")
    )
    try:
        owner.execute("CREATE TABLE r (machine text, ts timestamptz, v float8, state text, flag boolean)")
        owner.execute("SELECT create_distributed_table('r', 'machine', shard_count => 6)")
    finally:
        db.execute("SELECT citus_set_node_property(?, ?, 'shouldhaveshards', false)", *node)
    owner.execute("SELECT wr_distribute('w', 'r', ?, 'stream')", HOURLY)
    db.execute("INSERT INTO r SELECT * FROM plain")
    assert refresh(owner, "w") == 80
    owner.execute("SELECT wr_advance('w'); GRANT SELECT ON w TO visitor")
    create_view(db, HOURLY, "expected", "plain")
    assert bag(reader.rows("SELECT * FROM w")) == bag(db.rows("SELECT * FROM expected"))
    assert "only its owner" in reader.error("SELECT wr_refresh('w')")
    assert owner.value("SELECT wr_drop('w')") == "w"
