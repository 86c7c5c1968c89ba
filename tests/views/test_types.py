"""The one rule for types: text that spells numbers gives what a column of numbers gives."""

import json

import pytest
from support import (
    assert_sound,
    config,
    create_stream,
    create_view,
    field,
    query_error,
    refresh,
    refusal,
    select,
    tumbling,
)

from harness import exact

ONE = tumbling(1000)
COUNT = field("count")
TALL = {"id": ["door", "power", "power", "power"], "state": ["off", "7", "unavailable", "10"]}


def texts(db, **columns):
    rows = [(t, *row) for t, row in enumerate(zip(*columns.values(), strict=True))]
    db.create_table("r", {"t": "integer", **dict.fromkeys(columns, "text")}, rows)


@pytest.fixture(params=["view", "stream"])
def results(request, db):
    """Some columns of a config's windows, from a view or a stream."""

    def read(settings, columns):
        if request.param == "view":
            return select(db, settings, columns)
        create_stream(db, settings)
        assert_sound(db)
        rows = db.rows(f"SELECT {columns} FROM s ORDER BY t")
        db.execute("SELECT wr_drop('s')")
        return rows

    return read


def test_a_cleaned_field_is_a_number(db, results):
    texts(db, v=["-", "9", "100", "9", "100", "9"])
    fields = [field("max", "v"), field("last", "v")]
    spans = config({"type": "span", "opens": "v > 80"}, *fields, computed={"v": "nullif(v, '-')"})
    assert exact(results(spans, "t, max, last")) == exact([(2, 100, 100), (4, 100, 100)])


# Each holds for just so many of -, 9, 100, 20 as numbers, and for another count of them as text.
CONDITIONS = [
    ("{v} > 80", 1),
    ("80 < {v}", 1),
    ("({v}) >= +20", 2),
    ("{v} > '80'", 1),
    ("{v} > 8e1", 1),
    ("{v} > .5e+2", 1),
    ("{v} BETWEEN 10 AND 100", 2),
    ("{v} NOT BETWEEN '10' AND '100'", 1),
    ("50 BETWEEN {v} AND 60", 2),
    ("{v} IN (9, 20.0)", 2),
    ("{v} NOT IN (9)", 2),
    ("{v} IS NOT DISTINCT FROM 100", 1),
    ("CASE {v} WHEN 9 THEN true WHEN 100 THEN true END", 2),
    ("CASE WHEN {v} < 50 THEN 1 ELSE 0 END = 1", 2),
    ("nullif({v}, 9) IS NULL", 2),
    ("coalesce({v}, 0) < 10", 2),
    ("abs({v}) > 80", 1),
    ("{v} / 2 = 4", 1),
    ("{v} % 10 = 0", 2),
    ("{v} > t * 10", 1),
    ("{v} > limits", 1),
    ("{v} > trim(limits)", 1),
    ("{v} /* a comment */ > -- another\n 80", 1),
    ("NOT {v} > 80 AND {v} > 5", 2),
]


@pytest.mark.parametrize(
    ("v", "computed"),
    [
        ("v", {"v": "nullif(v, '-')"}),
        ("r.w", {"u": "CASE WHEN v = '-' THEN NULL ELSE trim(v) END", "w": "u"}),
        ("nullif(v, '-')", {}),
        ("nullif(replace(v, ' ', ''), '-')", {}),
    ],
)
def test_no_comparison_sets_text_against_a_number(db, v, computed):
    texts(db, v=["-", "9", "100", "20"], limits=["80"] * 4)
    for sql, count in CONDITIONS:
        sql = sql.format(v=v)
        assert select(db, config(ONE, field("count", filter=sql), computed=computed), "count") == [
            (count,)
        ], sql


