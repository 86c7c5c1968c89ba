"""Rows that cannot be used: `on_record_error`, `required_fields` and `preconditions`."""

import pytest
from support import (
    CYCLE,
    SIMPLE,
    assert_sound,
    config,
    create_stream,
    create_view,
    field,
    objects,
    query_error,
    refresh,
    select,
    tumbling,
)

TEXT = {"t": "text", "v": "text", "flag": "text", "serial": "text"}
GOOD = [("2024-01-01 00:00:01", "1", "0", "S-1"), ("2024-01-01 00:00:05", "4", "1", "S-2")]
STRICT = {"required_fields": ["serial"], "preconditions": ["v < 100"], "field_types": {"v": "number"}}
BAD = {
    "null_time": ((None, "2", "0", "S-9"), "NULL"),
    "unreadable_time": (("noon", "2", "0", "S-9"), "noon"),
    "unreadable_number": (("2024-01-01 00:00:02", "2 kg", "0", "S-9"), "2 kg"),
    "unreadable_flag": (("2024-01-01 00:00:02", "2", "maybe", "S-9"), "maybe"),
    "required_field": (("2024-01-01 00:00:02", "2", "0", None), "serial"),
    "false_precondition": (("2024-01-01 00:00:02", "200", "0", "S-9"), "v < 100"),
    "null_precondition": (("2024-01-01 00:00:02", None, "0", "S-9"), "v < 100"),
}


@pytest.mark.parametrize(("row", "cause"), BAD.values(), ids=BAD)
def test_each_mode(db, row, cause):
    db.create_table("r", TEXT, GOOD)
    for mode in ("stop", "discard", "send_to_error"):
        create_view(db, config(CYCLE, on_record_error=mode, **STRICT), mode + "_mode")
    db.insert("r", [row])

    failure = db.error("SELECT * FROM stop_mode")
    assert cause in failure and "stop_mode" in failure
    assert (row[0] or row[3]) in failure, "the error identifies the row"
    assert db.column("SELECT sum FROM discard_mode") == db.column("SELECT sum FROM send_to_error_mode") == [5]
    ((reason, record),) = db.rows("SELECT reason, record FROM send_to_error_mode_rejects")
    assert cause in reason
    assert record == dict(zip(TEXT, row, strict=True))
    assert "discard_mode_rejects" not in objects(db)


def test_stop_is_the_default(db):
    db.create_table("r", SIMPLE, [(1, 1), (None, 2)])
    assert "on_record_error" in query_error(db, config(tumbling(10)))


def test_the_flag_of_a_bad_row_still_ends_its_cycle(db):
    rows = [
        ("2024-01-01 00:00:02", "oops", "1", "S-9"),
        (None, "1", "1", "S-9"),
        ("2024-01-01 00:00:09", "x", "1", ""),
    ]
    db.create_table("r", TEXT, GOOD + rows)
    settings = config(CYCLE, on_record_error="discard", field_types={"v": "number"})
    assert select(db, settings, "sum, window_complete") == [(1, 1), (4, 1)]


def test_a_filtered_row_is_absent_flag_and_all(db):
    db.create_table("r", TEXT, [*GOOD, ("2024-01-01 00:00:02", "2", "1", "test"), (None, "2", "0", "test")])
    assert select(db, config(CYCLE, filter="serial <> 'test'"), "sum") == [(5,)]


def test_an_empty_row_is_passed_over(db):
    db.create_table("r", TEXT, [*GOOD, (None,) * 4, ("", "", None, "")])
    assert select(db, config(CYCLE, **STRICT), "sum") == [(5,)]


def test_a_row_with_only_an_unused_column_is_not_empty(db):
    db.create_table("r", TEXT, [*GOOD, (None, None, None, "S-9")])
    assert "S-9" in query_error(db, config(CYCLE))


