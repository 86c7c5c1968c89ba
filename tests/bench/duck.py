"""DuckDB as a rival: in this process, on tables in memory."""

import contextlib
import time
from collections.abc import Callable, Iterable

import duckdb

from .runner import close, faster


class Duck(contextlib.AbstractContextManager):
    """`tables` has the query for each table, which is made when a row first needs it."""

    def __init__(self, bench, tables: dict[str, str]):
        self.bench, self._unmade = bench, dict(tables)
        self._connection = duckdb.connect()
        self._connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")

    def __exit__(self, *_error) -> None:
        self._connection.close()

    def rows(self, table: str, query: str) -> list:
        if contents := self._unmade.pop(table, None):
            self._connection.execute(f"CREATE TABLE {table} AS {contents}")
        return self._connection.execute(query).fetchall()

    def compare(
        self,
        db,
        work: str,
        ours: str,
        table: str,
        theirs: Iterable[str],
        is_target: bool,
        same: Callable[[object, object], bool] = close,
    ) -> None:
        """Prints a row for one thread, where `is_target` wants ours faster, and one for two.

        The fastest of `theirs` counts.
        """
        if not self.bench.wants(f"{work} DuckDB"):
            return
        result, queries = db.rows(ours), list(theirs)
        for query in queries:
            assert same(result, self.rows(table, query)), f"{work}: DuckDB's result differs"
        clock = time.process_time if self.bench.options.cpu else time.perf_counter
        for threads, label in ((1, "one thread"), (2, "two threads")):
            self._connection.execute(f"SET threads = {threads}")
            our_times, their_times = [], []
            for _ in range(self.bench.options.repeat):
                our_times.append(self.bench.seconds(db, ours))
                for query in queries:
                    started = clock()
                    self.rows(table, query)
                    their_times.append(clock() - started)
            beside = f"DuckDB {duckdb.__version__} in memory, {label}"
            target = faster(1 if is_target and threads == 1 else None)
            self.bench.report(db, work, min(our_times) * 1000, beside, min(their_times) * 1000, target)
