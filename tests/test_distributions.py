"""Histograms, modes, distinct counts and mean directions."""

import math
import random
from decimal import Decimal

import pytest

from harness import exact
from model.statistics import histogram


def of(db, call, values, *parameters, kind="double"):
    db.execute("DROP TABLE IF EXISTS t")
    db.create_table("t", {"i": "integer", "x": kind}, list(enumerate(values)))
    return db.value(f"SELECT {call} FROM t", *parameters)


@pytest.mark.parametrize(
    ("low", "high", "bins"), [("0", "1", 100), ("9.95", "10.05", 10), ("-0.3", "0.9", 12), ("0", "7", 10_000)]
)
def test_a_reading_on_an_edge_starts_its_bin(db, low, high, bins):
    edges = [float(Decimal(low) + (Decimal(high) - Decimal(low)) * step / bins) for step in range(bins + 1)]
    call, bounds = f"wr_histogram(x, ?, ?, {bins})", (float(low), float(high))
    assert of(db, call, edges, *bounds) == [0, *[1] * bins, 1]
    assert of(db, call, [math.nextafter(edge, -math.inf) for edge in edges], *bounds) == [1, *[1] * bins, 0]


@pytest.mark.parametrize(
    ("low", "high"), [(-math.pi, math.pi), (-1.7e308, 1.7e308), (1e15, 1e15 + 1), (0.0, 2e-323)]
)
def test_bounds_that_are_no_short_decimals(db, low, high):
    shares = [step / 49 for step in range(50)]
    near = [low * (1 - share) + high * share for share in shares]
    values = [math.nextafter(x, to) for x in near for to in (-math.inf, x, math.inf)] + [math.inf, -math.inf]
    assert of(db, "wr_histogram(x, ?, ?, 49)", values, low, high) == histogram(values, low, high, 49)


def test_nan_is_above_all_bins(pg):
    assert of(pg, "wr_histogram(x, 0, 1, 1)", [math.nan]) == [0, 0, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("wr_histogram(x, 5, 5, 2)", "low must be below high, but they are 5 and 5"),
        ("wr_histogram(x, 0, NULL, 2)", "high must be a finite number, not NULL"),
        ("wr_histogram(x, 0, 5, 0)", "bins must be a whole number from 1 to 10,000, not 0"),
        ("wr_histogram(x, 0, 5, 10001)", "from 1 to 10,000"),
        ("wr_histogram(x, 0, 5, i + 1)", "bins must be the same on every row"),
        ("wr_histogram(x, nullif(i, 1), 5, 2)", "low must be a finite number, not NULL"),
        ("wr_circular_mean(x, 0)", "period must be between"),
        ("wr_approx_quantile(x, 50)", "q must be between 0 and 1"),
        ("wr_approx_quantile(x, 0.5, 1)", "One percent is 0.01"),
        ("wr_approx_quantile(x, 0.5, 0.01 + i / 100.0)", "error must be the same on every row"),
        ("wr_combine(wr_histogram_state(x, 0, 5, 2), wr_histogram_state(x, 0, 5, 3))", "different settings"),
        ("wr_combine(wr_circular_mean_state(x), wr_circular_mean_state(x, 24))", "period = 360 and"),
        ("wr_downsample(i, x, 1)", "n must be a whole number from 2"),
    ],
)
def test_settings_are_checked(db, call, cause):
    of(db, "count(*)", [1, 2])
    assert cause in db.error(f"SELECT {call} FROM t")


def test_the_least_of_equally_frequent_values_is_the_mode(db):
    assert of(db, "wr_mode(x)", [9, 10, None, None, None, 10, 9, 1], kind="integer") == 9
    assert of(db, "wr_mode(x)", ["b", "a", "B", "b", "B"], kind="text") == "B"


def test_the_forms_of_one_value_count_together(db):
    assert exact(of(db, "wr_mode(x)", [-1.0, -0.0, 0.0, -1.0, -0.0])) == exact(0.0)
    assert db.row("SELECT wr_count_distinct(x), wr_approx_count_distinct(x) FROM t") == (2, 2)
    values = (
        "SELECT 1 AS x UNION ALL SELECT 1.0 UNION ALL SELECT 1.00 UNION ALL SELECT 0.10 UNION ALL SELECT 0.1"
    )
    assert db.row(f"SELECT wr_count_distinct(x), wr_approx_count_distinct(x) FROM ({values}) AS z") == (2, 2)


def test_codes_are_distinct_as_text_and_have_one_state(pg, sqlite):
    codes = ["7", "007", "10", "9", "7.0", "7", "x"]
    for name in ("count_distinct", "approx_count_distinct"):
        assert [of(db, f"wr_{name}(x)", codes, kind="text") for db in (pg, sqlite)] == [6, 6]
        assert len({db.value(f"SELECT wr_{name}_state(x) FROM t") for db in (pg, sqlite)}) == 1


@pytest.mark.parametrize(
    ("values", "period", "mean"),
    [
        ([350, 10], 360, 0.0),
        ([10, 20], 360, 15.0),
        ([-10.1], 360, 349.9),
        ([340, 350, 360], 360, 350.0),
        ([-180], 360, 180.0),
        ([360 * 2**40 + 90, 90], 360, 90.0),
        ([-1e-13], 360, 0.0),
        ([23, 2], 24, 0.5),
        ([-1e-15], 10 / 3, 0.0),
        ([0, 180], 360, None),
        ([5, 125, 245], 360, None),
        ([step * math.tau / 7 for step in range(7)], math.tau, None),
        ([1, math.inf], 360, None),
        ([], 360, None),
    ],
)
def test_mean_directions(db, values, period, mean):
    assert exact(of(db, "wr_circular_mean(x, ?)", values, period)) == exact(mean)


def test_the_mean_direction_in_every_form(pg, sqlite):
    def direction(angles):
        sums = (math.fsum(part(math.radians(angle)) for angle in angles) for part in (math.sin, math.cos))
        return pytest.approx(math.degrees(math.atan2(*sums)) % 360, abs=1e-9)

    rng, results = random.Random(1), []
    angles = [rng.gauss(340, 60) for _ in range(200)]
    query = """SELECT wr_circular_mean(x) OVER (ORDER BY i ROWS 6 PRECEDING),
                      wr_cycle_circular_mean(x, 360, i % 10 = 9) OVER (ORDER BY i),
                      wr_circular_mean_state(x) OVER (ORDER BY i ROWS 6 PRECEDING) FROM t ORDER BY i"""
    for db in (pg, sqlite):
        assert of(db, "wr_circular_mean(x)", angles) == direction(angles)
        results.append(db.rows(query))
    assert results[0] == results[1]
    for i, (moving, running, _) in enumerate(results[0]):
        assert moving == direction(angles[max(i - 6, 0) : i + 1])
        assert running == direction(angles[i - i % 10 : i + 1])
