"""Streams read the marks under `missing` as NULL."""

import pytest
from scenarios import FIELDS, MARKS, NOT_DOWN, WINDOWS, MarkedReadings
from support import assert_sound, config, create_stream, field, refresh, tumbling

from .history import History


@pytest.mark.parametrize("fields", FIELDS)
@pytest.mark.parametrize("kind", ["cycle", "run", "sliding"])
def test_a_history_of_marked_rows_equals_the_model(db, kind, fields):
    readings = MarkedReadings((db.engine, kind, fields), machines=["a", None])
    settings = {"filter": NOT_DOWN} if kind == "run" else {}
    marked = readings.config(WINDOWS[kind], FIELDS[fields], order_by=["id"], missing=MARKS, **settings)
    History(db, readings, marked, 60, indexed=True).play(12, purges=kind == "sliding")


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
