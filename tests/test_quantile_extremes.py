"""A quantile between two doubles that are too far apart to subtract."""

import sys
from fractions import Fraction
from math import inf

import pytest
from support import config, field, select, tumbling

HUGE = sys.float_info.max


def between(low, high, q):
    return float(Fraction(low) + Fraction(q) * (Fraction(high) - Fraction(low)))


@pytest.mark.parametrize(
    ("low", "high", "q", "expected"),
    [
        (-1.5e308, 1.5e308, 0.5, 0.0),
        (-HUGE, HUGE, 0.25, pytest.approx(between(-HUGE, HUGE, 0.25), rel=1e-15)),
        (-1e308, HUGE, 0.999, pytest.approx(between(-1e308, HUGE, 0.999), rel=1e-15)),
        (inf, inf, 0.5, inf),
        (-inf, -inf, 0.25, -inf),
        (-inf, 5.0, 0.5, -inf),
        (5.0, inf, 0.5, inf),
        (-inf, inf, 0.5, None),
    ],
)
def test_a_quantile_lies_between_its_neighbours(db, low, high, q, expected):
    db.create_table("r", {"t": "integer", "v": "double"}, [(1, high), (2, low)])
    assert db.value(f"SELECT wr_quantile(v, {q}) FROM r") == expected
    assert db.value(f"SELECT wr_value(wr_quantile_state(v, {q})) FROM r") == expected
    assert select(db, config(tumbling(10), field("quantile", "v", q=q)), "quantile") == [(expected,)]
