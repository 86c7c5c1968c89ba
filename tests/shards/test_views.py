"""A sharded view gives what one table gives, through postgres_fdw and on Citus alike."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from support import field, tumbling, wait_for

from .plant import CONFIGS, HOURLY, config, readings

SHARD_TABLES = (
    """SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND relname ~ '^(readings|r_[0-9]+)$'"""
)


def shard_tables(shard):
    shard.execute("SET citus.override_table_visibility = off")
    return shard.column(SHARD_TABLES)


def rows_read(plant, query):
    """How many rows of their tables each shard's server reads for a query."""

    def totals():
        ours = "datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
        for shard in plant.shards:
            # A connection reports its counts when it ends.
            shard.execute(f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE {ours}")
        count = "SELECT sum(pg_stat_get_tuples_returned(oid)) FROM pg_class WHERE oid = ANY (?::regclass[])"
        indexes = "SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = ANY (?::regclass[])"
        for shard in plant.shards:
            tables = shard_tables(shard)
            yield shard.value(count, tables + shard.column(indexes, tables))

    before = list(totals())
    plant.db.connect().rows(query)
    return [after - earlier for after, earlier in zip(totals(), before, strict=True)]


def test_results_equal_one_tables(plant):
    for settings in CONFIGS.values():
        plant.distribute(settings)
        plant.assert_right()
    plant.insert(readings(100, seed=1))
    plant.assert_right()
    assert all(plant.parts())
    listed = plant.db.row("SELECT kind, source, config FROM wr_list() WHERE name = 'w'")
    assert listed == ("sharded view", "r", CONFIGS["sessions"])
    chart = "SELECT wr_chart(?, 'spread')"
    assert plant.db.value(chart, "w") == plant.db.value(chart, "expected")


def test_conditions_lose_no_window(plant):
    plant.distribute(config(None, field("max", "v"), field("count"), field("last", "state")))
    plant.db.execute(
        "SET TimeZone = 'Asia/Kathmandu'; SET DateStyle = 'ISO, DMY'; SET extra_float_digits = 1"
    )
    for where in [
        "machine = 'it''s'",
        r"""machine IN ('a "b",\', 'can', NULL, 'none')""",
        "ts >= '2024-01-01 03:00Z' AND window_end <= '2024-01-01 06:00Z'",
        "ts < timestamp '2024-01-01 08:45' AND ts >= date '2024-01-01'",
        "ts = '2024-01-01 03:00Z' AND machine = 'lid'",
        "ts < now() - interval '1 day' AND ts > '-infinity'",
        "count >= 12.5 AND max > 1000 AND last = 'run' AND window_complete",
        "count IN (10, 12) AND count <= 12",
        "max = (SELECT max(max) FROM expected)",
    ]:
        plant.assert_right(where=where)


def test_conditions_on_partition_and_time_reach_the_shards(plant):
    plant.change("DELETE FROM {}")
    plant.change("""INSERT INTO {} (machine, ts, v) SELECT 'm' || i % 8, now() - i * interval '1 minute', i
        FROM generate_series(1, 16000) AS i""")
    for shard in plant.shards:
        shard.execute("ANALYZE")
    plant.distribute()
    schema = plant.db.value("SELECT current_schema()")
    assert sum(rows_read(plant, f"SELECT * FROM {schema}.w")) >= 16000
    none, some = sorted(rows_read(plant, f"SELECT * FROM {schema}.w WHERE machine = 'm1'"))
    assert none == 0 and some > 0
    recent = f"SELECT * FROM {schema}.w WHERE machine IN ('m1', 'm2') AND ts > now() - interval '5 hours'"
    assert 0 < sum(rows_read(plant, recent)) < 500


def test_the_shards_work_side_by_side(plant):
    """Each is made to wait for a lock. Asked in turn, the second would not begin."""
    plant.distribute()
    holders = [shard.connect(options="-c search_path=works,public") for shard in plant.shards]
    for holder in holders:
        holder.execute("SET citus.enable_manual_changes_to_shards = on")
        holder.execute(f"BEGIN; LOCK TABLE {', '.join(shard_tables(holder))}")
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(plant.assert_right)
        try:
            waits = "SELECT count(*) FROM pg_locks WHERE NOT granted"
            wait_for(lambda: all(shard.value(waits) for shard in plant.shards))
        finally:
            for holder in holders:
                holder.execute("COMMIT")
        reading.result()


def test_a_shard_that_is_down_is_an_error(plant):
    plant.distribute()
    where = {}
    for at, shard in enumerate(plant.shards):
        rows = " UNION ".join(f"SELECT machine FROM {table}" for table in shard_tables(shard))
        where[at] = "machine = " + shard.value(f"SELECT quote_literal(min(machine)) FROM ({rows}) AS s")
    plant.assert_right()
    down = plant.shards[1].cluster
    down.stop()
    try:
        for query in ("SELECT * FROM w", "SELECT * FROM w LIMIT 1", f"SELECT * FROM w WHERE {where[1]}"):
            assert plant.db.error(query).sqlstate.startswith("08")
        plant.assert_right(where=where[0])
        assert plant.db.error("SELECT wr_drop('w')").sqlstate.startswith("08")
    finally:
        down.start()
    plant.assert_right()


def test_a_shard_uses_its_own_parallel_workers(plant):
    def announcements():
        return [shard.cluster.log().count("with 1 of 1 parallel workers") for shard in plant.shards]

    plant.insert(readings(1000, seed=1))
    plant.distribute()
    before, eager = announcements(), {"min_parallel_table_scan_size": 0, "parallel_setup_cost": 0}
    eager |= {"parallel_tuple_cost": 0, "max_parallel_workers_per_gather": 1, "log_min_messages": "debug1"}
    try:
        for shard, (name, value) in product(plant.shards, eager.items()):
            shard.execute("SET citus.enable_ddl_propagation = off")
            shard.execute(f"ALTER DATABASE {shard.name} SET {name} = {value}")
        plant.db = plant.db.connect(options="-c search_path=works,public")
        plant.assert_right()
    finally:
        for shard in plant.shards:
            shard.execute(f"ALTER DATABASE {shard.name} RESET ALL")
    assert all(now > earlier for now, earlier in zip(announcements(), before, strict=True))


def test_the_creators_settings_hold_on_the_shards(plant):
    plant.db.execute("SET TimeZone = 'Asia/Kathmandu'")
    plant.distribute(config(filter="extract(hour FROM ts) < 9"))
    plant.assert_right()
    plant.db.execute("SET TimeZone = 'UTC'; SELECT wr_distribute('w')")
    before_nine = "SELECT count(*) FROM plain WHERE ts < '2024-01-01 03:15Z'"
    assert plant.db.value("SELECT sum(count) FROM w") == plant.db.value(before_nine)


def test_a_change_keeps_grants_and_readers(plant):
    plant.distribute()
    plant.db.execute("CREATE VIEW sums AS SELECT machine, sum FROM w; GRANT SELECT ON w TO PUBLIC")
    parts = plant.parts()
    plant.distribute(config(tumbling("2 hours"), field("max", "v"), field("sum", "v")))
    plant.assert_right()
    assert plant.db.value("SELECT count(*) FROM sums") == 8 * 5 and plant.parts() == parts
    assert plant.db.value("SELECT has_table_privilege('public', 'w', 'SELECT')")
    assert "sums needs" in plant.db.error("SELECT wr_distribute('w', 'r', ?)", config(None, field("count")))
    plant.assert_right()
    assert "wr_distribute" in plant.db.error("SELECT wr_replace('w', 'r', ?)", HOURLY)
    assert "wr_drop" in plant.db.error("SELECT wr_distribute('w', 'r', ?, 'stream')", HOURLY)
    assert "already exists" in plant.db.error("SELECT wr_distribute('expected', 'r', ?)", HOURLY)


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_a_drop_and_a_rollback_leave_nothing(plant, kind):
    before = plant.objects()
    settings = {**CONFIGS["sessions"], "on_record_error": "send_to_error", "live": True}
    plant.db.execute("BEGIN")
    plant.db.execute("SELECT wr_distribute('w', 'r', ?, ?)", settings, kind)
    assert plant.db.value("SELECT count(*) FROM w") > 0
    plant.db.execute("ROLLBACK")
    assert plant.objects() == before
    plant.db.execute("SELECT wr_distribute('w', 'r', ?, ?)", settings, kind)
    assert plant.db.value("SELECT wr_drop('w')") == "w"
    assert plant.objects() == before


def test_a_failure_on_one_shard_leaves_nothing(plant):
    plant.change("UPDATE {} SET v = -1e9 WHERE machine = 'jar'")
    failure = plant.refusal(config(preconditions=["v > -1e9"]), "stream")
    assert "shard r_" in failure and "precondition" in failure


def test_bad_rows_are_listed_with_their_shard(plant):
    plant.distribute(config(preconditions=["v < 1500"], on_record_error="send_to_error"))
    plant.assert_right()
    rejects = "SELECT reason, record ->> 'v' FROM {}_rejects ORDER BY 2"
    assert plant.db.rows(rejects.format("w")) == plant.db.rows(rejects.format("expected")) != []
    assert plant.db.value("SELECT count(DISTINCT window_shard) FROM w_rejects") > 1
    plant.distribute()
    assert plant.db.value("SELECT to_regclass('w_rejects')") is None


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"partition_by": []}, 'sharded by "machine", which is not under'),
        ({"partition_by": ["state"]}, 'sharded by "machine", which is not under'),
        ({"computed": {"machine": "left(machine, 1)"}}, 'sharded by "machine", which is not under'),
        ({"missing": ["lid", "can"]}, "marks for missing values"),
        ({"rights": "reader"}, "owner's rights"),
        ({"fields": [field("sum", "w")]}, "$.fields[0]"),
    ],
)
def test_what_would_be_wrong_is_refused(plant, settings, words):
    assert words in plant.refusal({**HOURLY, **settings})


