"""Runs the manual's recipes for refreshing on a schedule, as they are written there."""

import re
import time

import pytest
from support import SIMPLE, config, create_stream, sums, tumbling

from harness import ROOT, SQLITE_LIBRARY
from harness.process import run

MANUAL = (ROOT / "docs" / "operations.md").read_text()


def with_pending_row(db):
    db.create_table("r", SIMPLE)
    create_stream(db, config(tumbling(10)))
    db.insert("r", [(1, 1)])


def test_pg_cron(installation, new_cluster):
    if not installation.has_extension("pg_cron"):
        pytest.skip("this PostgreSQL has no pg_cron")
    settings = dict(re.findall(r"(?m)^(shared_preload_libraries|cron\.\w+) = '?(\w+)", MANUAL))
    # Otherwise pg_cron would connect to localhost, which is not this server.
    assert settings["cron.use_background_workers"] == "on"
    db = new_cluster({**settings, "cron.database_name": "postgres"}).connect()
    db.execute("CREATE EXTENSION windrow")
    with_pending_row(db)
    db.execute(re.search(r"CREATE EXTENSION pg_cron;[^`]*", MANUAL)[0])
    deadline = time.monotonic() + 130
    while not sums(db) and time.monotonic() < deadline:
        time.sleep(0.5)
    assert sums(db) == [(0, 1, 0)], db.rows("SELECT * FROM cron.job_run_details")
    db.close()


def test_crontab_line(sqlite):
    with_pending_row(sqlite)
    command = re.search(r"(?m)^\* \* \* \* \* (sqlite3 .*)", MANUAL)[1]
    for example, ours in (("/usr/local/lib/windrow", SQLITE_LIBRARY), ("/var/lib/plant.db", sqlite.path)):
        assert example in command
        command = command.replace(example, str(ours))
    run(["sh", "-c", command])
    assert sums(sqlite) == [(0, 1, 0)]
