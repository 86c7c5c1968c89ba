"""Seeded random histories with freezes, resets and lateness by window. WINDROW_SEED picks others."""

import math
import random
from collections import Counter

import pytest
from scenarios import BASIC, GRIDS, MEASURES, TIMES, WINDOWS, Readings
from signal_scenarios import SIGNAL_FIELDS, SIGNAL_WINDOWS, Samples, signal_settings
from support import bag

from .history import History
from .test_histories import LATENESS, SEED

SETTINGS = {**LATENESS, "brief": {"allowed_lateness": 30}}


class Resetting(History):
    def further_endings(self) -> list:
        return [self.freeze] * 3 + [self.reset] * 6

    def freeze(self):
        before = self._time_to_freeze()
        self._run(f"SELECT wr_freeze('r', {self.times.argument(self.db)})", self.times.shown(before))
        self.model.freeze(self._rows(), before)

    def reset(self):
        counted, left = (Counter(row["t"] for row in rows) for rows in self._behind_the_horizon())
        self.steps.append("reset")
        table = bag(self.db.rows("SELECT * FROM s"))
        try:
            written = self.db.value("SELECT wr_reset('s')")
        except self.db.Error as error:
            assert "wr_freeze" in str(error) and not counted <= left, self._story()
            assert bag(self.db.rows("SELECT * FROM s")) == table
            return self.refresh()
        assert counted.total() <= left.total(), self._story()
        after = bag(self.db.rows("SELECT * FROM s"))
        assert written == (table - after).total() + (after - table).total(), self._story()
        self.model.reset(self._rows())
        self.must_reject, self.may_reject = set(), set()
        self.reset_at = self.db.value("SELECT coalesce(max(change_id), 0) FROM s_changes")

    def _behind_the_horizon(self) -> list[list[dict]]:
        """The rows from the frozen time to there, as the stream counted them and as they are now."""
        since, until = self.model.frozen, self.model.late_before
        return [
            sorted((row for row in rows if since <= row["t"] < until and self._is_present(row)), key=str)
            for rows in (self.model.accepted, self._rows())
        ]

    def _time_to_freeze(self) -> int:
        """The model knows what a freeze behind the horizon keeps only where no row there has changed."""
        self.refresh()
        counted, left = self._behind_the_horizon()
        horizon = self.model.late_before
        if counted == left or horizon == -math.inf:
            return self._past()
        return max(self._past(), -(-horizon // 10**6) * 10**6)


def play(db, kind, seed, window, fields, lateness, has_signals=False, **settings):
    rng = random.Random(f"{SEED}{db.engine}{seed}")
    times = rng.choice(list(TIMES.values()))
    readings = (Samples if has_signals else Readings)(rng.random(), times, ["a", "a", None], 5)
    if has_signals:
        settings |= signal_settings(rng, is_tall=True) | {"hold_until": rng.choice(["last_row", "now"])}
    if window["type"] == "count" or rng.random() < 0.5:
        settings["order_by"] = ["id"]
    if rng.random() < 0.3:
        settings["emit_window"] = "when_complete"
    config = readings.config(window, fields, **SETTINGS[lateness], **settings)
    print(config)
    kind(db, readings, config, 40, rng.random() < 0.5).play(14, purges=True)


KINDS = [
    "cycle",
    "cycle_start",
    "run",
    "span_lasting",
    "session",
    "count_sliding",
    "tumbling_empty",
    "sliding",
]


@pytest.mark.parametrize("lateness", ["purged", "brief", "final"])
@pytest.mark.parametrize("kind", KINDS)
def test_freezes_and_resets(db, kind, lateness):
    play(db, Resetting, (kind, lateness), WINDOWS[kind], [*BASIC, MEASURES[1], MEASURES[5]], lateness)


@pytest.mark.parametrize("kind", ["contiguous", "run", "sliding"])
def test_freezes_and_resets_with_signals(db, kind):
    play(db, Resetting, kind, SIGNAL_WINDOWS[kind], SIGNAL_FIELDS["held"], "final", has_signals=True)


def test_resets_of_a_history_with_many_segments(db):
    readings = Readings((SEED, db.engine), machines=["a"] * 9 + ["b"], calm=20)
    config = readings.config(WINDOWS["cycle"], BASIC, allowed_lateness=600)
    Resetting(db, readings, config, 1500, True, 300).play(6, purges=True)


BY_WINDOW = ["tumbling", "sliding", "sliding_uneven", "sliding_sampling", "sliding_right", "cumulative"]


@pytest.mark.parametrize("lateness", ["brief", "final"])
@pytest.mark.parametrize("kind", BY_WINDOW)
def test_lateness_by_window(db, kind, lateness):
    play(db, History, (kind, lateness), (WINDOWS | GRIDS)[kind], BASIC, lateness, lateness_of="window")


@pytest.mark.parametrize(
    ("kind", "fields"), [("tumbling", MEASURES), ("sliding", BASIC)], ids=["measures", "sliding"]
)
def test_lateness_by_window_with_resets(db, kind, fields):
    play(db, Resetting, kind, WINDOWS[kind], fields, "final", lateness_of="window")
