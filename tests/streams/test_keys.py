"""Partition keys and other values whose type needs care."""

import pytest
from support import assert_sound, bag, config, create_stream, create_view, field, refresh, refusal, tumbling

BY_KEY = config(tumbling(10), partition_by=["k"])
# Two spellings of one value, and another value.
SPELLINGS = {
    "interval": ("24:00:00", "1 day", "2 days"),
    "jsonb": ('{"a": 1.00}', '{"a": 1.0}', '{"a": 2}'),
    "numeric[]": ("{1.50}", "{1.5}", "{2}"),
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_equal_keys_in_two_spellings_are_one_partition(pg, kind):
    first, second, other = SPELLINGS[kind]
    pg.execute(f"CREATE TABLE r (t bigint, v bigint, k {kind}); CREATE INDEX ON r (k, t)")
    pg.execute(f"INSERT INTO r VALUES (5, 1, '{first}'), (6, 2, '{second}'), (7, 4, '{other}')")
    create_stream(pg, BY_KEY)
    create_view(pg, BY_KEY)
    for step in (
        "SELECT",
        f"INSERT INTO r VALUES (8, 8, '{second}'), (15, 16, '{second}')",
        f"INSERT INTO r VALUES (1, 32, '{second}')",
        "DELETE FROM r WHERE v = 1",
        "SELECT wr_purge('r', 1); SELECT wr_rebuild('s')",
    ):
        pg.execute(step)
        refresh(pg)
        expected = pg.rows("SELECT t / 10 * 10, sum(v) FROM r GROUP BY k, 1 ORDER BY k, 1")
        for name in ("s", "w"):
            assert pg.rows(f"SELECT t, sum FROM {name} ORDER BY k, t") == expected, step
        assert {text for (text,) in pg.raw("SELECT k::text FROM s")} == {first, other}
        assert_sound(pg)


@pytest.mark.parametrize("kind", ["json", "point", "json[]"])
def test_a_key_without_an_order_is_refused(pg, kind):
    pg.execute(f"CREATE TABLE r (t bigint, v bigint, k {kind})")
    failure = refusal(pg, BY_KEY, "stream")
    assert "partition_by" in failure and kind in failure and "computed" in failure.hint


def test_a_key_whose_operators_are_off_the_search_path(pg):
    if not pg.rows("SELECT 1 FROM pg_available_extensions WHERE name = 'ltree'"):
        pytest.skip("this PostgreSQL has no ltree")
    pg.execute("""
        CREATE SCHEMA away; CREATE EXTENSION ltree SCHEMA away;
        CREATE TABLE r (t bigint, v bigint, k away.ltree); INSERT INTO r VALUES (5, 1, 'a.b')""")
    create_stream(pg, BY_KEY)
    pg.execute("INSERT INTO r VALUES (1, 2, 'a.b')")
    refresh(pg)
    assert pg.rows("SELECT k::text, sum FROM s") == [("a.b", 3)]


def test_a_number_in_an_untyped_column_of_words_stays_a_number(sqlite):
    sqlite.execute("CREATE TABLE r (t INTEGER, k, word); INSERT INTO r VALUES (1, 'a', 'on')")
    settings = config(tumbling(10), field("last", "word"), partition_by=["k"])
    create_stream(sqlite, settings)
    create_view(sqlite, settings)
    for rows in ("(2, 5, 7), (3, '5', 0.5), (4, 'a', 1)", "(5, 5, 8)"):
        sqlite.execute(f"INSERT INTO r VALUES {rows}; SELECT wr_advance('s')")
        assert bag(sqlite.rows("SELECT * FROM s")) == bag(sqlite.rows("SELECT * FROM w"))
        assert_sound(sqlite)
    assert sqlite.rows("SELECT k, last FROM s ORDER BY k") == [(5, 8), ("5", 0.5), ("a", 1)]


def test_many_windows_of_one_start_are_retracted_together(db):
    db.create_table("r", {"t": "integer", "v": "integer", "id": "integer"}, [(1, n, n) for n in range(60)])
    create_stream(db, config({"type": "count", "size": 1}, order_by=["id"]))
    db.execute("UPDATE r SET v = v + 100 WHERE id % 3 > 0")
    assert refresh(db) == 80
    assert db.column("SELECT sum FROM s ORDER BY 1") == db.column("SELECT v FROM r ORDER BY 1")
    assert_sound(db)
