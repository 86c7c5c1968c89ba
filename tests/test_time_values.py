"""Times, durations and zones in each of their spellings."""

import re

import pytest

TEN = "2024-03-05 10:00:00"

TIMES = {
    "2024-03-05T10:00:00": TEN,
    "2024-03-05t10:00:00z": TEN,
    "2024-03-05 10:00": TEN,
    "2024-03-05 10:00:00 UTC": TEN,
    "2024-03-05 12:00:00+02": TEN,
    "2024-03-05 12:00+0200": TEN,
    "2024-03-05 04:30:00 -05:30": TEN,
    "2024/03/05 10:00:00": TEN,
    "2024-3-5 10:0:0": TEN,
    "20240305T100000Z": TEN,
    "  2024-03-05   10:00:00\r": TEN,
    "2024-03-05 10:00 AM": TEN,
    "2024-03-05 12:30 am": "2024-03-05 00:30:00",
    "2024-03-05 1:30:00 PM": "2024-03-05 13:30:00",
    "2024-03-05": "2024-03-05 00:00:00",
    "2024-03-04 24:00:00": "2024-03-05 00:00:00",
    "2016-12-31 23:59:60": "2017-01-01 00:00:00",
    "2024-03-05 10:00:00.5": f"{TEN}.500",
    "2024-03-05 10:00:00,25": f"{TEN}.250",
    "2024-03-05 10:00:00.000001": f"{TEN}.000001",
    "2024-03-05 10:00:00.123456789": f"{TEN}.123457",
    "2024-03-05 09:59:59.9999999": TEN,
    "0001-01-01": "0001-01-01 00:00:00",
    "9999-12-31 23:59:59.999999": "9999-12-31 23:59:59.999999",
    "1709632800": TEN,
    1709632800: TEN,
    1709632800.000001: f"{TEN}.000001",
    -0.5: "1969-12-31 23:59:59.500",
    "": None,
    " n/a ": None,
    None: None,
}

FORMATTED = [
    (TEN, "ISO", TEN),
    (1709632800, "unix", TEN),
    (1709632800123, "unix_ms", f"{TEN}.123"),
    ("1709632800123456", "unix_us", f"{TEN}.123456"),
    (2460374.5 + 10 / 24, "julian", TEN),
    ("05/03/2024 10:00", "%d/%m/%Y %H:%M", TEN),
    ("3/5/24 10:00:00 AM", "%m/%d/%y %I:%M:%S %p", TEN),
    ("5 Mar 2024 11:00 +0100", "%d %b %Y %H:%M %z", TEN),
    ("05.03.2024 10:00:00.5", "%d.%m.%Y %H:%M:%S.%f", f"{TEN}.500"),
    ("05.03.2024 10:00:00.5", "%d.%m.%Y %H:%M:%f", f"{TEN}.500"),
    ("05.03.2024 10:00:00", "%d.%m.%Y %T%.f", TEN),
    ("05.03.2024", "%d.%m.%Y", "2024-03-05 00:00:00"),
    ("2024-03", "%Y-%m", "2024-03-01 00:00:00"),
    (2024030510, "%Y%m%d%H", TEN),
    ("10:00:00", "%H:%M:%S", "1970-01-01 10:00:00"),
]

REFUSED = [
    ("03/05/2024 10:00", None, "'%d/%m/%Y %H:%M' or '%m/%d/%Y %H:%M'"),
    ("03/05/2024", None, '"time_format" in a view, or with wr_time'),
    ("31.01.24", None, "'%d.%m.%y'"),
    ("24-03-05", None, "never guessed"),
    ("20240305", None, "'%Y%m%d' or 'unix'"),
    (20240305100000, None, "'%Y%m%d%H%M%S'"),
    (1709632800000, None, "unix_ms"),
    (float("inf"), None, "years 1 to 9999"),
    ("0000-12-31", None, "years 1 to 9999"),
    ("2023-02-29", None, "not a date on the calendar"),
    ("2024-03-05 25:00:00", None, "no valid time of day"),
    ("2024-03-05-10", None, "no valid time of day"),
    ("2024-03-05 10:00:00 EST", None, "input_zone"),
    ("10:00:00", None, "without a date"),
    ("timestamp", None, "repeated header row"),
    ("2024-03-05 10:00:00;72", None, "several cells"),
    (5, "iso", "is a number"),
    (TEN, "unix_ms", "is not a number"),
    ("05/03/24", "%d/%m/%Y", "%y for one of two"),
    ("13/13/2024", "%d/%m/%Y", "order of day and month"),
    ("05/03/2024 10:00", "%d/%m/%Y", "whole text"),
    ("2024-03-05 10:00 EST", "%F %R %Z", "does not fit"),
    ("2024-03-05", "%Y-%M-%d", "%m the month"),
    ("2024-03-05 01:00", "%F %I:%M", "without %p"),
    ("2024-03-05", "%Q", "unknown % code"),
    ("2024-03-05", "YYYY-MM-DD", "strftime pattern"),
]

