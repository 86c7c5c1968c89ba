"""`outputs`, `having` and `hidden` in a view."""

import json

import pytest
from derived import CASES
from scenarios import TIMES, WINDOWS, Readings, assert_matches
from support import SIMPLE, config, create_view, field, query_error, refusal, select, tumbling

import model

from .test_random import store

TEN = tumbling(10)
OVERFLOW = "abs(-9223372036854775807 - {})"


@pytest.fixture
def r(db):
    db.create_table("r", SIMPLE, [(1, 3), (2, 4), (11, 0), (31, 1)])


@pytest.mark.parametrize("kind", WINDOWS)
def test_view_equals_model(db, kind):
    for index, (case, (fields, settings)) in enumerate(CASES.items()):
        times = list(TIMES.values())[(list(WINDOWS).index(kind) + index) % len(TIMES)]
        readings = Readings((kind, case), times)
        rows = store(db, readings, 250, ["shuffled", "in_order"][index], f"r{index}")
        made = readings.config(WINDOWS[kind], fields, order_by=["id"], **settings)
        create_view(db, made, f"w{index}", f"r{index}")
        assert_matches(db, f"w{index}", model.view(made, rows), times, case)


def test_columns_follow_the_fields_in_the_order_written(db, r):
    outputs = {
        "zeta": "alpha + 1",
        "inner": {"expression": "count", "hidden": True},
        "alpha": '"inner" * sum',
    }
    create_view(db, config(TEN, field("sum", "v"), field("count", hidden=True), outputs=outputs))
    assert list(db.names("SELECT * FROM w"))[:5] == ["t", "sum", "zeta", "alpha", "window_end"]
    assert db.rows("SELECT zeta, alpha FROM w ORDER BY t") == [(15, 14), (1, 0), (2, 1)]


def test_a_list_keeps_its_order_in_jsonb(pg):
    pg.create_table("r", SIMPLE, [(1, 3)])
    outputs = [{"to_field": "zzz", "expression": "a + 1"}, {"to_field": "a", "expression": 5}]
    pg.execute("SELECT wr_create_view('w', 'r', CAST(? AS jsonb))", json.dumps(config(TEN, outputs=outputs)))
    assert pg.row("SELECT * FROM w")[:4] == (0, 3, 6, 5)


def test_hidden_alone(db, r):
    create_view(db, config(TEN, field("count", hidden=True), field("sum", "v")))
    assert db.row("SELECT * FROM w WHERE t = 0")[:3] == (0, 7, 10)


def test_previous_is_the_window_before_whether_or_not_it_is_kept(db, r):
    outputs = {"was": "PREVIOUS . Sum", "gap": 't - previous."window_end"', "text": "'previous.sum'"}
    assert select(db, config(TEN, outputs=outputs, having="sum > 0"), "t, was, gap, text") == [
        (0, None, None, "previous.sum"),
        (30, 0, 10, "previous.sum"),
    ]


def test_no_output_is_worked_out_for_a_window_that_is_left_out(db, r):
    made = config(TEN, outputs={"x": OVERFLOW.format("sum") + " - 9223372036854775800"}, having="sum = 0")
    assert select(db, made, "t, x") == [(10, 7)]


def test_nor_for_the_windows_of_a_scan_that_starts_again(db):
    db.create_table("r", SIMPLE, [(1, 1), *((t, 0) for t in range(10, 5000)), (2, -1)])
    assert len(select(db, config(TEN, outputs={"x": OVERFLOW.format("sum")}))) == 500


def test_values_of_every_kind_pass_through(db):
    db.create_table("r", {"t": "time", "name": "text", "x": "double"}, [("2024-03-05 10:00:01", "é'\"", 1.0)])
    fields = field("last", "name"), field("sum", "x"), field("count", group_by="name"), field("unique", "x")
    outputs = {"began": "t", "loud": "last || '!'", "whole": "sum * 2", "groups": "count", "all": '"unique"'}
    (row,) = select(db, config(TEN, *fields, outputs=outputs), 'began, loud, whole, groups, "all"')
    assert row == ("2024-03-05 10:00:00", "é'\"!", 2, {"é'\"": 1}, [1]) and isinstance(row[2], float)


def test_a_subquery_may_read_another_view_with_outputs(db, r):
    create_view(db, config(tumbling(100), outputs={"total": "sum + 0"}), "whole")
    outputs = {"rest": "(SELECT whole.total FROM whole) - sum", "same": "sum"}
    assert select(db, config(TEN, outputs=outputs), "rest, same") == [(1, 7), (8, 0), (7, 1)]


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        ({"outputs": {"a": "b + 0", "b": OVERFLOW.format("odd"), "odd": "sum % 7"}}, 'output "b"'),
        ({"outputs": {"a": "sum"}, "having": OVERFLOW.format("sum % 7") + " > 0"}, '"having"'),
    ],
)
def test_an_error_names_the_sql_and_the_window(db, r, settings, place):
    failure = query_error(db, config(TEN, computed={"line": "'L1'"}, partition_by=["line"], **settings))
    assert f'view "failing": {place}, in the window t = 30, line = "L1", window_end = 40: ' in failure
    assert db.is_sqlite or failure.sqlstate == "22003"


DOUBLING = {f"a{n}": f"a{n - 1} + a{n - 1}" for n in range(1, 30)}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"outputs": {"x": "summ + 1"}}, ['$.outputs.x: there is no column "summ"', 'Did you mean "sum"']),
        ({"outputs": {"x": "v + 1"}}, ['there is no column "v"']),
        ({"outputs": {"x": "x + 1"}}, ['there is no column "x"']),
        ({"having": "previous.summ > 1"}, ['$.having: "previous" has no column', 'Did you mean "sum"']),
        ({"outputs": {"x": "sum", "y": "previous.x"}}, ["$.outputs.y", "not the outputs"]),
        ({"outputs": {"x": "y", "y": "x"}}, ["in a circle"]),
        ({"outputs": {"SUM": "1"}}, ["used twice"]),
        ({"outputs": {"window_end": "1"}}, ["$.outputs.window_end: each window has a column"]),
        ({"outputs": {"x": "avg(sum)"}}, ["cannot hold an aggregate"]),
        ({"outputs": {"x": "1); DROP TABLE r; --"}}, ["not one SQL expression"]),
        ({"outputs": {"x": {"expression": "1", "titel": "X"}}}, ['Did you mean "title"']),
        ({"outputs": [{"expression": "1"}]}, ['$.outputs[0]: the key "to_field" is missing']),
        ({"outputs": "sum"}, ["an object of name to SQL"]),
        ({"outputs": {"": "1"}}, ["a column's name"]),
        ({"outputs": {"a0": "sum", **DOUBLING}}, ["more than 1 MiB"]),
        ({"outputs": {f"a{n}": "1" for n in range(1001)}}, ["the limit is 1,000"]),
    ],
)
def test_refusals(db, r, settings, words):
    failure = refusal(db, config(TEN, **settings))
    assert all(part in failure for part in words), failure


def test_having_must_be_a_condition_in_postgres(pg):
    pg.create_table("r", SIMPLE)
    assert "$.having: a condition must be type boolean" in refusal(pg, config(TEN, having="sum"))
