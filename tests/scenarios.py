"""Random readings, and the configs that the product and the model are both given."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from support import cumulative, field, session, sliding, tumbling

from harness import time_text
from model import SECOND, Sql
from model.terms import rank

START = 1_700_000_000 * SECOND


def _above(limit):
    return Sql(f"n > {limit}", lambda row: row["n"] is not None and row["n"] > limit)


def _below(limit):
    return Sql(f"n < {limit}", lambda row: row["n"] is not None and row["n"] < limit)


RUNNING = Sql("state = 'run'", lambda row: row["state"] == "run")
NOT_DOWN = Sql("state <> 'down'", lambda row: row["state"] not in ("down", None))
STATE = Sql("state", lambda row: row["state"])

WINDOWS = {
    "cycle": {"type": "boundary", "field": "flag"},
    "cycle_start": {"type": "boundary", "field": "flag", "marks": "start"},
    "run": {"type": "change", "fields": ["state"]},
    "span": {"type": "span", "opens": _above(0)},
    "dead_band": {"type": "span", "opens": _above(5), "closes": _below(-5)},
    "span_overlap": {"type": "span", "opens": _above(0), "closes": _above(6)},
    "span_closing": {"type": "span", "opens": _above(0), "closes": _above(6), "include_closing": True},
    "span_lasting": {"type": "span", "opens": _above(5), "closes": _below(-5), "min_duration": 20},
    "session": session(12),
    "count": {"type": "count", "size": 7},
    "count_sliding": {"type": "count", "size": 7, "slide": 3},
    "count_sampling": {"type": "count", "size": 3, "slide": 5},
    "tumbling": tumbling("1 minute"),
    "tumbling_empty": tumbling(20, emit_empty=True),
    "sliding": sliding(60, 20),
    "sliding_uneven": sliding(50, 20, emit_empty=True),
    "sliding_sampling": sliding(20, 50),
}
# Short enough that many rows lie on an edge.
GRIDS = {
    "tumbling_right": tumbling(10, closed="right"),
    "tumbling_right_empty": tumbling(5, closed="right", emit_empty=True),
    "sliding_right": sliding(15, 5, closed="right"),
    "sliding_right_uneven": sliding(25, 10, closed="right", emit_empty=True),
    "sampling_right": sliding(4, 10, closed="right"),
    "cumulative": cumulative(60, 10),
    "cumulative_uneven_empty": cumulative(30, 7, emit_empty=True),
    "cumulative_right": cumulative(20, 5, closed="right"),
    "cumulative_right_empty": cumulative(40, 10, closed="right", emit_empty=True),
}
# As machines, these have their zone for a name. The first's clock goes back at NEW_YORK_CHANGE.
ZONES = ["America/New_York", "Asia/Kathmandu", "UTC"]
NEW_YORK_CHANGE = 1_730_613_600 * SECOND
ZONED_GRIDS = {
    "days": tumbling("1 day", emit_empty=True),
    "shifts_right": tumbling("8 hours", origin="06:00", closed="right"),
    "sliding": sliding("3 hours", "1 hour"),
    "day_so_far": cumulative("1 day", "2 hours", origin="06:00"),
}

PATH = field(
    "custom",
    lift=Sql("CAST(n AS text)", lambda row: None if row["n"] is None else str(row["n"])),
    combine=Sql("a || '>' || b", lambda a, b: f"{a}>{b}"),
)
BASIC = [field("count"), field("sum", "x"), field("max", "x"), field("first", "x"), field("last", "n")]
AGGREGATES = [
    *BASIC,
    *(field(name, "x") for name in ("mean", "min", "median", "standard_deviation", "var_pop", "stddev_samp")),
    field("sum", "n", "integer_sum"),
    field("count", "x", "counted"),
    field("min", "x", "least", include_nulls=False),
    field("last", "x", "latest", include_nulls=True),
    field("unique", "state", "states"),
    field("quantile", "x", q=0.9),
    field("quantile_disc", "n", q=0.25),
    field("weighted_mean", value_field="x", weight_field="weight"),
    field("mean", "x", "rounded", type="integer"),
    field("sum", to="doubled", expression=Sql("n * 2", lambda row: row["n"] and row["n"] * 2)),
    field("sum", "x", "running", filter=RUNNING),
    field("max", "x", "by_state", group_by=STATE),
    field("duration"),
    PATH,
]
MEASURES = [
    field("count"),
    field("integral", "x"),
    field("integral", "x", "linear", method="linear", unit="1 minute"),
    field("time_weighted_mean", "x"),
    field("time_weighted_mean", "x", "bridged", method="linear", max_gap=15),
    field("integral", "x", "running", filter=RUNNING, max_gap=15),
    field("integral", "n", "by_state", group_by=STATE),
    field("time_in_state", "state"),
    field("increase", "weight"),
    field("increase", "n", "rises", on_drop="ignore"),
]
STATISTICS = [
    *(field(name, "x") for name in ("range", "rms", "slope", "intercept", "covar_pop", "count_distinct")),
    field("slope", "n", "hourly", unit=3600, filter=RUNNING),
    field("corr", "x", x_field="weight"),
    field("covar_samp", "x", x_expression=Sql("n * 2", lambda row: row["n"] and row["n"] * 2)),
    field("mode", "state"),
    field("histogram", "weight", low=0.5, high=3, bins=25),
    field("histogram", "n", "by_state", low=0, high=4, bins=2, group_by=STATE),
    field("approx_quantile", "x", q=0.75),
    field("approx_count_distinct", "n"),
    field("last", "id", by="x"),
    field("first", "state", by="n", include_nulls=True),
]
# Those that add a column of numbers at once.
NUMBERS = [
    *BASIC,
    *(field(name, "x") for name in ("mean", "min", "median", "standard_deviation")),
    field("sum", "n", "integer_sum"),
    field("weighted_mean", value_field="x", weight_field="weight"),
]
QUICK_WINDOWS = [
    "cycle",
    "cycle_start",
    "run",
    "dead_band",
    "session",
    "count_sliding",
    "tumbling_empty",
    "sliding",
]
FIELDS = {"aggregates": AGGREGATES, "measures": MEASURES}


@dataclass
class Times:
    """A way to store times."""

    column: str
    unit: int | None = None  # microseconds in a number's unit; None for a date and time
    grain: int = SECOND

    @property
    def settings(self) -> dict:
        return {"time_format": "unix_ms"} if self.unit == 1000 else {}

    def shown(self, micros: int):
        """As a view gives it."""
        if self.unit is None:
            return time_text(_moment(micros))
        return micros // self.unit if self.column == "integer" else micros / self.unit

    def stored(self, micros: int, rng: random.Random):
        if self.column != "text":
            return self.shown(micros)
        utc = self.shown(micros)
        zoned = _moment(micros).astimezone(timezone(timedelta(minutes=rng.choice([-480, 60, 330]))))
        return rng.choice([utc, utc.replace(" ", "T") + "Z", utc.replace("-", "/"), zoned.isoformat()])

    def argument(self, db) -> str:
        """A placeholder for a time that is passed to a function."""
        return f"CAST(? AS {db.TYPES.get(self.column, self.column)})" if db.is_postgres else "?"


TIMES = {
    "native": Times("time"),
    "spellings": Times("text", grain=SECOND // 4),
    "zoneless": Times("timestamp", grain=SECOND // 8),
    "seconds": Times("integer", SECOND),
    "fractions": Times("double", SECOND, grain=SECOND // 4),
    "milliseconds": Times("integer", 1000, grain=SECOND // 10),
}


def _moment(micros: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(microseconds=micros)


class Readings:
    """A seeded source of rows. `calm` is the usual number of rows between two flags, states or pauses."""

    def __init__(self, seed, times=TIMES["native"], machines=("a", "b", None), calm=6, start=START, pace=1):
        self.rng = random.Random(str(seed))
        self.times, self.machines, self.calm, self.pace = times, machines, calm, pace
        self.start = self.now = start
        self._count = 0
        self._state = "run"

    @property
    def columns(self) -> dict:
        kinds = ["integer", "text", self.times.column, "double", "integer", "double", "text", "flag"]
        return dict(zip(["id", "machine", "t", "x", "n", "weight", "state", "flag"], kinds, strict=True))

    def next(self) -> dict:
        """A row at or after the time of the one before."""
        seconds = self.rng.uniform(10, 90) if self._rarely(3) else self.rng.choice([0, 1, 1, 2, 3, 4.7])
        self.now += int(seconds * self.pace * SECOND) // self.times.grain * self.times.grain
        return self.at(self.now)

    def at(self, time: int) -> dict:
        rng = self.rng
        self._count += 1
        if self._rarely():
            self._state = rng.choice(["run", "idle", "down", None])
        return {
            "id": self._count,
            "machine": rng.choice(self.machines),
            "t": time,
            "x": self._or_null(rng.choice([rng.uniform(-100, 100), rng.randrange(1, 50) / 10])),
            "n": self._or_null(rng.randint(-9, 9) if self._rarely(0.3) else rng.randint(1, 5)),
            "weight": self._or_null(rng.randrange(40) / 10),
            "state": self._state,
            "flag": self._or_null(self._rarely()),
        }

    def past(self, reach: int | None = None) -> int:
        """A time up to `reach` microseconds ago, or any since shortly before the start."""
        earliest = self.now - reach if reach else self.start - 60 * SECOND
        return self.rng.randint(earliest, self.now) // self.times.grain * self.times.grain

    def stored(self, row: dict) -> tuple:
        return tuple({**row, "t": self.times.stored(row["t"], self.rng)}.values())

    def config(self, window: dict, fields: list[dict], **settings) -> dict:
        base = {"time_field": "t", "partition_by": ["machine"], "window": window, "fields": fields}
        return {**base, **self.times.settings, **settings}

    def _rarely(self, times: float = 1) -> bool:
        return self.rng.random() < 1 / (self.calm * times)

    def _or_null(self, value):
        return None if self.rng.random() < 0.1 else value


MARKS = ["-", -9999, "unavailable"]


class MarkedReadings(Readings):
    """Stores most NULLs as one of `MARKS`, in any spelling, and the weights as text."""

    @property
    def columns(self) -> dict:
        return {**super().columns, "weight": "text"}

    def stored(self, row: dict) -> tuple:
        row = {**row, "weight": None if row["weight"] is None else str(row["weight"])}
        words = [None, "-", " - ", "Unavailable", "-9999", "-9999.0", "-9.999E3"]
        spellings = {
            "x": [None, -9999.0],
            "n": [None, -9999],
            "machine": words,
            "weight": words,
            "state": words,
        }
        marks = {name: self.rng.choice(each) for name, each in spellings.items() if row[name] is None}
        return super().stored({**row, **marks})


def assert_matches(db, name: str, modelled: list[dict], times: Times, context: str = "") -> None:
    """The table or view `name` holds the model's rows and no others."""
    expected = [
        {**row, "t": times.shown(row["t"]), "window_end": times.shown(row["window_end"])} for row in modelled
    ]
    found = db.records(f"SELECT * FROM {name}")
    for row in found:
        del row["window_warnings"]

    def place(row):
        return rank(row.get("machine"), row["t"], row["window_end"])

    # Windows of one partition can share both times, so each is looked for among all that do.
    unmatched = {}
    for row in found:
        unmatched.setdefault(place(row), []).append(row)
    for row in sorted(expected, key=place):
        candidates = unmatched.get(place(row), [])
        if row not in candidates:
            differences = [
                {k: (v, row.get(k)) for k, v in other.items() if not row.get(k) == v} for other in candidates
            ]
            nearby = [place(other) for other in found if place(other)[:2] == place(row)[:2]]
            raise AssertionError(f"{context}\nmissing {row}\n(found, expected): {differences or nearby}")
        candidates.remove(row)
    extra = [row for rows in unmatched.values() for row in rows]
    assert not extra, f"{context}\nextra {extra[:3]}"
