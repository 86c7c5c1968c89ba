"""The outputs that the product and the model are both given."""

import operator

from scenarios import MEASURES
from support import field

from model import Sql


def strict(function, *values):
    return None if None in values else function(*values)


FIELDS = [
    field("count"),
    field("max", "x", include_nulls=False),
    field("min", "x", include_nulls=False, hidden=True),
    field("last", "state", "latest", hidden=True),
]
OUTPUTS = {
    "spread": {
        "expression": Sql("max - min", lambda row, _: strict(operator.sub, row["max"], row["min"])),
        "hidden": True,
    },
    "each": Sql(
        "spread / nullif(count, 0)",
        lambda row, _: strict(operator.truediv, row["spread"], row["count"] or None),
    ),
    "gain": Sql(
        "count - previous.count", lambda row, last: strict(operator.sub, row["count"], last["count"])
    ),
    "was": Sql("previous.latest", lambda _, last: last["latest"]),
    "same_machine": Sql("previous.machine", lambda _, last: last["machine"]),
    "adjoins": Sql(
        "t = previous.window_end", lambda row, last: strict(operator.eq, row["t"], last["window_end"])
    ),
    "follows_complete": Sql("previous.window_complete", lambda _, last: last["window_complete"]),
}
RISE = Sql(
    "integral - previous.integral", lambda row, last: strict(operator.sub, row["integral"], last["integral"])
)
HAVING = Sql(
    "count <> 2 AND (spread > 3 OR previous.count > count OR NOT window_complete)",
    lambda row, last: (
        row["count"] != 2
        and ((row["spread"] or 0) > 3 or (last["count"] or 0) > row["count"] or not row["window_complete"])
    ),
)

# Each has its fields, and its settings. A measure holds windows back in the engine.
CASES = {
    "outputs": (FIELDS, {"outputs": OUTPUTS}),
    "having": ([*FIELDS, MEASURES[1]], {"outputs": {**OUTPUTS, "rise": RISE}, "having": HAVING}),
}
