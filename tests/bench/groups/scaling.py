"""Time follows the job, and memory the open windows: ten times the rows, and 100,000 partitions."""

from support import create_view

from .. import cycles, data
from ..hourly import Hourly
from ..memory import peak_megabytes
from ..runner import at_most

# It takes minutes and some gigabytes of disk.
ONLY_BY_NAME = True
MANY = 100_000


def run(bench):
    for db in bench.databases():
        data.create(db, "small", bench.rows)
        data.create(db, "large", 10 * bench.rows)
        views(bench, db, "cycle view", "small", "large")
        data.create(db, "wide", bench.rows, machines=MANY)
        data.create(db, "wide_and_large", 10 * bench.rows, machines=MANY)
        views(bench, db, f"cycle view, {MANY:,} partitions", "wide", "wide_and_large")
        many_partitions(bench, db)
        db.execute("DROP TABLE wide; DROP TABLE wide_and_large")
        streams(bench, db)


def views(bench, db, work, *tables):
    for table in tables:
        create_view(db, cycles.CONFIG, f"{table}_cycles", table)
        flags = db.value(f"SELECT count(*) FROM {table} WHERE cycle_end")
        assert db.value(f"SELECT count(*) FROM {table}_cycles") == flags
    small, large = (cycles.summed_up(f"SELECT * FROM {table}_cycles") for table in tables)
    work, beside = f"{work}, ten times the rows", "the same view"
    bench.compare(db, work, large, beside, small, at_most(11), same=None)
    memory(bench, db, work, large, beside, small, 1.5)
    for table in tables:
        db.execute(f"SELECT wr_drop('{table}_cycles')")


def many_partitions(bench, db):
    work, beside = f"cycle view, {MANY:,} partitions: memory", "the limit"
    if bench.wants(f"{work} {beside}"):
        create_view(db, cycles.CONFIG, "wide_cycles", "wide")
        peak = peak_megabytes(db, cycles.summed_up("SELECT * FROM wide_cycles"))
        bench.report(db, work, peak, beside, 100, at_most(1), unit="MB")
        db.execute("SELECT wr_drop('wide_cycles')")


def streams(bench, db):
    small, large = Hourly(db, "small", bench.rows), Hourly(db, "large", 10 * bench.rows)
    for work, change in (
        ("refresh after 1,000 new rows", Hourly.append),
        ("refresh after one late row", Hourly.insert_late),
    ):
        bench.compare(
            db,
            f"{work}, ten times the rows",
            large.refresh,
            "the same refresh",
            small.refresh,
            at_most(1.5),
            same=lambda *_results: small.is_right() and large.is_right(),
            before=lambda change=change: (change(small), change(large)),
        )
    work, beside = f"a backlog of {5 * bench.rows:,} rows", "a tenth of it"
    if bench.wants(f"{work}: memory {beside}"):
        large.append(5 * bench.rows)
        small.append(bench.rows // 2)
        memory(bench, db, work, large.refresh, beside, small.refresh, None)
        assert large.is_right()
    small.drop()
    large.drop()


def memory(bench, db, work, ours, beside, theirs, bound):
    if bench.wants(f"{work}: memory {beside}"):
        peaks = [peak_megabytes(db, sql) for sql in (ours, theirs)]
        bench.report(db, f"{work}: memory", peaks[0], beside, peaks[1], at_most(bound), unit="MB")
