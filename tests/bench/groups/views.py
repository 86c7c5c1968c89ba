"""Views beside plain SQL, a bare scan, DuckDB and each other."""

from support import create_view, field, sliding, tumbling

from .. import cycles, data
from ..cycles import alike, in_full, summed_up
from ..duck import Duck
from ..runner import at_most, faster

CYCLES = "SELECT * FROM cycles"
SCAN = "SELECT count(machine), count(ts), sum(temperature), count(cycle_end) FROM readings"


def run(bench):
    for db in bench.databases():
        create_view(db, cycles.CONFIG, "cycles", "readings")
        beside_plain_sql(bench, db, "cycle view", "cycles", "readings", 8 if db.is_postgres else 10)
        target = at_most(2 if db.is_postgres else 1.5)
        bench.compare(db, "cycle view", summed_up(CYCLES), "a bare scan", SCAN, target, same=None)
        beside_duckdb(bench, db)
        one_machine(bench, db)
        db.execute("SELECT wr_drop('cycles')")
        in_random_order(bench, db)
        sliding_windows(bench, db)
        time_weighted_mean(bench, db)


def beside_plain_sql(bench, db, work, view, table, times):
    if not bench.wants(f"{work} plain SQL"):
        return
    queries = cycles.plain_queries(db.engine, table)
    way = min(queries, key=lambda way: bench.seconds(db, summed_up(queries[way])))
    ours = f"SELECT * FROM {view}"
    assert alike(db.rows(in_full(ours)), db.rows(in_full(queries[way])))
    bench.compare(
        db, work, summed_up(ours), f"plain SQL: {way}", summed_up(queries[way]), faster(times), alike
    )


def beside_duckdb(bench, db):
    if not bench.wants("cycle view DuckDB"):
        return
    queries = cycles.plain_queries("duckdb", "readings").values()
    with Duck(bench, {"readings": data.readings("duckdb", 0, bench.rows)}) as duck:
        for query in queries:
            assert alike(db.rows(in_full(CYCLES)), duck.rows("readings", in_full(query)))
        duck.compare(db, "cycle view", summed_up(CYCLES), "readings", map(summed_up, queries), True, alike)


def one_machine(bench, db):
    work, query = "cycle view, one machine", f"{CYCLES} WHERE machine = 'm7'"
    if bench.wants(f"{work} the whole view"):
        assert db.rows(in_full(query)) == [row for row in db.rows(in_full(CYCLES)) if row[0] == "m7"]
        bench.compare(db, work, summed_up(query), "the whole view", summed_up(CYCLES), faster(4), same=None)


def in_random_order(bench, db):
    work = "cycle view, rows in random order"
    if bench.wants(f"{work} plain SQL"):
        data.create(db, "shuffled", bench.rows, shuffled=True)
        create_view(db, cycles.CONFIG, "unsorted", "shuffled")
        beside_plain_sql(bench, db, work, "unsorted", "shuffled", 2)
        db.execute("SELECT wr_drop('unsorted'); DROP TABLE shuffled")


def sliding_windows(bench, db):
    work, beside = "sliding view, 1 hour by 1 minute", "a tumbling view of 1 minute"
    if not bench.wants(f"{work} {beside}"):
        return
    windows = {
        "moving": sliding("1 hour", "1 minute"),
        "minutes": tumbling("1 minute"),
        "hours": tumbling("1 hour"),
    }
    for name, window in windows.items():
        create_view(db, {**cycles.BASE, "window": window}, name, "readings")
    moving, hours = (
        set(db.rows(f"SELECT * FROM {name} WHERE machine = 'm7'")) for name in ("moving", "hours")
    )
    assert hours and hours <= moving
    ours, theirs = summed_up("SELECT * FROM moving"), summed_up("SELECT * FROM minutes")
    bench.compare(db, work, ours, beside, theirs, at_most(1.5), same=None)
    for name in windows:
        db.execute("SELECT wr_drop(?)", name)


def time_weighted_mean(bench, db):
    work, beside = "hourly time-weighted mean", "a bare scan"
    if not bench.wants(f"{work} {beside}"):
        return
    fields = [field("time_weighted_mean", "temperature", "weighted"), field("mean", "temperature")]
    create_view(db, {**cycles.BASE, "window": tumbling("1 hour"), "fields": fields}, "weighted", "readings")
    # The readings are evenly spaced, so in an hour that is wholly covered both means are one.
    assert db.value("SELECT count(*) FROM weighted WHERE window_complete AND weighted <> mean") == 0
    bench.compare(db, work, "SELECT sum(weighted) FROM weighted", beside, SCAN, at_most(2), same=None)
    db.execute("SELECT wr_drop('weighted')")
