"""Kills, a full disk and racing writers, while a stream with a lookup and a calendar is read live and
refreshed by PostgreSQL's worker or by `python -m windrow run`."""

import os
import random
import resource
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import assert_sound, config, create_stream, field, wait_for

from harness.command import start_command

CONFIG = config(
    {"type": "calendar", "table": "shifts", "from": "starts", "until": "ends"},
    field("sum", expression="v * tag.factor"),
    partition_by=["tag.machine"],
    lookups={"tag": {"table": "tags", "on": {"id": "id"}}},
    live=True,
    refresh_every="100 ms",
)
# One statement has one snapshot. The engine's own joins say what a relation should hold in it.
DIFFERENCES = """
    SELECT t, machine, sum FROM (
        SELECT t, machine, sum, 1 AS side FROM {}
        UNION ALL
        SELECT starts, machine, sum(v * factor), -1
        FROM r JOIN tags USING (id) JOIN shifts ON t >= starts AND t < ends GROUP BY starts, machine
    ) AS sides GROUP BY t, machine, sum HAVING sum(side) <> 0"""


def fill(db):
    db.create_table("r", dict.fromkeys(["t", "id", "v"], "integer"), [(t, t % 4, 1) for t in range(600)])
    tags = [(number, "ab"[number % 2], 1) for number in range(4)]
    db.create_table("tags", {"id": "integer", "machine": "text", "factor": "integer"}, tags)
    shifts = [(start, start + 10) for start in range(0, 800, 10)]
    db.create_table("shifts", {"starts": "integer", "ends": "integer"}, shifts)
    create_stream(db, CONFIG)


def edit_all(db):
    """In one transaction: late and new rows, a tag that bears on every shift, and a shift."""
    db.execute("""
        BEGIN;
        INSERT INTO r VALUES (5, 1, 100), (650, 2, 7); DELETE FROM r WHERE t = 77;
        UPDATE tags SET machine = 'c', factor = 3 WHERE id = 1; UPDATE shifts SET ends = 45 WHERE starts = 20;
        COMMIT""")


def differences(db, relation):
    return db.rows(DIFFERENCES.format(relation))


def assert_only_live_is_current(db, table_before):
    assert db.rows("SELECT * FROM s ORDER BY 1, 2") == table_before
    assert differences(db, "s") and not differences(db, "s_live")


def assert_catches_up(db):
    wait_for(lambda: not differences(db, "s"))
    assert not differences(db, "s_live")
    assert_sound(db)


def race(db):
    def write(connection, seed):
        rng = random.Random(seed)
        for _ in range(40):
            time_, tag = rng.randrange(700), rng.randrange(4)
            connection.execute("BEGIN IMMEDIATE" if db.is_sqlite else "BEGIN")
            # Each writer has rows of its own, so that none deadlocks.
            connection.execute(
                [
                    f"INSERT INTO r VALUES ({time_}, {tag}, 5); DELETE FROM r WHERE t = {rng.randrange(700)}",
                    f"UPDATE tags SET machine = '{rng.choice('abc')}', factor = {time_} WHERE id = {tag}",
                    f"UPDATE shifts SET ends = starts + {1 + 7 * tag} WHERE starts = {time_ // 10 * 10}",
                ][seed]
            )
            connection.execute("ROLLBACK" if rng.random() < 0.2 else "COMMIT")
            time.sleep(rng.random() / 20)

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(write, db.connect(), seed) for seed in range(3)]
        while not all(writer.done() for writer in writers):
            assert differences(db, "s_live") == []
            time.sleep(0.02)
    assert [writer.result() for writer in writers] == [None] * 3
    assert_catches_up(db)


@pytest.fixture
def served(new_cluster):
    db = new_cluster({"shared_preload_libraries": "windrow"}).create_database()
    fill(db)
    return db


