"""Readings that no sensor should give: NaN, a counter below 0, a blank cell, a wrong clock."""

import math

import pytest
from support import SIMPLE, config, create_stream, create_view, field, select, sliding, tumbling

DOUBLES = {"t": "integer", "v": "double"}
MEASURES = [
    field("increase", "v"),
    field("integral", "v"),
    field("time_weighted_mean", "v", method="linear"),
    field("time_in_state", "v"),
]


def test_nan_is_not_a_restart(db):
    db.create_table("r", DOUBLES, [(0, 10.0), (1, 11.0), (2, math.nan), (10, 15.0), (11, 16.0)])
    assert select(db, config(tumbling(10), field("increase", "v")), "increase") == [(1,), (5,)]


@pytest.mark.parametrize("odd", [math.inf, -math.inf])
def test_an_infinity_is_no_reading_of_a_counter(db, odd):
    db.create_table("r", DOUBLES, [(0, 10.0), (1, 11.0), (2, odd), (10, 15.0), (11, 16.0)])
    assert select(db, config(tumbling(10), field("increase", "v")), "increase") == [(1,), (5,)]


@pytest.mark.parametrize("kind", ["double precision", "real", "numeric"])
def test_nan_is_null_in_every_measure(pg, kind):
    rows = "(0, 'NaN'), (1, 4), (3, 'NaN'), (5, 6), (5, 'NaN'), (9, 'NaN'), (12, 8), (25, 'NaN')"
    for name, values in (("nans", rows), ("nulls", rows.replace("'NaN'", "NULL"))):
        pg.execute(f"CREATE TABLE {name} (t integer, v {kind}); INSERT INTO {name} VALUES {values}")
        create_view(pg, config(tumbling(10), *MEASURES), f"of_{name}", name)
    assert pg.raw("SELECT * FROM of_nans ORDER BY t") == pg.raw("SELECT * FROM of_nulls ORDER BY t")
    assert pg.column("SELECT integral FROM of_nans ORDER BY t") == [46, 12, 0]


def test_a_drop_below_zero_adds_nothing_and_warns(db):
    db.create_table("r", SIMPLE, [(0, 32760), (1, -32760), (10, -32750), (11, 5), (20, -1), (21, 2)])
    rows = select(db, config(tumbling(10), field("increase", "v")), "increase, window_warnings")
    assert [growth for growth, _ in rows] == [0, 32765, 3]
    assert ["below 0" in (warning or "") for _, warning in rows] == [True, False, True]

    ignoring = config(tumbling(10), field("increase", "v", on_drop="ignore"))
    assert select(db, ignoring, "increase, window_warnings") == [(0, None), (32765, None), (3, None)]
    unsigned = config(tumbling(10), field("increase", expression="(v + 65536) % 65536"))
    assert select(db, unsigned, "increase, window_warnings")[0] == (16, None)


def test_a_stream_remembers_a_drop_below_zero(db):
    db.create_table("r", SIMPLE, [(0, 5), (1, -5), (2, -3)])
    create_stream(db, config(sliding(20, 10), field("increase", "v", group_by="t < 1")), "s")
    db.insert("r", [(12, 1), (45, 1)])
    db.execute("SELECT wr_refresh('s')")
    growth, warning = db.row("SELECT increase, window_warnings FROM s WHERE t = 0")
    assert sorted(growth.values()) == [0, 6]
    assert warning.count("below 0") == 1


def test_a_blank_cell_that_hides_the_least_value_is_explained(db):
    db.create_table("r", SIMPLE, [(0, 3), (1, None), (2, 2), (10, 7), (20, None)])

    def least(**keys):
        return select(db, config(tumbling(10), field("min", "v", "low", **keys)), "low, window_warnings")

    (hidden, warning), *others = least()
    assert hidden is None and "include_nulls" in warning and "low" in warning
    assert others == [(7, None), (None, None)]
    assert least(group_by="t % 3 < 2")[0][1] == warning
    assert least(include_nulls=False)[0] == (2, None)
    assert least(include_nulls=True)[0] == (None, None)


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_a_wrong_clock_under_emit_empty_is_named(db, kind):
    columns = {"m": "text", "t": "time", "v": "integer"}
    db.create_table("r", columns, [("oven", "2024-03-05 08:15:20", 1), ("press", "2024-03-05 08:15:00", 1)])
    settings = config(tumbling("1 minute", emit_empty=True), partition_by=["m"])
    (create_view if kind == "view" else create_stream)(db, settings, "w")
    db.insert("r", [("oven", "1970-01-01 00:00:07", 1)])
    error = db.error("SELECT * FROM w" if kind == "view" else "SELECT wr_refresh('w')")
    for part in ("oven", "1970-01-01 00:00:07", "2024-03-05 08:15:20", "preconditions"):
        assert part in error

    guarded = {**settings, "preconditions": ["t >= '2000-01-01'"], "on_record_error": "discard"}
    create_view(db, guarded, "guarded")
    assert db.value("SELECT count(*) FROM guarded") == 2
