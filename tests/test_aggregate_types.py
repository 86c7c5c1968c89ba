"""What only one engine has: PostgreSQL's types and encodings, and SQLite's imported text."""

import pytest
from aggregate_calls import COLUMNS, every_call, load, random_rows
from support import need_icu

from harness import exact

# Three values of each type, ascending.
PORTABLE = {
    "boolean": ["f", "f", "t"],
    "smallint": ["-32768", "0", "32767"],
    "integer": ["-2147483648", "0", "2147483647"],
    "real": ["-Infinity", "0.1", "NaN"],
    "numeric": ["-1.50", "10", "1" + "0" * 400],
    "varchar(9)": ["", "Z", "a"],
    "char(2)": ["a ", "ab", "b "],
    "name": ["B", "a", "é"],
    "bytea": ["\\x", "\\x00", "\\xff"],
    "uuid": [f"{digit}0000000-0000-0000-0000-000000000001" for digit in "08f"],
    "date": ["-infinity", "0044-03-15 BC", "5000000-01-01"],
    "timestamp": ["1969-12-31 23:59:59.999999", "20000-01-01 00:00:00", "infinity"],
    "timestamptz": ["-infinity", "2024-01-01 00:00:00+00", "infinity"],
    "positive": ["1", "2", "10"],
}
OTHERS = {
    "interval": ["-1 days", "23:00:00", "1 mon"],
    "time": ["01:00:00", "02:00:00", "24:00:00"],
    "inet": ["9.0.0.1", "10.0.0.1", "::1"],
    "macaddr": [f"00:00:00:00:00:0{digit}" for digit in "123"],
    "int4range": ["empty", "[9,10)", "[10,11)"],
    "jsonb": ["null", "9", "10"],
    "mood": ["sad", "fine", "glad"],
    "pair": ["(9,b)", "(10,B)", "(10,a)"],
}


@pytest.mark.parametrize("kind", PORTABLE | OTHERS)
def test_any_ordered_type_comes_back_as_it_was(pg, kind):
    low, middle, high = (PORTABLE | OTHERS)[kind]
    pg.execute(f"""
        CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
        CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
        CREATE TYPE pair AS (n integer, s text);
        CREATE TABLE t (i integer, x {kind})""")
    pg.insert("t", [(2, middle), (3, high), (1, low)])
    calls = {
        "min(x)": low,
        "max(x)": high,
        "first(x, i)": low,
        "last(x, ROW(x))": high,
        "quantile_disc(x, 0.5)": middle,
    }
    for call, expected in calls.items():
        assert pg.raw(f"SELECT format('%s', wr_{call}) FROM t") == [(expected,)]
    assert pg.value(f"SELECT wr_unique(x) = wr_union(ARRAY[[x, NULL], [x, x]]::{kind}[]) FROM t")
    state = f"SELECT format('%s', wr_value(wr_max_state(x), CAST(NULL AS {kind}))) FROM t"
    if kind in PORTABLE:
        assert pg.value(state) == high
    else:
        failure = pg.error(state)
        assert "a state cannot hold a value of type" in failure and "Cast it" in failure.hint


def test_result_types(pg):
    kinds = {
        "int2": "bigint",
        "int4": "bigint",
        "int8": "bigint",
        "numeric": "numeric",
        "real": "double precision",
    }
    for kind, total in kinds.items():
        types = f"pg_typeof(wr_sum(1::{kind}))::text, pg_typeof(wr_weighted_mean(1::{kind}, 1::{kind}))::text"
        assert pg.row(f"SELECT {types}") == (total, "double precision")


def test_first_and_last_take_types_without_an_order(pg):
    pg.execute("""CREATE TABLE t (i integer, j json, a integer[]);
                  INSERT INTO t VALUES (2, '[2]', '[0:1][3:3]={{1},{NULL}}'), (1, '[ 1 ]', '{}')""")
    assert pg.raw(
        "SELECT wr_first(j, i)::text, wr_last(a, i)::text, wr_last(i ORDER BY i DESC), wr_count(j) FROM t"
    ) == [("[ 1 ]", "[0:1][3:3]={{1},{NULL}}", 1, 2)]
    for call in ("wr_max(j)", "wr_unique(j)", "wr_first(i, j)", "wr_union(ARRAY[j])"):
        failure = pg.error(f"SELECT {call} FROM t")
        assert "has no order" in failure and failure.sqlstate == "42804"
    assert "include_nulls" in pg.error("SELECT wr_first(i, true) FROM t").hint


