"""Random tall and wide tables, and the configs with signals that the product and the model are both given."""

import random

from scenarios import GRIDS, PATH, RUNNING, STATE, WINDOWS, Readings
from support import field, session, sliding, tumbling

from model import Sql

TAGS = ["U", "U", "I", "I", "ST", "ST", "done", "C1", "C2", "other"]


class Samples(Readings):
    """Each row has a tag, which says which of its columns counts. The weight is a counter."""

    def __init__(self, *arguments, **keys):
        super().__init__(*arguments, **keys)
        self._meter = 0

    @property
    def columns(self) -> dict:
        return {**super().columns, "tag": "text", "quality": "integer"}

    def at(self, time: int) -> dict:
        row, rng = super().at(time), self.rng
        self._meter = (
            rng.randrange(8) if self._rarely(2) else (self._meter + rng.choice([-1, 0, 1, 2, 5])) % 40
        )
        return {
            **row,
            "weight": row["weight"] and self._meter / 10,
            "flag": None if row["flag"] is None else rng.random() < 2 / self.calm,
            "tag": rng.choice(TAGS),
            "quality": 0 if rng.random() < 0.05 else 192,
        }


def _known(text: str, names: str, meaning) -> Sql:
    """SQL that is NULL where any of the names is."""

    def of_row(row):
        values = [row[name] for name in names.split()]
        return None if None in values else meaning(*values)

    return Sql(text, of_row)


GOOD = Sql("quality = 192", lambda row: row["quality"] == 192)
POWER = _known("volts * amps", "volts amps", lambda volts, amps: volts * amps)
HIGH = _known("amps > 2", "amps", lambda amps: amps > 2)
ONE = Sql("1", lambda row: 1)
RISE = Sql("done AND NOT previous.done", lambda row: bool(row["done"]) and row["previous.done"] == 0)
JUMP = _known("amps - previous.amps", "amps previous.amps", lambda now, before: now - before)
VALUES = {"volts": "x", "amps": "n", "state": "state", "done": "flag", "meter": "weight"}
TAG_OF = {"volts": "U", "amps": "I", "state": "ST", "done": "done", "meter": ["C1", "C2"]}


def signal_settings(rng: random.Random, is_tall: bool) -> dict:
    """Signals with a random choice of holds and debouncing."""
    signals = {name: {"value": column} for name, column in VALUES.items()}
    lasting = {"state": [4, {"down": 8, "null": 3}], "done": [2, {"true": 3}], "amps": [{"1": 5, "null": 9}]}
    is_debounced = rng.random() < 0.5
    for name, keys in signals.items():
        keys |= {"tag": TAG_OF[name]} if is_tall else {"good": GOOD}
        if rng.random() < 0.5:
            keys["max_hold"] = rng.choice([2, 9, 30] if is_tall else [1, 3, 20])
        if is_debounced and name in lasting and rng.random() < 0.7:
            keys["min_duration"] = rng.choice(lasting[name])
    if rng.random() < 0.3:
        signals["volts"]["when"] = Sql("id % 4 > 0", lambda row: row["id"] % 4 > 0)
    tags = {"tags": {"field": "tag", "good": GOOD}} if is_tall else {}
    return {**tags, "signals": signals, "computed": {"rise": RISE}}


def _by_time(source: str, **keys) -> list[dict]:
    both = ("first", "last", "min", "max", "mean", "var_pop", "stddev_pop")
    return [
        *(
            field(name, source, f"{name}_{way}", method=way, **keys)
            for name in both
            for way in ("hold", "linear")
        ),
        field("quantile_disc", source, method="hold", q=0.3, **keys),
        field("coverage", source, **keys),
    ]


def _counters(source: str, weight: str, **keys) -> list[dict]:
    rules = {
        "plain": {},
        "wrapping": {"rollover": 4},
        "limited": {"rollover": 4, "max_rate": 6, "unit": "1 minute", "on_drop": "ignore"},
        "confirmed": {"on_drop": "confirm"},
        "careful": {"on_drop": "confirm", "tolerance": 0.15, "max_rate": 0.3, "weight_field": weight},
        "spread": {"spread": True, "max_gap": 40},
        "shared": {"spread": True, "on_drop": "confirm", "tolerance": 0.15, "weight_field": weight},
    }
    return [field("increase", source, name, **rule, **keys) for name, rule in rules.items()]


