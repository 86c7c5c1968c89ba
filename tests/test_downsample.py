"""`wr_downsample` against Largest-Triangle-Three-Buckets in exact rationals."""

import math
import random
from fractions import Fraction

import pytest


def largest_triangles(points, wanted):
    if len(points) <= wanted:
        return points
    inner, picks = points[1:-1], points[:1]
    runs = [
        inner[len(inner) * k // (wanted - 2) : len(inner) * (k + 1) // (wanted - 2)]
        for k in range(wanted - 2)
    ]
    for run, following in zip(runs, [*runs[1:], points[-1:]], strict=False):
        ax, ay = picks[-1]
        cx, cy = (Fraction(sum(axis), len(following)) for axis in zip(*following, strict=True))
        areas = [abs(ax * (by - cy) + bx * (cy - ay) + cx * (ay - by)) for bx, by in run]
        picks.append(run[areas.index(max(areas))])
    return picks + points[-1:]


@pytest.mark.parametrize("wanted", [2, 3, 10, 299, 300, 1000])
def test_the_picks_in_any_row_order(db, wanted):
    rng = random.Random(wanted)
    points = [[1_700_000_000 + rng.randrange(400), rng.randint(-50, 50)] for _ in range(300)]
    db.create_table("t", {"t": "integer", "x": "integer"}, points)
    assert db.value(f"SELECT wr_downsample(t, x, {wanted}) FROM t") == largest_triangles(
        sorted(points), wanted
    )


def test_a_spike_survives_and_the_engines_write_one_text(pg, sqlite):
    rows = [(f"2024-01-01 10:{i // 60:02}:{i % 60:02}.5", 99.5 if i == 777 else 20.25) for i in range(2000)]
    rows += [(None, 1.0), ("2024-01-02", None), ("2024-01-03", math.inf)]
    for db in (pg, sqlite):
        db.create_table("t", {"ts": "time", "x": "double"}, rows)
        assert db.raw("SELECT CAST(wr_downsample(ts, x, 3) AS text) FROM t")[0][0] == (
            '[["2024-01-01 10:00:00.500",20.25],["2024-01-01 10:12:57.500",99.5],'
            '["2024-01-01 10:33:19.500",20.25]]'
        )
        assert db.value("SELECT wr_downsample(ts, x, 3) FROM t WHERE false") == []


def test_frames_and_workers_pick_the_same(pg):
    pg.execute("CREATE TABLE t AS SELECT i, i * i % 101 AS x FROM generate_series(1, 5000) AS i")
    points = [[i, i * i % 101] for i in range(1, 5001)]
    moving = "SELECT wr_downsample(i, x, 4) OVER (ORDER BY i ROWS 19 PRECEDING) FROM t WHERE i <= 50"
    assert pg.column(moving)[-1] == largest_triangles(points[30:50], 4)
    pg.execute(
        "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0"
    )
    query = "SELECT wr_downsample(i, x, 40) FROM t"
    assert "Partial Aggregate" in "".join(pg.column(f"EXPLAIN {query}"))
    assert pg.value(query) == largest_triangles(points, 40)
