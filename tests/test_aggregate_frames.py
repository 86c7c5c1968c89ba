"""Every aggregate over groups, frames and cycles, against a recomputation from scratch."""

import random
import statistics

import pytest
from aggregate_calls import CALLS, Call, every_call, load, random_rows

from harness import exact


def assert_results(results, calls, rows):
    for call, result in zip(calls, results, strict=True):
        expected = call.expected(rows)
        # SQLite cannot know the type of a sum of nothing.
        assert exact(result) == exact(expected) or (call.name == "sum" and result == expected == 0), call


def test_groups(db):
    rows = random_rows(0, 300)
    load(db, rows)
    for group, *results in db.rows(f"SELECT i % 7, {every_call()} FROM t GROUP BY 1"):
        assert_results(results, CALLS, [row for row in rows if row["i"] % 7 == group])


def bound(offset):
    return f"{abs(offset)} {'PRECEDING' if offset < 0 else 'FOLLOWING'}" if offset else "CURRENT ROW"


@pytest.mark.parametrize("seed", range(8))
def test_random_frames(db, seed):
    generator, rows = random.Random(seed), random_rows(seed, 45)
    load(db, rows)
    start, end = sorted(generator.randint(-9, 6) for _ in range(2))
    unit, order = ("ROWS", "i") if seed % 2 else ("RANGE", "k")
    exclusion = "EXCLUDE CURRENT ROW" if seed >= 6 else ""
    window = f"ORDER BY {order} {unit} BETWEEN {bound(start)} AND {bound(end)} {exclusion}"
    calls = every_call(suffix="FILTER (WHERE i % 5 > 0) OVER v")
    for current, results in zip(
        rows, db.rows(f"SELECT {calls} FROM t WINDOW v AS ({window}) ORDER BY i"), strict=True
    ):
        frame = [row for row in rows if start <= row[order] - current[order] <= end and row["i"] % 5]
        assert_results(results, CALLS, [row for row in frame if not (exclusion and row is current)])


@pytest.mark.parametrize(
    "window", ["ORDER BY i", "ORDER BY i ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"]
)
def test_frames_that_only_grow_or_shrink(db, window):
    rows = random_rows(9, 40)
    load(db, rows)
    query = f"SELECT i, {every_call(suffix='OVER v')} FROM t WINDOW v AS (PARTITION BY i % 2 {window})"
    for i, *results in db.rows(query):
        assert_results(results, CALLS, rows[i::2] if "FOLLOWING" in window else rows[i % 2 : i + 1 : 2])


def test_states_of_moving_frames_equal_those_of_their_rows(db):
    load(db, random_rows(10, 30))
    states = every_call("wr_{}_state", "OVER v")
    for i, *moving in db.rows(f"SELECT i, {states} FROM t WINDOW v AS (ORDER BY i ROWS 4 PRECEDING)"):
        plain = db.row(f"SELECT {every_call('wr_{}_state')} FROM t WHERE i BETWEEN {i - 4} AND {i}")
        assert tuple(moving) == plain


def test_union_over_a_moving_frame(db):
    rows = random_rows(11, 60)
    load(db, rows)
    arrays = "SELECT i / 3 AS g, wr_unique(n) AS a FROM t GROUP BY 1"
    for g, union in db.rows(f"SELECT g, wr_union(a) OVER (ORDER BY g ROWS 1 PRECEDING) FROM ({arrays}) AS z"):
        assert union == sorted({row["n"] for row in rows if g - 1 <= row["i"] // 3 <= g} - {None})


def test_a_wide_frame_of_rising_values(db):
    """Every row stays a candidate, which is the worst case for the least and the first."""
    db.create_table("t", {"i": "integer"}, [(i,) for i in range(9000)])
    query = (
        "SELECT wr_min(i) OVER v, wr_first(i, i) OVER v FROM t WINDOW v AS (ORDER BY i ROWS 2999 PRECEDING)"
    )
    assert db.rows(query) == [(max(i - 2999, 0),) * 2 for i in range(9000)]


def test_quantiles_of_more_values_than_one_batch(db):
    generator = random.Random(14)
    values = [i // 3 + generator.randrange(9000) for i in range(30_000)]
    db.create_table("t", {"x": "integer"}, [(value,) for value in values])
    parts = "SELECT wr_quantile_disc_state(x, 0.75) AS s FROM t GROUP BY x % 7"
    assert db.value(f"SELECT wr_value(wr_merge(s)) FROM ({parts}) AS z") == sorted(values)[22_499]
    assert db.value("SELECT wr_median(x) FROM t") == statistics.median(values)


@pytest.mark.parametrize("order", ["i", "k"])
def test_running_values_within_cycles(db, order):
    """Ordered by `k`, rows tie: they are one instant, and a flag on any of them ends the cycle."""
    rows = random_rows(12, 90)
    load(db, rows)
    calls = [
        call for call in CALLS if "include_nulls" not in call.settings and call.name not in ("first", "last")
    ]
    arguments = [call.arguments + ", " if call.arguments != "*" else "" for call in calls]
    running = [
        f"wr_cycle_{call.name}({before}n = 5) OVER v" for call, before in zip(calls, arguments, strict=True)
    ]
    running += [f"wr_cycle_{name}(x, n = 5) OVER v" for name in ("first", "last")]
    calls += [Call("first", "x"), Call("last", "x")]
    query = f"SELECT i, {', '.join(running)} FROM t WINDOW v AS (PARTITION BY i % 2 ORDER BY {order})"
    for i, *results in db.rows(query):
        so_far = [{**row, "k": row[order]} for row in rows[i % 2 :: 2] if row[order] <= rows[i][order]]
        ends = [row["k"] for row in so_far if row["n"] == 5 and row["k"] < rows[i][order]]
        assert_results(results, calls, [row for row in so_far if row["k"] > max(ends, default=-1)])


def test_a_running_value_needs_the_default_frame(db):
    load(db, random_rows(13, 9))
    assert "OVER" in db.error("SELECT wr_cycle_sum(x, false) FROM t")
    moving = "SELECT wr_cycle_count(false) OVER (ORDER BY i ROWS 1 PRECEDING) FROM t"
    if db.is_sqlite:
        assert "default frame" in db.error(moving)
    else:
        assert db.column(moving) == list(range(1, 10))
