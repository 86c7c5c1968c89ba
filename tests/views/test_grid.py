"""Windows that are closed on the right, cumulative windows, and a zone for each partition."""

import pytest
from scenarios import (
    BASIC,
    FIELDS,
    GRIDS,
    NEW_YORK_CHANGE,
    NUMBERS,
    TIMES,
    ZONED_GRIDS,
    ZONES,
    Readings,
    assert_matches,
)
from support import SIMPLE, config, create_view, cumulative, field, query_error, refusal, select, tumbling

import model
from model import SECOND

from .test_random import CLOCK_CHANGES, around_change, store


@pytest.mark.parametrize("kind", GRIDS)
def test_view_equals_model(db, kind):
    cases = [("native", FIELDS["aggregates"]), ("seconds", FIELDS["measures"]), ("spellings", NUMBERS)]
    for (name, fields), order in zip(cases, ["shuffled", "one_late", "in_order"], strict=True):
        readings = Readings((kind, name), TIMES[name], machines=["a", None])
        rows = store(db, readings, 200, order, name + "_rows")
        grid = readings.config(GRIDS[kind], fields, order_by=["id"] if name == "native" else [])
        create_view(db, grid, name, name + "_rows")
        assert_matches(db, name, model.view(grid, rows), readings.times, name)


@pytest.mark.parametrize("zone", CLOCK_CHANGES)
def test_across_a_clock_change_a_view_equals_the_model(db, zone):
    readings = around_change(zone, pace=900)
    rows = store(db, readings, 80)
    windows = [
        cumulative("1 day", "1 hour"),
        cumulative("8 hours", "90 minutes", origin="06:00", closed="right", emit_empty=True),
        cumulative("7 days", "1 day"),
        tumbling("30 minutes", closed="right"),
    ]
    for index, window in enumerate(windows):
        grid = readings.config(window, [*BASIC, field("integral", "x")], time_zone=zone, order_by=["id"])
        create_view(db, grid, f"w{index}")
        assert_matches(db, f"w{index}", model.view(grid, rows), readings.times, str(window))


@pytest.mark.parametrize("order", ["shuffled", "in_order"])
@pytest.mark.parametrize("kind", ZONED_GRIDS)
def test_each_partition_follows_its_own_zone(db, kind, order):
    readings = Readings(kind, machines=ZONES, start=NEW_YORK_CHANGE - 100_000 * SECOND, pace=300)
    rows = store(db, readings, 200, order)
    fields = [*BASIC, field("integral", "x")]
    grid = readings.config(ZONED_GRIDS[kind], fields, time_zone={"field": "machine"}, order_by=["id"])
    create_view(db, grid)
    assert_matches(db, "w", model.view(grid, rows), readings.times)


def test_a_meters_step_counts_in_the_interval_that_it_ends(db):
    db.create_table("r", SIMPLE, [(0, 100), (10, 103), (20, 108), (25, 109)])
    hours = config(tumbling(10, closed="right"), field("increase", "v"), field("count"))
    found = select(db, hours, "t, window_end, increase, count")
    assert found == [(-10, 0, 0, 1), (0, 10, 3, 1), (10, 20, 5, 1), (20, 30, 1, 1)]


def test_a_month_grows_by_the_week(db):
    rows = [("2024-02-06 12:00:00", 1), ("2024-02-19 00:00:00", 2), ("2024-02-29 23:00:00", 4)]
    db.create_table("r", {"t": "time", "v": "integer"}, rows)
    found = select(db, config(cumulative("1 month", "1 week")), "t, window_end, sum", order="window_end")
    ends = [("02-12", 1), ("02-19", 1), ("02-26", 3), ("03-01", 7)]
    assert found == [("2024-02-01 00:00:00", f"2024-{day} 00:00:00", total) for day, total in ends]


def test_steps_between_seconds_make_the_times_fractions(db):
    db.create_table("r", SIMPLE, [(0, 1)])
    assert select(db, config(cumulative(1, 0.5)), "window_end", order="window_end") == [(0.5,), (1.0,)]


