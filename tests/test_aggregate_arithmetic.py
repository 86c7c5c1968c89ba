"""Known answers: faults that other systems have had, the NIST sets, and the rules for special values."""

import math
import random
from decimal import Decimal
from fractions import Fraction

import pytest

from harness import exact

INF = math.inf

# The certified mean, and the correctly rounded standard deviation of the values read as doubles.
NIST = {
    "Lew.dat": (-177.435, 277.3321680443161),
    "Lottery.dat": (518.958715596330, 291.6997274709691),
    "Mavro.dat": (2.001856, 0.0004291234540030854),
    "Michelso.dat": (299.8524, 0.07901054781905066),
    "NumAcc1.dat": (10000002, 1.0),
    "NumAcc2.dat": (1.2, 0.09999999999999998),
    "NumAcc3.dat": (1000000.2, 0.1000000000349246),
    "NumAcc4.dat": (10000000.2, 0.10000000055879354),
    "PiDigits.txt": (4.5348, 2.867339060288708),
}


def load(db, values, kind="double"):
    """A table `t` with the position `i`, and `x` or, for pairs, `x` and `w`."""
    db.execute("DROP TABLE IF EXISTS t")
    rows = [(i, *(value if isinstance(value, tuple) else (value, None))) for i, value in enumerate(values)]
    db.create_table("t", {"i": "integer", "x": kind, "w": "double"}, rows)


def of(db, call, values, kind="double"):
    load(db, values, kind)
    return db.value(f"SELECT {call} FROM t")


@pytest.mark.parametrize("name", NIST)
def test_nist(db, shared, name):
    lines = (shared / "data/nist" / name).read_text().splitlines()
    start = max(i for i, line in enumerate(lines) if line.strip().startswith("---")) + 1
    values = [float(line) for line in lines[start:] if line.strip()]
    load(db, values)
    mean, *deviations = db.row("SELECT wr_mean(x), wr_stddev_samp(x), wr_standard_deviation(x) FROM t")
    assert mean == float(sum(map(Fraction, values)) / len(values))
    assert mean == pytest.approx(NIST[name][0], rel=1e-15)
    assert deviations == [NIST[name][1]] * 2


def test_tenths_add_up_in_any_order_or_split(db):
    tenths = [n / 10 for n in range(1, 21)]
    for parts in range(1, 6):
        random.Random(parts).shuffle(tenths)
        assert of(db, "wr_sum(x)", tenths) == 21.0
        states = f"SELECT wr_sum_state(x) AS s FROM t GROUP BY i % {parts}"
        assert db.value(f"SELECT wr_value(wr_merge(s)) FROM ({states}) AS z") == 21.0


@pytest.mark.parametrize(
    ("function", "width", "values", "last"),
    [
        ("mean", 2, [2.0**54, 1, 1], 1.0),
        ("sum", 3, [1e34, 1e17, 1, 1, 1], 3.0),
        ("sum", 2, [1, INF, 1, 1], 2.0),
        ("var_samp", 2, [1e300, -INF, 1, 2], 0.5),
        ("standard_deviation", 2, [1e12, 5, 5], 0.0),
    ],
)
def test_a_row_that_left_the_frame_leaves_no_trace(db, function, width, values, last):
    load(db, values)
    frame = f"OVER (ORDER BY i ROWS {width - 1} PRECEDING)"
    assert exact(db.column(f"SELECT wr_{function}(x) {frame} FROM t ORDER BY i")[-1]) == exact(last)


@pytest.mark.parametrize(
    ("call", "values", "expected"),
    [
        ("wr_sum(x)", [1e308, 1e308, -1e308], 1e308),
        ("wr_sum(x)", [1e308, 1e308], INF),
        ("wr_sum(x)", [INF, -INF], None),
        ("wr_sum(x)", [5e-324, 1e308, 5e-324, -1e308], 1e-323),
        ("wr_mean(x)", [1e308, 1e308], 1e308),
        ("wr_mean(x)", [-INF, 1], -INF),
        ("wr_stddev_pop(x)", [1e308, -1e308], 1e308),
        ("wr_var_pop(x)", [1e308, -1e308], INF),
        ("wr_var_pop(x)", [INF, 1], None),
        ("wr_stddev_pop(x)", [1e-300, -1e-300], 1e-300),
        ("wr_standard_deviation(x)", [7], 0.0),
        ("wr_standard_deviation(x)", [-1e12], None),
        ("wr_standard_deviation(x)", [1, 2, INF], None),
        ("wr_standard_deviation(x)", [9e-16, -9e-16, 0], 0.0),
        ("wr_standard_deviation(x)", [1e-15, -1e-15, 0], 1e-15),
        ("wr_weighted_mean(x, w)", [(1, 1), (4, 2), (9, None), (None, 9)], 3.0),
        ("wr_weighted_mean(x, w)", [(1, 1), (9, -1), (9, -INF), (INF, 0)], 1.0),
        ("wr_weighted_mean(x, w)", [(1, 1), (2, INF)], None),
        ("wr_weighted_mean(x, w)", [(1, 0), (2, 0)], None),
        ("wr_weighted_mean(x, w)", [(INF, 1), (-INF, 1)], None),
        ("wr_weighted_mean(x, w)", [(-INF, 1), (1, 1)], -INF),
        ("wr_weighted_mean(x, w)", [(1e308, 1e308), (1e308, 1e308)], 1e308),
    ],
)
def test_extreme_values(db, call, values, expected):
    assert exact(of(db, call, values)) == exact(expected)


