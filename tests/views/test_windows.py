"""Known answers for each kind of window, and the automatic columns."""

import time

import pytest
from support import (
    CYCLE,
    FLAGGED,
    SIMPLE,
    SUM,
    config,
    create_view,
    field,
    refusal,
    select,
    session,
    sliding,
    tumbling,
)

SHAPE = "t, window_end, sum, window_complete"
FLINK = [(5, 4), (7, 2), (9, 5), (11, 3), (13, 1), (17, 6)]
LEVELS = list(enumerate([90, 101, 97, 102, 94, 96, 103]))
ALARM = {"type": "span", "opens": "v > 100", "closes": "v < 95"}

CASES = {
    "tumbling": (tumbling(10), FLINK, [(0, 10, 11, 1), (10, 20, 10, 1)]),
    "rolling": ({"type": "rolling", "size": "10 s"}, FLINK, [(0, 10, 11, 1), (10, 20, 10, 1)]),
    "before_1970": (
        tumbling(7),
        [(t, 1) for t in (-8, -7, -1, 6)],
        [(-14, -7, 1, 1), (-7, 0, 2, 1), (0, 7, 1, 1)],
    ),
    "empty": (
        tumbling(10, emit_empty=True),
        [(5, 1), (25, 2)],
        [(0, 10, 1, 1), (10, 20, 0, 1), (20, 30, 2, 1)],
    ),
    "sliding": (sliding(10, 5), FLINK, [(0, 10, 11, 1), (5, 15, 15, 1), (10, 20, 10, 1), (15, 25, 6, 1)]),
    "session": (
        session(10),
        [(1, 1), (19, 2), (23, 3), (31, 4), (49, 5)],
        [(1, 11, 1, 1), (19, 41, 9, 1), (49, 59, 5, 1)],
    ),
    "equal_gap_joins": (
        session(10),
        [(t, 1) for t in (20, 40, 50, 57, 33, 31)],
        [(20, 30, 1, 1), (31, 67, 5, 1)],
    ),
    "count": (
        {"type": "count", "size": 3},
        [(1, 1), (19, 1), (29, 1), (39, 2), (49, 2), (50, 2), (51, 1)],
        [(1, 29, 3, 1), (39, 50, 6, 1), (51, 51, 1, 0)],
    ),
    "count_ties_by_value": (
        {"type": "count", "size": 2},
        [(1, 4), (1, 1), (1, 2), (2, 8)],
        [(1, 1, 3, 1), (1, 2, 12, 1)],
    ),
    "change": (
        {"type": "change", "fields": ["v"]},
        [(1, 5), (2, 5), (3, None), (4, None)],
        [(1, 3, 10, 1), (3, 4, 0, 0)],
    ),
    "span": (ALARM, LEVELS, [(1, 4, 300, 1), (6, 6, 103, 0)]),
    "span_closing": ({**ALARM, "include_closing": True}, LEVELS, [(1, 4, 394, 1), (6, 6, 103, 0)]),
    "span_just_long_enough": ({**ALARM, "min_duration": 3}, LEVELS, [(1, 4, 300, 1)]),
    "span_too_short": ({**ALARM, "min_duration": 4}, LEVELS, []),
}


@pytest.mark.parametrize(("window", "rows", "expected"), CASES.values(), ids=CASES)
def test_known_answer(db, window, rows, expected):
    db.create_table("r", SIMPLE, rows)
    assert select(db, config(window), SHAPE, order="t, window_end") == expected


@pytest.mark.parametrize("window", [case[0] for case in CASES.values()], ids=CASES)
def test_no_rows_give_no_windows(db, window):
    db.create_table("r", SIMPLE)
    assert select(db, config(window)) == []


def test_cycles(db):
    db.create_table("r", FLAGGED, [(v, v, v in (2, 3)) for v in range(1, 6)])
    assert select(db, config(CYCLE), SHAPE) == [(1, 2, 3, 1), (3, 3, 3, 1), (4, 5, 9, 0)]
    assert select(db, config(CYCLE, emit_window="when_complete"), "sum") == [(3,), (3,)]
    assert select(db, config({**CYCLE, "marks": "start"}), SHAPE) == [
        (1, 2, 1, 1),
        (2, 3, 2, 1),
        (3, 5, 12, 0),
    ]


def test_sight_machine_config_runs_unchanged_in_the_shell(db):
    columns = {"machine": "text", "timestamp": "time", "next_timestamp": "time", "temperature": "integer"}
    db.create_table(
        "readings",
        {**columns, "cycle_end": "flag", "timezone": "text"},
        [
            ("can", f"2024-05-01 {hour}:00:{i}0", f"2024-05-01 {hour}:00:{i + 1}0", value, i == 3, "UTC")
            for hour, values in ((11, (72, 73, 72, 73)), (13, (73, 85, 93, 86)))
            for i, value in enumerate(values)
        ],
    )
    printed = db.shell("""
        SELECT wr_create_view('cycles', 'readings', '{
          "partition_by": ["machine"],
          "boundary_field": "cycle_end",
          "emit_window": "when_complete",
          "fields": [
            {"function": "min",    "from_field": "temperature",    "to_field": "min_temperature"},
            {"function": "max",    "from_field": "temperature",    "to_field": "max_temperature"},
            {"function": "first",  "from_field": "timestamp",      "to_field": "start_time"},
            {"function": "last",   "from_field": "next_timestamp", "to_field": "end_time"},
            {"function": "ignore", "from_field": "timezone",       "to_field": "timezone"}
          ]}');
        SELECT machine, min_temperature, max_temperature, start_time, end_time FROM cycles ORDER BY 4;""")
    assert printed.stdout.replace("+00", "").splitlines()[-2:] == [
        "can|72|73|2024-05-01 11:00:00|2024-05-01 11:00:40",
        "can|73|93|2024-05-01 13:00:00|2024-05-01 13:00:40",
    ]
    assert " ".join(db.names("SELECT * FROM cycles")) == (
        "timestamp machine min_temperature max_temperature start_time end_time "
        "window_end window_complete window_warnings"
    )


