"""The marks under `missing` are NULL before anything else reads or types their column."""

import pytest
from scenarios import FIELDS, MARKS, NOT_DOWN, WINDOWS, MarkedReadings, assert_matches
from support import config, create_view, field, query_error, refusal, select, tumbling

import model

ALL = tumbling(1000)
STATISTICS = [field("count", "v"), field("max", "v"), field("sum", "v")]


def table(db, kind, values):
    db.create_table("r", {"t": "integer", "v": kind}, enumerate(values))


@pytest.mark.parametrize("fields", FIELDS)
@pytest.mark.parametrize("kind", ["cycle", "run", "dead_band", "count", "sliding"])
def test_a_view_of_marked_rows_equals_the_model(db, kind, fields):
    readings = MarkedReadings((kind, fields))
    rows = [readings.next() for _ in range(300)]
    db.create_table("r", readings.columns, map(readings.stored, rows))
    for name, settings in [("plain", {}), ("filtered", {"filter": NOT_DOWN})]:
        marked = readings.config(WINDOWS[kind], FIELDS[fields], order_by=["id"], missing=MARKS, **settings)
        create_view(db, marked, name)
        assert_matches(db, name, model.view(marked, rows), readings.times, name)


@pytest.mark.parametrize("source", [{"from_field": "v"}, {"expression": "v + 0"}])
def test_a_number_matches_every_spelling_and_text_any_case(db, source):
    marks = ["-9999", "-9999.00", " -9.999e3 ", "-09999", " - ", "UNAVAILABLE", "Störung", "STÖRUNG "]
    table(db, "text", ["9", *marks, "100"])
    fields = [field(name, **source) for name in ("count", "max", "sum")]
    marked = config(ALL, *fields, missing=["-", -9999, " unavailable", "störung"])
    assert select(db, marked, "count, max, sum") == [(2, 100, 109)]


def test_marks_do_not_make_a_column_text_or_give_it_fractions(db):
    table(db, "text", ["9007199254740993", "-", "-999.9", "10"])
    marked = config(
        ALL, field("first", "v"), field("sum", to="odd", expression="v % 2"), missing=["-", -999.9]
    )
    assert select(db, marked, "first, odd") == [(9007199254740993, 1)]


@pytest.mark.parametrize("kind", ["double", "real", "numeric"])
@pytest.mark.parametrize("mark", [-999.9, "-999.90"])
def test_a_fraction_is_found_in_each_type_of_number(db, kind, mark):
    table(db, kind, [1.5, -999.9, 2.5])
    fields = [*STATISTICS, field("count", to="seen", filter="v IS NULL")]
    assert select(db, config(ALL, *fields, missing=["-", mark]), "count, sum, seen") == [(2, 4, 1)]


def test_large_integers_are_told_apart(db):
    table(db, "integer", [2**63 - 1, 2**63 - 2])
    assert select(db, config(ALL, *STATISTICS, missing=2**63 - 1), "count, max") == [(1, 2**63 - 2)]


def test_a_decimal_comma_serves_in_marks(db):
    table(db, "text", ["1,5", "-9.999", "-9999,0", "-9999.0", "-99,9", "2,5"])
    marked = config(ALL, *STATISTICS, decimal=",", missing=[-9999, "-99,9"])
    assert select(db, marked, "count, sum") == [(2, 4)]


def test_a_code_matches_only_itself(db):
    table(db, "text", ["007", "7", "07"])
    assert select(db, config(ALL, field("unique", "v"), missing=["007"]), '"unique"') == [
        ([None, "07", "7"],)
    ]


def test_an_object_gives_each_field_its_own(db):
    db.create_table(
        "r", {"t": "integer", "a": "integer", "b": "integer"}, [(0, 0, 0), (1, -1, -1), (2, 4, 4)]
    )
    fields = [field("mean", "a", "a"), field("mean", "b", "b")]
    assert select(db, config(ALL, *fields, missing={"A": [0], "b": -1}), "a, b") == [(1.5, 2)]


def test_a_computed_field_reads_its_column_without_marks(db):
    table(db, "text", ["1,000", "-1", "n.a.", "30"])
    marked = config(ALL, *STATISTICS, computed={"v": "replace(v, ',', '') * 2"}, missing={"v": [-1, "N.A."]})
    assert select(db, marked, "count, sum") == [(2, 2060)]


