"""The keys of a field."""

import math

import pytest
from support import (
    SIMPLE,
    SUM,
    config,
    create_stream,
    create_view,
    field,
    need_icu,
    query_error,
    refresh,
    select,
    sliding,
    tumbling,
)

from harness import exact

ONE = tumbling(1000)
MIXED = {"t": "integer", "v": "integer", "x": "double", "g": "text"}
ROWS = [(1, 1, 1.9, "a"), (2, 2, -2.9, "b"), (3, 4, 3.5, "a"), (4, None, None, None)]


def result(db, function, source=None, **keys):
    ((value,),) = select(db, config(ONE, field(function, source, "result", **keys)), "result")
    return value


def test_function_names_and_aliases(db):
    db.create_table("r", SIMPLE, [(1, 1), (2, 2), (3, 3), (4, 2)])
    assert result(db, "SUM", "v") == 8
    assert result(db, "Avg", "v") == 2
    assert result(db, "set", "v") == [1, 2, 3]
    assert result(db, "stddev", "v") == db.value("SELECT wr_stddev_samp(v) FROM r")


def test_count_takes_rows_or_values(db):
    db.create_table("r", MIXED, ROWS)
    assert (result(db, "count"), result(db, "count", "v"), result(db, "count", filter="v > 1")) == (4, 3, 2)


def test_null_rules(db):
    db.create_table("r", MIXED, ROWS)
    assert (result(db, "min", "v"), result(db, "min", "v", include_nulls=False)) == (None, 1)
    assert (result(db, "last", "v"), result(db, "last", "v", include_nulls=True)) == (4, None)
    assert result(db, "unique", "g") == [None, "a", "b"]
    assert result(db, "unique", "g", include_nulls=False) == ["a", "b"]


def test_first_and_last_among_tied_rows(db):
    db.create_table("r", {"t": "integer", "v": "double"}, [(16, 32.2), (16, 23.2), (18, 21.2), (19, None)])
    assert (result(db, "first", "v"), result(db, "last", "v")) == (23.2, 21.2)


def test_union(db):
    db.create_table(
        "r",
        {"t": "integer", "v": "text[]" if db.is_postgres else "text"},
        [(1, ["b", None]), (2, ["a", "b"])],
    )
    assert result(db, "union", "v") == ["a", "b"]


def test_infinities(db):
    db.create_table("r", {"t": "integer", "v": "double"}, [(1, 1.0), (11, math.inf), (21, 1.0), (31, 1.0)])
    assert [total for (total,) in select(db, config(sliding(20, 10)), "sum")] == [1, math.inf, math.inf, 2, 1]
    assert result(db, "standard_deviation", "v") is None
    assert result(db, "sum", "v", group_by="'all'") == {"all": "Infinity"}


def test_integer_sums_are_exact_and_fail_only_when_they_do_not_fit(db):
    db.create_table("r", SIMPLE, [(1, 2**63 - 1), (2, 5), (3, -6)])
    assert result(db, "sum", "v") == 2**63 - 2
    db.insert("r", [(4, 2)])
    assert "sum" in query_error(db, config(ONE))


def test_expression_filter_and_group_by(db):
    db.create_table("r", MIXED, ROWS)
    assert result(db, "sum", expression="v * 10 + t") == 76
    assert result(db, "sum", "v", filter="g = 'a'") == 5
    assert result(db, "sum", "v", group_by="g") == {"a": 5, "b": 2, "null": 0}
    assert result(db, "count", group_by="v % 2", filter="t < 4") == {"0": 2, "1": 1}
    assert result(db, "unique", "v", group_by="g", filter="g = 'a'") == {"a": [1, 4]}
    assert result(db, "mean", "v", filter="t > 9") is None


def test_group_names_stay_text(db):
    names = ['a"b', "back\\slash", "line\nbreak", "</svg>", "é☃", "'); DROP TABLE r; --"]
    db.create_table("r", {"t": "integer", "g": "text"}, list(enumerate(names)))
    assert result(db, "count", group_by="g") == dict.fromkeys(names, 1)


