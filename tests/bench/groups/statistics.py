"""The regressions beside PostgreSQL's own, and the sketches beside the exact answers."""

import math

from ..memory import peak_megabytes
from ..runner import at_most, faster

# No two rows have one value: 2,654,435,761 is odd, so multiplying by it permutes 32-bit numbers.
SAMPLES = """
    CREATE TABLE samples AS
    SELECT CAST(i * 2654435761 % 4294967296 AS double precision) / 1000 AS x, temperature AS y, ts
    FROM (SELECT row_number() OVER () AS i, temperature, ts FROM readings) AS r"""


def run(bench):
    for db in bench.databases():
        db.execute(SAMPLES)
        if db.is_postgres:
            db.execute("VACUUM (FREEZE, ANALYZE) samples")
            regressions(bench, db)
            sketch(
                bench,
                db,
                "wr_approx_quantile(x, 0.95)",
                "percentile_disc(0.95) WITHIN GROUP (ORDER BY x)",
                0.01,
            )
        sketch(bench, db, "wr_approx_count_distinct(x)", "count(DISTINCT x)", 0.03)
        db.execute("DROP TABLE samples")


def select(call):
    return f"SELECT {call} FROM samples"


def regressions(bench, db):
    for ours, theirs in (("wr_slope", "regr_slope"), ("wr_corr", "corr")):
        jobs = [select(f"{name}(y, x)") for name in (ours, theirs)]
        bench.compare(db, f"`{ours}`", jobs[0], f"`{theirs}`", jobs[1], at_most(1.3))
    ours, theirs = select("wr_slope(y, ts)"), select("regr_slope(y, date_part('epoch', ts))")
    bench.compare(db, "`wr_slope` over time", ours, "`regr_slope` over its seconds", theirs, at_most(1.3))


def sketch(bench, db, ours, theirs, error):
    def is_near(estimate, true):
        return math.isclose(estimate[0][0], true[0][0], rel_tol=error)

    work = f"`{ours.split('(')[0]}` of distinct values"
    beside = "`count(DISTINCT …)`" if "DISTINCT" in theirs else "`percentile_disc`"
    bench.compare(db, work, select(ours), beside, select(theirs), faster(3), same=is_near)
    if bench.wants(f"{work}: memory"):
        quarter = f"SELECT {ours} FROM (SELECT x FROM samples LIMIT {bench.rows // 4}) AS z"
        peaks = [peak_megabytes(db, sql) for sql in (select(ours), quarter)]
        bench.report(db, f"{work}: memory", peaks[0], "itself on a quarter", peaks[1], at_most(1.2), "MB")
