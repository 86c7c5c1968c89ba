"""Times at the ends of days, months and the calendar, and around a clock change."""

import pytest
from support import (
    CYCLE,
    assert_sound,
    config,
    create_stream,
    create_view,
    query_error,
    refresh,
    select,
    session,
    sliding,
    tumbling,
)

TEXT_TIMES = {"t": "text", "v": "integer"}
DENVER = {"input_zone": "America/Denver"}
EDGES = "t, window_end, sum"


@pytest.mark.parametrize(
    ("time", "size", "slide", "zone", "origin", "windows"),
    [
        ("2023-03-29 12:00", "1 month", "2 months", "UTC", "2022-12-31", [("02-28 00", "03-31 00")]),
        ("2023-03-31 00:00", "1 month", "2 months", "UTC", "2022-12-31", []),
        (
            "2023-05-30 12:00",
            "3 months",
            "1 month",
            "UTC",
            "2022-12-31",
            [("02-28 00", "05-31 00"), ("03-31 00", "06-30 00"), ("04-30 00", "07-31 00")],
        ),
        # The clock skipped the midnight of 3 September. Its window has ended by 00:30 on the 5th.
        (
            "2023-09-05 03:30",
            "2 days",
            "1 day",
            "America/Santiago",
            "00:00",
            [("09-04 03", "09-06 03"), ("09-05 03", "09-07 03")],
        ),
    ],
)
def test_a_sliding_window_ends_on_the_grid(db, time, size, slide, zone, origin, windows):
    expected = [tuple(f"2023-{edge}:00:00" for edge in window) for window in windows]
    assert db.rows(f"SELECT * FROM wr_hop('{time}', '{size}', '{slide}', '{zone}', '{origin}')") == expected
    db.create_table("r", TEXT_TIMES, [(time, 1)])
    assert (
        select(db, config(sliding(size, slide, origin=origin), time_zone=zone), "t, window_end") == expected
    )


def test_the_second_pass_of_an_hour_carries_its_offset(db):
    db.create_table("r", TEXT_TIMES, [("2023-11-05T07:30:00Z", 1), ("2023-11-05T08:30:00Z", 2)])
    hours = [
        ("2023-11-05 01:00:00", "2023-11-05 01:00:00-07:00", 1),
        ("2023-11-05 01:00:00-07:00", "2023-11-05 02:00:00", 2),
    ]
    assert select(db, config(tumbling("1 hour"), **DENVER), EDGES) == hours

    create_stream(db, config(tumbling("15 min"), **DENVER))
    upper = config(tumbling("1 hour"), {"function": "sum", "from_field": "sum", "to_field": "sum"}, **DENVER)
    create_stream(db, upper, "upper", "s")
    assert db.rows(f"SELECT {EDGES} FROM upper ORDER BY t") == hours
    db.execute("UPDATE r SET v = 20 WHERE v = 2; SELECT wr_refresh()")
    assert db.rows("SELECT sum, window_warnings IS NULL FROM upper ORDER BY t")[1] == (20, 1)
    assert db.column("SELECT sum FROM upper ORDER BY t") == [1, 20]
    assert_sound(db)
    assert_sound(db, "upper")


@pytest.mark.parametrize(
    ("window", "settings", "good", "bad"),
    [
        (tumbling("1 hour"), {}, "9999-12-31 22:59:59.999999", "9999-12-31 23:00:00"),
        (tumbling("1 month"), {}, "9999-11-30 23:59:59", "9999-12-31 23:59:59"),
        (tumbling("1 day"), DENVER, "9999-12-30 23:59:59", "9999-12-31 00:00"),
        (sliding("1 day", "12 hours"), {}, "9999-12-30 23:59:59", "9999-12-31 00:00:00"),
        (sliding("1 day", "12 hours"), {}, "0001-01-01 12:00:00", "0001-01-01 11:59:59"),
        (tumbling("1 year", origin="2000-04-01"), {}, "0001-04-01 00:00:00", "0001-01-01 00:00:00"),
        (session("1 min"), {}, "9999-12-31 23:58:59", "9999-12-31 23:59:00"),
        (CYCLE, {"input_zone": "+09:00"}, "9999-12-31 14:59:59Z", "9999-12-31 15:00:00Z"),
    ],
)
def test_a_row_whose_window_cannot_be_written_is_bad(db, window, settings, good, bad):
    rows = [("2024-01-01 00:00:00", 1, False), (good, 1, False)]
    db.create_table("r", {**TEXT_TIMES, "flag": "flag"}, rows)
    expected = select(db, config(window, **settings))
    lenient = config(window, **settings, on_record_error="send_to_error")
    create_view(db, lenient)
    create_stream(db, lenient)
    db.insert("r", [(bad, 100, False)])
    refresh(db)
    assert db.rows("SELECT * FROM w ORDER BY t") == expected
    assert db.rows(f"SELECT {EDGES} FROM s ORDER BY t") == db.rows(f"SELECT {EDGES} FROM w ORDER BY t")
    for rejects in ["w_rejects", "s_rejects"]:
        (reject,) = db.rows(f"SELECT * FROM {rejects}")
        assert bad in str(reject) and "years 1 to 9999" in str(reject)
    failure = query_error(db, config(window, **settings))
    assert bad in failure and "on_record_error" in failure


