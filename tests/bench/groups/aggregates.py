"""The aggregates beside the engines' own: plain, in many groups, in parallel and over moving frames."""

import contextlib

from ..runner import at_most, faster

BUILT_IN = {"wr_sum": "sum", "wr_mean": "avg", "wr_stddev_samp": "stddev_samp"}
MOVING = {"wr_mean": "avg", "wr_max": "max", "wr_stddev_samp": "stddev_samp"}
GROUPS = 100_000


def run(bench):
    for db in bench.databases():
        plain(bench, db)
        if db.is_postgres:
            grouped(bench, db)
            parallel(bench, db)
            first_and_last(bench, db)
        frames(bench, db)


def over_all(name):
    return f"SELECT {name}(temperature) FROM readings"


def plain(bench, db):
    for ours, theirs in BUILT_IN.items():
        if db.is_sqlite and theirs == "stddev_samp":
            bench.compare(db, f"`{ours}`", over_all(ours), "`avg`", over_all("avg"), at_most(1.25), same=None)
        else:
            bench.compare(db, f"`{ours}`", over_all(ours), f"`{theirs}`", over_all(theirs), at_most(1.15))


def grouped(bench, db):
    work = f"in {GROUPS:,} groups"
    if not any(bench.wants(f"`{ours}` {work} `{theirs}`") for ours, theirs in BUILT_IN.items()):
        return
    lots = f"SELECT (row_number() OVER () % {GROUPS})::integer AS lot, temperature FROM readings"
    with table(db, "lots", lots):
        for ours, theirs in BUILT_IN.items():
            jobs = [
                f"SELECT count(v), sum(v) FROM (SELECT {name}(temperature) AS v FROM lots GROUP BY lot) AS z"
                for name in (ours, theirs)
            ]
            bench.compare(db, f"`{ours}` {work}", jobs[0], f"`{theirs}`", jobs[1], at_most(1.25))
            memory = [hash_table_megabytes(db, job) for job in jobs]
            bench.report(
                db, f"`{ours}` {work}, memory", memory[0], f"`{theirs}`", memory[1], at_most(2), "MB"
            )


def hash_table_megabytes(db, query):
    node = db.value(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {query}")[0]["Plan"]
    while node.get("Strategy") != "Hashed":
        node = node["Plans"][0]
    assert node["HashAgg Batches"] == 1
    return node["Peak Memory Usage"] / 1024


def parallel(bench, db):
    db.execute("SET max_parallel_workers_per_gather = 1")
    for ours, theirs in BUILT_IN.items():
        for name in (ours, theirs):
            assert "Partial Aggregate" in "".join(db.column(f"EXPLAIN {over_all(name)}"))
        work = f"`{ours}` with a parallel worker"
        bench.compare(db, work, over_all(ours), f"`{theirs}` with one", over_all(theirs), at_most(1.15))
    db.execute("RESET max_parallel_workers_per_gather")


def first_and_last(bench, db):
    if not db.cluster.installation.has_extension("first_last_agg"):
        print("first-last-agg is not installed, so its rows are left out.")
        return
    db.execute("CREATE EXTENSION first_last_agg")
    for name in ("first", "last"):
        ours, theirs = (
            f"SELECT * FROM (SELECT machine, {call} FROM readings GROUP BY machine OFFSET 0) AS z ORDER BY 1"
            for call in (f"wr_{name}(temperature, ts)", f"{name}(temperature ORDER BY ts)")
        )
        bench.compare(db, f"`wr_{name}` by key", ours, "first-last-agg with `ORDER BY`", theirs, faster(3))
    db.execute("DROP EXTENSION first_last_agg")


def moving(name, width, rows):
    """The rows are stored in time order, so the frames need no sort, whose cost would hide theirs."""
    source = f"(SELECT temperature FROM readings LIMIT {rows}) AS r"
    call = f"{name}(temperature) OVER (ROWS {width - 1} PRECEDING)"
    return f"SELECT sum(v) FROM (SELECT {call} AS v FROM {source}) AS z"


def frames(bench, db):
    for ours, theirs in MOVING.items() if db.is_postgres else ():
        # The built-ins add up each frame anew, and would take minutes over the whole table.
        rows = bench.rows // 40
        jobs = [moving(name, 1000, rows) for name in (ours, theirs)]
        work = f"`{ours}` over 1,000-row frames, {rows:,} rows"
        bench.compare(db, work, jobs[0], f"`{theirs}`", jobs[1], faster(100))
    for ours in MOVING:
        wide, narrow = (moving(ours, width, bench.rows) for width in (100_000, 10))
        work = f"`{ours}` over 100,000-row frames"
        bench.compare(db, work, wide, "itself over 10 rows", narrow, at_most(1.3), same=None)
    # What a wide frame costs the engine itself, which has to keep its rows.
    wide, narrow = (moving("count", width, bench.rows) for width in (100_000, 10))
    work = "the built-in `count` over 100,000-row frames"
    bench.compare(db, work, wide, "itself over 10 rows", narrow, at_most(None), same=None)


@contextlib.contextmanager
def table(db, name, query):
    db.execute(f"CREATE TABLE {name} AS {query}")
    db.execute(f"VACUUM (FREEZE, ANALYZE) {name}")
    yield
    db.execute(f"DROP TABLE {name}")
