"""`python -m windrow run`."""

import re
import shlex
import sqlite3
import time

import pytest
from support import SIMPLE, assert_sound, config, create_stream, tumbling, wait_for

from harness import ROOT
from harness.command import start_command

QUICK = config(tumbling(10), refresh_every="100 ms")


@pytest.fixture
def start(tmp_path):
    processes = []

    def start(path):
        unit = re.search(r"(?m)^ExecStart=\S+ -m windrow (.*)", (ROOT / "docs/operations.md").read_text())
        processes.append(start_command(tmp_path, *shlex.split(unit[1])[:-1], path))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(params=["wal", "delete"])
def plant(sqlite, request):
    sqlite.execute(f"PRAGMA journal_mode = {request.param}; PRAGMA busy_timeout = 60000")
    sqlite.create_table("r", SIMPLE)
    create_stream(sqlite, QUICK)
    return sqlite


def assert_catches_up(db):
    total = db.value("SELECT sum(v) FROM r")
    wait_for(lambda: db.value("SELECT sum(sum) FROM s") == total)
    assert_sound(db)


def test_it_waits_out_a_busy_writer_and_logs_failures(plant, start, tmp_path):
    create_stream(plant, {**QUICK, "preconditions": ["t > 0"]}, "failing")
    process = start(plant.path)
    plant.insert("r", [(0, 1)])
    assert_catches_up(plant)
    for number in range(60):
        plant.execute(f"BEGIN IMMEDIATE; INSERT INTO r VALUES ({number * 7 % 50 + 1}, 1)")
        time.sleep(1.5 if number == 30 else 0.01)
        plant.execute("COMMIT")
    assert_catches_up(plant)
    process.terminate()
    assert process.wait(30) == 0
    log = (tmp_path / "log").read_text()
    assert "the refresh of failing failed" in log and "precondition" in log and "locked" not in log


def test_sigterm_in_mid_refresh_loses_and_doubles_nothing(plant, start):
    # Each refresh stops half way for as long as `slow` has a row.
    plant.execute("""
        CREATE TABLE slow AS SELECT 1 AS n;
        CREATE VIEW endless AS
            WITH RECURSIVE c(n) AS (SELECT n FROM slow UNION ALL SELECT n FROM c) SELECT n FROM c;
        CREATE TRIGGER linger AFTER INSERT ON s_changes BEGIN SELECT count(*) FROM endless; END""")
    plant.insert("r", [(t, 1) for t in range(100)])
    process = start(plant.path)

    def is_writing():
        try:
            plant.execute("PRAGMA busy_timeout = 300; BEGIN IMMEDIATE; ROLLBACK")
        except sqlite3.OperationalError:
            return True

    wait_for(is_writing)
    process.terminate()
    assert process.wait(30) == 0
    assert plant.rows("SELECT * FROM s") == []
    plant.execute("PRAGMA busy_timeout = 60000; DELETE FROM slow")
    start(plant.path)
    assert_catches_up(plant)


@pytest.mark.parametrize("contents", [None, "machine,ts\n" * 100])
def test_it_refuses_what_is_no_database(start, tmp_path, contents):
    path = tmp_path / "other.db"
    if contents:
        path.write_text(contents)
    assert start(path).wait(30) == 1
    assert "other.db" in (tmp_path / "log").read_text() and path.exists() == bool(contents)
