"""PostgreSQL's background worker, on servers of their own."""

import os
import signal

import pytest
from support import SIMPLE, assert_sound, config, create_stream, field, tumbling, wait_for

QUICK = config(tumbling(10), refresh_every="100 ms", live=True)
PRELOADED = {"shared_preload_libraries": "windrow"}
WORKERS = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'windrow worker' AND datname = ?"


def with_stream(cluster, **settings):
    db = cluster.create_database()
    db.create_table("r", SIMPLE)
    db.execute("CREATE INDEX ON r (t)")
    return db, db.warnings("SELECT wr_create_stream('s', 'r', ?)", {**QUICK, **settings})


def assert_follows(db, name="s"):
    """A new row reaches the table by itself, and then every row is in it once."""
    db.execute("INSERT INTO r SELECT coalesce(max(t), 0) + 7, 1 FROM r")
    total = db.value("SELECT sum(v) FROM r")
    wait_for(lambda: db.value(f"SELECT sum(sum) FROM {name}") == total)
    assert_sound(db, name)


def hold_up_refreshes(db):
    """From now on each refresh that writes stops half way, until `slow` is emptied."""
    db.execute("""
        CREATE TABLE slow AS SELECT 60 AS seconds;
        CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(seconds) FROM public.slow; RETURN NULL; END';
        CREATE TRIGGER linger AFTER INSERT ON s_changes EXECUTE FUNCTION linger()""")
    db.execute("INSERT INTO r VALUES (1, 1)")
    wait_for(lambda: db.rows(f"{WORKERS} AND wait_event = 'PgSleep'", db.name))
    db.execute("DELETE FROM slow")
    return db.value(WORKERS, db.name)


def test_it_serves_every_database_after_a_restart_and_a_crash(new_cluster):
    cluster = new_cluster(PRELOADED)
    (first, warnings), (second, _) = with_stream(cluster), with_stream(cluster)
    assert warnings == []

    def assert_both_follow():
        for db in (first, second):
            assert_follows(cluster.connect(db.name))

    assert_both_follow()
    hold_up_refreshes(first)
    cluster.process.send_signal(signal.SIGINT)
    assert cluster.process.wait(30) == 0
    cluster.start()
    assert_both_follow()

    worker = hold_up_refreshes(cluster.connect(second.name))
    os.kill(worker, signal.SIGKILL)
    wait_for(lambda: cluster.log().count("ready to accept connections") == 3)
    assert_both_follow()


def test_it_is_started_on_demand_and_creation_says_how_to_make_it_last(new_cluster):
    cluster = new_cluster()
    db, (warning,) = with_stream(cluster)
    assert "shared_preload_libraries" in warning
    assert_follows(db)
    db.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type LIKE 'windrow %'")
    assert_follows(db)
    cluster.stop()
    cluster.start()
    db = cluster.connect(db.name)
    db.execute("SELECT * FROM wr_refresh_due()")
    assert_follows(db)


def test_a_standby_is_read_live_and_served_once_it_is_promoted(new_cluster):
    primary = new_cluster(PRELOADED)
    db, _ = with_stream(primary)
    hold_up_refreshes(db)
    standby = new_cluster(PRELOADED, standby_of=primary)
    primary.stop()
    copied = standby.connect(db.name)
    assert copied.column("SELECT sum FROM s_live") == [1] and copied.rows("SELECT * FROM s") == []
    copied.execute("SELECT pg_promote()")
    assert_follows(copied)


def test_a_failing_or_locked_stream_holds_up_no_other_and_each_runs_as_its_owner(new_cluster):
    cluster = new_cluster(PRELOADED)
    admin = cluster.create_database()
    admin.execute("CREATE ROLE plant LOGIN; GRANT CREATE ON SCHEMA public TO plant")
    db = admin.connect(user="plant")
    db.create_table("r", SIMPLE)
    db.execute("CREATE FUNCTION who(bigint) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT current_user'")
    create_stream(db, {**QUICK, "preconditions": ["t > 0"]}, "failing")
    create_stream(db, QUICK, "held")
    create_stream(db, {**QUICK, "fields": [field("sum", "v"), field("max", expression="who(v)")]})
    admin.execute("BEGIN; SELECT wr_refresh('held')")
    db.insert("r", [(0, 1)])
    assert_follows(db)
    assert db.column("SELECT DISTINCT max FROM s") == ["plant"]
    errors = "SELECT name FROM wr_schedule() WHERE last_error LIKE '%precondition%'"
    wait_for(lambda: db.column(errors) == ["failing"])
    assert 'refresh of "public"."failing" failed' in cluster.log()
    admin.execute("ROLLBACK")
    db.execute("UPDATE r SET t = 1 WHERE t = 0")
    for name in ("failing", "held"):
        assert_follows(db, name)
    assert db.column(errors) == []


@pytest.mark.parametrize("settings", [PRELOADED, {}], ids=["preloaded", "on demand"])
def test_it_blocks_no_drop_or_copy(new_cluster, settings):
    cluster = new_cluster(settings)
    (dropped, _), (kept, _), admin = with_stream(cluster), with_stream(cluster), cluster.connect()
    hold_up_refreshes(dropped)
    assert_follows(kept)
    dropped.close()
    kept.close()
    admin.execute(f"DROP DATABASE {dropped.name}")
    admin.execute(f"CREATE DATABASE copied TEMPLATE {kept.name}")
    admin.execute("SELECT pg_reload_conf()")
    assert_follows(cluster.connect("copied"))
    kept = cluster.connect(kept.name)
    assert_follows(kept)
    kept.execute("DROP EXTENSION windrow CASCADE")
    wait_for(lambda: not kept.rows(WORKERS, kept.name))


def test_without_a_free_slot_creation_warns_and_nothing_is_lost(new_cluster):
    db, (warning,) = with_stream(new_cluster({"max_worker_processes": 0}))
    assert "max_worker_processes" in warning
    db.insert("r", [(1, 1)])
    wait_for(lambda: db.rows("SELECT * FROM wr_refresh_due()") == [("s", 1, None)])


def test_databases_share_too_few_slots(new_cluster):
    cluster = new_cluster({**PRELOADED, "max_worker_processes": 2, "max_logical_replication_workers": 0})
    databases = [with_stream(cluster)[0] for _ in range(3)]
    for db in databases * 2:
        assert_follows(db)
    wait_for(lambda: "max_worker_processes" in cluster.log())
