"""Regressions, histograms, sketches and `by` as fields."""

import pytest
from scenarios import QUICK_WINDOWS, STATISTICS, TIMES, WINDOWS, Readings, assert_matches
from support import config, create_view, field, query_error, refusal, select, tumbling

import model

DAY = tumbling("1 day")
COLUMNS = {"t": "time", "v": "double", "lab": "text"}
ROWS = [
    ("2024-03-31 00:00:00", 20, "31.03.2024 01:00"),
    ("2024-03-31 01:00:00", 26, "31.03.2024 03:00"),
    ("2024-03-31 02:00:00", 26, "31.03.2024 04:00"),
    ("2024-03-31 03:00:00", None, None),
]


@pytest.mark.parametrize("kind", QUICK_WINDOWS)
def test_view_equals_model(db, kind):
    for name, times in list(TIMES.items())[len(kind) % 2 :: 2]:
        readings = Readings((kind, name), times)
        rows = [readings.next() for _ in range(150)]
        stored = readings.rng.sample(rows, len(rows))
        db.create_table(f"{name}_rows", readings.columns, map(readings.stored, stored))
        settings = readings.config(WINDOWS[kind], STATISTICS, order_by=["id"])
        create_view(db, settings, name, f"{name}_rows")
        assert_matches(db, name, model.view(settings, rows), times, name)


def test_the_time_of_the_peak(db):
    db.create_table("r", COLUMNS, ROWS)
    fields = [field("last", "t", by="v"), field("first", "t", by="v"), field("first", "v", "early", by="t")]
    assert select(db, config(DAY, *fields), "last, first, early") == [(ROWS[2][0], ROWS[0][0], 20)]


def test_by_orders_text_as_what_it_spells(db):
    rows = [(1, "9", "2024-01-01 12:00+05:00", "b"), (2, "10", "2024-01-01 08:00Z", "a"), (3, "", "NA", "")]
    db.create_table("r", {"t": "integer", "n": "text", "due": "text", "lot": "text"}, rows)
    fields = [field("last", "t", name, by=name) for name in ("n", "due", "lot")]
    assert select(db, config(DAY, *fields), "n, due, lot") == [(2, 2, 1)]


def test_by_refuses_dates_that_would_order_as_text(db):
    db.create_table("r", COLUMNS, ROWS)
    assert "31.03.2024" in query_error(db, config(DAY, field("last", "v", by="lab")))


def test_another_time_as_x_is_read_in_the_configs_zone_and_format(db):
    """The clocks go forward between the first two rows, which are one hour apart."""
    db.create_table(
        "r", {"t": "text", "v": "double", "lab": "text"}, [(ROWS[0][2], *row[1:]) for row in ROWS]
    )
    slope = field("slope", "v", x_field="lab", unit="1 hour")
    settings = config(DAY, slope, input_zone="Europe/Berlin", time_format="%d.%m.%Y %H:%M")
    assert select(db, settings, "slope") == [(3,)]


def test_an_x_that_cannot_be_read_makes_a_bad_row(db):
    db.create_table(
        "r", {"t": "integer", "v": "double", "x": "text"}, [(1, 1, "1"), (2, 9, "?"), (3, 5, "3")]
    )
    slope = field("slope", "v", x_field="x")
    assert '"?" is not a number' in query_error(db, config(DAY, slope))
    assert select(db, config(DAY, slope, field("count"), on_record_error="discard"), "slope, count") == [
        (2, 2)
    ]


def test_states_of_fields_are_those_of_sql_and_roll_up(db):
    db.create_table("r", COLUMNS, ROWS)
    calls = {
        "corr(v, t)": field("corr", "v"),
        "last(v, v)": field("last", "v", by="v"),
        "histogram(v, 20, 30, 2)": field("histogram", "v", low=20, high=30, bins=2),
        "circular_mean(v, 24)": field("circular_mean", "v", period=24),
        "approx_quantile(v, 1, 0.125)": field("approx_quantile", "v", q=1, error=0.125),
        "approx_count_distinct(v)": field("approx_count_distinct", "v"),
    }
    states = [{**each, "state": True} for each in (*calls.values(), field("slope", "v", unit="1 hour"))]
    create_view(db, config(tumbling("2 hours"), *states))
    for call, each in calls.items():
        direct = db.value(f"SELECT wr_{call.replace('(', '_state(')} FROM r")
        assert db.value(f"SELECT wr_merge({each['to_field']}) FROM w") == direct, call
    merges = [field("merge", name, name) for name in ("slope", "histogram")]
    assert select(db, config(DAY, *merges), "slope, histogram", "w") == [(3, [0, 1, 2, 0])]
    assert "unit = 3600" in db.error("SELECT wr_combine(wr_merge(slope), wr_slope_state(1, 1)) FROM w")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (field("histogram", "v", low=0, high=1), 'the key "bins" is missing'),
        (field("histogram", "v", low=0, high=1, bins=2.5), "bins must be a whole number"),
        (field("histogram", "v", low=1, high=0, bins=2), "low must be below high"),
        (field("approx_quantile", "v", q=0.5, error="1%"), "error: expected a number"),
        (field("slope", "v", x_field="v", x_expression="v"), 'only one of "x_field" and "x_expression"'),
        (field("slope", "v", unit=0), "a duration above 0"),
        (field("corr", "v", unit=60), "unit"),
        (field("max", "v", by="t"), "It is a key of first or last"),
        (field("last", "v", by="peak"), "peak"),
        (field("downsample", "v"), "downsample"),
    ],
)
def test_refusals(db, keys, cause):
    db.create_table("r", COLUMNS, ROWS)
    assert cause in refusal(db, config(DAY, keys))