SITES = {"t": "time", "site": "text", "zone": "text", "v": "integer"}
NOON = "2024-03-05 12:00:00"


def test_a_zone_may_be_computed_from_the_partition(db):
    db.create_table("r", SITES, [(NOON, "east", None, 1), (NOON, "west", None, 2)])
    computed = {"tz": "CASE site WHEN 'east' THEN '+05:30' ELSE 'America/Denver' END"}
    days = config(tumbling("1 day"), partition_by="site", computed=computed, time_zone={"field": "tz"})
    assert select(db, days, "t, site") == [("2024-03-04 18:30:00", "east"), ("2024-03-05 07:00:00", "west")]


@pytest.mark.parametrize(
    ("zone", "words"), [(None, "the time zone is NULL"), ("Europe/Viena", "Europe/Vienna")]
)
def test_a_row_without_a_true_zone_is_bad(db, zone, words):
    db.create_table("r", SITES, [(NOON, "a", "UTC", 1), (NOON, "b", zone, 2), (NOON, "b", zone, 4)])
    days = config(tumbling("1 day"), partition_by=["site", "zone"], time_zone={"field": "zone"})
    assert words in query_error(db, days)
    assert select(db, {**days, "on_record_error": "discard"}, "site, sum") == [("a", 1)]


@pytest.mark.parametrize(
    ("window", "settings", "words"),
    [
        ({"type": "cumulative", "size": "1 day"}, {}, ['"step" is missing']),
        (cumulative("1 hour", "1 day"), {}, ["$.window.step", "longer than the size"]),
        (cumulative("1 hour", 0), {}, ["$.window.step", "above 0"]),
        (cumulative("1 year", "1 s"), {}, ["$.window.step", "the limit is 100,000"]),
        (tumbling(10, step=5), {}, ["$.window.step", "a cumulative window"]),
        (tumbling(10, closed="both"), {}, ["$.window.closed", "right"]),
        ({"type": "session", "gap": 5, "closed": "right"}, {}, ["$.window.closed", "tumbling"]),
        (tumbling(10), {"time_zone": {"column": "zone"}}, ["$.time_zone.column", "field"]),
        (tumbling(10), {"time_zone": {"field": "zon"}}, ["$.time_zone.field", "has no column"]),
        (tumbling(10), {"time_zone": {"field": "zone"}}, ["$.time_zone.field", "partition_by"]),
        (
            tumbling(10),
            {"time_zone": {"field": "tz"}, "partition_by": "site", "computed": {"tz": "site || zone"}},
            ["$.time_zone.field", "zone", "can differ from row to row"],
        ),
        (
            {"type": "session", "gap": 5},
            {"time_zone": {"field": "zone"}, "partition_by": "zone"},
            ["$.time_zone.field", "only tumbling"],
        ),
    ],
)
def test_a_grid_that_cannot_be_is_refused(db, window, settings, words):
    db.create_table("r", SITES)
    failure = refusal(db, config(window, **settings))
    assert all(word in failure for word in words), failure


def test_a_zone_is_looked_up_by_the_partition_and_not_by_time(db):
    db.create_table("r", SITES, [(NOON, site, None, 1) for site in ("east", "west", "east", "west")])
    zones = [("east", "Asia/Tokyo", NOON), ("west", "America/Denver", NOON)]
    db.create_table("sites", {"name": "text", "zone": "text", "since": "time"}, zones)
    site = {"table": "sites", "on": {"name": "site"}}
    days = config(tumbling("1 day"), partition_by="site", lookups={"s": site}, time_zone={"field": "s.zone"})
    assert select(db, days, "t, sum") == [("2024-03-04 15:00:00", 2), ("2024-03-05 07:00:00", 2)]
    for changed in [{"lookups": {"s": {**site, "from": "since"}}}, {"partition_by": []}]:
        assert "can differ from row to row" in refusal(db, {**days, **changed})
