"""A step past each limit of docs/limits.md is refused in little memory, and the limit itself works."""

import json

import pytest
from support import SIMPLE, config, create_stream, create_view, cumulative, field, numbers, select, tumbling

ROOM = 96  # MiB
TEN = tumbling(10)


def signals(count):
    return config(TEN, field("sum", "s1"), tags={"field": "v", "value": "t"}, signals=named("s", count, int))


def lookups(count):
    last = field("sum", f"l{count - 1}.v")
    return config(TEN, last, lookups=named("l", count, lambda _: {"table": "r", "on": {"t": "t"}}))


def outputs(count):
    return config(TEN, outputs=named("o", count, lambda n: f"sum + {n}"))


def named(prefix, count, value):
    return {f"{prefix}{n}": value(n) for n in range(count)}


def creation(settings) -> str:
    return f"SELECT wr_create_view('refused', 'r', '{json.dumps(settings)}')"


def chart(options) -> str:
    return f"SELECT wr_chart('w', 'sum', 'text', '{json.dumps(options)}')"


KEYS = {"l": {"table": "r", "on": named("c", 33, lambda _: "t")}}
CHAIN = {"o": "sum", **named("o", 40, lambda n: f"o{n - 1 if n else ''} + 1")}
PAST = [
    (creation(signals(1001)), "the limit is 1,000"),
    (creation({**signals(1), "signals": {"s1": list(range(2001))}}), "the limit is 2,000"),
    (creation(config(TEN, signals={"v": {"min_duration": named("", 2001, int)}})), "the limit is 2,000"),
    (creation(config(TEN, missing=list(range(101)))), "the limit is 100"),
    (creation(lookups(65)), "the limit is 64"),
    (creation(config(TEN, lookups=KEYS)), "the limit is 32"),
    (creation(config({"type": "calendar", "table": "r", "from": "t", "columns": ["v"] * 2001})), "is 2,000"),
    (creation(outputs(1001)), "the limit is 1,000"),
    (creation(config(TEN, outputs=CHAIN)), "32"),
    (creation(config(cumulative(100_001, 1))), "the limit is 100,000"),
    (creation(config(TEN, field("histogram", "v", low=0, high=1, bins=10**9))), "10,000"),
    ("SELECT wr_histogram(v, 0, 1, 10001) FROM r", "10,000"),
    ("SELECT wr_approx_quantile(v, 0.5, 0.00009) FROM r", "0.0001"),
    ("SELECT wr_circular_mean(v, 2e18) FROM r", "1e18"),
    ("SELECT wr_downsample(t, v, 1000001) FROM r", "1,000,000"),
    (chart({"where": {"v": list(range(101))}}), "1 to 100"),
]


@pytest.mark.caps_memory
def test_a_step_past_a_limit(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_view(db, config(TEN, partition_by=["v"]))
    *failures, later = db.capped(ROOM, *(sql for sql, _ in PAST), "SELECT sum FROM w")
    assert [
        (sql[:99], said) for (sql, limit), said in zip(PAST, failures, strict=True) if limit not in said
    ] == []
    assert float(later) == 1


@pytest.mark.caps_memory
def test_a_lookup_in_a_table_without_end(db):
    """Its keys are NULL, so that no entry takes memory."""
    db.create_table("r", SIMPLE, [(1, 1)])
    db.execute(f"CREATE VIEW endless AS SELECT CAST(NULL AS integer) AS t FROM {numbers(db)}")
    (failure,) = db.capped(ROOM, creation(config(TEN, lookups={"l": {"table": "endless", "on": {"t": "t"}}})))
    assert '"endless": it has too many rows: the limit is 10,000,000' in failure


@pytest.mark.caps_memory
def test_a_draft_of_too_many_tags(db):
    db.execute(f"CREATE VIEW r AS SELECT i AS t, i AS tag, 1 AS value FROM {numbers(db, 100_001)}")
    (failure,) = db.capped(4 * ROOM, "SELECT wr_draft('r')")
    assert "more than 100,000 tags" in failure


@pytest.mark.caps_memory
def test_too_many_windows_for_a_chart_or_a_live_read(db):
    db.create_table("r", SIMPLE, [(0, 1)])
    settings = config(tumbling(1, emit_empty=True))
    create_view(db, settings)
    create_stream(db, {**settings, "live": True})
    db.execute("INSERT INTO r VALUES (5000100, 1)")
    drawn, read = db.capped(2048, chart({"type": "line"}), "SELECT count(*) FROM s_live")
    assert "too many windows to draw: the limit is 5,000,000" in drawn
    assert "waiting for a live read: the limit is 5,000,000" in read


@pytest.mark.caps_memory
def test_too_many_shards(pg):
    """No connection is made, so the server needs no address."""
    pg.execute("""CREATE EXTENSION postgres_fdw; CREATE SERVER nowhere FOREIGN DATA WRAPPER postgres_fdw;
        CREATE TABLE r (t integer, v integer) PARTITION BY LIST (v)""")
    for first in range(0, 4001, 500):
        shard = "CREATE FOREIGN TABLE r{0} PARTITION OF r FOR VALUES IN ({0}) SERVER nowhere".format
        pg.execute(";".join(map(shard, range(first, min(first + 500, 4001)))))
    settings = json.dumps(config(TEN, partition_by=["v"]))
    (failure,) = pg.capped(ROOM, f"SELECT wr_distribute('w', 'r', '{settings}')")
    assert "too many shards: the limit is 4,000" in failure


@pytest.mark.parametrize(
    ("settings", "column", "expected"),
    [(signals(1000), "sum", 3), (lookups(64), "sum", 1), (outputs(1000), "o999", 1000)],
    ids=["signals", "lookups", "outputs"],
)
def test_the_limit_itself(db, settings, column, expected):
    db.create_table("r", SIMPLE, [(3, 1)])
    assert select(db, settings, column) == [(expected,)]
