"""`"lateness_of": "window"`: a row is on time while a window that holds it ends after the horizon."""

import pytest
from support import (
    CYCLE,
    FLAGGED,
    SIMPLE,
    assert_sound,
    config,
    create_stream,
    cumulative,
    field,
    refusal,
    session,
    sliding,
    status,
    sums,
    tumbling,
)

from .test_lateness import feed, rejected, seconds

BY_WINDOW = {"lateness_of": "window", "allowed_lateness": 5}


def test_a_row_counts_until_its_window_ends(db):
    db.create_table("r", SIMPLE, [(1, 1), (104, 1)])
    create_stream(db, config(tumbling(100), **BY_WINDOW))
    assert seconds(status(db)["horizon"]) == 99
    feed(db, (0, 2), (105, 1))
    feed(db, (99, 4), (100, 8))
    assert (sums(db), rejected(db)) == ([(0, 3, 1), (100, 10, 0)], [(99, 4)])
    assert_sound(db)


def test_a_row_at_the_end_of_a_window_that_is_closed_on_the_right(db):
    db.create_table("r", SIMPLE, [(1, 1), (105, 1)])
    create_stream(db, config(tumbling(100, closed="right"), **BY_WINDOW))
    feed(db, (0, 16), (1, 2), (106, 1))
    feed(db, (100, 4), (101, 8))
    assert (sums(db), rejected(db)) == ([(0, 3, 1), (100, 10, 0)], [(0, 16), (100, 4)])


@pytest.mark.parametrize("then", ["SELECT 1", "SELECT wr_rebuild('s')"])
def test_a_late_row_counts_only_in_the_sliding_windows_that_are_not_final(db, then):
    db.create_table("r", {**SIMPLE, "m": "text"}, [(25, 1, "a"), (47, 2, "a")])
    create_stream(db, config(sliding(30, 10), partition_by=["m"], **BY_WINDOW))
    feed(db, (21, 4, "a"), (22, 8, "b"), (19, 16, "a"))
    db.execute(then)
    assert db.rows("SELECT m, t, sum FROM s ORDER BY m, t") == [
        *[("a", 0, 1), ("a", 10, 1), ("a", 20, 7), ("a", 30, 2), ("a", 40, 2)],
        ("b", 20, 8),
    ]
    assert rejected(db) == [(19, 16)]
    db.execute("DELETE FROM r WHERE t < 40; SELECT wr_refresh('s')")
    assert db.rows("SELECT t, sum FROM s ORDER BY t") == [(0, 1), (10, 1), (20, 2), (30, 2), (40, 2)]
    assert_sound(db)


def test_a_late_row_counts_in_the_steps_to_come(db):
    db.create_table("r", SIMPLE, [(1, 1), (27, 2)])
    create_stream(db, config(cumulative(40, 10), **BY_WINDOW))
    feed(db, (2, 4))
    assert db.rows("SELECT window_end, sum FROM s ORDER BY 1") == [(10, 1), (20, 1), (30, 7), (40, 7)]
    assert_sound(db)


def test_a_late_row_leaves_the_line_in_a_final_window_as_it_was(db):
    db.create_table("r", SIMPLE, [(0, 0), (20, 20), (39, 20)])
    rise = field("increase", "v", "sum")
    create_stream(db, config(tumbling(15), rise, **{**BY_WINDOW, "allowed_lateness": 10}))
    first = sums(db)[0]
    feed(db, (15, 3))
    assert (sums(db)[0], rejected(db)) == (first, [])
    assert_sound(db)


def test_a_row_before_a_freeze_is_late_though_its_window_is_open(db):
    db.create_table("r", SIMPLE, [(1, 1), (60, 2)])
    create_stream(db, config(tumbling(100), **BY_WINDOW))
    db.execute("SELECT wr_purge('r', 30)")
    feed(db, (29, 4), (30, 8))
    assert (sums(db), rejected(db)) == ([(0, 11, 0)], [(29, 4)])


def test_final_windows_stay_when_a_rebuild_goes_back_to_rows(db):
    db.create_table("r", SIMPLE, [(25, 1), (47, 2)])
    create_stream(db, config(sliding(30, 10), **BY_WINDOW))
    feed(db, (21, 4))
    assert db.value("SELECT wr_rebuild('s', ?)", config(sliding(30, 10), allowed_lateness=1000)) == 0
    assert_sound(db)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (config(CYCLE), "tumbling, sliding or cumulative"),
        (config(session(5)), "tumbling, sliding or cumulative"),
        (config(tumbling(5), time_field=None), "time_field"),
        (config(tumbling(5), partition_by=["v"], time_zone={"field": "v"}), 'one "time_zone"'),
        (config(sliding(10, 5), outputs={"gain": "sum - previous.sum"}), "previous"),
        (config(tumbling(5), lateness_of="windows"), '"window"'),
    ],
)
def test_where_it_cannot_apply(db, settings, reason):
    db.create_table("r", FLAGGED)
    failure = refusal(db, {**BY_WINDOW, **settings}, "stream")
    assert "$.lateness_of" in failure and reason in failure