def before_each_commit(db, statement):
    """The worker runs it once it has written changes, for as long as `armed` has a row."""
    db.execute(f"""
        CREATE TABLE armed AS SELECT;
        CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN IF EXISTS (SELECT FROM public.armed) THEN {statement}; END IF; RETURN NULL; END';
        CREATE TRIGGER fault AFTER INSERT ON s_changes EXECUTE FUNCTION fault()""")


def test_writers_race_with_the_worker(served):
    race(served)


def test_the_worker_is_killed(served):
    cluster, before = served.cluster, served.rows("SELECT * FROM s ORDER BY 1, 2")
    before_each_commit(served, "PERFORM pg_sleep(60)")
    edit_all(served)
    stalled = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    wait_for(lambda: served.rows(stalled))
    assert_only_live_is_current(served, before)
    served.execute("DELETE FROM armed")
    os.kill(served.value(stalled), signal.SIGKILL)
    wait_for(lambda: cluster.log().count("ready to accept connections") == 2)
    assert_catches_up(cluster.connect(served.name))


def test_the_worker_meets_a_full_disk(served):
    """The system lets no file of the worker grow beyond a segment of the log, and one table is that large."""
    before, size = served.rows("SELECT * FROM s ORDER BY 1, 2"), 16 << 20
    served.execute("INSERT INTO s_changes (change_id, change) SELECT -i, 1 FROM generate_series(1, 450000) i")
    assert served.value("SELECT pg_relation_size('s_changes')") > size
    workers = "SELECT pid FROM pg_stat_activity WHERE backend_type ILIKE 'windrow%' AND datname = ?"
    wait_for(lambda: served.rows(workers, served.name))
    worker = served.value(workers, served.name)
    served.cluster.limit_file_size(worker, size)
    edit_all(served)
    wait_for(lambda: "could not extend file" in (served.value("SELECT last_error FROM wr_schedule()") or ""))
    assert_only_live_is_current(served, before)
    served.cluster.limit_file_size(worker, "unlimited")
    served.execute("DELETE FROM s_changes WHERE change_id < 0")
    assert_catches_up(served)


@pytest.fixture(params=["wal", "delete"])
def plant(sqlite, request):
    sqlite.execute(f"PRAGMA journal_mode = {request.param}")
    fill(sqlite)
    return sqlite


@pytest.fixture
def start(plant, tmp_path):
    processes = []

    def start():
        processes.append(start_command(tmp_path, "run", plant.path))
        wait_for(lambda: "refreshing on schedule" in (tmp_path / "log").read_text())
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_writers_race_with_the_command(plant, start):
    start()
    race(plant)


def test_the_command_is_killed(plant, start):
    before = plant.rows("SELECT * FROM s ORDER BY 1, 2")
    plant.execute("""
        CREATE VIEW endless AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT n FROM c;
        CREATE TRIGGER linger AFTER INSERT ON s_changes WHEN new.t > 500
            BEGIN SELECT count(*) FROM endless; END""")
    edit_all(plant)
    process, prober = start(), plant.connect()

    def is_writing():
        try:
            prober.execute("PRAGMA busy_timeout = 300; BEGIN IMMEDIATE; ROLLBACK")
        except sqlite3.OperationalError:
            return True

    wait_for(is_writing)
    process.kill()
    process.wait()
    assert_only_live_is_current(plant, before)
    plant.execute("DROP TRIGGER linger")
    start()
    assert_catches_up(plant)


def test_the_command_meets_a_full_disk(plant, start, tmp_path):
    """The system lets no file of the command grow beyond the largest that there is."""
    before, process = plant.rows("SELECT * FROM s ORDER BY 1, 2"), start()
    size = max(file.stat().st_size for file in plant.path.parent.glob(f"{plant.path.name}*"))
    unlimited = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, unlimited[1]))
    edit_all(plant)
    wait_for(lambda: "ERROR" in (tmp_path / "log").read_text())
    assert_only_live_is_current(plant, before)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, unlimited)
    assert_catches_up(plant)
    assert plant.value("PRAGMA integrity_check") == "ok"
