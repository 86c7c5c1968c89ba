"""A refresh costs what changed: each awkward change beside a plain one, at two lengths of history."""

import itertools
import statistics

from support import config, create_stream, field, tumbling

from .. import data
from ..hourly import CONFIG, Hourly
from ..runner import at_most, close

RUNS = 12
RECENT = 260


def run(bench):
    for db in bench.databases():
        for rows in (bench.rows // 10, bench.rows):
            cases = [scattered, gap, unread_update, backlog, whole_update]
            if cases := [case for case in cases if bench.wants(case.__doc__)]:
                data.create(db, "fed", rows)
                stream = Hourly(db, "fed", rows)
                for case in cases:
                    case(bench, stream, f"{case.__doc__}, {rows:,} rows")
                    assert stream.is_right()
                stream.drop()
            for case in (median, unique):
                if bench.wants(case.__doc__):
                    case(bench, db, rows, case.__doc__)


def times(bench, stream, change, runs=RUNS) -> list[float]:
    """Of a refresh after each of some changes, in milliseconds."""

    def once():
        change()
        return 1000 * bench.seconds(stream.db, stream.refresh)

    return [once() for _ in range(runs)]


def insert_of_one_machine(stream, first_step: int, count: int) -> None:
    """Adds readings of `m0` between its others, from its reading of this number on."""
    engine = stream.db.engine
    time = data.time(engine, f"{data.START} + i * {data.STEP} + 1")
    rows = f"SELECT 'm0', {time}, 70, false FROM {data.numbers(engine, first_step, count)}"
    stream.db.execute(f"INSERT INTO {stream.table} {rows}")


def scattered(bench, stream, work):
    """refresh after one old late row and 260 recent ones"""

    def recent():
        insert_of_one_machine(stream, stream.rows // data.MACHINES - RECENT - 2, RECENT)

    def both():
        recent()
        insert_of_one_machine(stream, 5, 1)

    pairs = [[times(bench, stream, change, 1)[0] for change in (both, recent)] for _ in range(4)]
    ours, theirs = map(min, zip(*pairs, strict=True))
    bench.report(stream.db, work, ours, "the recent ones alone", theirs, at_most(2))


def gap(bench, hourly, work):
    """refresh after ten rows beside a long gap under `emit_empty`"""
    db, steps = hourly.db, hourly.rows // data.MACHINES
    # With two million rows, it ends in 2099.
    hours = hourly.rows // 3
    db.execute("CREATE TABLE gappy AS SELECT * FROM fed")
    db.execute("CREATE INDEX gappy_by_machine ON gappy (machine, ts); ANALYZE gappy")
    stream = Hourly(db, "gappy", hourly.rows, {**CONFIG, "window": tumbling("1 hour", emit_empty=True)})
    places = itertools.count(steps - 10 * RUNS - 2, 10)

    def ten_rows():
        insert_of_one_machine(stream, next(places), 10)

    theirs = min(times(bench, stream, ten_rows))
    insert_of_one_machine(stream, steps + hours * 3600 // data.STEP, 1)
    db.execute(stream.refresh)
    ours = min(times(bench, stream, ten_rows))
    assert db.value(f"SELECT sum(count) FROM {stream.name}") == db.value("SELECT count(*) FROM gappy")
    assert db.value(f"SELECT count(*) FROM {stream.name} WHERE count = 0") > 0.99 * hours
    bench.report(db, work, ours, "ten late rows, and no gap", theirs, at_most(3))
    stream.drop()


def unread_update(bench, stream, work):
    """refresh after an update of a column that is not read"""

    def update():
        stream.db.execute("UPDATE fed SET cycle_end = NOT cycle_end WHERE machine = 'm1'")
        assert stream.db.value("SELECT pending FROM wr_status(?)", stream.name) == 0

    ours, theirs = (min(times(bench, stream, change, 4)) for change in (update, lambda: None))
    bench.report(stream.db, work, ours, "after no change", theirs, at_most(2))


def backlog(bench, stream, work):
    """refresh after 1,000 rows, once a backlog of 300,000 has gone through"""
    if stream.db.is_postgres:
        theirs = min(times(bench, stream, stream.append))
        stream.append(round(300_000 * bench.options.scale))
        stream.db.execute(stream.refresh)
        # The first ones count most, as a later one could gain from what they clean up.
        ours = min(times(bench, stream, stream.append, 3))
        bench.report(stream.db, work, ours, "before the backlog", theirs, at_most(1.5))


def whole_update(bench, stream, work):
    """refresh after an update of every row"""
    db = stream.db

    def creation():
        seconds = bench.seconds(db, lambda: create_stream(db, CONFIG, "again", "fed"))
        db.execute("SELECT wr_drop('again')")
        return 1000 * seconds

    theirs = min(creation() for _ in range(2))
    (ours,) = times(bench, stream, lambda: db.execute("UPDATE fed SET temperature = temperature + 1"), 1)
    bench.report(db, work, ours, "creating the stream", theirs, at_most(3))


class OpenWindow:
    """A stream whose one window is open, over values that all differ, or of which `distinct` do."""

    def __init__(self, db, function: str, rows: int, distinct: int = 2**31 - 1):
        self.db, self.rows, self.refresh, self._distinct = db, rows, "SELECT wr_refresh('open')", distinct
        data.fill(db, "points", {"t": "integer", "v": "double"}, self._points(0, rows))
        db.execute("CREATE INDEX points_by_time ON points (t)")
        create_stream(db, config(tumbling("1000 days"), field(function, "v", "result")), "open", "points")

    def _points(self, first: int, count: int) -> str:
        value = f"CAST(i * 1234567891 % {self._distinct} AS double precision) / 8"
        return f"SELECT i, {value} FROM {data.numbers(self.db.engine, first, count)}"

    def add_ten(self) -> None:
        self.db.execute(f"INSERT INTO points {self._points(self.rows, 10)}")
        self.rows += 10

    def finish(self, expected: str) -> None:
        assert close(
            self.db.value("SELECT result FROM open"), self.db.value(f"SELECT {expected} FROM points")
        )
        self.db.execute("SELECT wr_drop('open'); DROP TABLE points")


def mean_time(bench, db, function: str, rows: int, runs: int, **options) -> float:
    stream = OpenWindow(db, function, rows, **options)
    mean = statistics.mean(times(bench, stream, stream.add_ten, runs))
    stream.finish(f"wr_{function}(v)")
    return mean


def median(bench, db, rows, work):
    """refresh after ten rows, with a median"""
    # So many that some must take up all the values again.
    runs = rows**0.5 * 0.8
    ours, theirs = (mean_time(bench, db, "median", size, round(runs)) for size in (rows, rows // 10))
    bench.report(db, f"{work} of {rows:,} values", ours, "a tenth of the values", theirs, at_most(4))


def unique(bench, db, rows, work):
    """refresh after ten rows, with `unique`"""
    ours, theirs = (mean_time(bench, db, "unique", size, 40, distinct=997) for size in (rows, rows // 10))
    bench.report(
        db, f"{work} of {rows:,} rows, 997 values", ours, "a tenth of the rows", theirs, at_most(1.5)
    )

    stream = OpenWindow(db, "unique", rows // 10)
    ours = min(times(bench, stream, stream.add_ten, 3))
    # A refresh writes it to the table, and twice to the log.
    result = f"(SELECT {'result[:]' if db.is_postgres else 'result'} FROM open)"
    db.execute("CREATE TABLE written AS SELECT result FROM open WHERE false")
    write = f"INSERT INTO written VALUES ({result}), ({result}), ({result})"
    theirs = 1000 * min(bench.seconds(db, write) for _ in range(3))
    db.execute("DROP TABLE written")
    stream.finish("wr_unique(v)")
    work = f"{work} of {rows // 10:,} values"
    bench.report(db, work, ours, "writing the result three times", theirs, at_most(None))
