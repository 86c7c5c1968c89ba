"""Regression, histograms and sketches, straight from their definitions in exact rationals."""

import bisect
import math

from quicktions import Fraction

REGRESSIONS = ("slope", "intercept", "corr", "covar_samp", "covar_pop")


def root(square) -> float:
    """The double nearest to a square root: far more digits than a double has, and a last for the rest."""
    scale = 2**1200
    scaled = Fraction(square) * scale**2
    whole = math.isqrt(math.floor(scaled))
    return float(Fraction(2 * whole + (whole * whole != scaled), 2 * scale))


def regression(function: str, pairs: list[tuple], unit: int = 1) -> float | None:
    """`pairs` are (y, x)."""
    exact = [(Fraction(y), Fraction(x)) for y, x in pairs if y is not None and x is not None]
    count = len(exact)
    if count <= (function == "covar_samp"):
        return None
    mean_y, mean_x = (sum(column, Fraction(0)) / count for column in zip(*exact, strict=True))
    xx = sum((x - mean_x) ** 2 for _, x in exact)
    yy = sum((y - mean_y) ** 2 for y, _ in exact)
    xy = sum((x - mean_x) * (y - mean_y) for y, x in exact)
    match function:
        case "covar_samp" | "covar_pop":
            return float(xy / (count - (function == "covar_samp")))
        case "slope" if xx:
            return float(xy / xx * unit)
        case "intercept" if xx:
            return float(mean_y - xy / xx * mean_x)
        case "corr" if xx and yy:
            return root(xy * xy / (xx * yy)) * (-1 if xy < 0 else 1)
    return None


def histogram(values: list, low, high, bins: int) -> list[int]:
    """Bounds are taken as they are written: as text for a decimal, or as a float for its very bits."""
    low, high = Fraction(low), Fraction(high)
    edges = [float(low + (high - low) * step / bins) for step in range(bins + 1)]
    counts = [0] * (bins + 2)
    for value in values:
        counts[bisect.bisect_right(edges, float(value))] += 1
    return counts


def to_significant_bits(value: float, error: float) -> float:
    """Rounds, with ties away from 0, to the fewest bits that keep any number within `error`."""
    bits = math.ceil(-math.log2(error))
    fraction, exponent = math.frexp(abs(value))
    digits = math.floor(Fraction(fraction) * 2**bits + Fraction(1, 2))
    return math.ldexp(digits, exponent - bits) * (-1 if value < 0 else 1)
