"""Long logs in time order, whose rows reach the engine many at once, against GROUP BY."""

import math
import random

import pytest
from support import CYCLE, bag, config, create_view, field, tumbling

FUNCTIONS = ["count", "sum", "mean", "min", "max", "standard_deviation", "var_pop", "median"]
EXTREMES = [0.0, -0.0, 5e-324, -1e-16, 1e-15, 1e12, -1e150, math.inf, -math.inf]
DOUBLES = {
    "steady": lambda rng: rng.randrange(6000, 10000) / 100,
    "around zero": lambda rng: rng.gauss(0, 1),
    "many decades": lambda rng: rng.uniform(-1, 1) * 10.0 ** rng.randint(-14, 11),
    "often zero": lambda rng: rng.choice([0.0, 0.0, -0.0, rng.random()]),
    "subnormal": lambda rng: rng.randint(-99, 99) * 5e-324,
    "near overflow": lambda rng: rng.uniform(0.5, 1) * 1.7e308,
    "with extremes": lambda rng: rng.choice([*EXTREMES, math.nan]) if rng.random() < 0.02 else rng.random(),
    "with gaps": lambda rng: None if rng.random() < 0.3 else rng.random(),
}
INTEGERS = {
    "small": lambda rng: rng.randint(-3, 3),
    "huge": lambda rng: rng.choice([-(2**63), 2**63 - 1, rng.getrandbits(63)]),
    "with gaps": lambda rng: rng.choice([None, 0, 999_999_999_999, 7]),
}


@pytest.mark.parametrize(
    ("column", "sensors"), [("double", DOUBLES), ("integer", INTEGERS)], ids=["double", "integer"]
)
def test_states_are_those_of_the_rows_one_by_one(db, column, sensors):
    rng = random.Random(column)
    rows = [(name, t, value(rng)) for t in range(2500) for name, value in sensors.items()]
    db.create_table("r", {"sensor": "text", "t": "integer", "v": column}, rows)
    fields = [field(name, "v", state=True) for name in FUNCTIONS]
    ends = [field("first", "v"), field("last", "v")]
    for size in (3, 40, 2000):
        create_view(db, config(tumbling(size), *fields, *ends, partition_by=["sensor"]), f"w{size}")
        states = ", ".join(f"wr_{name}_state(v)" for name in FUNCTIONS)
        grouped = f"SELECT sensor, {states}, wr_first(v, t), wr_last(v, t) FROM r GROUP BY sensor, t / {size}"
        viewed = f"SELECT sensor, {', '.join(FUNCTIONS)}, first, last FROM w{size}"
        assert bag(db.rows(viewed)) == bag(db.rows(grouped))


def test_a_row_may_tie_with_the_last_of_a_long_run(db):
    flagged = [(t, t, False) for t in range(3000)] + [(2999, 1, True), (3000, 2, False)]
    db.create_table("r", {"t": "integer", "v": "integer", "flag": "flag"}, flagged)
    create_view(db, config({**CYCLE, "marks": "start"}, field("count"), field("last", "v")))
    assert db.rows("SELECT t, count, last FROM w ORDER BY t") == [(0, 2999, 2998), (2999, 3, 2)]


def test_thousands_of_partitions_keep_their_rows_apart(db):
    rows = [(f"m{machine}", t, machine * t) for t in range(30) for machine in range(5000)]
    db.create_table("r", {"machine": "text", "t": "integer", "v": "integer"}, rows)
    create_view(db, config(tumbling(20), partition_by=["machine"]))
    grouped = "SELECT machine, min(t), CAST(sum(v) AS bigint) FROM r GROUP BY machine, t / 20"
    assert bag(db.rows("SELECT machine, t, sum FROM w")) == bag(db.rows(grouped))


def test_text_and_bad_rows_within_a_run(db):
    def row(t):
        note = ["", "12", "é" * 3, "x" * 9000][t % 50] if t % 50 < 4 else f"note {t}"
        return t, "1,5" if t % 97 == 5 else f"{t % 7}.5", None if t % 89 == 3 else "a", note

    rows = [row(t) for t in range(2000)]
    db.create_table("r", {"t": "integer", "v": "text", "tag": "text", "note": "text"}, rows)
    settings = {
        "field_types": {"v": "number"},
        "required_fields": ["tag"],
        "preconditions": ["t % 83 <> 2"],
        "on_record_error": "discard",
    }
    fields = [field("sum", "v"), field("count", "note"), field("first", "note"), field("last", "note")]
    create_view(db, config(tumbling(49), *fields, **settings))
    windows = {}
    for t, v, tag, note in rows:
        if "," not in v and tag and t % 83 != 2:
            windows.setdefault(t // 49, []).append((float(v), note))
    expected = []
    for window in windows.values():
        notes = [note for _, note in window if note]
        expected.append((sum(v for v, _ in window), len(notes), notes[0], notes[-1]))
    assert db.rows("SELECT sum, count, first, last FROM w ORDER BY t") == expected
