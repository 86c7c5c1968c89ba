"""A refresh costs what changed: each awkward change beside a plain one, at two lengths of history."""

import contextlib
import itertools
import math
import statistics

from support import config, create_stream, field, tumbling

from .. import data
from ..hourly import CONFIG, Hourly
from ..runner import at_most

RUNS = 12
RECENT = 260
MEDIAN = "refresh after ten rows, in an open window with a median"
UNIQUE = "refresh after ten rows, in an open window with `unique`"


def run(bench):
    for db in bench.databases():
        for rows in (bench.rows // 10, bench.rows):
            changes(bench, db, rows)
        if bench.wants(f"{MEDIAN} {UNIQUE}"):
            open_windows(bench, db)


def changes(bench, db, rows):
    cases = [
        case for case in (scattered, gap, unread_update, backlog, whole_update) if bench.wants(case.__doc__)
    ]
    if not cases:
        return
    data.create(db, "fed", rows)
    stream = Hourly(db, "fed", rows)
    for case in cases:
        case(bench, stream, f"{case.__doc__}, {rows:,} rows")
        assert_counts_all(stream)
    assert stream.is_right()
    stream.drop()


def assert_counts_all(stream):
    counts = (f"SELECT sum(count) FROM {stream.name}", "SELECT count(*) FROM fed")
    assert len({stream.db.value(query) for query in counts}) == 1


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
    stream = Hourly(db, "fed", hourly.rows, {**CONFIG, "window": tumbling("1 hour", emit_empty=True)}, "gaps")
    places = itertools.count(steps - 10 * RUNS - 2, 10)

    def ten_rows():
        insert_of_one_machine(stream, next(places), 10)

    theirs = min(times(bench, stream, ten_rows))
    insert_of_one_machine(stream, steps + hours * 3600 // data.STEP, 1)
    db.execute(stream.refresh)
    ours = min(times(bench, stream, ten_rows))
    assert_counts_all(stream)
    assert db.value(f"SELECT count(*) FROM {stream.name} WHERE count = 0") > 0.99 * hours
    bench.report(db, work, ours, "ten late rows, and no gap", theirs, at_most(3))
    db.execute("SELECT wr_drop('gaps')")
    db.execute("DELETE FROM fed WHERE machine = 'm0' AND ts = (SELECT max(ts) FROM fed WHERE machine = 'm0')")
    db.execute(hourly.refresh)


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


class Points:
    """A table that grows, with values `v` that all differ, and 997 values `few`."""

    refresh = "SELECT wr_refresh('open')"

    def __init__(self, db, rows: int):
        self.db, self._rows = db, rows
        data.fill(db, "points", {"t": "integer", "v": "double", "few": "integer"}, self._points(0, rows))

    def _points(self, first: int, count: int) -> str:
        value = "CAST(i * 1234567891 % 2147483647 AS double precision) / 8"
        return f"SELECT i, {value}, i % 997 FROM {data.numbers(self.db.engine, first, count)}"

    def add_ten(self) -> None:
        self.db.execute(f"INSERT INTO points {self._points(self._rows, 10)}")
        self._rows += 10

    @contextlib.contextmanager
    def stream(self, function: str, column: str):
        """Its one window is open."""
        settings = config(tumbling("1000 days"), field(function, column, "result"))
        create_stream(self.db, settings, "open", "points")
        yield
        expected = self.db.value(f"SELECT wr_{function}({column}) FROM points")
        assert self.db.value("SELECT result FROM open") == expected
        self.db.execute("SELECT wr_drop('open')")


def open_windows(bench, db):
    smaller = None
    for rows in (bench.rows // 100, bench.rows // 10, bench.rows):
        points = Points(db, rows)
        # The mean of so many runs that some must take up all the values again.
        with points.stream("median", "v"):
            median = statistics.mean(times(bench, points, points.add_ten, math.isqrt(rows)))
        with points.stream("unique", "few"):
            unique = min(times(bench, points, points.add_ten))
        if smaller:
            beside = "a tenth of the rows"
            bench.report(db, f"{MEDIAN}, {rows:,} rows", median, beside, smaller[0], at_most(4))
            bench.report(db, f"{UNIQUE}, {rows:,} rows", unique, beside, smaller[1], at_most(1.5))
        if rows < bench.rows:
            large_result(bench, points, f"{UNIQUE} of {rows:,} values")
        smaller = median, unique
        db.execute("DROP TABLE points")


def large_result(bench, points, work):
    """A refresh writes it to the table, and twice to the log."""
    db = points.db
    with points.stream("unique", "v"):
        ours = min(times(bench, points, points.add_ten, 2))
        # A slice is a new value, which must be compressed as a refresh's is.
        result = f"((SELECT {'result[:]' if db.is_postgres else 'result'} FROM open))"
        db.execute("CREATE TABLE written AS SELECT result FROM open WHERE false")
        write = f"INSERT INTO written VALUES {result}, {result}, {result}"
        theirs = 1000 * min(bench.seconds(db, write) for _ in range(2))
        db.execute("DROP TABLE written")
    bench.report(db, work, ours, "writing the result three times", theirs, at_most(None))