def test_a_computed_field_may_have_marks_of_its_own(db):
    table(db, "text", ["T=9", "T=err", "T=-99", "T=10"])
    fields = [field("max", "deg"), field("sum", expression="deg * 2")]
    marked = config(ALL, *fields, computed={"deg": "replace(v, 'T=', '')"}, missing={"deg": ["err", -99]})
    assert select(db, marked, "max, sum") == [(10, 38)]


def test_sql_sees_null(db):
    table(db, "text", ["run", "unavailable", "idle"])
    fields = [
        field("count", to="others", filter="v <> 'run'"),
        field("count", to="named", filter="v = 'unavailable'"),
        field("count", to="groups", group_by="coalesce(v, '?')"),
    ]
    found = select(db, config(ALL, *fields, missing=["unavailable"]), "others, named, groups")
    assert found == [(1, 0, {"?": 1, "idle": 1, "run": 1})]


def test_a_marked_flag_is_false_and_a_marked_key_is_null(db):
    rows = [(1, "a", "-"), (2, "a", "yes"), (3, "-", "no"), (4, None, "-"), (5, " - ", "yes")]
    db.create_table("r", {"t": "integer", "m": "text", "done": "text"}, rows)
    create_view(
        db, config({"type": "boundary", "field": "done"}, field("count"), partition_by="m", missing="-")
    )
    assert db.rows("SELECT t, m, count FROM w ORDER BY t") == [(1, "a", 2), (3, None, 3)]
    assert db.rows("SELECT count FROM w WHERE m IN ('a', '-')") == [(2,)]
    assert db.rows("SELECT count FROM w WHERE m IS NULL") == [(3,)]


def test_a_marked_time_is_a_bad_row_that_shows_its_cells_as_stored(db):
    db.create_table("r", {"t": "integer", "v": "text"}, [(1, "5"), (-9999, "-"), (2, "6")])
    failure = query_error(db, config(ALL, missing=[-9999, "-"]))
    assert 'is listed under "missing"' in failure and "-9999" in failure
    create_view(db, config(ALL, missing=[-9999, "-"], on_record_error="send_to_error"))
    assert db.column("SELECT sum FROM w") == [11]
    assert db.column("SELECT record FROM w_rejects") == [{"t": -9999, "v": "-"}]


def test_a_required_field_is_not_met_by_a_mark(db):
    table(db, "integer", [1, -1, 2])
    marked = config(ALL, field("count"), missing=[-1], required_fields=["v"], on_record_error="discard")
    assert select(db, marked, "count") == [(2,)]


def test_a_word_in_a_column_declared_as_numbers(sqlite):
    table(sqlite, "double", [1.5, "-", 2.5])
    fields = [*STATISTICS, field("count", to="high", filter="v > 2")]
    assert select(sqlite, config(ALL, *fields, missing=["-"]), "count, max, high") == [(2, 2.5, 1)]


def test_a_column_keeps_its_collation(sqlite):
    table(sqlite, "text COLLATE NOCASE", ["RUN", "-", "run"])
    assert select(sqlite, config(ALL, field("count", filter="v = 'run'"), missing=["-"]), "count") == [(2,)]


def test_an_enum_has_marks(pg):
    pg.execute("CREATE TYPE state AS ENUM ('on', 'unavailable'); CREATE TABLE r (t integer, v state)")
    pg.execute("INSERT INTO r VALUES (1, 'on'), (2, 'unavailable')")
    fields = [field("last", "v"), field("count", filter="v IS NULL")]
    assert select(pg, config(ALL, *fields, missing=["unavailable"]), "last::text, count") == [("on", 1)]


@pytest.mark.parametrize(
    ("missing", "words"),
    [
        (True, ["$.missing", "an array of marks"]),
        (["-", None], ["$.missing[1]", "text or a number"]),
        ([["-"]], ["$.missing[0]", "text or a number"]),
        ({"v": {"a": 1}}, ["$.missing.v", "an array of marks"]),
        ({"vv": ["-"]}, ["$.missing.vv", "has no column"]),
        (list(range(101)), ["101 marks", "the limit is 100"]),
    ],
)
def test_wrong_marks_are_refused(db, missing, words):
    table(db, "text", [])
    failure = refusal(db, config(ALL, missing=missing))
    assert all(word in failure for word in words), failure


def test_a_type_without_marks_is_refused_by_name_and_else_left_alone(pg):
    pg.create_table("r", {"t": "integer", "v": "flag"}, [(1, False)])
    assert "only text and numbers have marks" in refusal(pg, config(ALL, missing={"v": [0]}))
    assert select(pg, config(ALL, field("count", "v"), missing=[0, "false"]), "count") == [(1,)]


