"""Streams read the marks under `missing` as NULL."""

import pytest
from scenarios import FIELDS, MARKS, NOT_DOWN, WINDOWS, MarkedReadings
from signal_scenarios import SIGNAL_FIELDS, SIGNAL_WINDOWS, Samples, signal_settings
from support import assert_sound, config, create_stream, field, refresh, tumbling

from .history import History


@pytest.mark.parametrize("fields", FIELDS)
@pytest.mark.parametrize("kind", ["cycle", "run", "sliding"])
def test_a_history_of_marked_rows_equals_the_model(db, kind, fields):
    readings = MarkedReadings((db.engine, kind, fields), machines=["a", None])
    settings = {"filter": NOT_DOWN} if kind == "run" else {}
    marked = readings.config(WINDOWS[kind], FIELDS[fields], order_by=["id"], missing=MARKS, **settings)
    History(db, readings, marked, 60, indexed=True).play(12, purges=kind == "sliding")


class MarkedSamples(Samples, MarkedReadings):
    """In the columns of a wide table's signals, each None is stored as a mark."""

    def stored(self, row: dict) -> tuple:
        marks = {"x": -9999.0, "n": -9999, "weight": "-", "state": "unavailable"}
        return super().stored({**row, **{name: mark for name, mark in marks.items() if row[name] is None}})


class MarkedHistory(History):
    """To the model, a mark is a sample without a value."""

    def __init__(self, db, samples, config):
        signals = {
            name: keys if "tags" in config or name == "done" else {"when": bool, **keys}
            for name, keys in config["signals"].items()
        }
        self.modelled = {**config, "signals": signals}
        super().__init__(db, samples, config, 60, indexed=True)

    def _rows(self):
        self.model.config = self.modelled
        return super()._rows()

    def update(self):
        self.insert_late()


@pytest.mark.parametrize("is_tall", [True, False])
@pytest.mark.parametrize("fields", ["samples", "held", "by_time"])
def test_a_history_of_marked_samples_equals_the_model(db, fields, is_tall):
    samples = MarkedSamples((db.engine, fields, is_tall), machines=["a", None])
    settings = signal_settings(samples.rng, is_tall)
    marked = samples.config(SIGNAL_WINDOWS["sliding"], SIGNAL_FIELDS[fields], missing=MARKS, **settings)
    MarkedHistory(db, samples, marked).play(6, purges=False)


def test_a_rebuild_takes_up_marks_and_a_dump_keeps_them(db, restore):
    db.create_table("r", {"t": "integer", "v": "text"}, [(1, "9"), (2, "10"), (3, "-")])
    last = config(tumbling(10), field("last", "v"))
    create_stream(db, last)
    assert db.column("SELECT last FROM s") == ["-"]
    db.execute("SELECT wr_rebuild('s', ?)", {**last, "missing": ["-"]})
    assert db.column("SELECT last FROM s") == [10]
    copy = restore(db)
    copy.insert("r", [(4, "11"), (5, " -")])
    refresh(copy)
    assert copy.column("SELECT last FROM s") == [11]
    assert_sound(copy)


def test_a_purge_keeps_the_row_whose_time_is_a_mark(db):
    db.create_table("r", {"t": "integer", "v": "integer"}, [(1, 1), (-1, 2), (30, 3)])
    create_stream(db, config(tumbling(10), missing=[-1], on_record_error="discard"))
    assert db.value("SELECT wr_purge('r', 20)") == 1
    assert db.column("SELECT v FROM r ORDER BY v") == [2, 3]
