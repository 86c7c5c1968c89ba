"""`wr_infer_time` finds the instants of a log in local time again."""

import csv
import random
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from support import config, select, tumbling

from harness import time_text

SET_BACK = {
    "Europe/Berlin": datetime(2024, 10, 27, 1, tzinfo=timezone.utc),
    "America/Havana": datetime(2024, 11, 3, 5, tzinfo=timezone.utc),
    "Australia/Lord_Howe": datetime(2024, 4, 6, 15, tzinfo=timezone.utc),  # by half an hour
}
INFER = "SELECT wr_infer_time(clock, 'Europe/Berlin') OVER (ORDER BY line) FROM log ORDER BY line"


def log(db, *clocks):
    rows = enumerate(clock and f"2024-10-27 {clock}" for clock in clocks)
    db.create_table("log", {"line": "integer", "clock": "text"}, rows)


def inferred(db):
    return [time and time[11:16] for time in db.column(INFER)]


@pytest.mark.parametrize("gaps", [[900], [1800], [0, 1, 7, 300]], ids=str)
def test_logs_of_several_zones_give_their_instants_back(db, gaps):
    rng, rows = random.Random(str(gaps)), []
    for zone, change in SET_BACK.items():
        moment = change - timedelta(hours=3)
        while (moment := moment + timedelta(seconds=rng.choice(gaps))) < change + timedelta(hours=3):
            clock = moment.astimezone(ZoneInfo(zone)).strftime("%d.%m.%Y %H:%M:%S")
            rows.append((len(rows), zone, clock, time_text(moment)))
    expected = [row[3] for row in rows]
    rng.shuffle(rows)
    db.create_table("log", {"line": "integer", "zone": "text", "clock": "text"}, [row[:3] for row in rows])
    query = """SELECT wr_infer_time(clock, zone, '%d.%m.%Y %H:%M:%S') OVER (PARTITION BY zone ORDER BY line)
               FROM log ORDER BY line"""
    assert db.column(query) == expected
    assert db.warnings(query) == []


def test_an_hourly_log_steps_back_by_repeating_a_time(db):
    log(db, "01:00", "02:00", None, "02:00", "03:00")
    assert inferred(db) == ["23:00", "00:00", None, "01:00", "02:00"]


def test_each_year_starts_with_its_first_pass(db):
    clocks = [f"{day} 02:{minute}" for day in ("2023-10-29", "2024-10-27") for minute in (40, 10)]
    db.create_table("log", {"line": "integer", "clock": "timestamp"}, enumerate(clocks))
    assert inferred(db) == ["00:40", "01:10"] * 2


def test_without_a_step_back_it_warns(db):
    log(db, "01:30", "02:30", "03:30")
    assert inferred(db) == ["23:30", "00:30", "02:30"]
    (warning,) = db.warnings(INFER)
    assert "does not step back" in str(warning)


@pytest.mark.parametrize("clocks", [("02:40", "02:20", "02:10"), ("01:00", "02:00", "02:00", "02:00")])
def test_a_second_step_back_is_an_error(db, clocks):
    log(db, *clocks)
    failure = db.error(INFER)
    assert "a second time" in failure and "PARTITION BY" in failure


@pytest.mark.parametrize("over", ["()", "(ORDER BY clock)"])
def test_rows_must_have_an_order(db, over):
    log(db, "02:30", "02:30")
    assert "ORDER BY" in db.error(f"SELECT wr_infer_time(clock, 'Europe/Berlin') OVER {over} FROM log")


def test_a_skipped_time_and_a_wrong_zone_are_errors(db):
    db.create_table("log", {"line": "integer", "clock": "text"}, [(1, "2024-03-31 02:30")])
    assert "2024-03-31 02:30" in db.error(INFER)
    assert "Europe/Berlin" in db.error(INFER.replace("Berlin", "Berlim"))


def test_the_warnings_of_a_repeated_hour_name_it_and_a_view_can_read_it(db):
    log(db, "02:15", "02:45", "02:15")
    (warning,) = db.warnings("SELECT wr_time(clock, NULL, 'Europe/Berlin') FROM log")
    assert "wr_infer_time" in str(warning)
    count = {"function": "count", "to_field": "n"}
    local = config(tumbling("1 hour"), count, time_field="clock", input_zone="Europe/Berlin")
    ((n, warning),) = select(db, local, "n, window_warnings", "log", "clock")
    assert n == 3 and "wr_infer_time" in warning
    db.execute(
        "CREATE VIEW r AS SELECT wr_infer_time(clock, 'Europe/Berlin') OVER (ORDER BY line) AS t FROM log"
    )
    assert select(db, config(tumbling("1 hour"), count), "n, window_warnings") == [(2, None), (1, None)]


def test_a_battery_cyclers_clock_agrees_with_its_elapsed_seconds(db, shared):
    lines = (shared / "data/battery/PredictionDiagnostics_000109_tztest.010").read_text().splitlines()
    records = csv.DictReader(lines[1:], delimiter="\t")
    rows = [(int(record["Rec#"]), record["DPt Time"], float(record["Test (Sec)"])) for record in records]
    db.create_table("log", {"line": "integer", "clock": "text", "elapsed": "double"}, rows)
    starts = db.column("""
        SELECT wr_seconds('2019-01-01 00:00:00Z', t) - elapsed FROM (
          SELECT elapsed,
            wr_infer_time(clock, 'America/Los_Angeles', '%m/%d/%Y %H:%M:%S') OVER (ORDER BY line) AS t
          FROM log) AS timed""")
    assert max(starts) - min(starts) < 60
