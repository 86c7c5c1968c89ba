"""A call of every aggregate, random rows for them, and what the naive model makes of those."""

import random
from dataclasses import dataclass, field

from model.aggregates import aggregate
from model.statistics import REGRESSIONS

COLUMNS = {"i": "integer", "k": "integer", "x": "double", "n": "integer", "w": "double", "s": "text"}


@dataclass
class Call:
    name: str
    arguments: str
    settings: dict = field(default_factory=dict)

    def sql(self, form="wr_{}"):
        return f"{form.format(self.name)}({self.arguments})"

    def expected(self, rows):
        """`rows` are dicts of `COLUMNS`. The key of first and last is `k`."""
        source = self.arguments.split(",")[0]
        inputs = {"from_field": source, "value_field": source, "weight_field": "w"} if source != "*" else {}
        rows = [{**row, "instant": row["k"]} for row in rows]
        result = aggregate({"function": self.name, **inputs, **self.settings}, rows)
        return float(result) if (self.name, source) == ("sum", "x") else result


ARITHMETIC = [
    "sum",
    "mean",
    "standard_deviation",
    "stddev_samp",
    "stddev_pop",
    "var_samp",
    "var_pop",
    "median",
    "range",
    "rms",
]
CALLS = [
    Call("count", "*"),
    Call("count", "s"),
    *(Call(name, column) for name in ARITHMETIC for column in "xn"),
    *(Call("weighted_mean", f"{column}, w") for column in "xn"),
    *(Call(name, column) for name in ("min", "max", "unique") for column in "xns"),
    *(Call(name, "x, false", {"include_nulls": False}) for name in ("min", "unique")),
    *(Call(name, f"{column}, k") for name in ("first", "last") for column in "xs"),
    *(Call(name, "n, k, true", {"include_nulls": True}) for name in ("first", "last")),
    *(Call(name, "x, 0.875", {"q": 0.875}) for name in ("quantile", "quantile_disc")),
    Call("quantile_disc", "s, 0.25", {"q": 0.25}),
    *(Call(name, "x, n", {"x_field": "n"}) for name in REGRESSIONS),
    Call("slope", "n, w", {"x_field": "w"}),
    *(Call(name, column) for name in ("count_distinct", "approx_count_distinct", "mode") for column in "xs"),
    Call("mode", "n"),
    Call("histogram", "x, 10, 90, 8", {"low": 10, "high": 90, "bins": 8}),
    Call("approx_quantile", "x, 0.875", {"q": 0.875}),
    Call("approx_quantile", "n, 0.25, 0.125", {"q": 0.25, "error": 0.125}),
]


def every_call(form="wr_{}", suffix=""):
    return ", ".join(f"{call.sql(form)} {suffix}" for call in CALLS)


def random_rows(seed, count):
    """Readings with NULLs, repeats and a few outliers. `i` numbers the rows, and `k` has ties."""
    generator = random.Random(seed)

    def maybe(usual, rare):
        return generator.choices([usual, rare, None], [20, 1, 2])[0]

    return [
        {
            "i": i,
            "k": generator.randrange(count // 3),
            "x": maybe(
                generator.randrange(1, 9999) / 100,
                generator.uniform(-1, 1) * 10.0 ** generator.randint(-99, 99),
            ),
            "n": maybe(generator.randint(-5, 5), generator.randint(-(2**55), 2**55)),
            "w": maybe(generator.random(), 0.0),
            "s": maybe(generator.choice("abcAB"), "é'\"😀"),
        }
        for i in range(count)
    ]


def load(db, rows, table="t"):
    db.create_table(table, COLUMNS, [tuple(row.values()) for row in rows])
