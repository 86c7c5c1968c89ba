"""The aggregates over finite values, rounded once at the end."""

import functools
import math
from collections import Counter

from quicktions import Fraction

from .statistics import REGRESSIONS, histogram, regression, root, to_significant_bits
from .terms import SECOND, rank

ALIASES = {"avg": "mean", "set": "unique", "stddev": "stddev_samp"}


def aggregate(field: dict, rows: list[dict]):
    """A field's result over rows that are in order and carry their `instant`."""
    function = ALIASES.get(field["function"], field["function"])
    if function == "custom":
        return _custom(field, rows)
    if function == "weighted_mean":
        return _weighted_mean([(row[field["value_field"]], row[field["weight_field"]]) for row in rows])

    inputs = [input_of(field, row) for row in rows]
    if function in REGRESSIONS:
        return regression(
            function,
            [(y, _x_of(field, row)) for y, row in zip(inputs, rows, strict=True)],
            field.get("unit", 1),
        )
    values = [value for value in inputs if value is not None]
    nulls = field.get("include_nulls", function in ("min", "unique"))
    match function:
        case "count":
            return len(values)
        case "sum":
            return sum(values) if all(isinstance(value, int) for value in values) else float(_sum(values))
        case "count_distinct" | "approx_count_distinct":
            return len(set(values))
        case "unique":
            return sorted(set(inputs if nulls else values), key=rank)
        case "min" | "max":
            return {"min": min, "max": max}[function](inputs if nulls else values, key=rank, default=None)
        case "first" | "last":
            keyed = [
                (row[field.get("by", "instant")], value) for row, value in zip(rows, inputs, strict=True)
            ]
            keyed = [pair for pair in keyed if pair[0] is not None and (nulls or pair[1] is not None)]
            pick = min if function == "first" else max
            return pick(keyed, key=lambda pair: (pair[0], rank(pair[1])), default=(None, None))[1]
    if not values:
        return None
    match function:
        case "mean":
            mean = _sum(values) / len(values)
            return round(mean) if field.get("type") == "integer" else float(mean)
        case "standard_deviation":
            if any(abs(value) >= 1e12 for value in values):
                return None
            return root(_variance([0 if abs(value) < 1e-15 else value for value in values], 1) or 0)
        case "var_samp" | "var_pop" | "stddev_samp" | "stddev_pop":
            variance = _variance(values, function.endswith("samp"))
            return variance if variance is None else (float if function[0] == "v" else root)(variance)
        case "median" | "quantile":
            place = field.get("q", 0.5) * (len(values) - 1)
            low, high = (float(sorted(values)[index]) for index in (math.floor(place), math.ceil(place)))
            return low + (place - math.floor(place)) * (high - low)
        case "quantile_disc":
            return sorted(values)[max(math.ceil(field["q"] * len(values)), 1) - 1]
        case "approx_quantile":
            true = aggregate({**field, "function": "quantile_disc"}, rows)
            return to_significant_bits(float(true), field.get("error", 0.01))
        case "range":
            return float(Fraction(max(values)) - Fraction(min(values)))
        case "rms":
            return root(sum(Fraction(value) ** 2 for value in values) / len(values))
        case "mode":
            return Counter(sorted(values)).most_common(1)[0][0]
        case "histogram":
            return histogram(values, str(field["low"]), str(field["high"]), field["bins"])
    raise NotImplementedError(function)


def _x_of(field: dict, row: dict):
    if "x_expression" in field:
        return field["x_expression"](row)
    return row[field["x_field"]] if "x_field" in field else Fraction(row["time"], SECOND)


def input_of(field: dict, row: dict):
    if "expression" in field:
        value = field["expression"](row)
    else:
        value = row[field["from_field"]] if "from_field" in field else 1
    return int(value) if value is not None and field.get("type") == "integer" else value


def _sum(values) -> Fraction:
    return sum(map(Fraction, values), Fraction(0))


def _variance(values, correction):
    if len(values) == correction:
        return None
    mean = _sum(values) / len(values)
    return sum((Fraction(value) - mean) ** 2 for value in values) / (len(values) - correction)


def _weighted_mean(pairs):
    pairs = [(Fraction(x), Fraction(weight)) for x, weight in pairs if x is not None and (weight or 0) > 0]
    if not pairs:
        return None
    return float(sum(x * weight for x, weight in pairs) / sum(weight for _, weight in pairs))


def _custom(field, rows):
    lifted = [(row["instant"], field["lift"](row)) for row in rows]
    partials = [partial for _, partial in sorted(pair for pair in lifted if pair[1] is not None)]
    return functools.reduce(field["combine"], partials) if partials else None