def test_other_sources_and_kinds_are_refused(plant):
    assert "plain is not sharded" in plant.refusal(source="plain")
    assert "'view' or 'stream'" in plant.refusal(kind="table")
    assert "wr_distribute" in plant.db.error("SELECT wr_create_stream('s', 'r', ?)", HOURLY)
    plant.db.execute("ALTER TABLE r ENABLE ROW LEVEL SECURITY")
    assert "row-level security" in plant.refusal()


def test_types_that_follow_from_a_shards_rows_are_refused(plant):
    plant.change("UPDATE {} SET state = CASE machine WHEN 'can' THEN '1.5' ELSE '2' END")
    failure = plant.refusal(config(None, field("sum", "state")))
    assert '"state" is' in failure and "double precision on the shard" in failure
    cast = {"field_types": {"state": "text"}, "computed": {"n": "CAST(state AS double precision)"}}
    plant.distribute(config(None, field("sum", "n"), **cast))
    plant.assert_right()


def test_keys_that_are_read_as_numbers_are_refused(plant):
    plant.change("DELETE FROM {}")
    plant.insert(readings(200, machines=[str(number) for number in range(20)]))
    assert '"field_types": {"machine": "text"}' in plant.refusal()
    plant.distribute(config(field_types={"machine": "text"}))
    plant.assert_right()


def test_work_by_hand_on_a_shard_is_noticed(plant):
    plant.distribute()
    shard = plant.shards[0]
    shard.execute("SET citus.override_table_visibility = off; SET citus.enable_ddl_propagation = off")
    name, source = shard.row("SELECT name, source FROM wr_list() WHERE name <> 'w' LIMIT 1")
    shard.execute("SELECT wr_replace(?, ?, ?)", name, source, config(tumbling("2 hours")))
    assert "has another config" in plant.db.error("SELECT * FROM w")
    shard.execute("SELECT wr_drop(?)", name)
    assert "wr_distribute" in plant.db.error("SELECT * FROM w")
    plant.db.execute("SELECT wr_distribute('w')")
    plant.assert_right()


def test_sqlite_says_that_it_has_no_shards(sqlite):
    assert "only PostgreSQL" in sqlite.error("SELECT wr_distribute('w', 'r', ?)", HOURLY)
