"""Known answers for the measures over time."""

import pytest
from support import CYCLE, FLAGGED, SIMPLE, config, field, select, session, tumbling

HOURLY = tumbling("1 hour")


def values(db, window, function, **keys):
    return [value for (value,) in select(db, config(window, field(function, "v", "m", **keys)), "m")]


def minutes(*rows):
    return [(minute * 60, value) for minute, value in rows]


def test_time_weighted_mean(db):
    db.create_table("r", SIMPLE, minutes((0, 1), (45, 2), (60, 1), (90, 2), (120, 3)))
    assert values(db, HOURLY, "time_weighted_mean") == [1.25, 1.5, None]


def test_a_value_holds_through_empty_windows(db):
    db.create_table("r", SIMPLE, minutes((0, 10), (190, 20), (230, 40), (240, 40)))
    assert values(db, tumbling("1 hour", emit_empty=True), "time_weighted_mean") == [10, 10, 10, 65 / 3, None]
    assert values(db, HOURLY, "time_weighted_mean") == [10, 65 / 3, None]


def test_increases_add_up_for_every_window_size(db):
    db.create_table("r", SIMPLE, minutes(*((minute, minute) for minute in range(13))))
    for size in (1, 45, 60, 61, 150, 300, 720, 3600):
        assert sum(values(db, tumbling(size), "increase")) == 12


def test_a_drop_is_a_restart_or_is_ignored(db):
    db.create_table("r", SIMPLE, list(enumerate([10, 20, 15, 40])))
    assert values(db, HOURLY, "increase") == [50]
    assert values(db, HOURLY, "increase", on_drop="ignore") == [35]


def test_a_step_counts_in_the_window_of_its_later_row(db):
    db.create_table("r", SIMPLE, [(1, 100), (9, 101), (10, 111), (35, 211)])
    assert values(db, tumbling(10, emit_empty=True), "increase") == [1, 10, 0, 100]


def test_method_and_unit(db):
    db.create_table("r", SIMPLE, minutes((0, 2), (120, 6)))
    window = tumbling("1 hour", emit_empty=True)
    assert values(db, window, "integral") == [7200, 7200, 0]
    assert values(db, window, "integral", unit="1 hour", method="linear") == [3, 5, 0]


def test_nothing_is_covered_before_the_first_value_or_after_the_last(db):
    db.create_table("r", SIMPLE, [(1, None), (3, 2), (4, None), (7, 9), (9, None)])
    assert values(db, tumbling(10), "integral") == [8]
    assert values(db, tumbling(10), "time_weighted_mean") == [2]


def test_a_stretch_longer_than_max_gap_is_not_covered(db):
    db.create_table("r", SIMPLE, [(0, 1), (5, 10), (11, 100), (12, 0)])
    assert values(db, HOURLY, "integral", max_gap=5) == [105]


def test_a_stretch_follows_the_filter_and_group_of_its_first_row(db):
    db.create_table("r", SIMPLE, [(0, 1), (5, 10), (11, 1), (12, 0)])
    assert values(db, HOURLY, "integral", filter="v < 5") == [6]
    assert values(db, HOURLY, "integral", group_by="v") == [{"1": 6, "10": 60}]


def test_nothing_is_covered_between_sessions(db):
    db.create_table("r", SIMPLE, [(0, 1), (3, 2), (20, 4), (22, 8)])
    assert values(db, session(5), "integral") == [3, 8]
    assert values(db, session(5), "increase") == [1, 4]


def test_a_cycle_is_measured_from_its_start_to_its_end(db):
    db.create_table("r", FLAGGED, [(0, 1, False), (2, 10, True), (5, 100, False), (6, 0, True)])
    assert values(db, CYCLE, "integral") == [2, 100]
    assert values(db, {**CYCLE, "marks": "start"}, "integral") == [2, 130, 0]


def test_time_in_state(db):
    db.create_table("r", {"t": "double", "v": "text"}, [(0, "run"), (4.5, "jam"), (12, "run"), (15, "off")])
    assert values(db, tumbling(10), "time_in_state") == [{"run": 4.5, "jam": 5.5}, {"jam": 2, "run": 3}]


def test_an_integral_is_an_exact_sum(db):
    db.create_table(
        "r", {"t": "integer", "v": "double"}, list(enumerate([1e34, 1e17, 1.0, -1e34, -1e17, 0.0]))
    )
    assert values(db, HOURLY, "integral") == [1]


@pytest.mark.parametrize("method", ["hold", "linear"])
def test_the_hours_of_a_day_add_up_to_the_day(db, method):
    db.create_table("r", SIMPLE, [(t, t * t % 97) for t in range(0, 86400, 4096)])
    (day,) = values(db, tumbling("1 day"), "integral", method=method)
    assert sum(values(db, tumbling("1 hour", emit_empty=True), "integral", method=method)) == day


def test_a_window_waits_for_the_stretch_across_its_end(db):
    db.create_table("r", SIMPLE, [(5, 1), (15, 1), (25, None)])

    def complete(**keys):
        return [
            done
            for (done,) in select(db, config(tumbling(10), field("integral", "v", **keys)), "window_complete")
        ]

    assert complete() == [1, 0, 0]
    assert complete(max_gap=60) == [1, 1, 1]