@pytest.mark.parametrize("place", ["filter", "preconditions", "group_by", "computed"])
def test_the_rule_holds_wherever_sql_stands(db, results, place):
    texts(db, v=["9 kW", "100 kW", "20 kW"])
    big = "replace(v, 'kW', '') > 80"
    settings, expected = {
        "filter": (config(ONE, COUNT, filter=big), 1),
        "preconditions": (config(ONE, COUNT, preconditions=[big], on_record_error="discard"), 1),
        "group_by": (
            config(ONE, field("count", group_by=f"CASE WHEN {big} THEN 'a' ELSE 'b' END")),
            {"a": 1, "b": 2},
        ),
        "computed": (config(ONE, field("count", filter="big"), computed={"big": big}), 1),
    }[place]
    assert results(settings, "count") == [(expected,)]


@pytest.mark.parametrize(
    ("values", "sql"),
    [
        (["5", "-9999", "7"], "nullif(v, '-9999')"),
        (["5", "-9999.0", "7"], "nullif(v, '-9999')"),
        (["5", "-9999.0", "7", "-"], "nullif(nullif(v, '-'), '-9999')"),
        (["5", "-9999", "7", "-"], "nullif(nullif(v, '-9999'), '-')"),
        (["5", "-9999", "7", "-"], "nullif(nullif(v, '-'), -9999)"),
        (["5", "-9999", "7"], "nullif(nullif(v, '-9999'), '-')"),
        (["5", "-9999.0", "7"], "CASE WHEN v IN ('-', '-9999') THEN NULL ELSE v END"),
        (["5", "-9999", "7", "-"], "CASE WHEN v NOT IN ('-', -9999) THEN v END"),
        (["5", "-9999", "7"], "CASE v WHEN '-9999' THEN NULL ELSE v END"),
        (["5", "-99.9", "7"], "nullif(v, '-99.9')"),
    ],
    ids=str,
)
def test_a_mark_matches_in_quotes_or_without(db, results, values, sql):
    texts(db, v=values)
    assert results(config(ONE, field("mean", expression=sql)), "mean") == [(6,)]
    assert results(config(ONE, field("mean", "v"), computed={"v": sql}), "mean") == [(6,)]


def test_a_mark_that_first_comes_later_is_matched(db):
    texts(db, v=["5", "7"])
    create_stream(db, config(ONE, field("mean", "v"), computed={"v": "nullif(v, '-')"}, filter="t < 9"))
    db.insert("r", [(3, "-"), (4, "9")])
    refresh(db)
    assert db.value("SELECT mean FROM s") == 7


@pytest.mark.parametrize("declared", ["REAL", "INTEGER", ""])
def test_marks_in_a_column_of_stored_numbers(sqlite, declared):
    sqlite.execute(
        f"CREATE TABLE r (t, v {declared}); INSERT INTO r VALUES (1, 5), (2, '-'), (3, -9999), (4, 7)"
    )
    mean = field("mean", expression="nullif(nullif(v, '-'), '-9999')")
    assert select(sqlite, config(ONE, mean), "mean") == [(6,)]


@pytest.mark.parametrize("time", ["", "TS", "0"])
def test_a_discarded_row_of_units_types_nothing(db, results, time):
    db.create_table("r", dict.fromkeys("tabc", "text"), [(time, "W", "W", "V"), ("1", "9", "10", "9.0")])
    fields = [field("count", filter="a > b"), field("count", to="same", filter="a = c"), field("last", "c")]
    found = results(config(ONE, *fields, on_record_error="discard"), "t, count, same, last")
    assert exact(found) == exact([(0, 0, 1, 9.0)])


def test_numbers_among_words_are_not_ordered_as_text(db):
    texts(db, a=["W", "9"], b=["W", "10"])
    assert '"W" is not a number' in query_error(db, config(ONE, field("count", filter="a > b")))


def test_columns_without_values_are_compared_by_what_comes(db):
    texts(db, a=[], b=[])
    create_stream(db, config(ONE, field("count", filter="a > b")))
    db.insert("r", [(1, "9", "10"), (2, "100", "20"), (3, "b", "a"), (4, "30", "4")])
    refresh(db)
    assert db.value("SELECT count FROM s") == 3