@pytest.mark.parametrize(
    ("values", "mean"), [((1, 2), 2), ((2, 3), 2), ((-1, -2), -2), ((1.9, 2.9, -0.9), 1)]
)
def test_an_integer_mean_cuts_its_inputs_and_rounds_to_even(db, values, mean):
    db.create_table("r", {"t": "integer", "v": "double"}, list(enumerate(values)))
    assert exact(result(db, "mean", "v", type="integer")) == mean


def test_type_sets_the_type_of_the_result(db):
    db.create_table("r", MIXED, ROWS)
    assert exact(result(db, "sum", "x", type="integer")) == 2
    assert exact(result(db, "min", "x", type="integer", include_nulls=False)) == -2
    assert exact(result(db, "stddev", "x", type="integer")) == 3
    assert exact(result(db, "sum", "v", type="double")) == exact(7.0)
    assert exact(result(db, "max", "v", type="double")) == exact(4.0)
    assert exact(result(db, "sum", "x", filter="t > 9")) == exact(0.0)


def test_disabled_and_ignored_fields_output_nothing(db):
    db.create_table("r", MIXED, ROWS)
    fields = [field("max", "v", enabled=False), field("ignore", "g", "g"), {**SUM, "title": "Total"}]
    create_view(db, config(ONE, *fields, description="any text"))
    assert db.names("SELECT * FROM w") == ["t", "sum", "window_end", "window_complete", "window_warnings"]


@pytest.mark.parametrize("function", ["count", "sum", "mean", "stddev_samp", "max", "unique", "median"])
def test_a_state_has_the_bytes_of_the_aggregate(db, function):
    db.create_table("r", MIXED, ROWS)
    assert result(db, function, "x", state=True) == db.value(f"SELECT wr_{function}_state(x) FROM r")


@pytest.mark.parametrize(
    "function", ["count", "sum", "mean", "standard_deviation", "min", "first", "last", "median"]
)
def test_a_view_rolls_up_another(db, function):
    db.create_table(
        "r", {"t": "integer", "v": "double"}, [(t, (t * 37 % 101) / 10) for t in range(0, 500, 3)]
    )
    create_view(db, config(tumbling(10), field(function, "v", "part", state=True)), "fine")
    expected = select(db, config(tumbling(100), field(function, "v", "whole")), "t, whole")
    merged = config(tumbling(100), field("merge", "part", "whole"))
    assert select(db, merged, "t, whole", "fine") == expected
    merged["fields"][0]["state"] = True
    assert select(db, merged, "t, wr_value(whole)", "fine") == expected


def test_merging_what_is_no_state_is_an_error(db):
    db.create_table("r", {"t": "integer", "v": "bytes"})
    create_view(db, config(ONE, field("merge", "v")))
    db.insert("r", [(1, b"\x01garbage")])
    assert "state" in db.error("SELECT * FROM w")


def test_custom_aggregate_takes_rows_in_order(db):
    db.create_table(
        "r", {"t": "integer", "step": "text"}, [(3, "z"), (1, "m"), (2, None), (3, "b"), (25, "q")]
    )
    path = field("custom", lift="step", combine="a || '>' || b")
    assert select(db, config(tumbling(10, emit_empty=True), path), "custom") == [("m>b>z",), (None,), ("q",)]
    wrapped = {**path, "lower": "'(' || a || ')'", "empty": "'none'"}
    assert select(db, config(tumbling(10, emit_empty=True), wrapped), "custom") == [
        ("(m>b>z)",),
        ("none",),
        ("(q)",),
    ]


def test_custom_aggregate_with_filter_and_groups(db):
    db.create_table("r", MIXED, ROWS)
    assert result(db, "custom", lift="v", combine="a * b", group_by="g", filter="t < 4") == {"a": 4, "b": 2}
    assert result(db, "custom", lift="v", combine="a + b", lower="CAST(a AS text) || ' units'") == "7 units"


def test_json_serves_as_a_partial_of_several_parts(db):
    db.create_table("r", SIMPLE, [(1, 3), (2, 4), (3, 8)])
    pair = "jsonb_build_array" if db.is_postgres else "json_array"
    a0, a1, b0, b1 = (f"CAST({side} ->> {index} AS integer)" for side in "ab" for index in (0, 1))
    keys = {"lift": f"{pair}(v, 1)", "combine": f"{pair}({a0} + {b0}, {a1} + {b1})", "lower": f"{a0} / {a1}"}
    assert result(db, "custom", **keys) == 5


