"""Calendar windows in views. `test_lookups.py` sets random calendars against the model."""

import pytest
from support import config, create_stream, create_view, field, query_error, refusal, select

SHIFTS = {"type": "calendar", "table": "shifts", "from": "starts", "until": "ends", "columns": ["shift"]}
SHOWN = "t, window_end, shift, sum, window_complete"


@pytest.fixture
def shifts(db):
    db.create_table(
        "r", {"t": "integer", "v": "integer"}, [(5, 1), (10, 2), (19, 4), (20, 8), (45, 16), (52, 32)]
    )
    entries = [
        (0, 5, "before"),
        (10, 20, "early"),
        (15, 25, "overlap"),
        (30, 40, "idle"),
        (50, None, "open"),
        (60, 70, "after"),
    ]
    db.create_table("shifts", {"starts": "integer", "ends": "integer", "shift": "text"}, entries)
    return db


def test_each_entry_is_a_window(shifts):
    assert select(shifts, config(SHIFTS), SHOWN) == [
        (10, 20, "early", 6, 1),
        (15, 25, "overlap", 12, 1),
        (50, 52, "open", 32, 0),
    ]


def test_empty_windows_as_on_the_grid(shifts):
    between = select(shifts, config({**SHIFTS, "emit_empty": True}), "shift")
    assert between == [("early",), ("overlap",), ("idle",), ("open",)]
    assert select(shifts, config({**SHIFTS, "emit_empty": "until_now"}), "shift") == [*between, ("after",)]


def test_without_until_an_entry_lasts_to_the_next(shifts):
    window = {key: value for key, value in SHIFTS.items() if key != "until"}
    assert select(shifts, config(window), "t, window_end, sum") == [
        (0, 10, 1),
        (10, 15, 2),
        (15, 30, 12),
        (30, 50, 16),
        (50, 60, 32),
    ]


def test_local_times_across_a_change_of_the_clock(db):
    db.create_table("r", {"t": "time", "v": "integer"}, [("2024-10-27 00:00:00+00:00", 1)])
    columns = {"starts": "text", "ends": "text", "shift": "text"}
    db.create_table("shifts", columns, [("2024-10-26 22:00", "2024-10-27 06:00", "night")])
    settings = config(SHIFTS, field("duration"), input_zone="Europe/Berlin")
    assert select(db, settings, "duration") == [(9 * 3600.0,)]


@pytest.mark.parametrize(
    ("entry", "reason"), [((9, 8, "odd"), "ends before it starts"), ((None, 8, "odd"), "has no start")]
)
def test_a_bad_entry_is_a_bad_row(shifts, entry, reason):
    shifts.insert("shifts", [entry])
    failure = query_error(shifts, config(SHIFTS))
    assert f'calendar "shifts": an entry {reason}' in failure
    assert "odd" in failure
    create_view(shifts, config(SHIFTS, on_record_error="send_to_error"))
    assert shifts.value("SELECT count(*) FROM w") == 3
    assert shifts.column("SELECT record FROM w_rejects") == [{"shift": "odd", "starts": entry[0], "ends": 8}]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"on": {"shift": "v"}}, '"v" is not a partition field'),
        ({"from": None}, '"from" is missing'),
        ({"columns": ["shifts"]}, 'calendar "shifts": it has no column "shifts"'),
        ({"columns": ["shift", "shift"]}, 'another output has the name "shift"'),
    ],
)
def test_errors_in_a_config(shifts, keys, expected):
    assert expected in refusal(shifts, config({**SHIFTS, **keys}))


def test_a_view_that_is_a_calendar_cannot_be_dropped(shifts):
    create_view(shifts, config(SHIFTS), "cut")
    create_view(shifts, config({"type": "calendar", "table": "cut", "from": "t", "until": "window_end"}))
    assert shifts.column("SELECT sum FROM w ORDER BY t") == [6, 12]
    assert "w reads cut" in shifts.error("SELECT wr_drop('cut')")


def test_a_chart_of_shifts(shifts):
    create_view(shifts, config(SHIFTS))
    assert "32" in shifts.value("SELECT wr_chart('w', 'sum')")


@pytest.mark.parametrize("create", [create_view, create_stream])
def test_tables_in_a_zone_of_their_own(db, create):
    """The clocks in Berlin go forward at 01:00 UTC, so that night's shift has seven hours."""
    hours = [(f"2024-03-{30 + hour // 24} {hour % 24:02}:30:00", 1) for hour in range(18, 36)]
    db.create_table("r", {"t": "text", "v": "integer"}, hours)
    plan = [
        ("2024-03-30 22:00", "2024-03-31 06:00", "night"),
        ("2024-03-31 06:00", "2024-03-31 08:00", "day"),
    ]
    db.create_table("shifts", {"starts": "text", "ends": "text", "shift": "text"}, plan)
    db.create_table("stops", {"starts": "text", "ends": "text"}, [("2024-03-30 18:00", "2024-03-30 20:00")])
    stop = {"table": "stops", "from": "starts", "until": "ends", "input_zone": "America/New_York"}
    fields = field("count"), field("count", to="stopped", filter="stop.starts IS NOT NULL")
    create(db, config({**SHIFTS, "input_zone": "Europe/Berlin"}, *fields, lookups={"stop": stop}), "x")
    assert db.rows("SELECT t, window_end, count, stopped FROM x ORDER BY t") == [
        ("2024-03-30 21:00:00", "2024-03-31 04:00:00", 7, 2),
        ("2024-03-31 04:00:00", "2024-03-31 06:00:00", 2, 0),
    ]