def test_run_keys_follow_the_partition_fields(db):
    db.create_table("r", {**SIMPLE, "m": "text", "a": "text", "b": "integer"}, [(1, 2, "m", "x", 7)])
    create_view(db, config({"type": "change", "fields": ["b", "a"]}, partition_by=["m"]))
    assert db.names("SELECT * FROM w")[:5] == ["t", "m", "b", "a", "sum"]
    assert db.rows("SELECT * FROM w") == [(1, "m", 7, "x", 2, 1, 0, None)]


@pytest.mark.parametrize("name", ["t", "m", "window_end", "window_complete", "window_warnings"])
def test_a_field_replaces_the_automatic_column_of_its_name(db, name):
    db.create_table("r", {**SIMPLE, "m": "text"}, [(1, 20, "a"), (2, 22, "a")])
    create_view(db, config(tumbling(10), field("sum", "v", name), partition_by=["m"]))
    assert db.names("SELECT * FROM w").count(name) == 1
    assert db.column(f"SELECT {name} FROM w") == [42]


@pytest.mark.parametrize("window", [tumbling(100), sliding(100, 50), session(100)], ids=lambda w: w["type"])
def test_a_time_window_is_open_until_the_clock_has_passed_it(db, window):
    now = int(time.time())
    db.create_table("r", SIMPLE, [(now - 9000, 1), (now + 9000, 2), (now + 19000, 2)])
    assert set(select(db, config(window), "sum, window_complete")) == {(1, 1), (2, 0)}
    assert set(select(db, config(window, emit_window="when_complete"), "sum")) == {(1,)}


def test_until_now_shows_a_dead_sensor(db):
    before = int(time.time()) // 3600 * 3600
    db.create_table("r", SIMPLE, [(before - 3 * 3600, 7)])
    rows = select(
        db, config(tumbling("1 hour", emit_empty="until_now"), emit_window="when_complete"), "window_end, sum"
    )
    assert rows[:3] == [(before - 7200, 7), (before - 3600, 0), (before, 0)]
    assert rows[-1][0] <= time.time()


def test_default_slides(db):
    db.create_table("r", SIMPLE, [(1_000_000, 1), (1_000_003, 1)])
    slides = {3: 3, 5: 5, 300: 5, 301: 10, 600: 10, 601: 30, 1800: 30, 1801: 60, 3600: 60, 3601: 300}
    slides |= {21600: 300, 21601: 600, 43200: 600, 43201: 1200, 86400: 1200}
    db.insert("r", [(1_000_006, 1)])
    for size, slide in slides.items():
        (first,), (second,), *_ = select(db, config({"type": "sliding", "size": size}), "t")
        assert second - first == slide, size
    assert "slide" in refusal(db, config({"type": "sliding", "size": 86401}))


def test_months_and_weeks(db):
    db.create_table(
        "r", {"t": "time", "v": "integer"}, [("2024-01-31 23:30:00", 1), ("2024-03-15 00:00:00", 2)]
    )
    assert select(
        db, config(tumbling("1 month", emit_empty=True), time_zone="Europe/Vienna"), "t, window_end, sum"
    ) == [
        ("2024-01-31 23:00:00", "2024-02-29 23:00:00", 1),
        ("2024-02-29 23:00:00", "2024-03-31 22:00:00", 2),
    ]
    assert select(db, config(tumbling("1 week")), "t") == [("2024-01-29 00:00:00",), ("2024-03-11 00:00:00",)]


def test_a_tie_that_decides_a_cut_is_reported(db):
    rows = [(1, 1, False), (2, 2, True), (2, 4, False), (3, 8, False), (3, 16, False), (4, 32, True)]
    db.create_table("r", FLAGGED, rows)
    (tied, warning), untroubled = select(db, config(CYCLE), "sum, window_warnings")
    assert tied == 7 and "order_by" in warning
    assert untroubled == (56, None)
    assert select(db, config(CYCLE, order_by=["v"]), "sum, window_warnings") == [(3, None), (60, None)]


@pytest.mark.parametrize(
    "window", [{"type": "change", "fields": ["v"]}, {"type": "count", "size": 2}, ALARM], ids=str
)
def test_ties_are_reported_for_other_cuts(db, window):
    db.create_table("r", SIMPLE, [(1, 101), (2, 102), (2, 90), (3, 90)])
    assert any("order_by" in (text or "") for (text,) in select(db, config(window), "window_warnings"))
    assert set(select(db, config(window, order_by=["v"]), "window_warnings")) == {(None,)}


def test_a_negative_weight_is_reported_in_its_window(db):
    db.create_table("r", {**SIMPLE, "w": "double"}, [(1, 10, 1.0), (2, 99, -1.0), (11, 5, 2.0)])
    mean = field("weighted_mean", value_field="v", weight_field="w")
    (value, warning), clean = select(db, config(tumbling(10), mean), "weighted_mean, window_warnings")
    assert value == 10 and "negative" in warning.lower()
    assert clean == (5, None)


def test_a_row_number_serves_as_time(sqlite):
    sqlite.create_table("r", {"v": "integer", "flag": "flag"}, [(1, 0), (2, 1), (4, 0)])
    create_view(sqlite, {"time_field": "rowid", "boundary_field": "flag", "fields": [SUM]})
    assert sqlite.rows("SELECT rowid, window_end, sum FROM w ORDER BY 1") == [(1, 2, 3), (3, 3, 4)]