SECONDS = {
    "90 seconds": 90,
    "15 min": 900,
    "15m": 900,
    "15 MINS": 900,
    "1h30m": 5400,
    "1 hour, 30 minutes": 5400,
    "1.5 hours": 5400,
    "500 ms": 0.5,
    "250us": 0.00025,
    "1 day": 86400,
    "1 day 02:00:00": 93600,
    "2 weeks": 14 * 86400,
    "3 months": 90 * 86400,
    "1 year": 365 * 86400,
    "00:15:00": 900,
    "36:00:00.5": 129600.5,
    "PT15M": 900,
    "P1DT0.5S": 86400.5,
    "P1M": 31 * 86400,
    "900": 900,
    900: 900,
    0.1: 0.1,
}

BAD_DURATIONS = {
    "soon": "not a duration",
    "1 hour 30": "not a duration",
    "1M": "not a duration",
    "P": "not a duration",
    "00:75:00": "not a duration",
    "-5 min": "negative",
    -5: "negative",
    0: "above 0",
    "1 month 1 day": "mixes months",
    "0.5 months": "mixes months",
    "0.5 us": "microsecond",
    "10001 years": "limit of 10,000 years",
    1e300: "limit of 10,000 years",
}


def test_spellings_of_times(db):
    assert {time: db.value("SELECT wr_time(?)", time) for time in TIMES} == TIMES


def test_formats(db):
    for value, pattern, expected in FORMATTED:
        assert db.value("SELECT wr_time(?, ?)", value, pattern) == expected, pattern


def test_refusals_name_their_cause(db):
    for value, pattern, cause in REFUSED:
        error = db.error("SELECT wr_time(?, ?)", value, pattern)
        assert "wr_time: " in error and cause in error, (value, error)


def test_spellings_of_durations(db):
    length = "SELECT wr_bucket_end(?, ?, 'UTC', '1970-01-01')"
    assert {duration: db.value(length, 0.0, duration) for duration in SECONDS} == SECONDS


def test_bad_durations(db):
    for duration, cause in BAD_DURATIONS.items():
        assert cause in db.error("SELECT wr_bucket(0, ?)", duration), duration


def test_zones(db):
    for zone, expected in {
        "Europe/Berlin": "09:00",
        "aSIA/kathmandu": "04:15",
        "+05:30": "04:30",
        "-08": "18:00",
        "utc": "10:00",
        None: "10:00",
    }.items():
        assert db.value("SELECT wr_time(?, NULL, ?)", TEN, zone) == f"2024-03-05 {expected}:00"
    assert db.value("SELECT wr_time(?, NULL, 'Asia/Tokyo')", f"{TEN}Z") == TEN
    assert "Europe/Berlin" in db.error("SELECT wr_time(?, NULL, 'berlin')", TEN)
    assert "+05:30" in db.error("SELECT wr_time(?, NULL, 'UTC+2')", TEN)


def test_a_time_shown_twice_is_the_earlier_and_warns_once(db):
    db.create_table("t", {"shown": "text"}, [(f"2024-11-03 01:{minute}",) for minute in range(10, 60)])
    query = "SELECT min(wr_time(shown, 'iso', 'America/New_York')) FROM t"
    [warning] = db.warnings(query)
    assert "2024-11-03 01:10:00 twice" in warning
    assert db.value(query) == "2024-11-03 05:10:00"


def test_a_skipped_time_is_refused_but_a_day_always_begins(db):
    assert "skips it" in db.error("SELECT wr_time('2024-03-10 02:30', NULL, 'America/New_York')")
    assert db.value("SELECT wr_time('2018-11-04', NULL, 'America/Sao_Paulo')") == "2018-11-04 03:00:00"


def test_seconds(db):
    db.create_table("t", {"ts": "time"}, [(TEN,)])
    assert db.row(
        """SELECT wr_seconds(ts, '2024-03-05 12:00:00.1+02'), wr_seconds(ts, 1709632799), wr_seconds(3, 10),
                  wr_seconds('0001-01-01', '9999-12-31 23:59:59.3'), wr_seconds(ts, NULL) FROM t"""
    ) == (0.1, -1.0, 7.0, 315537897599.3, None)


def test_version(db):
    assert re.fullmatch(r"\d+\.\d+\.\d+ \(tzdata 20\d\d[a-z]\)", db.value("SELECT wr_version()"))


@pytest.mark.parametrize("time", ["timestamptz 'infinity'", "timestamp '-infinity'", "date 'infinity'"])
def test_infinity_is_no_time(pg, time):
    times = f"(VALUES ('2024-01-01'), ({time})) AS t(ts)"
    assert pg.error(f"SELECT wr_bucket(ts, '1 day') FROM {times}").sqlstate == "22008"


def test_intervals(pg):
    for size in ["90 minutes", "1 day", "1 day 2 hours", "2 weeks", "3 months"]:
        bucket = f"wr_bucket(timestamptz '{TEN}Z', {{}} '{size}', 'Europe/Berlin')"
        assert pg.value(f"SELECT {bucket.format('interval')} = {bucket.format('text')}")
    assert "mixes months" in pg.error("SELECT wr_bucket(now(), interval '1 month 1 day')")
