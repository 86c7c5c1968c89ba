"""A stream beside TimescaleDB's continuous aggregate of the same hourly figures, each on a hypertable."""

import contextlib
import statistics
import sys

from harness import Cluster, Installation, timescale

from .. import data
from ..hourly import CONFIG, Hourly
from ..runner import POSTGRES_SETTINGS, at_most, close, faster

BESIDE = "a continuous aggregate"
HOUR = data.MACHINES * 3600 // data.STEP
FIGURES = "SELECT machine, ts, count, mean, min, max FROM {} ORDER BY 1, 2"


def run(bench):
    if bench.options.engine == "sqlite":
        return
    with contextlib.ExitStack() as stack:
        installation = Installation()
        stack.callback(installation.remove)
        if not installation.has_extension("timescaledb"):
            print("The group timescale is skipped: TimescaleDB is not installed.", file=sys.stderr)
            return
        cluster = Cluster(installation, POSTGRES_SETTINGS | timescale.SETTINGS)
        stack.callback(cluster.remove)
        db = stack.enter_context(contextlib.closing(cluster.create_database()))
        db.execute("CREATE EXTENSION timescaledb")
        # The rows end in the middle of an hour, as they do on average.
        rivals = Rivals(db, max(bench.rows // HOUR, 2) * HOUR + HOUR // 2)
        for compare in (fresh_read, refreshes, writes):
            compare(bench, db, rivals)


class Rivals:
    """The stream `ours_hourly` and the aggregate `theirs_hourly`, on two tables with the same rows."""

    refresh = "CALL refresh_continuous_aggregate('theirs_hourly', NULL, NULL)"

    def __init__(self, db, rows: int):
        self.db = db
        for table in ("ours", "theirs"):
            db.create_table(table, data.COLUMNS)
            db.execute(f"SELECT create_hypertable('{table}', by_range('ts', interval '1 day'))")
            db.execute(f"INSERT INTO {table} {data.readings('postgres', 0, rows)}")
            db.execute(f"CREATE INDEX ON {table} (machine, ts)")
            db.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
        self.stream = Hourly(db, "ours", rows, {**CONFIG, "live": True})
        db.execute("""
            CREATE MATERIALIZED VIEW theirs_hourly
            WITH (timescaledb.continuous, timescaledb.materialized_only = false) AS
            SELECT machine, time_bucket('1 hour', ts) AS ts, count(*) AS count,
                   avg(temperature) AS mean, min(temperature) AS min, max(temperature) AS max
            FROM theirs GROUP BY 1, 2 WITH NO DATA""")
        # A read of it is fresh only in the hours that no refresh has reached.
        self.open_hour = db.value(f"SELECT {data.time('postgres', data.START + rows // HOUR * 3600)}")
        db.execute(f"CALL refresh_continuous_aggregate('theirs_hourly', NULL, '{self.open_hour}')")
        db.execute("ANALYZE")

    def insert(self, first: int, count: int) -> None:
        for table in ("ours", "theirs"):
            self.db.execute(f"INSERT INTO {table} {data.readings('postgres', first, count)}")

    def append(self) -> None:
        self.insert(self.stream.rows, 1000)
        self.stream.rows += 1000

    def insert_late(self) -> None:
        self.insert(self.stream.next_late_row(), 1)

    def refresh_theirs(self) -> None:
        self.db.execute(self.refresh)

    def agree(self) -> bool:
        return close(*(self.db.rows(FIGURES.format(f"{side}_hourly")) for side in ("ours", "theirs")))


def fresh_read(bench, db, rivals):
    rivals.append()
    ours, theirs = (
        FIGURES.format(f"{view} WHERE ts >= '{rivals.open_hour}'")
        for view in ("ours_hourly_live", "theirs_hourly")
    )
    bench.compare(db, "fresh read of the open hour, 1,000 rows pending", ours, BESIDE, theirs, faster(1))


def refreshes(bench, db, rivals):
    """The aggregate computes the open hour anew, so its cost rises and falls with each hour. The best
    run would be the hour's first, and the median of an hour's runs is taken instead."""
    jobs = (rivals.stream.refresh, rivals.refresh_theirs)
    for what, change, lead in (
        ("1,000 new rows", rivals.append, 2.2),
        ("one late row", rivals.insert_late, 7),
    ):
        work, runs = f"refresh of a hypertable after {what}, median", []
        if not bench.wants(f"{work} {BESIDE}"):
            continue
        for _ in range(2 * HOUR // 1000):
            change()
            runs.append([bench.seconds(db, job) * 1000 for job in jobs])
        assert rivals.agree()
        ours, theirs = map(statistics.median, zip(*runs, strict=True))
        bench.report(db, work, ours, BESIDE, theirs, faster(lead))


def writes(bench, db, rivals):
    count = bench.rows // 20

    def prepare():
        db.execute(rivals.stream.refresh)
        rivals.refresh_theirs()
        batch = data.readings("postgres", rivals.stream.rows, count)
        db.execute(f"DROP TABLE IF EXISTS batch; CREATE TABLE batch AS {batch}")
        rivals.stream.rows += count

    ours, theirs = (f"INSERT INTO {table} SELECT * FROM batch" for table in ("ours", "theirs"))
    work = f"insert of {count:,} rows into a stream's hypertable"
    bench.compare(
        db, work, lambda: db.execute(ours), BESIDE, lambda: db.execute(theirs), at_most(None), None, prepare
    )
    db.execute(rivals.stream.refresh)
    rivals.refresh_theirs()
    assert rivals.agree()