SIGNAL_FIELDS = {
    "samples": [
        *(field(name, "volts") for name in ("mean", "min", "first", "median")),
        field("last", "state", include_nulls=True),
        field("count", "amps"),
        field("sum", to="power", expression=POWER, filter=RUNNING),
        field("max", "amps", group_by=STATE),
        field("count", to="rises", filter=Sql("rise", lambda row: row["rise"])),
        field("sum", to="jumps", expression=JUMP),
        field("weighted_mean", value_field="volts", weight_field="meter"),
        field("custom", lift=_known("CAST(amps AS text)", "amps", str), combine=PATH["combine"]),
    ],
    "held": [
        field("integral", to="energy", expression=POWER, filter=RUNNING, unit="1 minute"),
        field("integral", to="running", expression=ONE, filter=RUNNING),
        field("integral", to="all_the_time", expression=ONE),
        field("time_weighted_mean", "amps", group_by=STATE),
        field("time_in_state", "state"),
        field("transitions", "state", group_by=STATE),
        field("transitions", "amps", "changes", filter=RUNNING),
        field("increase", "meter", weight_field="amps", group_by=STATE),
        field("duration"),
    ],
    "by_time": [*_by_time("volts"), field("first", "state", method="hold")],
    "by_time_filtered": _by_time(
        "volts", filter=RUNNING, group_by=_known("amps / 4", "amps", lambda amps: int(amps / 4))
    ),
    "counters": _counters("meter", "amps"),
    "counters_filtered": _counters("meter", "volts", group_by=STATE),
    "rows": [
        field("count"),
        field("sum", "x", filter=RUNNING),
        field("sum", to="mixed", expression=_known("x * amps", "x amps", lambda x, amps: x * amps)),
        field("last", "n", group_by=STATE),
        field("integral", "x", filter=RUNNING, max_gap=20),
        field("mean", "volts"),
        field("time_in_state", "state"),
    ],
}
# The same measures over plain columns.
PLAIN_FIELDS = {
    "by_time": [*_by_time("x"), field("last", "state", method="hold"), field("transitions", "state")],
    "by_time_filtered": [
        *_by_time("x", filter=RUNNING, max_gap=15),
        field("max", "n", method="hold", group_by=STATE),
        field("transitions", "n", group_by=STATE, max_gap=15),
    ],
    "counters": _counters("weight", "n"),
    "counters_filtered": _counters("weight", "x", filter=RUNNING),
}

LOW = _known("amps < 2", "amps", lambda amps: amps < 2)
CONTIGUOUS = {"type": "boundary", "field": "flag", "contiguous": True}
PLAIN_WINDOWS = {
    **{kind: WINDOWS[kind] for kind in ("cycle", "run", "dead_band", "session", "count_sliding")},
    **{kind: WINDOWS[kind] for kind in ("tumbling_empty", "sliding", "sliding_sampling")},
    **{kind: GRIDS[kind] for kind in ("tumbling_right_empty", "cumulative")},
    "contiguous": CONTIGUOUS,
}
SIGNAL_WINDOWS = {
    "cycle": {"type": "boundary", "field": "done"},
    "cycle_start": {"type": "boundary", "field": "rise", "marks": "start"},
    "contiguous": {**CONTIGUOUS, "field": "done"},
    "cycle_of_rows": WINDOWS["cycle"],
    "run": {"type": "change", "fields": ["state"]},
    "run_of_rows": {"type": "change", "fields": ["quality"]},
    "span": {"type": "span", "opens": RUNNING, "min_duration": 3},
    "silence": {"type": "span", "opens": Sql("volts IS NULL", lambda row: row["volts"] is None)},
    "dead_band": {"type": "span", "opens": HIGH, "closes": LOW},
    "span_closing": {"type": "span", "opens": RUNNING, "closes": LOW, "include_closing": True},
    "session": session(12),
    "count": {"type": "count", "size": 7, "slide": 3},
    "count_sampling": {"type": "count", "size": 3, "slide": 5},
    "tumbling": tumbling(10),
    "tumbling_empty": tumbling(20, emit_empty=True),
    "sliding": sliding(50, 20, emit_empty=True),
    "sampling": sliding(20, 50),
    "right": GRIDS["tumbling_right"],
    "cumulative": GRIDS["cumulative_uneven_empty"],
}