@pytest.mark.parametrize(
    "condition",
    [
        "id = 'power' AND state <> 'unavailable'",
        "id = 'power' AND state NOT LIKE 'un%' AND state > 5",
        "state > 5 AND state NOT IN ('off', 'unavailable')",
        "CASE WHEN id = 'door' OR state = 'unavailable' THEN false ELSE state > 5 END",
        "(id = 'door' AND state = 'on') OR (id = 'power' AND nullif(state, 'unavailable') > 5)",
    ],
)
def test_rows_that_a_filter_passes_over_are_not_read(db, results, condition):
    texts(db, **TALL)
    fields = [field("max", "state"), field("first", "state"), field("sum", "state")]
    assert exact(results(config(ONE, *fields, filter=condition), "max, first, sum")) == exact([(10, 7, 17)])


def test_each_output_reads_the_rows_that_its_own_filter_takes(db, results):
    texts(db, **TALL)
    power = "id = 'power' AND state <> 'unavailable'"
    fields = [
        field("max", "state", filter=power),
        field("sum", expression="state * 2", filter=power),
        field("last", "state", filter="id = 'door'"),
    ]
    assert exact(results(config(ONE, *fields), "max, sum, last")) == exact([(10, 34, "off")])


def test_words_stay_words_where_the_filter_takes_them(db, results):
    texts(db, **TALL)
    assert results(config(ONE, field("max", "state"), filter="id = 'door'"), "max") == [("off",)]


def test_a_filter_tells_codes_apart(db, results):
    texts(db, m=["12", "012", "x"])
    assert results(config(ONE, COUNT, filter="m = '12'"), "count") == [(1,)]


@pytest.mark.parametrize(
    "condition",
    ["id = 'power' AND state > 5", "coalesce(state, 0) > 5 AND id = 'power'", "trim(state) IN (7, 10)"],
)
def test_a_word_that_decides_is_a_bad_row(db, condition):
    texts(db, id=TALL["id"][1:], state=TALL["state"][1:])
    failure = query_error(db, config(ONE, COUNT, filter=condition))
    assert '"unavailable" is not a number' in failure and "nullif" in failure and "Delete" not in failure
    assert select(db, config(ONE, COUNT, filter=condition, on_record_error="discard"), "count") == [(2,)]


def test_sql_is_not_run_on_rows_that_the_filter_passes_over(db):
    texts(db, kind=["text", "json"], body=["{oops", '{"v": "10"}'])
    v = "CAST(body AS json) ->> 'v'" if db.is_postgres else "body ->> 'v'"
    settings = config(ONE, field("last", "v"), computed={"v": v}, filter="kind = 'json' AND v > 9")
    assert exact(select(db, settings, "last")) == exact([(10,)])


def test_text_that_sql_makes_stays_text(db):
    texts(db, a=["1", "2"], b=["0", "5"])
    fields = [field("last", expression="a || b"), field("first", expression="CAST(t AS text)")]
    assert select(db, config(ONE, *fields), "last, first") == [("25", "0")]
    assert select(db, config(ONE, field("count", filter="a || b > 9")), "count") == [(2,)]


def test_flags_in_sql(db):
    texts(db, done=["yes", "no", "TRUE"])
    tests = ["done = true", "NOT done", "done AND t > 0", "CASE WHEN done THEN true END"]
    fields = [field("count", to=f"c{index}", filter=sql) for index, sql in enumerate(tests)]
    assert select(db, config(ONE, *fields), "c0, c1, c2, c3") == [(2, 1, 1, 2)]


def test_custom_aggregates(db, results):
    texts(db, v=["9", "-", "100", "20"])
    lift = "nullif(v, '-')"
    greatest = field(
        "custom", lift=lift, combine="CASE WHEN a > b THEN a ELSE b END", lower="nullif(a, '20')"
    )
    assert results(config(ONE, greatest), "custom") == [(100,)]
    assert results(config(ONE, field("custom", lift=lift, combine="a || b")), "custom") == [("910020",)]


def test_a_number_is_not_ordered_against_a_word(db):
    texts(db, v=["1700000000"])
    failure = refusal(db, config(ONE, filter="v >= '2024-03-05'"))
    assert "$.filter" in failure and "2024-03-05" in failure and "field_types" in failure