def test_a_number_may_be_the_last_instant(db):
    db.create_table("r", {"t": "integer", "v": "integer"}, [(253402300799, 1)])
    assert select(db, config(tumbling("1 hour")), "window_end") == [(253402300800,)]


@pytest.mark.parametrize(
    ("text", "pattern", "zone", "utc"),
    [
        ("31.12.2023 24:00", "%d.%m.%Y %H:%M", None, "2024-01-01 00:00:00"),
        ("2024-02-28 24:00:00.000", "%F %T%.f", None, "2024-02-29 00:00:00"),
        ("2024,069,2400", "%Y,%j,%H%M", "America/New_York", "2024-03-10 05:00:00"),
        ("2024-03-10 24", "%F %H", "America/New_York", "2024-03-11 04:00:00"),
        ("2024-03-05 13:00 PM", "%F %H:%M %p", None, "2024-03-05 13:00:00"),
        ("2024-03-05 10:00", None, "GMT-04:00", "2024-03-05 14:00:00"),
        ("2024-03-05 10:00", None, "utc +0530", "2024-03-05 04:30:00"),
        ("2024-03-05 10:00", None, "Etc/GMT-4", "2024-03-05 06:00:00"),
        ("2024-03-05 10:00:00 GMT-04:00", None, None, "2024-03-05 14:00:00"),
        ("Mar 05 10:00 GMT-04:00 2024", "%b %d %H:%M %Z %Y", None, "2024-03-05 14:00:00"),
        ("2024-03-05 10:00 GMT-0400", "%F %R %Z%z", None, "2024-03-05 14:00:00"),
        ("10:00 UTC-2024-03-05", "%R %Z-%F", None, "2024-03-05 10:00:00"),
    ],
)
def test_spellings_of_loggers(db, text, pattern, zone, utc):
    arguments = ", ".join("NULL" if part is None else f"'{part}'" for part in (text, pattern, zone))
    assert db.value(f"SELECT wr_time({arguments})") == utc


@pytest.mark.parametrize(
    ("arguments", "wanted", "misleading"),
    [
        ("'2024-03-05 24:30', '%F %H:%M'", "only in 24:00", "order of day"),
        ("'2024-03-05 01:00 PM', '%F %H:%M %p'", "%I", "order of day"),
        ("'2024-03-05 12:10 am', '%F %H:%M %p'", "%I", "order of day"),
        ("'2024-03-05 01:00 PM', '%F %H:%M'", "%I", "fraction"),
        ("'2024-03-10 02:00', NULL, 'America/New_York'", "end of its hour", "offset"),
        ("'2024-03-05', NULL, 'GMT-4'", "-04:00 west", "Etc/"),
    ],
)
def test_hints(db, arguments, wanted, misleading):
    failure = db.error(f"SELECT wr_time({arguments})")
    assert wanted in failure and misleading not in failure


def test_stamps_that_end_an_hour(db):
    db.create_table("r", TEXT_TIMES, [(f"2024-03-10 {hour:02}:00", hour) for hour in (1, 2, 4)])
    start = "datetime(t, '-1 hour')" if db.is_sqlite else "CAST(t AS timestamp) - interval '1 hour'"
    settings = config(tumbling("1 hour"), computed={"t": start}, input_zone="America/New_York")
    assert select(db, settings, "t, sum") == [(f"2024-03-10 0{hour - 1}:00:00", hour) for hour in (1, 2, 4)]
