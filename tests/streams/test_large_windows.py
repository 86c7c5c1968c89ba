"""Rows are added to a large open window with a quantile without storing all its values again."""

import os
import random
import statistics

import pytest
from support import (
    assert_sound,
    bag,
    config,
    create_stream,
    create_view,
    cumulative,
    field,
    refresh,
    session,
    sliding,
    tumbling,
)

from .counting import Counter, bytes_stored, count_segments

SEED = os.environ.get("WINDROW_SEED", "")
COLUMNS = {"t": "integer", "v": "double", "g": "text"}
MEDIAN = field("median", "v")


def bulks(db) -> int:
    return db.value("SELECT count(*) FROM _wr_segments_s WHERE since = ?", 2**63 - 1)


@pytest.mark.parametrize("time_field", ["t", None])
def test_ten_rows_store_little_and_read_no_source(db, time_field):
    rng, counter = random.Random(1), Counter(db)
    values = [rng.random() for _ in range(20_000)]
    db.create_table("r", COLUMNS, [(t, v, "a") for t, v in enumerate(values)])
    fields = field("median", expression=counter.of("v")), field("quantile_disc", "v", "high", q=0.9)
    create_stream(db, config({"type": "count", "size": 50_000}, *fields, time_field=time_field))
    whole = db.value("SELECT sum(length(body)) FROM _wr_segments_s")
    count_segments(db)

    def add(more):
        db.insert("r", [(len(values) + t, v, "a") for t, v in enumerate(more)])
        values.extend(more)

    def assert_right():
        high = sorted(values)[-(-len(values) * 9 // 10) - 1]
        assert db.row("SELECT median, high FROM s") == (pytest.approx(statistics.median(values), 1e-15), high)

    for _ in range(3):
        add([rng.random() for _ in range(10)])
        assert bytes_stored(db) < whole / 10
        assert_right()
    # These take the median out of the values that were kept at hand.
    for _ in range(5):
        add([2 + rng.random() for _ in range(200)])
        assert counter.rows_read() <= (400 if db.is_sqlite else 0)
        assert_right()


CASES = {
    "tumbling": (tumbling(5000), [MEDIAN, field("last", "v"), field("time_weighted_mean", "v")], {}),
    "sliding": (sliding(6000, 3000), [MEDIAN, field("count")], {}),
    "cumulative": (cumulative(9000, 1500), [field("quantile", "v", q=0.999)], {"events": {}}),
    "session": (session(400), [field("quantile_disc", "v", q=0.1)], {"order_by": ["v"]}),
    "groups": (tumbling(9000), [field("median", "v", group_by="g")], {}),
    "until_now": (tumbling(5000, emit_empty="until_now"), [MEDIAN], {}),
    "horizon": (tumbling(9000), [MEDIAN], {"allowed_lateness": 700, "watermark_interval": 200}),
    "state": (tumbling(9000), [MEDIAN, field("median", "v", "all_values", state=True)], {}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_large_window_stays_equal_to_its_view(db, case):
    rng, (window, fields, settings) = random.Random(f"{SEED}{db.engine}{case}"), CASES[case]
    now, level = 0, 0.0

    def insert(count):
        nonlocal now
        rows = []
        for _ in range(count):
            now += rng.random() < 0.8
            value = rng.choices([level + rng.gauss(0, 1), 0.0, None], [50, 1, 1])[0]
            rows.append((now, value, rng.choice("aaab")))
        db.insert("r", rows)

    db.create_table("r", COLUMNS)
    db.execute("CREATE INDEX by_time ON r (t)")
    insert(3000)
    settings = config(window, *fields, **settings, live=True)
    create_stream(db, settings)
    create_view(db, settings)
    assert bulks(db) == (case != "state")
    columns = ", ".join(name for name in db.names("SELECT * FROM s") if name != "window_complete")
    for _ in range(14):
        level = rng.choice([0, 0, 9, -9])
        insert(rng.choice([1, 10, 10, 100, 900]))
        if rng.random() < 0.15:
            db.execute("UPDATE r SET v = -v WHERE t = ?", now - rng.randrange(500))
        if case == "until_now":
            db.execute("SELECT wr_advance('s', ?)", now + rng.choice([0, 0, 0, 3000]))
            assert db.rows("SELECT * FROM wr_check('s')") == []
            continue
        query = f"SELECT {columns} FROM {{}}"
        expected = bag(db.rows(query.format("w")))
        assert bag(db.rows(query.format("s_live"))) == expected
        db.execute(rng.choice(["SELECT wr_refresh('s')"] * 11 + ["SELECT wr_rebuild('s')"]))
        assert bag(db.rows(query.format("s"))) == expected
    assert_sound(db)
    db.insert("r", [(now + 40_000 + t, 1, "a") for t in range(2)])
    refresh(db)
    assert bulks(db) == 0


def test_a_lost_bulk_is_an_error_that_a_rebuild_mends(db):
    db.create_table("r", COLUMNS, [(t, t, "a") for t in range(5001)])
    create_stream(db, config(tumbling(6000), MEDIAN))
    db.execute("DELETE FROM _wr_segments_s WHERE since = ?", 2**63 - 1)
    db.execute("INSERT INTO r VALUES (7000, 1, 'a')")
    assert "wr_rebuild" in db.error("SELECT wr_refresh('s')")
    db.execute("SELECT wr_rebuild('s')")
    assert db.column("SELECT median FROM s ORDER BY t") == [2500, 1]
