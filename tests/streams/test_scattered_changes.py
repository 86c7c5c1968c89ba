"""Changes that lie far apart are corrected each by itself, whatever the source's index."""

import random

import pytest
from support import assert_sound, config, create_stream, field, refresh, tumbling

from .counting import Counter, fill

COLUMNS = {"t": "integer", "m": "integer", "v": "integer"}


def assert_sums(db):
    expected = "SELECT m, t / 100 * 100, sum(v) FROM r GROUP BY 1, 2 ORDER BY 1, 2"
    assert db.rows("SELECT m, t, sum FROM s ORDER BY 1, 2") == db.rows(expected)


@pytest.mark.parametrize(
    ("index", "machines", "recent"), [("m, t", 1, 260), ("m, t", 1, 9000), ("t", 20, 260)]
)
def test_an_old_late_row_and_many_recent_ones_read_only_their_windows(db, index, machines, recent):
    counter, rows = Counter(db), 120_000
    db.create_table("r", COLUMNS)
    fill(db, f"i / {machines} * 2, i % {machines}, 1", 0, rows)
    db.execute(f"CREATE INDEX by_time ON r ({index}); ANALYZE r")
    create_stream(db, config(tumbling(100), field("sum", expression=counter.of("v")), partition_by=["m"]))
    db.execute("INSERT INTO r VALUES (7, 0, 5)")
    fill(db, f"i / {machines} * 2 - 1, i % {machines}, 3", rows - recent, recent)
    assert counter.rows_read() < 20_000 + 5 * recent
    assert_sums(db)


@pytest.mark.parametrize("index", ["m, t", "t", "v"])
@pytest.mark.parametrize("window", [tumbling(100), {"type": "count", "size": 70}], ids=["time", "count"])
def test_changes_here_and_there(db, index, window):
    rng, rows = random.Random(index), 9000
    db.create_table("r", COLUMNS)
    fill(db, "i, CASE WHEN i % 50 = 0 THEN 9 ELSE i % 3 END, 1", 0, rows)
    db.execute(f"CREATE INDEX by_time ON r ({index})")
    create_stream(db, config(window, partition_by=["m"]))
    for count in (2, 12, 200):
        times = ", ".join(map(str, rng.sample(range(rows), count)))
        db.execute(f"UPDATE r SET v = v + 2 WHERE t IN ({times})")
        db.execute(f"DELETE FROM r WHERE t - 3 IN ({times}) AND t % 2 = 0")
        db.insert("r", [(rng.randrange(rows + 500), rng.randrange(4), 5) for _ in range(count)])
        refresh(db)
        if window["type"] == "tumbling":
            assert_sums(db)
        assert db.rows("SELECT * FROM wr_check('s')") == []
    assert_sound(db)


def test_late_and_new_rows_that_are_too_many_to_keep_in_memory(db):
    db.create_table("r", COLUMNS)
    fill(db, "i * 2, i % 3, 1", 0, 3000)
    db.execute("CREATE INDEX by_time ON r (m, t)")
    create_stream(db, config(tumbling(100), partition_by=["m"]))
    db.insert("r", [(7, 0, 5), (2001, 1, 5)])
    fill(db, "i, i % 4, 2", 6000, 50_000)
    refresh(db)
    assert_sums(db)
