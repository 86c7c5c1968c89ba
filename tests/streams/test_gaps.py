"""Long runs of empty windows: a change beside one leaves it alone, and it goes with the rows around it."""

import os
import random

import pytest
from scenarios import BASIC, Readings
from support import (
    SIMPLE,
    assert_sound,
    bag,
    config,
    create_stream,
    create_view,
    cumulative,
    field,
    refresh,
    sliding,
    tumbling,
)

from model import SECOND

from .counting import bytes_stored, count_segments
from .history import History
from .test_histories import LATENESS

SEED = os.environ.get("WINDROW_SEED", "")
WINDOWS = {
    "tumbling": tumbling(10, emit_empty=True),
    "right": tumbling(10, emit_empty=True, closed="right"),
    "sliding": sliding(35, 10, emit_empty=True),
    "long_sliding": sliding(1500, 10, emit_empty=True),
    "hopping": sliding(4, 10, emit_empty=True),
    "cumulative": cumulative(40, 10, emit_empty=True),
}


def assert_as_view(db):
    columns = ", ".join(name for name in db.names("SELECT * FROM s") if name != "window_complete")
    assert bag(db.rows(f"SELECT {columns} FROM s")) == bag(db.rows(f"SELECT {columns} FROM w"))


@pytest.mark.parametrize("is_indexed", [True, False])
@pytest.mark.parametrize("empty", [True, "until_now"])
def test_rows_beside_a_gap_store_little(db, empty, is_indexed):
    db.create_table("r", SIMPLE, [(t, 1) for t in range(100)])
    if is_indexed:
        db.execute("CREATE INDEX by_time ON r (t)")
    create_stream(db, config(tumbling(10, emit_empty=empty)))
    count_segments(db)
    db.execute("INSERT INTO r VALUES (100000, 7)")
    whole = bytes_stored(db)
    for first in (100, 50_000, 99_990, 100_001):
        db.insert("r", [(first + t, 2) for t in range(10)])
        assert bytes_stored(db) < whole / 10
    filled = "SELECT t / 10 * 10, sum(v) FROM r GROUP BY 1 ORDER BY 1"
    assert db.rows("SELECT t, sum FROM s WHERE sum > 0 ORDER BY t") == db.rows(filled)
    assert db.row("SELECT count(*), count(DISTINCT t), max(t) FROM s") == (10_002, 10_002, 100_010)


def test_a_backfill_leaves_alone_the_empty_windows_until_now(db):
    db.create_table("r", SIMPLE, [(0, 1)])
    create_stream(db, config(tumbling(10, emit_empty="until_now")))
    db.execute("SELECT wr_advance('s', 100000)")
    whole = db.value("SELECT sum(length(body)) FROM _wr_segments_s")
    count_segments(db)
    db.execute("INSERT INTO r VALUES (15, 2)")
    assert bytes_stored(db) < whole / 10
    assert db.row("SELECT count(*), sum(sum) FROM s") == (10_001, 3)
    db.execute("DELETE FROM r")
    refresh(db)
    assert db.rows("SELECT * FROM s") == []


def test_the_limit_on_empty_windows_holds_before_any_is_made(db):
    db.create_table("r", SIMPLE, [(0, 1)])
    create_stream(db, config(tumbling(1, emit_empty=True)))
    db.execute("INSERT INTO r VALUES (20000000, 1)")
    assert "the limit is 10,000,000" in db.error("SELECT wr_refresh('s')")


@pytest.mark.parametrize("kind", WINDOWS)
def test_rows_come_and_go_around_gaps(db, kind):
    rng = random.Random(f"{SEED}{db.engine}{kind}")
    db.create_table("r", SIMPLE, [(0, 1)])
    if rng.random() < 0.7:
        db.execute("CREATE INDEX by_time ON r (t)")
    outputs = {"outputs": {"before": "previous.sum"}} if rng.random() < 0.4 else {}
    settings = config(WINDOWS[kind], field("sum", "v"), field("median", "v"), **outputs)
    create_stream(db, settings)
    create_view(db, settings)
    for _ in range(14):
        for _ in range(rng.choice([1, 1, 3])):
            times = db.column("SELECT t FROM r ORDER BY t") or [0]
            time = rng.choice([times[0], times[-1], times[-1], rng.choice(times)])
            edge = rng.choice([0, *db.column("SELECT since / 1000000 FROM _wr_segments_s WHERE since > 0")])
            anywhere = rng.choice([rng.randrange(12_000), edge + rng.randint(-1, 1)])
            db.execute(
                rng.choice(
                    [f"INSERT INTO r VALUES ({anywhere}, 2)"] * 4
                    + [
                        f"INSERT INTO r VALUES ({time + rng.randrange(30)}, 3)",
                        f"DELETE FROM r WHERE t = {time}",
                        f"DELETE FROM r WHERE t >= {anywhere}",
                        f"UPDATE r SET v = v + 1 WHERE t = {time}",
                        f"UPDATE r SET t = {anywhere} WHERE t = {time}",
                    ]
                )
            )
        refresh(db)
        assert_as_view(db)
    assert_sound(db)


class Jumping(History):
    def append(self):
        self.readings.now += self.rng.choice([0, 300, 450]) * SECOND
        super().append()

    def delete_range(self):
        """Takes the latest rows, and so the gaps before them."""
        first = sorted(self.source)[-self.rng.randint(1, min(5, len(self.source)))]
        self._run("DELETE FROM r WHERE id >= ?", first)
        self.must_reject -= {number for number in self.touched if number >= first}
        self.source = {number: row for number, row in self.source.items() if number < first}

    def _check_live(self):
        """It would take most of the time."""


@pytest.mark.parametrize("lateness", ["purged", "patient", "final"])
def test_history_with_gaps_and_a_horizon(db, lateness):
    readings = Readings((SEED, db.engine, lateness), machines=["a"])
    window = readings.rng.choice([tumbling(1, emit_empty=True), sliding(3, 1, emit_empty=True)])
    settings = readings.config(window, BASIC[:2], **LATENESS[lateness])
    Jumping(db, readings, settings, 5, True, 3).play(8, True)
