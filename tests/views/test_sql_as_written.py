"""A config's SQL over codes, words and an engine's own syntax gives what the engine alone gives."""

import pytest
from support import config, create_view, field, need_icu, refusal, select

from harness import exact

EACH = {"type": "count", "size": 1}


def table(db, **columns):
    rows = [(t, *row) for t, row in enumerate(zip(*columns.values(), strict=True))]
    db.create_table("r", {"t": "integer", **dict.fromkeys(columns, "text")}, rows)


def values(db, sql, **settings):
    return [value for (value,) in select(db, config(EACH, field("last", expression=sql), **settings), "last")]


def assert_as_the_engine(db, *expressions):
    for sql in expressions:
        assert exact(values(db, sql)) == exact(db.column(f"SELECT {sql} FROM r ORDER BY t")), sql


def test_codes_are_ordered_against_quotes_as_text(db):
    table(db, zip=["01234", "02100", "12345"])
    assert_as_the_engine(db, "zip >= '01' AND zip < '02'", "zip BETWEEN '1' AND '2'")


def test_a_code_with_leading_zeros_is_no_spelling_of_another(db):
    table(db, code=["007", "7", "07", "A1"])
    assert_as_the_engine(db, "nullif(code, '7')", "nullif(code, '007')")


def test_a_piece_of_text_stays_text_until_it_is_used_as_a_number(db):
    table(db, serial=["SN-12", "SN-9"], body=['{"lot": "12"}', '{"lot": "9"}'])
    lot = "CAST(body AS json) ->> 'lot'" if db.is_postgres else "body ->> 'lot'"
    for sql in ("substr(serial, 4)", "trim(substr(serial, 4))", lot):
        assert_as_the_engine(db, sql)
        computed = {"lot": sql}
        assert exact(values(db, "lot", computed=computed, filter="lot <> '7'")) == exact(["12", "9"])
        assert exact(values(db, "lot", computed=computed, filter="lot > '10'")) == exact([12])
        assert exact(values(db, "coalesce(lot, 0)", computed=computed)) == exact([12, 9])
        greatest = config({"type": "count", "size": 2}, field("max", expression=sql))
        assert exact(select(db, greatest, "max")) == exact([(12,)])


def test_a_named_collation_orders_text(pg):
    need_icu(pg)
    pg.execute("CREATE COLLATION digits (provider = icu, locale = 'und-u-kn')")
    table(pg, bin=["9", "10", "A2"])
    assert_as_the_engine(pg, "bin COLLATE digits > '9'")


def test_operators_and_functions_that_postgres_has_for_text(pg):
    pg.execute("""
        CREATE FUNCTION alike(text, text) RETURNS boolean LANGUAGE sql AS 'SELECT left($1, 1) = left($2, 1)';
        CREATE OPERATOR % (LEFTARG = text, RIGHTARG = text, FUNCTION = alike);
        CREATE OPERATOR %> (LEFTARG = text, RIGHTARG = text, FUNCTION = alike);
        CREATE SCHEMA own;
        CREATE FUNCTION own.round(text) RETURNS text LANGUAGE sql AS 'SELECT upper($1)'""")
    table(pg, a=["pump", "fan"], b=["press", "oven"])
    assert_as_the_engine(pg, "a ^@ 'pu'", "a % b", "a %> b", "own.round(a)", "t>-1", "t*-2", "t+/* 1 */2")


def test_a_number_is_cast_as_a_number(db):
    table(db, v=["9", "NA"])
    if db.is_postgres:
        db.execute("CREATE DOMAIN tinyint AS smallint")
    assert values(db, "CAST(v AS tinyint)") == [9, None]


def test_a_word_equals_no_number_in_sqlite(sqlite):
    table(sqlite, v=["1", "off"], body=['{"state": 1}', '{"state": "off"}'])
    assert_as_the_engine(sqlite, "CAST(v AS integer) = v", "t + 1 <> v", "body ->> 'state' = 1")


def test_numbers_stand_beside_words_in_sqlite(sqlite):
    table(sqlite, v=["10", ""])
    assert exact(values(sqlite, "ifnull(v, '-')")) == exact([10, "-"])


def test_any_spelling_of_a_literal_matches_beside_quotes(sqlite):
    table(sqlite, v=["9", "-5", "10", "11"])
    assert values(sqlite, "v IN (0x9, - 5, '10')") == [1, 1, 1, 0]


def test_a_columns_collation_holds_beside_a_number(sqlite):
    sqlite.create_table("r", {"t": "integer", "v": "text COLLATE NOCASE"}, [(1, "OFF"), (2, "0"), (3, "on")])
    assert_as_the_engine(sqlite, "v IN ('off', 0)")


@pytest.mark.parametrize("mark", ["-{}", "'-{}'", "'E{}'"])
def test_many_marks_are_taken_out_one_inside_the_other(db, mark):
    table(db, v=["5", mark.format(7).strip("'"), mark.format(20).strip("'")])
    sql = "v"
    for number in range(1, 21):
        sql = f"nullif({sql}, {mark.format(number)})"
    assert values(db, sql) == [5, None, None]
    steps = {f"v{number}": f"nullif(v{number - 1}, {mark.format(number)})" for number in range(1, 21)}
    assert values(db, "v20", computed={"v0": "v", **steps}) == [5, None, None]


def test_marks_are_taken_out_of_a_field_that_hides_its_column(db):
    table(db, v=["5", "-1", "-2", "-"])
    assert values(db, "nullif(v, '-2')", computed={"v": "nullif(nullif(v, '-'), '-1')"}) == [
        5,
        None,
        None,
        None,
    ]


def test_sql_that_a_rewrite_would_multiply_is_refused(db):
    table(db, v=["5"])
    sql, marks = "v", ", ".join(f"'{number}'" for number in range(300))
    for _ in range(6):
        sql = f"CASE WHEN {sql} IN ({marks}) THEN v END"
    assert "too involved" in refusal(db, config(EACH, field("last", expression=sql)))


def test_a_column_is_read_under_hundreds_of_conditions(db):
    table(db, id=["k7", "door", "k150"], v=["9", "off", "1"])
    limits = " OR ".join(f"(id = 'k{number}' AND v > {number})" for number in range(200))
    assert select(db, config(EACH, field("count"), filter=limits), "t") == [(0,)]


def test_a_mark_among_flags_stops_nothing_in_sqlite(sqlite):
    table(sqlite, done=["0", "1", "?", None])
    assert_as_the_engine(sqlite, "done = true", "done AND t > 0", "NOT done", "iif(done, 1, 2)")
    assert select(sqlite, config(EACH, field("count"), filter="done AND t > 0"), "t") == [(1,)]


def test_a_missing_flag_is_unknown_in_sql(db):
    table(db, done=["yes", "No", ""])
    assert values(db, "NOT done") == [0, 1, None]


def test_a_filter_that_gives_text_is_true_as_in_sqlite(sqlite):
    table(sqlite, code=["0", "12", "-"])
    assert select(sqlite, config(EACH, field("count"), filter="nullif(code, '-')"), "t") == [(1,)]


@pytest.mark.parametrize("declared", ["text", ""])
def test_a_column_without_values_keeps_the_bits_that_come(sqlite, declared):
    sqlite.create_table("r", {"t": "integer", "status": declared})
    outputs = [field("last", to="low", expression="status & 7"), field("last", expression="status % 10")]
    create_view(sqlite, config(EACH, *outputs))
    status = 2**60 + 5
    sqlite.insert("r", [(0, status)])
    assert exact(sqlite.row("SELECT low, last FROM w")) == exact((status & 7, status % 10))