def test_sliding_windows_share_their_slices(sqlite):
    calls = []
    sqlite.connection.create_function("plus", 2, lambda a, b: calls.append(0) or a + b, deterministic=True)
    sqlite.create_table("r", SIMPLE, [(t, 1) for t in range(2000)])
    rows = select(sqlite, config(sliding(500, 1), field("custom", lift="v", combine="plus(a, b)")), "custom")
    assert rows == [(min(start + 500, 2000) - max(start, 0),) for start in range(-499, 2000)]
    assert len(calls) < 8 * len(rows)


def test_postgres_columns_have_real_types(pg):
    pg.execute("""
        CREATE TABLE r (t date, m smallint, i integer, x real, d numeric,
                        s varchar(9), u uuid, a integer[], ip inet);
        INSERT INTO r VALUES ('2024-01-01', 1, 2, 0.5, 0.10, 'x', gen_random_uuid(), '{1}', '10.0.0.2'),
                             ('2024-01-02', 1, 3, 0.25, 0.2, 'y', NULL, '{2}', '10.0.0.10')""")
    fields = {
        "bigint": field("sum", "i", "c0"),
        "double precision": field("sum", "x", "c1"),
        "numeric": field("sum", "d", "c2"),
        "integer": field("max", "i", "c3"),
        "uuid": field("first", "u", "c4"),
        "integer[]": field("union", "a", "c5"),
        "jsonb": field("count", to="c6", group_by="s"),
        "bytea": field("mean", "x", "c7", state=True),
        "inet": field("max", "ip", "c8"),
    }
    create_view(pg, config(tumbling("1 month"), *fields.values(), partition_by=["m"]))
    types = pg.column(
        "SELECT atttypid::regtype::text FROM pg_attribute "
        "WHERE attrelid = 'w'::regclass AND attnum > 0 ORDER BY attnum"
    )
    time = "timestamp without time zone"
    assert types == [time, "smallint", *fields, time, "boolean", "text"]
    assert pg.row("SELECT t, c2::text, c5, host(c8) FROM w") == (
        "2024-01-01 00:00:00",
        "0.30",
        [1, 2],
        "10.0.0.10",
    )


def test_long_values_survive(db):
    texts = [letter * 300_000 for letter in "abc"]
    db.create_table("r", {"t": "integer", "v": "text"}, list(enumerate(texts)))
    assert (result(db, "first", "v"), result(db, "max", "v")) == (texts[0], texts[2])


def test_text_orders_by_code_point_whatever_its_collation(db):
    need_icu(db)
    collation = '"und-x-icu"' if db.is_postgres else "NOCASE"
    db.create_table("r", {"t": "integer", "v": f"text COLLATE {collation}"}, [(1, "a"), (1, "B"), (0, "A")])
    assert result(db, "max", "v") == "a"
    path = field("custom", lift="v", combine="a || b")
    assert select(db, config(ONE, path, order_by=["v"]), "custom") == [("ABa",)]
    assert len(select(db, config(ONE, field("count"), partition_by=["v"]))) == 3


@pytest.mark.parametrize(("collation", "matches"), [("BINARY", 1), ("NOCASE", 3), ("RTRIM", 5)])
def test_sql_compares_by_the_collation_of_its_column(sqlite, collation, matches):
    rows = [(1, 1, "run"), (2, 2, "RUN"), (3, 4, "run "), (4, 8, "idle")]
    sqlite.create_table("r", {"t": "integer", "v": "integer", "mode": f"text COLLATE {collation}"}, rows)
    sqlite.execute("CREATE VIEW plain AS SELECT * FROM r")
    assert sqlite.value("SELECT sum(v) FROM r WHERE mode = 'run'") == matches
    fields = [field("sum", "v", filter="mode = 'run'"), field("unique", "mode")]
    settings = config(tumbling(10), *fields)
    for source in ("r", "plain"):
        assert select(sqlite, settings, 'sum, "unique"', source) == [
            (matches, ["RUN", "idle", "run", "run "])
        ]
    create_stream(sqlite, settings)
    sqlite.insert("r", [(t + 4, v, mode) for t, v, mode in rows])
    refresh(sqlite)
    assert sqlite.column("SELECT sum FROM s") == [2 * matches]
