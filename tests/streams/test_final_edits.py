"""An edit of a lookup or calendar takes effect at the horizon, also for a partition that is idle there."""

import itertools
import random

import pytest
from support import assert_sound, bag, config, create_stream, field, refresh, tumbling

from .test_histories import SEED
from .test_table_histories import Editing

SAMPLES = {"t": "integer", "amps": "integer", "product": "integer", "other": "integer"}
SIGNALS = {"amps": {}, "product": {}, "other": {}}
LOOKUPS = {
    "stop": {"table": "stops", "from": "starts", "until": "ends"},
    "rate": {"table": "rates", "on": {"code": "product"}},
    "plant": {"table": "plants"},
}
UP = field("integral", "amps", "x", filter="stop.starts IS NULL")
IDEAL = field("integral", "rate.parts", "x")
THEN = ["SELECT wr_refresh('s')", "SELECT wr_rebuild('s')", "SELECT wr_reset('s')"]


@pytest.fixture
def idle(db):
    """A machine that logs at 0 and at 50, and not in between."""
    db.create_table("r", SAMPLES, [(0, 1, 7, None), (50, None, None, 1)])
    db.create_table("stops", {"starts": "integer", "ends": "integer"}, [(12, 14), (23, 27)])
    db.create_table("rates", {"code": "integer", "parts": "integer"}, [(7, 2)])
    db.create_table("plants", {"volts": "integer"}, [(3,)])
    return db


def frozen_stream(db, measure: dict, **settings) -> None:
    window = tumbling(10, emit_empty=True)
    create_stream(db, config(window, measure, lookups=LOOKUPS, signals=SIGNALS, **settings))
    db.execute("SELECT wr_purge('r', 25)")


def figures(db, until=50) -> list:
    return db.column("SELECT x FROM s WHERE t < ? ORDER BY t", until)


@pytest.mark.parametrize(("hold_until", "then"), [("now", THEN[0]), *(("last_row", then) for then in THEN)])
@pytest.mark.parametrize(
    ("measure", "edit", "wanted"),
    [
        (UP, "DELETE FROM stops", [10, 8, 8, 10, 10]),
        (UP, "INSERT INTO stops VALUES (2, 32)", [10, 8, 3, 8, 10]),
        (IDEAL, "UPDATE rates SET parts = 4", [20, 20, 30, 40, 40]),
        (IDEAL, "DELETE FROM rates", [20, 20, 10, 0, 0]),
    ],
)
def test_an_edit_counts_from_the_horizon(idle, measure, edit, wanted, hold_until, then):
    frozen_stream(idle, measure, hold_until=hold_until)
    idle.execute(f"{edit}; {then}")
    assert figures(idle) == wanted
    idle.execute("INSERT INTO r (t, other) VALUES (45, 1); SELECT wr_refresh('s')")
    assert figures(idle) == wanted
    assert_sound(idle)


def test_each_edit_counts_from_its_own_horizon(idle):
    frozen_stream(idle, IDEAL)
    idle.execute("UPDATE rates SET parts = 4; SELECT wr_freeze('r', 35); UPDATE rates SET parts = 6")
    refresh(idle)
    assert figures(idle) == [20, 20, 30, 50, 60]
    assert_sound(idle)


def test_a_reset_takes_an_edit_back_to_the_frozen_time(idle):
    frozen_stream(idle, IDEAL, allowed_lateness=35)
    idle.execute("SELECT wr_advance('s', 80); UPDATE rates SET parts = 4; SELECT wr_refresh('s')")
    assert figures(idle) == [20, 20, 20, 20, 30]
    idle.execute("SELECT wr_reset('s')")
    assert figures(idle) == [20, 20, 30, 40, 40]


def test_a_partitions_own_value_changes_with_its_next_row_of_any_signal(idle):
    frozen_stream(idle, field("integral", to="x", expression="amps * plant.volts", filter=UP["filter"]))
    idle.execute("UPDATE plants SET volts = 5; INSERT INTO r (t, other) VALUES (35, 1)")
    refresh(idle)
    assert figures(idle) == [30, 24, 18, 40, 50]
    assert_sound(idle)


@pytest.mark.parametrize("then", THEN)
@pytest.mark.parametrize(
    ("edit", "more"),
    [
        ("DELETE FROM shifts WHERE ends < 25", []),
        ("UPDATE shifts SET ends = 5 WHERE starts = 0; INSERT INTO shifts VALUES (6, 8)", []),
        ("UPDATE shifts SET ends = 30 WHERE starts = 10", [(10, 30, 20)]),
    ],
)
def test_shifts_between_the_last_row_and_the_horizon_stay(db, edit, more, then):
    db.create_table("r", {"t": "integer", "v": "integer"}, [(0, 1), (50, 1)])
    db.create_table("shifts", {"starts": "integer", "ends": "integer"}, [(0, 10), (10, 20), (30, 40)])
    shifts = {"type": "calendar", "table": "shifts", "from": "starts", "until": "ends", "emit_empty": True}
    create_stream(db, config(shifts, field("integral", "v"), max_out_of_orderness=1))
    db.execute(f"SELECT wr_purge('r', 25); {edit}; {then}")
    db.execute("INSERT INTO r VALUES (45, 1); SELECT wr_refresh('s')")
    wanted = [(0, 10, 10), (10, 20, 10), *more, (30, 40, 10)]
    assert db.rows("SELECT t, window_end, integral FROM s ORDER BY 1, 2") == wanted
    assert_sound(db)


def test_the_old_entries_go_once_no_partition_can_read_them(idle):
    frozen_stream(idle, IDEAL)
    sizes = set()
    for day in range(1, 30):
        idle.execute("INSERT INTO r (t, other) VALUES (?, 1)", 100 * day)
        idle.execute("SELECT wr_purge('r', ?)", 100 * day + 1)
        idle.execute(f"UPDATE rates SET parts = {day % 2}; SELECT wr_refresh('s')")
        sizes.add(idle.value("SELECT max(length(body)) FROM _wr_entries_s WHERE id >= 67 * 128"))
    assert max(sizes) < 2 * min(sizes)


class FinalEditing(Editing):
    """The model does not say what an edit across the horizon gives, but no final window may change."""

    final = bag([])

    def _compare(self):
        assert self.db.rows("SELECT * FROM wr_check('s')") == [], self._story()
        rows = self.db.records("SELECT * FROM s")
        # An entry that is added around a window makes it wait again, with the same values.
        are_complete = [row.pop("window_complete") for row in rows]
        assert not self.final - bag(rows), self._story()
        self.final, self.steps = self.final | bag(itertools.compress(rows, are_complete)), []


@pytest.mark.parametrize(
    "case",
    [
        "calendar",
        "calendar_empty",
        "calendar_to_next",
        "signals_on_the_grid",
        "signals_in_runs",
        "signals_held_in_runs",
        "calendar_of_signals_until_now",
    ],
)
def test_no_history_of_edits_changes_a_final_window(db, case):
    settings = {"allowed_lateness": 0, "max_out_of_orderness": 20, "watermark_interval": 1}
    seed = random.Random(f"{SEED}{db.engine}").random()
    FinalEditing(db, case, seed, rows=25, batch=6, **settings).play(14, purges=True)
