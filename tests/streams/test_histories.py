"""Seeded random histories leave a stream equal to the model. WINDROW_SEED picks other histories."""

import os
import random

import pytest
from scenarios import (
    BASIC,
    FIELDS,
    MEASURES,
    NOT_DOWN,
    NUMBERS,
    PATH,
    QUICK_WINDOWS,
    STATISTICS,
    TIMES,
    WINDOWS,
    Readings,
)
from support import bag, create_view, field, session, sliding, tumbling

from model import SECOND

from .history import History

SEED = os.environ.get("WINDROW_SEED", "")
LATENESS = {
    "corrected": {},
    "purged": {},
    "patient": {"max_out_of_orderness": 15, "watermark_interval": 5, "allowed_lateness": 120},
    "final": {"allowed_lateness": 0, "max_out_of_orderness": 20, "watermark_interval": 1},
}


def play(db, seed, window, fields, lateness, *, rounds, rows, batch, calm, machines):
    rng = random.Random(f"{SEED}{seed}")
    times = rng.choice(list(TIMES.values()))
    readings = Readings(rng.random(), times, machines, rng.choice(calm))
    settings = dict(LATENESS[lateness])
    if window["type"] == "count" or rng.random() < 0.5:
        settings["order_by"] = ["id"]
    if rng.random() < 0.2:
        settings["filter"] = NOT_DOWN
    if rng.random() < 0.3:
        settings["emit_window"] = "when_complete"
    config = readings.config(window, fields, **settings)
    print(times, settings)
    History(db, readings, config, rng.choice(rows), rng.random() < 0.5, batch).play(
        rounds, lateness != "corrected"
    )

    if lateness == "corrected":
        db.execute("SELECT wr_advance('s')")
        create_view(db, config)
        assert bag(db.rows("SELECT * FROM s")) == bag(db.rows("SELECT * FROM w"))


@pytest.mark.parametrize("lateness", LATENESS)
@pytest.mark.parametrize("fields", FIELDS)
@pytest.mark.parametrize("kind", WINDOWS)
def test_short_history(db, kind, fields, lateness):
    shape = {"rounds": 16, "rows": [0, 40], "batch": 8, "calm": [3, 8], "machines": ["a", "a", None]}
    play(db, (db.engine, kind, fields, lateness), WINDOWS[kind], FIELDS[fields], lateness, **shape)


@pytest.mark.parametrize("lateness", ["corrected", "purged"])
@pytest.mark.parametrize("kind", ["cycle", "session", "tumbling_empty", "sliding"])
def test_history_of_statistics(db, kind, lateness):
    shape = {"rounds": 10, "rows": [0, 40], "batch": 8, "calm": [3, 8], "machines": ["a", "a", None]}
    play(db, (db.engine, kind, lateness), WINDOWS[kind], STATISTICS, lateness, **shape)


@pytest.mark.parametrize("lateness", ["corrected", "purged"])
@pytest.mark.parametrize("kind", QUICK_WINDOWS)
def test_history_after_a_quick_creation(db, kind, lateness):
    rng = random.Random(f"{SEED}{db.engine}{kind}{lateness}")
    readings = Readings(rng.random(), rng.choice(list(TIMES.values())), ["a", "b"], rng.choice([5, 200]))
    config = readings.config(WINDOWS[kind], NUMBERS, order_by=["id"] if kind.startswith("count") else [])
    History(db, readings, config, 1200, True, 8).play(5, lateness == "purged")


# With thousands of rows in a partition, corrections start and stop at checkpoints, some inside a window.
LONG_WINDOWS = {
    **{kind: WINDOWS[kind] for kind in ("cycle", "cycle_start", "run", "dead_band", "span_lasting")},
    "session": session(30),
    "count": {"type": "count", "size": 300, "slide": 110},
    "tumbling": tumbling("20 minutes"),
    "tumbling_empty": tumbling(45, emit_empty=True),
    "sliding": sliding("15 minutes", "4 minutes"),
}


@pytest.mark.parametrize("lateness", ["corrected", "purged", "patient"])
@pytest.mark.parametrize("kind", LONG_WINDOWS)
def test_long_history(db, kind, lateness):
    fields = [*BASIC, PATH, MEASURES[1], MEASURES[5], MEASURES[8]]
    shape = {"rounds": 10, "rows": [2000], "batch": 200, "calm": [20, 300], "machines": ["a"] * 9 + ["b"]}
    play(db, (db.engine, kind, lateness), LONG_WINDOWS[kind], fields, lateness, **shape)


class CheckedHistory(History):
    """For settings that the model lacks: the stream is compared with a fresh computation."""

    def _compare(self):
        assert self.db.rows("SELECT * FROM wr_check('s')") == [], self._story()
        self.steps = []


BAD_ROWS = {"preconditions": ["n > -6"], "required_fields": ["x"], "on_record_error": "send_to_error"}
UNMODELLED = {
    **{f"bad_rows_{kind}": (WINDOWS[kind], BAD_ROWS) for kind in ("cycle", "cycle_start", "run", "sliding")},
    "tied_count": (WINDOWS["count_sliding"], {}),
    "until_now": (tumbling(5, emit_empty="until_now"), {}),
    "sliding_until_now": (sliding(50, 20, emit_empty="until_now"), {"emit_window": "when_complete"}),
    "clock_change": (sliding("1 day", "20 minutes"), {"time_zone": "America/New_York"}),
    "computed": (session(12), {"computed": {"odd": "id % 2"}, "partition_by": ["odd", "machine"]}),
}


@pytest.mark.parametrize("lateness", LATENESS)
@pytest.mark.parametrize("case", UNMODELLED)
def test_history_against_a_fresh_computation(db, case, lateness):
    window, settings = UNMODELLED[case]
    pace = 20 if case == "clock_change" else 1
    start = (1_730_613_600 - 900 * pace) * SECOND  # Shortly before New York's clocks went back.
    readings = Readings((SEED, db.engine, case, lateness), start=start, pace=pace)
    fields = [*BASIC, PATH, field("median", "x"), *MEASURES[1:6], MEASURES[8]]
    config = readings.config(window, fields, **settings, **LATENESS[lateness], events={})
    CheckedHistory(db, readings, config, 100, readings.rng.random() < 0.5, 150).play(
        12, lateness != "corrected"
    )
    if lateness == "corrected" and "until_now" not in case:
        db.execute("SELECT wr_advance('s')")
        create_view(db, config)
        assert bag(db.rows("SELECT * FROM s")) == bag(db.rows("SELECT * FROM w"))
