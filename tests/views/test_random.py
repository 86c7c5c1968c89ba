"""Random rows in random storage order: the view, the model and the window functions agree."""

from collections import Counter

import pytest
from scenarios import (
    AGGREGATES,
    BASIC,
    FIELDS,
    MEASURES,
    NOT_DOWN,
    NUMBERS,
    PATH,
    TIMES,
    WINDOWS,
    Readings,
    assert_matches,
)
from support import bag, create_view, field, sliding, tumbling

import model
from model import SECOND


def store(db, readings, count, order="shuffled", table="r"):
    rows = [readings.next() for _ in range(count)]
    stored = list(rows)
    if order == "shuffled":
        readings.rng.shuffle(stored)
    elif order == "one_late":
        stored.append(stored.pop(count // 3))
    db.create_table(table, readings.columns, map(readings.stored, stored))
    return rows


@pytest.mark.parametrize("fields", FIELDS)
@pytest.mark.parametrize("kind", WINDOWS)
def test_view_equals_model(db, kind, fields):
    for index, (name, times) in enumerate(TIMES.items()):
        readings = Readings((kind, fields, name), times, calm=[3, 10][index % 2])
        rows = store(db, readings, 200, ["shuffled", "in_order", "one_late"][index % 3], name + "_rows")
        settings = [{}, {"filter": NOT_DOWN}, {"emit_window": "when_complete"}][index // 2]
        config = readings.config(WINDOWS[kind], FIELDS[fields], order_by=["id"], **settings)
        create_view(db, config, name, name + "_rows")
        assert_matches(db, name, model.view(config, rows), times, name)


@pytest.mark.parametrize("fields", FIELDS)
@pytest.mark.parametrize("kind", [kind for kind in WINDOWS if not kind.startswith("count")])
def test_tied_rows_are_one_instant(db, kind, fields):
    readings = Readings((kind, fields), machines=["a"])
    rows = store(db, readings, 400)
    config = readings.config(WINDOWS[kind], FIELDS[fields])
    create_view(db, config)
    assert_matches(db, "w", model.view(config, rows), readings.times)


@pytest.mark.parametrize("kind", WINDOWS)
def test_rows_of_numbers_in_order_equal_the_model(db, kind):
    # Names of each length that keys are packed by, some alike at both ends.
    machines = ["a", "ab", "aab", "a-0-b", "a-1-b", "line 1, oven 1", "hall 1, line 2, oven 1", None]
    for index, (name, times) in enumerate(TIMES.items()):
        readings = Readings((kind, name), times, machines[: [1, 8][index % 2]], calm=[300, 10, 4][index % 3])
        rows = store(db, readings, 600, "one_late" if index == 5 else "in_order", name + "_rows")
        partition_by = [["machine"], ["machine"], [], ["machine", "state"], ["n"], ["machine"]][index]
        order_by = ["id"] if kind.startswith("count") else []
        config = readings.config(WINDOWS[kind], NUMBERS, partition_by=partition_by, order_by=order_by)
        create_view(db, config, name, name + "_rows")
        assert_matches(db, name, model.view(config, rows), times, name)


@pytest.mark.parametrize("kind", WINDOWS)
def test_no_result_depends_on_storage_order_or_engine(pg, sqlite, kind):
    readings = Readings(kind, machines=["a", None])
    rows = [readings.next() for _ in range(300)]
    measures = [{**measure, "to_field": f"measure_{index}"} for index, measure in enumerate(MEASURES)]
    config = readings.config(WINDOWS[kind], AGGREGATES + measures)
    results = []
    for index, db in enumerate([sqlite, sqlite, pg, pg]):
        db.create_table(f"r{index}", readings.columns, map(readings.stored, rows))
        create_view(db, config, f"w{index}", f"r{index}")
        results.append(db.records(f"SELECT * FROM w{index}"))
        readings.rng.shuffle(rows)
    assert results[0]
    assert all(bag(result) == bag(results[0]) for result in results)


OVER = "OVER (PARTITION BY machine ORDER BY t)"
NUMBERED = {
    "cycle": f"wr_cycle(flag) {OVER}",
    "cycle_start": f"wr_cycle(flag, 'start') {OVER}",
    "run": f"wr_run(state) {OVER}",
    "span": f"wr_span(n > 0) {OVER}",
    "dead_band": f"wr_span(n > 5, n < -5) {OVER}",
    "span_overlap": f"wr_span(n > 0, n > 6) {OVER}",
    "session": f"wr_session(t, 12) {OVER}",
    "count": "(row_number() OVER (PARTITION BY machine ORDER BY t, id) - 1) / 7",
    "tumbling": "wr_bucket(t, '1 minute')",
}


@pytest.mark.parametrize("kind", NUMBERED)
def test_view_equals_window_function_with_group_by(db, kind):
    readings = Readings(kind)
    store(db, readings, 600)
    fields = [
        field("count"),
        field("sum", "x"),
        field("stddev_samp", "x"),
        field("min", "id"),
        field("max", "id"),
    ]
    create_view(db, readings.config(WINDOWS[kind], fields, order_by=["id"] if kind == "count" else []))
    grouped = db.rows(f"""
        SELECT machine, wr_count(*), wr_sum(x), wr_stddev_samp(x), wr_min(id), wr_max(id)
        FROM (SELECT *, {NUMBERED[kind]} AS number FROM r) AS z
        WHERE number IS NOT NULL GROUP BY machine, number""")
    assert len(grouped) > 10
    assert Counter(db.rows("SELECT machine, count, sum, stddev_samp, min, max FROM w")) == Counter(grouped)


CLOCK_CHANGES = {
    "America/New_York": 1_730_613_600,  # an hour back
    "Europe/Vienna": 1_711_846_800,  # an hour on
    "Australia/Lord_Howe": 1_712_415_600,  # half an hour back
    "America/Havana": 1_710_046_800,  # on, at midnight
    "Pacific/Apia": 1_325_239_200,  # a day skipped
}


def around_change(zone, pace):
    return Readings(zone, machines=["a"], start=(CLOCK_CHANGES[zone] - 500 * pace) * SECOND, pace=pace)


@pytest.mark.parametrize("zone", CLOCK_CHANGES)
def test_time_windows_across_a_clock_change_equal_the_model(db, zone):
    readings = around_change(zone, pace=200)
    rows = store(db, readings, 250)
    windows = [
        tumbling("1 hour", origin="00:15", emit_empty=True),
        tumbling("90 minutes"),
        tumbling("8 hours", origin="06:00"),
        tumbling("1 day"),
        sliding("2 hours", "30 minutes"),
        sliding("100 minutes", "1 hour"),
        sliding("2 days", "1 day"),
    ]
    for index, window in enumerate(windows):
        config = readings.config(
            window, [*BASIC, PATH, field("integral", "x")], time_zone=zone, order_by=["id"]
        )
        create_view(db, config, f"w{index}")
        assert_matches(db, f"w{index}", model.view(config, rows), readings.times, str(window))


@pytest.mark.parametrize("zone", CLOCK_CHANGES)
def test_sliding_view_equals_wr_hop_with_group_by(db, zone):
    readings = around_change(zone, pace=200)
    store(db, readings, 250)
    shapes = [
        ("1 hour", "15 min"),
        ("1 day", "1 hour"),
        ("1 day", "20 min"),
        ("50 min", "20 min"),
        ("20 min", "1 hour"),
    ]
    for index, (size, slide) in enumerate([*shapes, ("1 month", "1 week"), ("3 months", "1 month")]):
        create_view(db, readings.config(sliding(size, slide), BASIC, time_zone=zone), f"w{index}")
        grouped = db.rows(f"""
            SELECT h.window_start, h.window_end, wr_count(*), wr_sum(x), wr_max(x)
            FROM r, wr_hop(r.t, '{size}', '{slide}', '{zone}') AS h GROUP BY 1, 2 ORDER BY 1""")
        assert db.rows(f"SELECT t, window_end, count, sum, max FROM w{index} ORDER BY t") == grouped, (
            size,
            slide,
        )