def test_a_bad_value_takes_the_whole_row_out(db):
    db.create_table("r", {**SIMPLE, "x": "text"}, [(1, 1, "1"), (2, 2, "?"), (3, 4, "1")])
    fields = [field("sum", "v"), field("count"), field("sum", "x", "other"), field("integral", "v")]
    settings = config(tumbling(10), *fields, on_record_error="discard", field_types={"x": "number"})
    assert select(db, settings, "sum, count, integral") == [(5, 2, 2)]


def test_a_rejected_row_is_listed_once_when_the_source_is_read_again(db):
    db.create_table("r", SIMPLE, [(5, 1), (6, -1), (6, -1), (1, 1)])
    create_view(db, config(tumbling(3), preconditions=["v > 0"], on_record_error="send_to_error"))
    assert db.column("SELECT record FROM w_rejects") == [{"t": 6, "v": -1}] * 2


@pytest.mark.parametrize("time", ["infinity", "-infinity", "12000-01-01"])
def test_a_time_out_of_range_is_a_bad_row(pg, time):
    pg.create_table("r", {"t": "time", "v": "integer"}, [("2024-01-01", 1), (time, 2)])
    assert "failing" in query_error(pg, config(tumbling(10)))
    assert select(pg, config(tumbling(10), on_record_error="discard"), "sum") == [(1,)]


@pytest.mark.parametrize(("function", "kind", "bad"), [("union", "text", "[1,"), ("merge", "bytes", b"junk")])
def test_an_unreadable_array_or_state_makes_a_bad_row(db, function, kind, bad):
    good = "[7]" if function == "union" else db.value("SELECT wr_sum_state(7)")
    db.create_table("r", {"t": "integer", "v": kind}, [(1, good), (2, bad)])
    create_view(db, config(tumbling(10), field(function, "v", "result"), on_record_error="send_to_error"))
    assert db.column("SELECT result FROM w") == [[7] if function == "union" else 7]
    assert [record["t"] for record in db.column("SELECT record FROM w_rejects")] == [2]


@pytest.mark.parametrize("column", TEXT)
@pytest.mark.parametrize("kind", ["view", "stream"])
def test_text_that_is_not_utf8_makes_a_bad_row(sqlite, column, kind):
    good = dict(zip(TEXT, ("2024-01-01 00:00:02", "2", "0", "S-1"), strict=True))
    cells = ", ".join("CAST(x'32b0' AS text)" if name == column else f"'{good[name]}'" for name in TEXT)
    create = create_view if kind == "view" else create_stream
    fields = [field("sum", "v"), field("unique", "serial")]
    sqlite.create_table("r", TEXT, GOOD)
    create(sqlite, config(CYCLE, *fields, **STRICT), "strict")
    sqlite.execute(f"INSERT INTO r VALUES ({cells})")
    create(sqlite, config(CYCLE, *fields, on_record_error="send_to_error", **STRICT), "lenient")
    sqlite.execute(f"INSERT INTO r VALUES ({cells})")
    if kind == "stream":
        refresh(sqlite, "lenient")
        assert_sound(sqlite, "lenient")

    failure = sqlite.error("SELECT * FROM strict" if kind == "view" else "SELECT wr_refresh('strict')")
    assert f'"{column}": "2\ufffd" is not valid UTF-8' in failure and "iconv" in failure
    assert sqlite.column("SELECT sum FROM lenient") == [5]
    assert sqlite.column("SELECT record FROM lenient_rejects") == [{**good, column: "2\ufffd"}] * 2


def test_text_that_is_not_utf8_does_no_harm_where_it_is_not_read(sqlite):
    sqlite.create_table("r", {**SIMPLE, "note": "text"}, [(1, 1, "")])
    sqlite.execute("INSERT INTO r VALUES (2, 2, CAST(x'b0' AS text)), (NULL, 4, CAST(x'b0' AS text))")
    create_view(sqlite, config(tumbling(10), on_record_error="send_to_error"))
    assert sqlite.column("SELECT sum FROM w") == [3]
    assert sqlite.column("SELECT record FROM w_rejects") == [{"t": None, "v": 4, "note": "\ufffd"}]