def test_integers_enter_exactly(db):
    most = 2**63 - 1
    assert exact(of(db, "wr_sum(x)", [most, most, -most, -1], "integer")) == most - 1
    assert of(db, "wr_var_samp(x)", [most, most - 1], "integer") == 0.5
    assert of(db, "wr_mean(x)", [2**53 + 1, -(2**53)], "integer") == 0.5
    load(db, [most, 1], "integer")
    failure = db.error("SELECT wr_sum(x) FROM t")
    assert "wr_sum: the sum does not fit in a 64-bit integer" in failure
    assert db.is_sqlite or failure.sqlstate == "22003"


def test_first_and_last_by_time(db):
    rows = [("08:16", 32.2), ("08:16", 23.2), ("08:18", 21.2), ("08:19", None)]
    db.create_table("t", {"ts": "time", "x": "double"}, [(f"2024-01-01 {time}", x) for time, x in rows])
    for order in ("x", "x DESC"):
        source = f"(SELECT * FROM t ORDER BY {order} LIMIT 9) AS z"
        assert db.row(f"SELECT wr_first(x, ts), wr_last(x, ts) FROM {source}") == (23.2, 21.2)


@pytest.mark.parametrize("zeros", [(0.0, -0.0), (-0.0, 0.0)])
def test_zero_is_kept_over_minus_zero(db, zeros):
    calls = "wr_min(x), wr_max(x), wr_first(x, 1), wr_last(x, 1), wr_quantile_disc(x, 1), wr_median(x)"
    source = "(SELECT ? AS x UNION ALL SELECT ?) AS z"
    assert exact(db.row(f"SELECT {calls} FROM {source}", *zeros)) == exact([0.0] * 6)


def test_nan_is_the_highest_number_and_spreads(pg):
    load(pg, [(1, 1), (math.nan, 1), (INF, 1)])
    calls = ["min(x)", "max(x)", "unique(x)", "sum(x)", "weighted_mean(x, w)", "weighted_mean(w, x)"]
    row = pg.row(f"SELECT {', '.join(f'wr_{call}::text' for call in calls)} FROM t")
    assert row == ("1", "NaN", "{1,Infinity,NaN}", "NaN", "NaN", None)
    assert pg.value("SELECT wr_standard_deviation(x) IS NULL FROM t WHERE i = 1")


def test_a_sum_of_numeric_equals_the_built_in_in_every_frame(pg):
    numerics = ["1.50", "-2", "NaN", "0.001", "1e40", "Infinity", "-Infinity", "7", "-7.0", "3", "4", None]
    pg.execute("CREATE TABLE t (i integer, x numeric)")
    pg.insert("t", enumerate(numerics))
    for width in range(1, 4):
        window = f"WINDOW w AS (ORDER BY i ROWS {width} PRECEDING)"
        pairs = pg.rows(f"SELECT (wr_sum(x) OVER w)::text, (sum(x) OVER w)::text FROM t {window}")
        assert [ours for ours, _ in pairs] == [theirs for _, theirs in pairs]
    assert pg.value("SELECT wr_mean(x) FROM t WHERE i IN (0, 3)") == float(
        (Fraction(1.5) + Fraction(0.001)) / 2
    )
    assert pg.value("SELECT wr_max(x)::text FROM (VALUES (1.00), (1.0), (1.000)) AS z(x)") == "1.0"
    assert pg.value("SELECT wr_sum(x) FROM t WHERE i IN (0, 3)") == Decimal("1.501")


def from_infinity(ordered, q):
    """The built-in gives NaN for any step up from an infinity, also where that has an answer."""
    place = q * (len(ordered) - 1)
    low, high = float(ordered[math.floor(place)]), float(ordered[math.ceil(place)])
    return None if math.isnan(low + high) else low


def test_quantiles_equal_the_built_ins_to_the_bit(pg):
    generator = random.Random(1)
    draw = [lambda: generator.uniform(-1e3, 1e3), lambda: generator.choice([1, 2, INF, -INF, math.nan])]
    rows = [(g, draw[generator.random() < 0.1]()) for g in range(200) for _ in range(1 + g % 23)]
    pg.create_table("t", {"g": "integer", "x": "double"}, rows)
    for q in [0.0, 1.0, 0.5, 0.1, 0.7, *(generator.random() for _ in range(10))]:
        ours = pg.rows("SELECT wr_quantile(x, ?), wr_quantile_disc(x, ?) FROM t GROUP BY g ORDER BY g", q, q)
        calls = ", ".join(f"percentile_{kind}(?) WITHIN GROUP (ORDER BY x)" for kind in ("cont", "disc"))
        theirs = pg.rows(f"SELECT {calls}, array_agg(x::text ORDER BY x) FROM t GROUP BY g ORDER BY g", q, q)
        expected = [(from_infinity(xs, q) if cont is None else cont, disc) for cont, disc, xs in theirs]
        assert exact(ours) == exact(expected)


def test_a_negative_weight_warns_once_and_not_once_a_row(db):
    load(db, [(1, -1)] * 50)
    for call in ("wr_weighted_mean(x, w)", "wr_weighted_mean(x, w) OVER (ORDER BY i ROWS 2 PRECEDING)"):
        assert len(db.warnings(f"SELECT {call} FROM t")) == 1
    assert len(db.warnings("SELECT wr_cycle_weighted_mean(x, w, true) OVER (ORDER BY i) FROM t")) == 1
    assert db.warnings("SELECT wr_weighted_mean(w, x) FROM t") == []
