"""What a dashboard pays for the last hour, and how far a scheduled stream lags."""

import contextlib
import threading
import time
from datetime import datetime, timezone

from support import create_stream, create_view

from harness.command import start_command

from .. import data
from ..hourly import CONFIG
from ..runner import at_most, faster

TOTALS = "SELECT count(*), sum(count), max(max) FROM"
BATCHES_IN_A_SECOND, BATCH = 100, 100


def run(bench):
    for db in bench.databases():
        last_hour(bench, db)
        longer_history(bench, db)
        live_read(bench, db)
        delay(bench, db)


def since_last_hour(rows: int, as_number: bool = False) -> str:
    """The condition for the last 60 minutes' starts."""
    start = data.START + rows // data.MACHINES * data.STEP - 3600
    text = datetime.fromtimestamp(start, timezone.utc).strftime("'%Y-%m-%d %H:%M:%S'")
    return f"ts >= {start if as_number else text}"


def agrees_with_whole(db, ours: str, view: str, condition: str):
    whole = f"{TOTALS} (SELECT * FROM {view} LIMIT 1000000000) AS whole WHERE {condition}"
    return lambda *_results: db.rows(ours) == db.rows(whole)


def copy(db, table: str, rows: int, index: str, as_number: bool) -> None:
    time_column = "CAST(strftime('%s', ts) AS integer)" if as_number else "ts"
    readings = data.readings(db.engine, 0, rows)
    db.create_table(
        table, {"machine": "text", "ts": "integer" if as_number else "time", "temperature": "double"}
    )
    db.execute(f"INSERT INTO {table} SELECT machine, {time_column}, temperature FROM ({readings}) AS r")
    db.execute(f"CREATE INDEX {table}_index ON {table} ({index})")
    db.execute(f"VACUUM (FREEZE, ANALYZE) {table}" if db.is_postgres else f"ANALYZE {table}")
    create_view(db, CONFIG, f"{table}_hours", table)


def drop(db, table: str) -> None:
    db.execute(f"SELECT wr_drop('{table}_hours'); DROP TABLE {table}")


def last_hour(bench, db):
    for as_number in (False, True)[: 1 + db.is_sqlite]:
        for index in ("ts", "machine, ts"):
            work = f"a view's last hour, index on ({index})" + ", Unix times" * as_number
            if not bench.wants(f"{work} the whole view"):
                continue
            copy(db, "recent", bench.rows, index, as_number)
            condition = since_last_hour(bench.rows, as_number)
            ours, whole = f"{TOTALS} recent_hours WHERE {condition}", f"{TOTALS} recent_hours"
            same = agrees_with_whole(db, ours, "recent_hours", condition)
            bench.compare(db, work, ours, "the whole view", whole, faster(20), same)
            drop(db, "recent")


def longer_history(bench, db):
    work, beside = "a view's last hour, ten times the history", "a tenth of the history"
    if not bench.wants(f"{work} {beside}"):
        return
    # Whole hours, so that the last holds the same number of rows.
    hour, queries = data.MACHINES * 3600 // data.STEP, []
    hours = max(bench.rows // hour // 10, 2)
    for table, rows in (("long", 10 * hours * hour), ("short", hours * hour)):
        copy(db, table, rows, "ts", db.is_sqlite)
        queries.append(f"SELECT sum(count) FROM {table}_hours WHERE {since_last_hour(rows, db.is_sqlite)}")
    bench.compare(db, work, queries[0], beside, queries[1], at_most(1.3))
    drop(db, "long")
    drop(db, "short")


def live_read(bench, db):
    work, beside = "live read of the last hour, 1,000 rows pending", "the whole view"
    if not bench.wants(f"{work} {beside}"):
        return
    copy(db, "fed", bench.rows, "machine, ts", False)
    create_stream(db, {**CONFIG, "live": True}, "fed_hourly", "fed")
    pending = data.readings(db.engine, bench.rows, 1000)
    db.execute(f"INSERT INTO fed SELECT machine, ts, temperature FROM ({pending}) AS r")
    condition = since_last_hour(bench.rows + 1000)
    ours = f"{TOTALS} fed_hourly_live WHERE {condition}"
    same = agrees_with_whole(db, ours, "fed_hours", condition)
    bench.compare(db, work, ours, beside, f"{TOTALS} fed_hours", faster(25), same)
    db.execute("SELECT wr_drop('fed_hourly')")
    drop(db, "fed")


@contextlib.contextmanager
def scheduler(bench, db):
    """PostgreSQL has its own."""
    if db.is_postgres:
        yield
        return
    db.execute("PRAGMA journal_mode = wal")
    (bench.directory / "command").mkdir()
    process = start_command(bench.directory / "command", "run", db.path)
    try:
        yield
    finally:
        process.terminate()
        process.wait()
        db.execute("PRAGMA journal_mode = delete")


def delay(bench, db):
    work, beside = "commit to table at 10,000 rows a second, 99th percentile", "the limit"
    if not bench.wants(f"{work} {beside}"):
        return
    data.create(db, "busy", bench.rows)
    create_stream(db, {**CONFIG, "refresh_every": "100 ms"}, "busy_hourly", "busy")
    batches, commits, delays = round(BATCHES_IN_A_SECOND * max(2, 10 * min(bench.options.scale, 1))), [], []

    def connect():
        other = db.connect()
        other.execute(
            "SELECT 1" if db.is_postgres else "PRAGMA busy_timeout = 60000; PRAGMA synchronous = off"
        )
        return contextlib.closing(other)

    def write(first: int, count: int):
        with connect() as writer:
            started = time.perf_counter()
            for number in range(count):
                time.sleep(max(0, started + number / BATCHES_IN_A_SECOND - time.perf_counter()))
                batch = data.readings(db.engine, bench.rows + (first + number) * BATCH, BATCH)
                writer.execute(f"INSERT INTO busy {batch}")
                commits.append(time.perf_counter())

    def watch(count: int):
        with connect() as reader:
            while len(delays) < count:
                arrived = (reader.value("SELECT sum(count) FROM busy_hourly") - bench.rows) // BATCH
                now = time.perf_counter()
                delays.extend(now - commit for commit in commits[len(delays) : int(arrived)])
                time.sleep(0.005)

    with scheduler(bench, db):
        # The first batch waits for the scheduler to start, and does not count.
        write(0, 1)
        watch(1)
        writer = threading.Thread(target=write, args=(1, batches))
        writer.start()
        watch(1 + batches)
        writer.join()
    assert db.rows("SELECT * FROM wr_check('busy_hourly')") == []
    bench.report(db, work, 1000 * sorted(delays[1:])[batches * 99 // 100 - 1], beside, 300, at_most(1))
    db.execute("SELECT wr_drop('busy_hourly'); DROP TABLE busy")
