"""The regressions, the range and the root mean square are correctly rounded, however bad the input."""

import math
import random
from fractions import Fraction

import pytest

from harness import exact
from model.statistics import REGRESSIONS, regression, root

ALL = ", ".join(f"wr_{name}(y, x)" for name in REGRESSIONS)


def load(db, pairs, x="double", y="double"):
    db.execute("DROP TABLE IF EXISTS t")
    db.create_table("t", {"i": "integer", "y": y, "x": x}, [(i, *pair) for i, pair in enumerate(pairs)])


def expected(pairs):
    return exact([regression(name, pairs) for name in REGRESSIONS])


# The y and x of Norris, from NIST's Statistical Reference Datasets (public domain).
NORRIS = """
    0.1,0.2 338.8,337.4 118.1,118.2 888.0,884.6 9.2,10.1 228.1,226.5 668.5,666.3 998.5,996.3
    449.1,448.6 778.9,777.0 559.2,558.2 0.3,0.4 0.1,0.6 778.1,775.5 668.8,666.9 339.3,338.0
    448.9,447.5 10.8,11.6 557.7,556.0 228.3,228.1 998.0,995.8 888.8,887.6 119.6,120.2 0.3,0.3
    0.6,0.3 557.6,556.8 339.3,339.1 888.0,887.2 998.5,999.0 778.9,779.0 10.2,11.1 117.6,118.3
    228.9,229.2 668.4,669.1 449.2,448.9 0.2,0.5"""


def test_norris(db):
    pairs = [tuple(map(float, pair.split(","))) for pair in NORRIS.split()]
    load(db, pairs)
    results = db.row(f"SELECT {ALL} FROM t")
    assert len(pairs) == 36 and exact(results) == expected(pairs)
    # NIST certifies the decimals, and reading them as doubles moves the intercept's 14th digit.
    assert results[0] == pytest.approx(1.00211681802045, abs=1e-14)
    assert results[1] == pytest.approx(-0.262323073774029, abs=1e-14)
    assert results[2] ** 2 == pytest.approx(0.999993745883712, abs=1e-15)


def neighbour(rng, centre):
    return centre + rng.randint(-3, 3) * math.ulp(centre)


HARD = {
    "far_from_zero": lambda rng, i: (1e9 + i / 10 + rng.random() / 1e3, 1.7e9 + i / 1e3),
    "last_bits": lambda rng, i: (neighbour(rng, -1e15), neighbour(rng, 0.1)),
    "nearly_a_line": lambda rng, i: (i * 0.1 * 3, i * 0.1),
    "all_sizes": lambda rng, i: tuple(rng.uniform(-1, 1) * 10.0 ** rng.randint(-150, 150) for _ in "yx"),
    "around_zero": lambda rng, i: (rng.gauss(0, 1) ** 5, rng.choice([0.0, -0.0, rng.gauss(0, 1)])),
    "one_outlier": lambda rng, i: (1e30 if i == 3 else rng.random(), -1e40 if i == 5 else rng.random()),
    "growing": lambda rng, i: (1.3**i, -(1.3**-i)),
    "subnormal": lambda rng, i: (rng.randint(-99, 99) * 5e-324, rng.randint(-(2**53), 2**53) * 5e-324),
    "squares_overflow": lambda rng, i: (rng.uniform(-1, 1) * 1e-9, rng.uniform(-1, 1) * 1.7e308),
    "integers": lambda rng, i: (2**62 + rng.randint(-9, 9), rng.choice([-(2**63), 2**63 - 1, i])),
}


@pytest.mark.parametrize("name", HARD)
def test_ill_conditioned_input(db, name):
    rng, kind = random.Random(name), "integer" if name == "integers" else "double"
    pairs = [HARD[name](rng, i) for i in range(700)]
    load(db, pairs, kind, kind)
    assert exact(db.row(f"SELECT {ALL} FROM t")) == expected(pairs)

    merged = ", ".join(f"wr_value(wr_merge(s{index}))" for index in range(len(REGRESSIONS)))
    states = ", ".join(f"wr_{each}_state(y, x) AS s{index}" for index, each in enumerate(REGRESSIONS))
    query = f"SELECT {merged} FROM (SELECT {states} FROM t GROUP BY i % 7) AS z"
    assert exact(db.row(query)) == expected(pairs)

    moving = ", ".join(f"wr_{each}(y, x) OVER v" for each in REGRESSIONS)
    frames = db.rows(f"SELECT {moving} FROM t WINDOW v AS (ORDER BY i ROWS 9 PRECEDING) ORDER BY i")
    for i in range(9, 700, 23):
        assert exact(frames[i]) == expected(pairs[i - 9 : i + 1])

    ys = [Fraction(y) for y, _ in pairs]
    assert db.row("SELECT wr_range(y), wr_rms(y) FROM t") == (
        float(max(ys) - min(ys)),
        root(sum(y * y for y in ys) / len(ys)),
    )


