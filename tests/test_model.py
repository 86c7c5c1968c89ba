"""The model itself gives the published answers."""

import pytest
from support import CYCLE, config, field, session, sliding, tumbling

import model
from model import SECOND

FLINK = [(5, 4), (7, 2), (9, 5), (11, 3), (13, 1), (17, 6)]


def results(settings, rows, name="sum"):
    rows = [dict(zip(("t", "v", "flag"), (row[0] * SECOND, *row[1:]), strict=False)) for row in rows]
    return [
        (row["t"] // SECOND, row["window_end"] // SECOND, row[name]) for row in model.view(settings, rows)
    ]


@pytest.mark.parametrize(
    ("window", "rows", "expected"),
    [
        (tumbling(10), FLINK, [(0, 10, 11), (10, 20, 10)]),
        (sliding(10, 5), FLINK, [(0, 10, 11), (5, 15, 15), (10, 20, 10), (15, 25, 6)]),
        (session(10), [(t, 1) for t in (20, 40, 50, 57, 33, 31)], [(20, 30, 1), (31, 67, 5)]),
        (CYCLE, [(v, v, v in (2, 3)) for v in range(1, 6)], [(1, 2, 3), (3, 3, 3), (4, 5, 9)]),
    ],
)
def test_windows(window, rows, expected):
    assert results(config(window), rows) == expected


def test_a_skipped_edge_moves_to_the_jump():
    jump = 1_616_709_600  # 2021-03-25 22:00 UTC
    settings = config(tumbling("1 hour", origin="00:15"), time_zone="Asia/Amman")
    found = results(settings, [(jump + offset, 1) for offset in (-900, 0, 900)])
    assert [start - jump for start, _, _ in found] == [-2700, 0, 900]


def test_a_held_value_reaches_empty_windows():
    rows = [(0, 10), (190 * 60, 20), (230 * 60, 40), (240 * 60, 40)]
    settings = config(tumbling("1 hour", emit_empty=True), field("time_weighted_mean", "v", "mean"))
    assert [mean for _, _, mean in results(settings, rows, "mean")] == [10, 10, 10, 65 / 3, None]


def test_a_standard_deviation_is_rounded_once():
    values = [10000000.2] + [10000000.1, 10000000.3] * 500  # NIST's NumAcc4
    settings = config(tumbling(10), field("stddev_samp", "v"))
    assert results(settings, [(0, value) for value in values], "stddev_samp") == [
        (0, 10, 0.10000000055879354)
    ]
