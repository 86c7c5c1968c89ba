"""Columns of text, as an imported file has them, used as numbers, times and flags."""

import pytest
from support import CYCLE, config, create_view, field, query_error, refusal, select, tumbling

from harness import exact

ONE = tumbling(1000)
DAILY = tumbling("1 day")


def numbered(db, values):
    db.create_table("r", {"t": "integer", "v": "text"}, list(enumerate(values)))


def timed(db, times):
    db.create_table(
        "r", {"t": "text", "v": "integer"}, [(time, 2**index) for index, time in enumerate(times)]
    )


def any_error(db, settings):
    """The error from creating the view or, if that works, from reading it."""
    try:
        create_view(db, settings, "failing")
    except db.Error as error:
        return db.failure(error)
    return db.error("SELECT * FROM failing")


@pytest.mark.parametrize(
    ("values", "greatest"),
    [
        (["9", "10"], 10),
        ([" 9 ", "10", "", "NA", "n/a", "#N/A", "null", "None", "NaN", None], 10),
        (["9", "10", "0.5"], 10.0),
        (["9", "1e1"], 10.0),
        (["0", "-3", "9007199254740993"], 9007199254740993),
        (["9", "10", "007"], "10"),
        (["9", "10000000000000000000"], "10000000000000000000"),
        (["9", "10", "x"], "x"),
    ],
    ids=str,
)
def test_a_column_is_a_number_when_all_its_values_are(db, values, greatest):
    numbered(db, values)
    settings = config(ONE, field("last", "v"), order_by=["v"], computed={"zero": "0"}, time_field="zero")
    assert exact(select(db, settings, "last", order="1")) == exact([(greatest,)])


def test_a_number_column_is_a_number_in_the_sql_of_the_config(db):
    numbered(db, ["9", "128", "1000", "N/A"])
    fields = [field("sum", expression="v / 2.0", filter="v >= 128", type="double"), field("count", "big")]
    settings = config(ONE, *fields, computed={"big": "CASE WHEN v > 200 THEN v END"}, filter="v > 10")
    assert select(db, settings, "sum, count") == [(564, 1)]


def test_field_types_overrides_the_data(db):
    numbered(db, ["9", "10", "010"])
    assert select(db, config(ONE, field("unique", "v", "u"), field_types={"v": "number"}), "u") == [
        ([9, 10],)
    ]
    db.execute("DELETE FROM r WHERE v = '010'")
    as_text = config(ONE, field("count"), partition_by=["v"], field_types={"v": "text"})
    assert select(db, as_text, "v", order="v") == [("10",), ("9",)]


def test_two_spellings_of_a_number_are_one_partition(db):
    numbered(db, ["1", "1.0", " 1", "2"])
    assert select(db, config(ONE, field("count"), partition_by=["v"]), "v, count", order="v") == [
        (1, 3),
        (2, 1),
    ]


def test_a_fraction_that_arrives_in_a_column_of_integers_is_not_cut(db):
    numbered(db, ["1", "2"])
    create_view(db, config(ONE))
    db.insert("r", [(5, "0.5")])
    assert db.value("SELECT sum FROM w") == 3.5


def test_an_empty_column_can_be_summed_later(db):
    numbered(db, [])
    create_view(db, config(ONE))
    db.insert("r", [(5, "0.5"), (6, "2")])
    assert db.value("SELECT sum FROM w") == 2.5


@pytest.mark.parametrize(("value", "cause"), [("72,5", "decimal"), ("72 °F", "unit"), ("v", "header")])
def test_text_that_is_no_number_is_an_error_with_its_likely_cause(db, value, cause):
    numbered(db, ["1", value])
    failure = any_error(db, config(ONE))
    assert value in failure and cause in failure


def test_decimal_comma(db):
    numbered(db, ["72,5", "1.234,5", "-3"])
    fields = [field("sum", "v"), field("max", "v"), field("count", filter="v > 100")]
    assert select(db, config(ONE, *fields, decimal=","), "sum, max, count") == [(1304, 1234.5, 1)]


def test_a_decimal_point_under_decimal_comma_is_an_error(db):
    numbered(db, ["72,5", "72.5"])
    assert "72.5" in any_error(db, config(ONE, decimal=","))


