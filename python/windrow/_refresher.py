"""`python -m windrow run plant.db`: refreshes the streams that have `refresh_every`, until it is stopped."""

import logging
import signal
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from . import load

log = logging.getLogger("windrow")

# In seconds. The longest pause is how soon a new stream or a signal is noticed.
SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 1.0
STEPS_BETWEEN_LOOKS_FOR_A_SIGNAL = 100_000
REFRESH = "SELECT name, error FROM wr_refresh_due() WHERE error IS NOT NULL"
BUSY = "database is locked"


def refresh_due(connection: sqlite3.Connection) -> None:
    """Takes the write lock only where there is something to write."""
    failures = dict(connection.execute(REFRESH).fetchall())
    if any(BUSY in error for error in failures.values()):
        failures = {name: error for name, error in failures.items() if BUSY not in error}
        report(failures)
        # SQLite waits for a writer only before a transaction has read anything.
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            failures = dict(connection.execute(REFRESH).fetchall())
    report(failures)


def report(failures: dict[str, str]) -> None:
    for name, error in failures.items():
        log.error("the refresh of %s failed: %s", name, error)


def pause(connection: sqlite3.Connection) -> float:
    """The seconds until the next stream is due."""
    query = "SELECT (julianday(min(next_refresh)) - julianday('now')) * 86400 FROM wr_schedule()"
    (seconds,) = connection.execute(query).fetchone()
    return LONGEST_PAUSE if seconds is None else min(max(float(seconds), SHORTEST_PAUSE), LONGEST_PAUSE)


def run(connection: sqlite3.Connection) -> None:
    """Returns after SIGTERM or SIGINT. A refresh that is under way is rolled back."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    connection.set_progress_handler(lambda: len(signals), STEPS_BETWEEN_LOOKS_FOR_A_SIGNAL)
    log.info("refreshing on schedule")
    while not signals:
        try:
            refresh_due(connection)
            time.sleep(pause(connection))
        except sqlite3.Error as error:
            if BUSY in str(error):
                time.sleep(SHORTEST_PAUSE)
            elif not signals:
                log.error("%s", error)
                time.sleep(LONGEST_PAUSE)
    log.info("stopped")


def serve(path: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    try:
        address = f"{path.resolve().as_uri()}?mode=rw"
        with closing(sqlite3.connect(address, uri=True, isolation_level=None, timeout=LONGEST_PAUSE)) as db:
            load(db)
            check_is_database(db)
            run(db)
    except sqlite3.Error as error:
        sys.exit(f"windrow: {path}: {error}")


def check_is_database(connection: sqlite3.Connection) -> None:
    try:
        connection.execute("SELECT 1 FROM sqlite_master").fetchall()
    except sqlite3.OperationalError as error:
        if BUSY not in str(error):
            raise
