"""Seeded random histories in which lookups and calendars are edited too. WINDROW_SEED picks others."""

import os
import random
import threading

import pytest
from plant import CASES, MACHINES, SIGNAL_CASES, Plant
from scenarios import TIMES, Readings, assert_matches
from signal_scenarios import Samples, signal_settings
from support import assert_sound, bag, create_view, refresh

import model

from .history import History

SEED = os.environ.get("WINDROW_SEED", "")


class Editing(History):
    def __init__(self, db, case: str, seed, rows: int, batch: int, **settings):
        rng = random.Random(f"{SEED}{case}{seed}")
        kind = Samples if case in SIGNAL_CASES else Readings
        readings = kind(rng.random(), rng.choice(list(TIMES.values())), MACHINES, rng.choice([6, 60]))
        if case in SIGNAL_CASES:
            settings |= signal_settings(rng, is_tall=rng.random() < 0.7)
        self.plant = Plant(db, readings, reach=4 * rows + 200)
        config = self.plant.config(case, **settings)
        self.edited = ["shifts"] * 4 * case.startswith("calendar") + ["machines", "halls", "stops", "prices"]
        super().__init__(db, readings, config, rows, rng.random() < 0.7, batch)
        if "allowed_lateness" not in settings and "hold_until" not in config:
            create_view(db, config)
            self.has_view = True

    def play(self, rounds: int, restore=None, purges: bool = False) -> None:
        changes = [self.edit] * 8 + [
            self.append,
            self.append,
            self.insert_late,
            self.update,
            self.move,
            self.delete,
        ]
        endings = [self.refresh] * 12 + [self.rebuild] + [self.purge] * 2 * purges
        for number in range(rounds):
            for change in self.rng.choices(changes, k=self.rng.choice([1, 1, 2, 5])):
                (change if self.source else self.append)()
                self._check_live()
            if restore and number == rounds // 2:
                self.db = self.plant.db = restore(self.db)
                self.edit()
            self.rng.choice(endings)()
            self._compare()
        assert_sound(self.db)

    def edit(self) -> None:
        self.plant.steps = self.steps
        self.plant.edit(self.edited)

    def _rows(self) -> list[dict]:
        rows = super()._rows()
        return rows if "signals" in self.config else Plant.looked_up(self.config, rows)


@pytest.mark.parametrize("case", CASES | SIGNAL_CASES)
def test_edits(db, case):
    Editing(db, case, "short", rows=60, batch=8).play(6 if case in SIGNAL_CASES else 12)


@pytest.mark.parametrize(
    "case", ["partition", "calendar", "calendar_to_next", "calendar_by_lookup", "signals_in_runs"]
)
def test_edits_of_a_history_with_many_segments(db, case):
    Editing(db, case, "long", rows=2000, batch=100).play(6)


@pytest.mark.parametrize("case", ["fields", "partition", "chain", "runs"])
def test_edits_leave_the_rows_before_the_horizon_alone(db, case):
    settings = {"max_out_of_orderness": 15, "allowed_lateness": 120}
    Editing(db, case, "final", rows=60, batch=12, **settings).play(30, purges=True)


@pytest.mark.parametrize("case", ["chain", "calendar_for_all"])
def test_edits_around_a_dump_and_restore(db, restore, case):
    Editing(db, case, "restored", rows=60, batch=8).play(8, restore)


@pytest.mark.parametrize("case", ["chain", "calendar_by_lookup"])
def test_edits_race_with_writers_and_refreshes(db, case):
    history = Editing(db, case, "racing", rows=60, batch=8)
    plant, readings, failures = history.plant, history.readings, []
    batches = [[readings.at(readings.past()), readings.next()] for _ in range(40)]
    stored = [[readings.stored(row) for row in batch] for batch in batches]
    plant.db, writer, refresher = db.connect(), db.connect(), db.connect()
    for connection in (plant.db, writer, refresher) if db.is_sqlite else ():
        connection.execute("PRAGMA busy_timeout = 60000")

    def edit(_):
        # An update of two columns may be ambiguous between its two statements.
        plant.db.execute("BEGIN IMMEDIATE" if db.is_sqlite else "BEGIN")
        plant.edit(history.edited)
        plant.db.execute("COMMIT")

    def repeat(work):
        try:
            for number in range(len(batches)):
                work(number)
        except Exception as error:
            failures.append(error)

    works = [edit, lambda number: writer.insert("r", stored[number]), lambda _: refresh(refresher)]
    threads = [threading.Thread(target=repeat, args=[work]) for work in works]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not failures
    history.source |= {row["id"]: row for batch in batches for row in batch}
    refresh(db)
    assert_matches(db, "w", model.view(history.config, history._rows(), 2**62), readings.times)
    columns = ", ".join(name for name in db.names("SELECT * FROM s") if name != "window_complete")
    assert bag(db.rows(f"SELECT {columns} FROM s")) == bag(db.rows(f"SELECT {columns} FROM w"))
    assert_sound(db)