def test_flags_in_every_spelling(db):
    true = ["true", "T", "Yes", "y", "ON", "1", "1.0", " 1 "]
    false = ["false", "F", "no", "N", "off", "0", "0.0", "", None, "N/A"]
    db.create_table("r", {"t": "integer", "flag": "text"}, list(enumerate(false + true)))
    assert select(db, config(CYCLE, field("count")), "count") == [(11,)] + [(1,)] * 7


def test_a_number_other_than_0_or_1_is_no_flag(db):
    db.create_table("r", {"t": "integer", "flag": "integer"}, [(1, 0), (2, 1), (3, 129)])
    assert "129" in query_error(db, config(CYCLE, field("count")))


def test_times_sort_by_instant_whatever_their_spelling(db):
    timed(db, ["2024-01-02T01:00:00+02:00", "2024/1/1 9:05", "2024-01-01 23:30:00.5Z", "2024-01-01"])
    fields = [field("custom", lift="CAST(v AS text)", combine="a || b"), field("min", "t"), field("max", "t")]
    ((start, order, least, greatest),) = select(
        db, config(DAILY, *fields), "t, custom, wr_time(min), wr_time(max)"
    )
    assert (start, order) == ("2024-01-01 00:00:00", "8214")
    assert (least, greatest) == ("2024-01-01 00:00:00", "2024-01-01 23:30:00.500")


def test_day_first_and_month_first_are_never_guessed(db):
    timed(db, ["03/04/2024 10:00"])
    failure = any_error(db, config(DAILY))
    assert "03/04/2024" in failure and "time_format" in failure
    assert select(db, config(DAILY, time_format="%d/%m/%Y %H:%M"), "t") == [("2024-04-03 00:00:00",)]
    assert select(db, config(DAILY, time_format="%m/%d/%Y %H:%M"), "t") == [("2024-03-04 00:00:00",)]


def test_milliseconds_are_not_taken_for_seconds(db):
    timed(db, ["1700000000123"])
    assert "unix_ms" in any_error(db, config(tumbling(1)))
    assert select(db, config(tumbling(1), time_format="unix_ms"), "t, window_end") == [
        (1700000000000, 1700000001000)
    ]


@pytest.mark.parametrize("kind", ["text", "timestamp"])
def test_input_zone_is_the_zone_of_input_output_and_grid(db, kind):
    db.create_table(
        "r", {"t": kind, "v": "integer"}, [("2024-11-03 00:30:00", 1), ("2024-11-03 23:30:00", 2)]
    )
    settings = config(DAILY, field("sum", "v"), field("duration"), input_zone="America/New_York")
    assert select(db, settings, "t, window_end, sum, duration") == [
        ("2024-11-03 00:00:00", "2024-11-04 00:00:00", 3, 25 * 3600)
    ]
    assert select(db, {**settings, "time_zone": "UTC"}, "t, sum") == [
        ("2024-11-02 20:00:00", 1),
        ("2024-11-03 19:00:00", 2),
    ]


def test_a_local_time_shown_twice_is_the_earlier_with_a_warning(db):
    timed(db, ["2024-11-03 01:30:00", "2024-11-03 05:45:00Z", "2024-11-03 09:00:00"])
    settings = config(tumbling("1 hour"), input_zone="America/New_York")
    (total, warning), clean = select(db, settings, "sum, window_warnings")
    assert total == 3 and "twice" in warning
    assert clean == (4, None)


def test_field_names_match_loosely_and_keep_the_spelling_of_the_source(db):
    db.create_table(
        "r", {"\ufeffTimestamp": "integer", " Machine ": "text", "TEMP": "integer"}, [(1, "a", 5)]
    )
    create_view(db, {"window": ONE, "partition_by": ["machine"], "fields": [field("sum", "Temp")]})
    assert db.names("SELECT * FROM w")[:3] == ["\ufeffTimestamp", " Machine ", "sum"]
    assert db.row("SELECT * FROM w")[:3] == (0, "a", 5)


def test_an_exact_name_wins_and_an_ambiguous_one_is_refused(db):
    db.create_table("r", {"t": "integer", "temp": "integer", "temp ": "integer"}, [(1, 1, 2)])
    assert select(db, config(ONE, field("sum", "temp ")), "sum") == [(2,)]
    assert "TEMP" in refusal(db, config(ONE, field("sum", "TEMP")))