def test_nulls_and_flat_data_are_as_in_sql(pg):
    theirs = "regr_slope(y, x), regr_intercept(y, x), corr(y, x), covar_samp(y, x), covar_pop(y, x)"
    for pairs in (
        [],
        [(1, 2)],
        [(1, None), (None, 2)],
        [(1, 2), (3, 2)],
        [(1, 2), (1, 4), (9, None)],
        [(1, 2), (-3, 4)],
    ):
        load(pg, pairs)
        assert pg.row(f"SELECT {ALL} FROM t") == pg.row(f"SELECT {theirs} FROM t"), pairs


def test_an_infinity_spoils_only_its_frames(db):
    load(db, [(1, 1), (math.inf, 2), (3, 3), (5, 4), (0, -math.inf)])
    calls = "wr_slope(y, x) OVER v, wr_range(y) OVER v, wr_rms(y) OVER v"
    assert db.rows(f"SELECT {calls} FROM t WINDOW v AS (ORDER BY i ROWS 1 PRECEDING)") == [
        (None, 0, 1),
        (None, math.inf, math.inf),
        (None, math.inf, math.inf),
        (2, 2, math.sqrt(17)),
        (None, 5, math.sqrt(12.5)),
    ]


def test_a_time_counts_in_exact_unix_seconds(pg, sqlite):
    rng = random.Random(1)
    micros = [(rng.random(), rng.randrange(10**6)) for _ in range(50)]
    pairs = [(y, 1_704_067_200 + Fraction(fraction, 10**6)) for y, fraction in micros]
    states = set()
    for db, kind in ((pg, "time"), (pg, "timestamp"), (sqlite, "time")):
        load(db, [(y, f"2024-01-01 00:00:00.{fraction:06}") for y, fraction in micros], kind)
        assert exact(db.row(f"SELECT {ALL} FROM t")) == expected(pairs)
        states.add(db.value("SELECT wr_corr_state(y, x) FROM t"))
    assert len(states) == 1


def test_times_and_unix_seconds_go_together(db):
    load(db, [(1, "1970-01-02"), (4, "1970-01-03")], "date")
    for name in REGRESSIONS:
        both = f"SELECT wr_value(wr_combine(wr_{name}_state(y, x), wr_{name}_state(i, 0.5))) FROM t"
        assert db.value(both) == regression(name, [(1, 86_400), (4, 172_800), (0, 0.5), (1, 0.5)])


def test_every_type_of_x_in_postgres(pg):
    for y in ("smallint", "bigint", "real", "numeric", "double precision"):
        for x in ("smallint", "int", "bigint", "real", "numeric", "double precision"):
            rows = "(VALUES (1, 1), (NULL, 2), (7, 3), (10, 4), (0, NULL)) AS t (y, x)"
            assert pg.value(f"SELECT wr_slope(y::{y}, x::{x}) FROM {rows}") == 3
    for endless in ("infinity", "-infinity"):
        rows = f"(VALUES (timestamptz '2024-01-01'), ('2024-01-02'), ('{endless}')) AS t (x)"
        assert math.isnan(pg.raw(f"SELECT wr_covar_pop(1::float8, x) FROM {rows}")[0][0])
    assert "a number or a time is wanted" in pg.error("SELECT wr_slope(1, interval '1 day')")


@pytest.mark.parametrize(
    ("text", "cause"), [("72,5", "decimal comma"), ("05/03/2024", "05/03/2024"), ("n.a", "not a number")]
)
def test_text_that_is_neither_number_nor_time(sqlite, text, cause):
    assert cause in sqlite.error("SELECT wr_slope(1, ?)", text)
