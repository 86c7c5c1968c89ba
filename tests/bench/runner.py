"""Times a job beside its rival, once both have given the same result, and prints the row."""

import contextlib
import math
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness import Cluster, Database, Installation, Postgres, Sqlite

from . import data

POSTGRES_SETTINGS = {
    "shared_buffers": "2GB",
    "work_mem": "256MB",
    "maintenance_work_mem": "512MB",
    "max_parallel_workers_per_gather": 0,
    "max_wal_size": "16GB",
    "autovacuum": "off",
    "synchronize_seqscans": "off",  # Or a LIMIT on a large table goes on where the last one stopped.
}

# A moment of other work on the machine can spoil a few runs of a quick job, so it gets more.
MOST_RUNS = 20

# SQL, or a function that does the work.
Job = str | Callable[[], object]


@dataclass
class Target:
    """A bound on ours over theirs or, with `inverse`, on theirs over ours."""

    bound: float | None
    inverse: bool = False

    def judge(self, ours: float, theirs: float) -> tuple[str, str, bool | None]:
        if self.inverse:
            ratio, goal = f"{theirs / ours:.1f}x faster", f"{self.bound}x faster"
            met = self.bound and theirs / ours >= self.bound
        else:
            ratio, goal = f"{ours / theirs:.2f}x", f"at most {self.bound}x"
            met = self.bound and ours / theirs <= self.bound
        return ratio, goal if self.bound else "", met


def at_most(times: float | None) -> Target:
    """`None` reports the ratio and sets no target."""
    return Target(times)


def faster(times: float | None) -> Target:
    return Target(times, inverse=True)


def close(ours, theirs) -> bool:
    """Equality, but for the rounding errors of the engines' own arithmetic."""
    if isinstance(ours, list | tuple):
        return len(ours) == len(theirs) and all(map(close, ours, theirs))
    if isinstance(ours, float) and theirs is not None:
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)
    return ours == theirs


class Bench:
    """The databases, each with the table `readings` of `rows` rows, made when first asked for."""

    def __init__(self, options):
        self.options = options
        self.rows = round(data.ROWS * options.scale)
        self.met = self.missed = 0
        self._cleanup = contextlib.ExitStack()
        self.directory = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))

    def databases(self, *engines: str) -> list[Database]:
        """Those of the named engines (default: both) that the command line has not ruled out."""
        chosen = [name for name in engines or ("sqlite", "postgres") if self.options.engine in (None, name)]
        return [getattr(self, f"_{name}") for name in chosen]

    def wants(self, work: str) -> bool:
        return self.options.only.lower() in work.lower()

    def compare(
        self,
        db: Database,
        work: str,
        ours: Job,
        beside: str,
        theirs: Job,
        target: Target,
        same: Callable[[object, object], bool] | None = close,
        before: Callable[[], object] | None = None,
    ) -> None:
        """Prints one row. `same` checks the results of the first run; give `None` where the jobs
        compute different things. `before` runs untimed ahead of each pair of runs.

        A query's time includes fetching its rows, so sum up a long result in SQL.
        """
        if not self.wants(f"{work} {beside}"):
            return
        best, started = [math.inf, math.inf], time.monotonic()
        for run in range(max(self.options.repeat, MOST_RUNS)):
            if run >= self.options.repeat and time.monotonic() - started > self.options.seconds:
                break
            if before:
                before()
            results, seconds = zip(*(self._timed(db, job) for job in (ours, theirs)), strict=True)
            assert run or not same or same(*results), (
                f"{work}: results differ: {[str(r)[:300] for r in results]}"
            )
            best = list(map(min, best, seconds))
        self.report(db, work, best[0] * 1000, beside, best[1] * 1000, target)

    def seconds(self, db: Database, job: Job) -> float:
        return self._timed(db, job)[1]

    def report(
        self, db, work: str, ours: float, beside: str, theirs: float, target: Target, unit="ms"
    ) -> None:
        """Prints a row of figures that the caller measured. `db` is `None` for work in no engine."""
        ratio, goal, met = target.judge(ours, theirs)
        self.met += met is True
        self.missed += met is False
        verdict = {True: "yes", False: "**no**", None: ""}[met]
        engine = "core" if db is None else "PostgreSQL" if db.is_postgres else "SQLite"
        cells = [engine, work, f"{ours:,.1f} {unit}", beside, f"{theirs:,.1f} {unit}", ratio, goal, verdict]
        print(f"| {' | '.join(cells)} |", flush=True)

    def print_heading(self) -> None:
        clock = "CPU" if self.options.cpu else "elapsed"
        runs = f"best of {self.options.repeat} or more"
        print(f"{self.rows:,} rows, {os.cpu_count()} cores, {clock} time, {runs}.\n")
        print("| engine | work | Windrow | beside | its figure | ratio | target | met |")
        print("| --- | --- | ---: | --- | ---: | ---: | --- | --- |", flush=True)

    def close(self) -> None:
        self._cleanup.close()

    def _timed(self, db: Database, job: Job) -> tuple[object, float]:
        started = self._clock(db)
        result = db.rows(job) if isinstance(job, str) else job()
        return result, self._clock(db) - started

    def _clock(self, db: Database) -> float:
        if not self.options.cpu:
            return time.perf_counter()
        if db.is_sqlite:
            return time.process_time()
        schedule = Path(f"/proc/{db.connection.info.backend_pid}/schedstat").read_text()
        return int(schedule.split()[0]) / 1e9

    @cached_property
    def _sqlite(self) -> Sqlite:
        db = self._cleanup.enter_context(contextlib.closing(Sqlite(self.directory / "bench.db")))
        db.execute("PRAGMA cache_size = -2097152")  # As PostgreSQL's shared_buffers.
        data.create(db, "readings", self.rows)
        return db

    @cached_property
    def _postgres(self) -> Postgres:
        installation = Installation()
        self._cleanup.callback(installation.remove)
        cluster = Cluster(installation, POSTGRES_SETTINGS)
        self._cleanup.callback(cluster.remove)
        db = self._cleanup.enter_context(contextlib.closing(cluster.create_database()))
        data.create(db, "readings", self.rows)
        return db