def test_text_is_taken_as_it_is_and_ignores_its_collation(pg):
    need_icu(pg)
    pg.execute(
        """CREATE TABLE t (s text COLLATE "und-x-icu");
           INSERT INTO t VALUES ('9'), ('10'), (''), ('a'), ('B')"""
    )
    assert pg.row("SELECT wr_unique(s), wr_max(s), wr_count(s) FROM t") == (["", "10", "9", "B", "a"], "a", 5)


def test_toasted_values(pg):
    pg.execute("""
        CREATE TABLE t AS SELECT i, s, ARRAY[s] AS a, repeat('z', 99999) || i AS packed
        FROM generate_series(1, 3) AS i, LATERAL (SELECT i || string_agg(md5(j::text), '') AS s
                                                  FROM generate_series(1, 999) AS j) AS z""")
    checks = (
        "wr_max(s) = max(s), wr_min(packed) = min(packed), wr_last(a, i) = max(a), wr_union(a) = wr_unique(s)"
    )
    assert pg.row(f"SELECT {checks} FROM t") == (1, 1, 1, 1)


def test_a_database_in_another_encoding_gives_the_same_states(cluster, sqlite):
    db = cluster.create_database("TEMPLATE template0 ENCODING 'WIN1252' LOCALE 'C'")
    for engine in (db, sqlite):
        engine.create_table("t", {"s": "text"}, [("€",), ("é",), ("z",)])
    query = "SELECT wr_unique(s), wr_unique_state(s) FROM t"
    assert db.row(query) == (["z", "é", "€"], sqlite.row(query)[1])
    assert '"€" is not a number' in db.error("SELECT wr_value(wr_max_state(s)) FROM t")
    assert "no equivalent" in db.error(
        "SELECT wr_value(?, ''::text)", sqlite.value("SELECT wr_max_state('😀')")
    )
    cluster.drop_database(db)


def test_a_time_in_an_sqlite_state_is_utc_whatever_the_connections_zone(pg, sqlite):
    pg.execute("SET timezone = 'Asia/Tokyo'")
    state = sqlite.value("SELECT wr_max_state('2024-01-01 10:00')")
    assert pg.value("SELECT wr_value(?, CAST(NULL AS timestamptz))", state) == "2024-01-01 10:00:00"
    assert "sample" in pg.error("SELECT wr_value(?)", state).hint


def test_aggregates_work_from_any_schema_for_any_role(cluster):
    db = cluster.create_database(extension=False)
    db.execute("""CREATE SCHEMA "odd one"; CREATE EXTENSION windrow SCHEMA "odd one";
                  GRANT USAGE ON SCHEMA "odd one" TO PUBLIC; SET ROLE pg_monitor; SET search_path = ''""")
    assert db.row('SELECT "odd one".wr_mean(3), "odd one".wr_cycle_sum(4, true) OVER ()') == (3, 4)
    cluster.drop_database(db)


def cells(sqlite, *texts):
    sqlite.execute("DROP TABLE IF EXISTS t")
    sqlite.create_table("t", {"i": "integer", "s": "text"}, list(enumerate(texts)))


def test_an_imported_table_gives_the_results_of_a_typed_one(sqlite):
    rows = random_rows(1, 200)
    load(sqlite, rows)
    sqlite.create_table("imported", dict.fromkeys(COLUMNS, "text"))
    sqlite.insert("imported", [["" if cell is None else str(cell) for cell in row.values()] for row in rows])
    typed, imported = (
        sqlite.records(f"SELECT {every_call()} FROM {table}")[0] for table in ("t", "imported")
    )
    for call, expected in typed.items():
        if call.startswith(("wr_first", "wr_last", "wr_unique", "wr_mode")):
            as_stored = (lambda v: v and [x if x is None else str(x) for x in v]) if "unique" in call else str
            expected = expected if expected is None else as_stored(expected)
        assert exact(imported[call]) == exact(expected), call


