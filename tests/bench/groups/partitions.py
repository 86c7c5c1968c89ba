"""What a refresh costs as a table's partitions come and go, and as its streams become many."""

import contextlib
import math
import statistics
from collections import defaultdict

from support import create_stream

from harness import Sqlite

from .. import data
from ..hourly import CONFIG, Hourly
from ..runner import at_most

ROUNDS = 5


def run(bench):
    for db in bench.databases("postgres"):
        for count in (10, 100):
            if bench.wants("refresh after a partition is new, attached, detached, dropped, truncated"):
                partitions(bench, db, count)
        year(bench, db)
    for db in bench.databases():
        for rows in (bench.rows // 1000, bench.rows // 100):
            many_streams(bench, db, rows)


class Partitioned:
    """The table `parted`, whose partitions have the same number of readings, and its stream."""

    def __init__(self, bench, db, count: int):
        self.bench, self.db = bench, db
        self.size = max(bench.rows // 100 // data.MACHINES, 1) * data.MACHINES
        self.best = defaultdict(lambda: math.inf)
        db.execute("CREATE TABLE parted (LIKE readings) PARTITION BY RANGE (ts)")
        for number in range(count):
            db.execute(f"{self.create(number)}; {self.fill(number)}")
        db.execute("CREATE INDEX ON parted (machine, ts)")
        db.execute("VACUUM (FREEZE, ANALYZE) parted")
        self.stream = Hourly(db, "parted", count * self.size)

    def bounds(self, number: int, length: int = 1) -> str:
        seconds = self.size // data.MACHINES * data.STEP
        start, end = (data.time("postgres", data.START + n * seconds) for n in (number, number + length))
        return f"FOR VALUES FROM ({start}) TO ({end})"

    def create(self, number: int, length: int = 1) -> str:
        return f"CREATE TABLE part{number} PARTITION OF parted {self.bounds(number, length)}"

    def fill(self, number: int) -> str:
        return f"INSERT INTO part{number} {data.readings('postgres', number * self.size, self.size)}"

    def refresh_after(self, change: str, sql: str) -> None:
        self.db.execute(sql)
        self.best[change] = min(self.best[change], self.bench.seconds(self.db, self.stream.refresh) * 1000)


def partitions(bench, db, count: int):
    table, middle = Partitioned(bench, db, count), count // 2
    part, ahead = f"part{middle}", 10_000
    table.refresh_after("", table.create(count, ahead))
    for number in range(4 * ROUNDS):
        for change, sql in (("usual", "SELECT"), ("new", table.create(count + ahead + number))):
            table.stream.append()
            table.refresh_after(change, sql)
            table.refresh_after("", "SELECT")
    attach = f"ALTER TABLE parted ATTACH PARTITION {part} {table.bounds(middle)}"
    for _ in range(ROUNDS):
        table.refresh_after("detached", f"ALTER TABLE parted DETACH PARTITION {part}")
        table.refresh_after("attached", attach)
        table.refresh_after("deleted", f"DELETE FROM {part}")
        table.refresh_after("inserted", table.fill(middle))
        table.refresh_after("dropped", f"DROP TABLE {part}")
        table.refresh_after("", f"{table.create(middle)}; {table.fill(middle)}; ANALYZE {part}")
        table.refresh_after("truncated", f"TRUNCATE {part}")
        table.refresh_after("", table.fill(middle))
    assert table.stream.is_right()
    best, history = table.best, f"{count} partitions of {table.size:,} rows"
    work = f"refresh after a new partition and 1,000 rows, {history}"
    bench.report(db, work, best["new"], "after those rows alone", best["usual"], at_most(2))
    for change in ("attached", "detached", "dropped", "truncated"):
        plain = "inserted" if change == "attached" else "deleted"
        work, beside = f"refresh after a partition is {change}, {history}", f"after its rows are {plain}"
        bench.report(db, work, best[change], beside, best[plain], at_most(2))
    table.stream.drop()


def year(bench, db):
    work, beside = "a night's refresh and freeze after a year of keeping a week, median", "after a month"
    if not bench.wants(f"{work} {beside}"):
        return
    db.execute(
        "CREATE TABLE kept (LIKE readings) PARTITION BY RANGE (ts); CREATE INDEX ON kept (machine, ts)"
    )
    stream, nights, machines, step = Hourly(db, "kept", 0), [], 5, 600
    for day in range(365):
        oldest, start, end = (data.time("postgres", data.START + (day + n) * 86_400) for n in (-6, 0, 1))
        db.execute(f"""
            CREATE TABLE day{day} PARTITION OF kept FOR VALUES FROM ({start}) TO ({end});
            INSERT INTO kept SELECT 'm' || machine, {start} + i * interval '1 second', {data.TEMPERATURE}
            FROM generate_series(0::bigint, 86399, {step}) i, generate_series(1, {machines}) machine""")
        nights.append(bench.seconds(db, f"{stream.refresh}, wr_freeze('kept', {oldest})") * 1000)
        if day >= 7:
            db.execute(f"DROP TABLE day{day - 7}")
        if day % 7 == 0:  # The benchmark's server has no autovacuum.
            db.execute("VACUUM _wr_pending_kept_hourly, _wr_segments_kept_hourly, _wr_stream_kept_hourly")
    assert db.value("SELECT sum(count) FROM kept_hourly") == 365 * machines * 86_400 // step
    last, second = (statistics.median(month) for month in (nights[-31:], nights[31:62]))
    bench.report(db, work, last, beside, second, at_most(1.5))
    stream.drop()


def many_streams(bench, db, rows: int):
    work, beside = f"refresh of nothing, 200 streams on a table of {rows:,} rows", "20 streams"
    if not bench.wants(f"{work} {beside}"):
        return
    # A database of its own is quicker to throw away than 200 streams are to drop.
    own = db.cluster.create_database() if db.is_postgres else Sqlite(bench.directory / f"many_{rows}.db")
    with contextlib.closing(own):
        data.create(own, "shared", rows)
        best = []
        for numbers in (range(20), range(20, 200)):
            for number in numbers:
                create_stream(own, CONFIG, f"hourly_{number}", "shared")
            best.append(min(bench.seconds(own, "SELECT wr_refresh()") for _ in range(4 * ROUNDS)) * 1000)
            assert own.value("SELECT wr_refresh()") == 0
    bench.report(db, work, best[1], beside, best[0], at_most(10))