@pytest.mark.parametrize("sql", ["max(v) > 1", "wr_mean(v) > 1", "lag(v) > 1", "lag(v) OVER () > 1"])
def test_sql_over_several_rows_is_refused_in_its_own_terms(db, sql):
    texts(db, v=["1"])
    for settings in (
        config(ONE, filter=sql),
        config(ONE, computed={"x": sql}),
        config(ONE, field("sum", expression=sql)),
    ):
        failure = refusal(db, settings)
        assert "one row at a time" in failure and "WHERE" not in failure


def test_finding_types_runs_no_function_that_a_view_may_not(sqlite, tmp_path):
    texts(sqlite, v=["1"])
    target = tmp_path / "written"
    computed = {"x": f"writefile(''{target}'', v)"}
    settings = json.dumps(config(ONE, field("last", "x"), computed=computed))
    assert "unsafe" in sqlite.shell(f"SELECT wr_create_view('w', 'r', '{settings}');", check=False).stderr
    assert not target.exists()


def test_a_rebuild_keeps_the_types(db):
    texts(db, **TALL)
    create_stream(db, config(ONE, field("last", "state"), filter="id = 'power' AND state <> 'unavailable'"))
    db.execute("SELECT wr_rebuild('s')")
    assert exact(db.value("SELECT last FROM s")) == exact(10)
    db.execute("DELETE FROM r; SELECT wr_rebuild('s')")
    db.insert("r", [(1, "door", "on"), (2, "power", "3")])
    refresh(db)
    assert exact(db.value("SELECT last FROM s")) == exact(3)


def test_sql_that_is_nested_too_deep_is_refused(db):
    texts(db, v=["1"])
    assert "nested" in refusal(db, config(ONE, filter="(" * 5000 + "v > 1" + ")" * 5000))
    create_view(db, config(ONE, filter=" OR ".join(f"v = {n}" for n in range(300))))
    assert db.value("SELECT sum FROM w") == 1


@pytest.mark.parametrize("name", ["folded", "a collation with a long name"])
@pytest.mark.parametrize("source", ["r", "passed_on"])
def test_sql_compares_by_an_applications_collation(sqlite, name, source):
    def compare(a, b):
        return (a.casefold() > b.casefold()) - (a.casefold() < b.casefold())

    sqlite.connection.create_collation(name, compare)
    rows = [(1, "Ä", 1), (2, "Ä", 10), (3, "ä", 100), (4, "o", 1000)]
    sqlite.create_table("r", {"t": "integer", "m": f'text COLLATE "{name}"', "v": "integer"}, rows)
    sqlite.execute("CREATE VIEW passed_on AS SELECT * FROM r WHERE nullif(t, 'x') > 0")
    assert select(sqlite, config(ONE, filter="m = 'ä'"), "sum", source) == [(111,)]


def test_alerts(db):
    texts(db, v=["9", "-", "100"])
    tests = {
        "a": "last > 80",
        "b": "first > last",
        "c": "first IN ('9', '10')",
        "d": "last BETWEEN '20' AND '200'",
    }
    alerts = [{"name": name, "when": when} for name, when in tests.items()]
    fields = [field("first", "v"), field("last", "v")]
    create_stream(db, config(ONE, *fields, computed={"v": "nullif(v, '-')"}, alerts=alerts))
    assert sorted(body["name"] for body in db.column("SELECT body FROM s_events")) == ["a", "c", "d"]


def test_a_cleaned_column_with_fractions_is_divided_as_doubles(db):
    texts(db, v=["9", "0.5"])
    assert select(db, config(ONE, field("sum", expression="nullif(v, '-') / 2")), "sum") == [(4.75,)]


def test_codes_are_ordered_against_a_subquery_as_numbers(sqlite):
    texts(sqlite, code=["007", "12"])
    assert select(sqlite, config(ONE, COUNT, filter="code > (SELECT 8)"), "count") == [(1,)]
