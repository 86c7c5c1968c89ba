"""wr_cycle, wr_run, wr_span and wr_session."""

import itertools
import random

import pytest


def numbers(db, call, columns, rows):
    """The results for rows that are given in order, each with its time first."""
    db.execute("DROP TABLE IF EXISTS t")
    db.create_table("t", {"n": "integer", "ts": "integer", **columns}, [(n, *r) for n, r in enumerate(rows)])
    return db.column(f"SELECT {call} OVER (ORDER BY ts) FROM t ORDER BY n")


def test_cycles(db):
    rows = list(enumerate([False, True, True, None, False]))
    assert numbers(db, "wr_cycle(f)", {"f": "flag"}, rows) == [1, 1, 2, 3, 3]
    assert numbers(db, "wr_cycle(f, 'end')", {"f": "flag"}, rows) == [1, 1, 2, 3, 3]
    assert numbers(db, "wr_cycle(f, 'start')", {"f": "flag"}, rows) == [1, 2, 3, 3, 3]
    assert "'end' or 'start'" in db.error("SELECT wr_cycle(f, 'middle') OVER (ORDER BY ts) FROM t")


def test_runs(db):
    rows = [(1, "a", 1), (2, "a", 1), (3, "a", 2), (4, None, 2), (5, None, 2), (6, "A", 2), (7, "a", 2)]
    assert numbers(db, "wr_run(k, j)", {"k": "text", "j": "integer"}, rows) == [1, 1, 2, 3, 3, 4, 5]


def test_spans(db):
    rows = list(enumerate([90, 101, 97, 102, 94, 99, 101]))
    assert numbers(db, "wr_span(x > 100, x < 95)", {"x": "integer"}, rows) == [None, 1, 1, 1, None, None, 2]
    assert numbers(db, "wr_span(x > 100)", {"x": "integer"}, rows) == [None, 1, None, 2, None, None, 3]
    assert numbers(db, "wr_span(x > 96, x > 100)", {"x": "integer"}, rows) == [None, 1, 1, 2, 2, 2, 3]


def test_sessions(db):
    rows = [(20,), (31,), (33,), (40,), (50,), (57,), (None,)]
    for gap in ["10", "'10 seconds'", *["interval '10 s'"] * db.is_postgres]:
        assert numbers(db, f"wr_session(ts, {gap})", {}, rows) == [1, 2, 2, 2, 2, 2, None]
    assert "no fixed length" in db.error("SELECT wr_session(ts, '1 month') OVER (ORDER BY ts) FROM t")
    assert "gap changes" in db.error("SELECT wr_session(ts, n + 1) OVER (ORDER BY ts) FROM t")


def model(instants):
    """The five numbers of each instant, from its rows of (ts, a, b, key)."""
    cycle, started, run, spans, session, span, last = 1, 0, 0, 0, 0, None, None
    for ts, rows in instants:
        a, b = (any(row[column] for row in rows) for column in (1, 2))
        key = max((row[3] for row in rows if row[3] is not None), default=None)
        started += a or last is None
        run += last is None or key != last[1]
        session += last is None or ts - last[0] > 2
        if span is None or b:
            spans += a
            span = spans if a else None
        yield from [(ts, cycle, started, run, span, session)] * len(rows)
        cycle, last = cycle + a, (ts, key)


@pytest.mark.parametrize("seed", range(3))
def test_tied_rows_in_any_order_match_a_model(db, seed):
    pick = random.Random(seed).choice
    flags = [True, False, False, False, None]
    rows = [
        (pick(range(4)), pick(range(150)), pick(flags), pick(flags), pick([1, 2, None])) for _ in range(500)
    ]
    db.create_table("t", {"p": "integer", "ts": "integer", "a": "flag", "b": "flag", "k": "integer"}, rows)
    expected = []
    for partition in range(4):
        own = sorted((row[1:] for row in rows if row[0] == partition), key=lambda row: row[0])
        expected += model((ts, list(tied)) for ts, tied in itertools.groupby(own, lambda row: row[0]))
    assert expected == db.rows(
        """SELECT ts, wr_cycle(a) OVER w, wr_cycle(a, 'start') OVER w, wr_run(k) OVER w, wr_span(a, b) OVER w,
                  wr_session(ts, 2) OVER w
           FROM t WINDOW w AS (PARTITION BY p ORDER BY ts) ORDER BY p, ts"""
    )


def test_frames(db):
    assert numbers(db, "wr_cycle(f)", {"f": "flag"}, [(1, True), (2, True), (3, False)]) == [1, 2, 3]
    assert "OVER" in db.error("SELECT wr_cycle(f) FROM t")
    for frame in ["ROWS 1 PRECEDING", "ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW"]:
        query = f"SELECT wr_cycle(f) OVER (ORDER BY ts {frame}) FROM t"
        if db.is_postgres:
            assert db.column(query) == [1, 2, 3]
        else:
            assert "default frame" in db.error(query)
    assert db.column("SELECT wr_cycle(f) OVER () FROM t") == [1, 1, 1]
    assert db.column("SELECT wr_cycle(f) OVER (ORDER BY ts) FROM t LIMIT 2") == [1, 2]
    assert db.column("SELECT wr_cycle(f) OVER (ORDER BY ts) FROM t WHERE ts > 9") == []


def test_a_subquery_that_runs_again_starts_afresh(db):
    db.create_table("t", {"ts": "integer"}, [(n,) for n in range(1, 5)])
    runs = "SELECT max(r) FROM (SELECT wr_run(ts) OVER (ORDER BY ts) AS r FROM t WHERE ts <= o.ts) AS z"
    assert db.column(f"SELECT ({runs}) FROM t AS o ORDER BY ts") == [1, 2, 3, 4]


def test_a_partition_that_spills_to_disk(pg):
    pg.execute("SET work_mem = '64kB'")
    query = """SELECT max(r), count(*) FROM (SELECT wr_run(repeat((i / 6000)::text, 50))
               OVER (ORDER BY i / 3000) AS r FROM generate_series(0, 29999) AS i) AS z"""
    assert pg.row(query) == (5, 30_000)


def test_keys_need_an_order(pg):
    assert pg.value("SELECT wr_run(ARRAY[1], inet '::1', 'a', interval '1 month') OVER ()") == 1
    assert "has no order" in pg.error("SELECT wr_run(point(1, 2)) OVER ()")


def test_imported_text(sqlite):
    flags = list(enumerate(["no", " YES ", "", "N/A", "1.0", "off"]))
    assert numbers(sqlite, "wr_cycle(f)", {"f": "text"}, flags) == [1, 1, 2, 2, 2, 3]
    assert "is not a flag" in sqlite.error("SELECT wr_cycle('maybe') OVER ()")
    keys = list(enumerate(["7", "7.0", "007", "", None]))
    assert numbers(sqlite, "wr_run(k)", {"k": "text"}, keys) == [1, 1, 2, 3, 3]
    assert "at least one key" in sqlite.error("SELECT wr_run() OVER ()")
