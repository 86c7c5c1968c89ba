"""A scan works out the plainest SQL itself, and must get what the engine would."""

import math
import operator
from decimal import Decimal

import pytest
from support import assert_sound, config, create_stream, create_view, field, refresh, select, tumbling

SIGNS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
BOUNDS = ["0", "-3", "90", "90.1", "-0.5", "999999999999999"]
CONDITIONS = [f"x {sign} {bound}" for sign in SIGNS for bound in BOUNDS]
NEAR = [math.nextafter(90.1, toward) for toward in (0, 100)]
DOUBLES = [None, 0.0, -0.0, -3.0, -0.5, 90.0, 90.1, *NEAR, 5e-324, 1e300, math.inf, -math.inf]
INTEGERS = [None, 0, -3, -1, 90, 91, 999999999999999, 2**63 - 1, -(2**63)]
NUMERICS = "NULL 0.00 -3 -0.50 90 90.1 90.100000000000000000001 90.09999999999999 1e400 NaN -Infinity"


def results(db, conditions: list[str]) -> list[tuple]:
    """Whether each row meets each condition. The first row of a partition takes another way than the rest."""
    fields = [field("count", to=f"c{at}", filter=sql) for at, sql in enumerate(conditions)]
    columns = ", ".join(each["to_field"] for each in fields)
    found = select(db, config(tumbling(1), *fields), columns)
    assert select(db, config(tumbling(1), *fields, partition_by=["id"]), columns) == found
    return found


def assert_as_engine(db, conditions: list[str]) -> None:
    flags = ", ".join(f"CASE WHEN {sql} THEN 1 ELSE 0 END" for sql in conditions)
    assert results(db, conditions) == db.rows(f"SELECT {flags} FROM r ORDER BY t")


def create(db, kind: str, values: list) -> None:
    rows = [(t, t, value) for t, value in enumerate(values * 2)]
    db.create_table("r", {"t": "integer", "id": "integer", "x": kind}, rows)


@pytest.mark.parametrize(("kind", "values"), [("double", DOUBLES), ("integer", INTEGERS)])
def test_comparisons_with_a_number(db, kind, values):
    create(db, kind, values)
    assert_as_engine(db, [*CONDITIONS, "(x != 90)", "r.x > 0", "x > 9e1", "x > - 3", "90 > x", "x IN (90)"])


@pytest.mark.parametrize(
    ("kind", "values"),
    [("numeric", NUMERICS), ("real", "NULL 0 -0.5 90 90.1 NaN Infinity"), ("smallint", "NULL -3 0 90")],
)
def test_the_other_numbers_of_postgres(pg, kind, values):
    create(pg, "text", values.split())
    pg.execute(f"ALTER TABLE r ALTER x TYPE {kind} USING nullif(x, 'NULL')::{kind}")
    assert_as_engine(pg, CONDITIONS)


def test_a_negated_flag(db):
    create(db, "flag", [True, None, False, False])
    assert_as_engine(db, ["NOT x", "NOT (x)", "x"])


def test_text_is_compared_as_the_number_that_it_spells(db):
    cells = {
        "90.1": "90.1",
        " 90 ": "90",
        "9e1": "90",
        "-0.50": "-0.5",
        "1000": "1000",
        "": None,
        "N/A": None,
    }
    create(db, "text", list(cells))
    expected = [
        tuple(
            int(number is not None and holds(Decimal(number), Decimal(bound)))
            for holds in SIGNS.values()
            for bound in BOUNDS
        )
        for number in cells.values()
    ]
    assert results(db, CONDITIONS) == expected * 2


def test_a_word_makes_a_bad_row_and_a_mark_meets_no_condition(db):
    create(db, "text", ["1.5", "-9999", "2.5"])
    cold = field("count", filter="x < 2")
    assert select(db, config(tumbling(9), cold, missing=[-9999]), "count") == [(2,)]
    create_view(db, config(tumbling(9), cold))
    db.insert("r", [(7, 7, "Err")])
    assert "Err" in db.error("SELECT * FROM w")


def test_a_stream_finds_the_same_in_its_pending_rows_and_its_source(db):
    create(db, "double", [91.0, None, 80.0, 90.0])
    window = {"type": "span", "opens": "x > 90", "closes": "x < 85"}
    create_stream(db, config(window, field("count", filter="x >= 90")))
    for row in [(8, 8, 95.0), (1, 9, 90.0)]:
        db.insert("r", [row])
        refresh(db)
        assert_sound(db)
    assert db.rows("SELECT t, count FROM s ORDER BY t") == [(0, 2), (4, 1), (8, 1)]


@pytest.mark.parametrize("kind", ["text", "varchar(9)", "char(3)"])
def test_a_group_that_is_just_a_column(pg, kind):
    create(pg, "text", ["a", "", None, "ä", "a"])
    pg.execute(f"ALTER TABLE r ALTER x TYPE {kind}")
    counts = select(pg, config(tumbling(10), field("count", group_by="x")), "count")
    assert counts == [({"a": 4, "null": 4, "ä": 2},)]


def test_a_users_own_operator_keeps_its_meaning(pg):
    create(pg, "double", [1.0, 100.0, 100.0])
    pg.execute("""
        CREATE FUNCTION below(double precision, integer) RETURNS boolean LANGUAGE sql RETURN $1 < $2;
        CREATE OPERATOR > (LEFTARG = double precision, RIGHTARG = integer, FUNCTION = below)""")
    assert select(pg, config(tumbling(9), field("count", filter="x > 90")), "count") == [(2,)]


def test_the_scan_does_without_the_sql(sqlite):
    create(sqlite, "double", [1.0, 100.0])
    create_view(sqlite, config(tumbling(9), field("count", filter="x > 90")))
    calls = []
    sqlite.connection.create_function("_wr_float", 2, lambda x, _: calls.append(x), deterministic=True)
    assert (sqlite.column("SELECT count FROM w"), calls) == ([2], [])