def test_spellings_of_null_and_spaces(sqlite):
    cells(sqlite, " 9 ", "", "NA", "n/a", "#N/A", "null", "None", "NaN", "1e1")
    calls = "wr_sum(s), wr_count(s), wr_min(s), wr_min(s, 'no'), wr_max(s), wr_last(i, s), wr_first(s, -i)"
    assert exact(sqlite.row(f"SELECT {calls} FROM t")) == exact((19.0, 8, None, 9, 10.0, 8, "1e1"))


@pytest.mark.parametrize(
    ("text", "cause"), [("72,5", "decimal comma"), ("72 °C", "unit"), ("temperature", "header row")]
)
@pytest.mark.parametrize("call", ["wr_sum(s)", "wr_median(s)", "wr_max(s)", "wr_min(s)", "wr_last(i, s)"])
def test_text_among_numbers_is_refused_with_its_cause(sqlite, call, text, cause):
    for texts in (["1", "", text], [text, "1"]):
        cells(sqlite, *texts)
        failure = sqlite.error(f"SELECT {call} FROM t")
        assert f'"{text}"' in failure and cause in failure and call.split("(")[0] in failure


def test_keys_are_read_as_times(sqlite):
    cells(sqlite, "2024-1-10 9:00", "2024-01-10T10:00+02:00", "2024/01/09", "2024-01-10 10:00Z")
    assert sqlite.row("SELECT wr_first(i, s), wr_last(i, s) FILTER (WHERE i < 3) FROM t") == (2, 0)
    cells(sqlite, "31/01/2024", "01/02/2024")
    assert "wr_time" in sqlite.error("SELECT wr_last(i, s) FROM t")
    cells(sqlite, "1.2.10", "1b", "v2")
    assert sqlite.row("SELECT wr_first(i, s), wr_last(i, s) FROM t") == (0, 2)


def test_stored_text_orders_as_numbers_also_through_states(sqlite, pg):
    cells(sqlite, "10", "9", "09", "x")
    parts = "SELECT wr_unique_state(s) AS u, wr_first_state(s, 1) AS f FROM t GROUP BY i"
    through_states = sqlite.row(f"SELECT wr_value(wr_merge(u)), wr_value(wr_merge(f)) FROM ({parts})")
    assert (
        through_states
        == sqlite.row("SELECT wr_unique(s), wr_first(s, 1) FROM t")
        == (["09", "9", "10", "x"], "09")
    )
    cells(pg, "10", "9", "09", "x")
    assert sqlite.value("SELECT wr_unique_state(s) FROM t") == pg.value("SELECT wr_unique_state(s) FROM t")


def test_the_integer_is_kept_over_the_float(sqlite):
    for rows in ("(1), (1.0)", "(1.0), (1)"):
        calls = "wr_min(column1), wr_max(column1), wr_last(column1, 0), wr_unique(column1)"
        assert exact(sqlite.row(f"SELECT {calls} FROM (VALUES {rows})")) == [1, 1, 1, [1]]


def test_arrays_are_json(sqlite):
    cells(sqlite, '[2, "b", null]', "", "[[1.5], 2.0]")
    assert sqlite.value("SELECT json_object('all', wr_union(s)) FROM t") == {"all": [1.5, 2, "b"]}
    assert "is not an array" in sqlite.error("SELECT wr_union('a, b')")


def test_bytes_that_are_no_text_or_number_are_refused(sqlite):
    assert "not valid UTF-8" in sqlite.error("SELECT wr_max(CAST(x'ff' AS text))")
    assert "is not a number" in sqlite.error("SELECT wr_sum(x'01')")
    assert "is not a state" in sqlite.error("SELECT wr_merge('01AB')")


def test_support_functions_refuse_to_be_called_directly(pg):
    for call in ("_wr_sum_add(NULL, 1)", "_wr_max_enter(NULL, 1)", "_wr_max_leave(NULL, 1)"):
        assert pg.error(f"SELECT {call} IS NULL").sqlstate
    assert pg.value("SELECT wr_sum(1)") == 1