def test_a_mark_is_no_key_of_a_lookup(db):
    db.create_table("r", {"t": "integer", "v": "text"}, [(1, "a"), (2, "-"), (3, "-")])
    db.create_table("rates", {"product": "text", "rate": "integer"}, [("a", 1), ("-", 10)])
    lookups = {"p": {"table": "rates", "on": {"product": "v"}}}
    fields = [field("sum", "p.rate"), field("sum", to="doubled", expression="2 * p.rate")]
    for count in (1, 2):
        found = select(db, config(ALL, *fields[:count], lookups=lookups, missing=["-"]))
        assert found[0][1 : 1 + count] == (1, 2)[:count]


HELD = [field("coverage", "level"), field("integral", "level")]


@pytest.mark.parametrize(("kind", "mark"), [("text", "-"), ("real", -999.9), ("integer", -1)])
@pytest.mark.parametrize(
    "settings",
    [
        {"signals": {"level": {"value": "v"}}},
        {"signals": {"level": {"value": "v + 0"}}},
        {"signals": {"level": {"value": "c"}}, "computed": {"c": "v * 1"}},
    ],
    ids=["column", "sql", "computed"],
)
def test_in_a_wide_table_a_mark_is_a_bad_sample_and_null_is_none(db, settings, kind, mark):
    two, five = ("2", "5") if kind == "text" else (2, 5)
    table(db, kind, [two, None, mark, None, five, None, None, None, five])
    held = config(tumbling(8), *HELD, field("count", "v"), missing=[mark], **settings)
    assert select(db, held, "coverage, integral, count")[0] == (0.75, 24, 2)


@pytest.mark.parametrize("name", ["level", "c", "v"])
def test_a_signal_or_a_field_under_it_may_be_named(db, name):
    table(db, "text", ["2", "", "Err", "", "5", "", "", "", "5"])
    settings = {
        "signals": {"level": {"value": "c"}},
        "computed": {"c": "trim(v)"},
        "missing": {name: ["err"]},
    }
    assert select(db, config(tumbling(8), *HELD, **settings), "coverage, integral")[0] == (0.75, 24)


def test_a_value_that_sql_finds_beside_a_mark_is_good(db):
    db.create_table(
        "r", {"t": "integer", "a": "integer", "b": "integer"}, [(0, -1, 3), (2, -1, None), (4, 1, 1)]
    )
    held = config(tumbling(4), *HELD, signals={"level": {"value": "coalesce(a, b)"}}, missing=[-1])
    assert select(db, held, "coverage, integral")[0] == (0.5, 6)


def test_in_a_tall_table_each_signal_may_have_its_own_marks(db):
    rows = [
        (0, "level", "9"),
        (0, "mode", "error"),
        (1, "level", "error"),
        (2, "level", "10"),
        (3, "mode", "-"),
    ]
    db.create_table("r", {"t": "integer", "tag": "text", "v": "text"}, [*rows, (4, "level", "-")])
    fields = [field("max", "level"), field("coverage", "level"), field("time_in_state", "mode")]
    tall = {"tags": {"field": "tag", "value": "v"}, "signals": {"level": {}, "mode": {}}}
    held = config(tumbling(4), *fields, missing={"v": ["-"], "level": ["error"]}, **tall)
    assert select(db, held, "max, coverage, time_in_state")[0] == (10, 0.75, {"error": 3})


def test_a_mark_as_a_spreadsheet_writes_it_is_gone_before_sql_cleans_the_column(db):
    marks = ["\N{MINUS SIGN}9999", "-9,999", "-9,999.00", "-9 999", "(9999)", "9,999-", "-999,9"]
    table(db, "text", ["1,000", *marks, "\N{MINUS SIGN}5", "-99,99"])
    cleaned = {"v": "replace(replace(v, ',', ''), '\N{MINUS SIGN}', '-')"}
    marked = config(ALL, *STATISTICS, computed=cleaned, missing=[-9999, -999.9])
    assert select(db, marked, "count, sum") == [(3, 1000 - 5 - 9999)]


def test_a_tall_file_under_a_short_title_says_so(sqlite):
    sqlite.create_table("r", {"sep=": "text", "?": "text"}, [("t", "machine"), ("1", "press")])
    tall = config(ALL, tags={"field": "tag", "value": "value"}, signals={"v": {}}, missing=["-"])
    assert "--skip 1" in refusal(sqlite, tall)
