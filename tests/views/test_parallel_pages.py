"""Workers that each read a range of a source's pages give the same rows as one process."""

from itertools import cycle

import plant
import pytest
from scenarios import AGGREGATES, GRIDS, MEASURES, PATH, STATISTICS, TIMES, WINDOWS, Readings, assert_matches
from signal_scenarios import PLAIN_FIELDS, Samples, signal_settings
from support import bag, config, create_view, field, sliding, tumbling

import model

from .test_parallel import allow, assert_same, by_machine, launched, without_and_with_a_worker

ROWS = 40_000
BUILT_IN = [each for each in AGGREGATES if each is not PATH]
FORGETFUL = {kind: window for kind, window in {**WINDOWS, **GRIDS}.items() if window["type"] != "count"}


def spread(pg, readings, count, table="r"):
    """Five or six rows to a page, so that ties lie across the edges of ranges."""
    rows = [readings.next() for _ in range(count)]
    pg.create_table("made", readings.columns, map(readings.stored, rows))
    # Unlike an insert, this puts no short row back on an earlier page.
    pg.execute(f"""CREATE TABLE {table} WITH (fillfactor = 10, parallel_workers = 3)
        AS TABLE made ORDER BY id; DROP TABLE made""")
    return rows


def leaders_rows(db, workers=1, tables=("r",)) -> int:
    """How many of the source's rows this process reads."""
    read = " + ".join(f"pg_stat_get_xact_tuples_returned('{table}'::regclass)" for table in tables)
    allow(db, workers).execute("BEGIN")
    before = db.value(f"SELECT {read}")
    assert launched(db) == workers
    rows = db.value(f"SELECT {read}") - before
    db.execute("COMMIT")
    return rows


@pytest.fixture
def db(pg):
    pg.execute(f"""CREATE TABLE r WITH (parallel_workers = 3) AS
        SELECT i % 6 AS machine, i AS t, i * 0.1::float8 AS v FROM generate_series(0, {ROWS - 1}) AS i""")
    # From version 16, a bulk load leaves up to 64 empty pages at the end, which is much of so small a table.
    pg.execute("VACUUM ANALYZE r")
    return allow(pg)


@pytest.mark.parametrize("kind", FORGETFUL)
def test_every_window_equals_the_model(pg, kind):
    index = list(FORGETFUL).index(kind)
    times = list(TIMES.values())[index % len(TIMES)]
    readings = Readings(kind, times, ["a", None], calm=3)
    rows = spread(pg, readings, 1500)
    all_fields = [BUILT_IN, MEASURES, STATISTICS, *PLAIN_FIELDS.values()]
    shares = []
    for turn, fields in enumerate(all_fields, index):
        keys = {"order_by": ["id"] if turn % 2 else [], "partition_by": ["machine"] if turn % 3 else []}
        settings = readings.config(FORGETFUL[kind], fields, **keys)
        pg.execute("SELECT wr_replace('w', 'r', ?)", settings)
        assert_same(pg, workers=1 + turn % 3)
        if fields is MEASURES:
            assert_matches(pg, "w", model.view(settings, rows), times, kind)
        shares.append(leaders_rows(pg) / len(rows))
    assert min(shares) < 0.9


def test_signals_without_sql(pg):
    fields = [field("mean", "volts"), field("time_in_state", "state"), field("increase", "meter")]
    windows = [{"type": "boundary", "field": "done"}, {"type": "change", "fields": ["state"]}]
    shares = []
    for index, window in zip(range(8), cycle([*windows, tumbling(20, emit_empty=True), sliding(50, 20)])):
        samples, table = Samples(index, machines=["a", "b"], calm=3), f"r{index}"
        spread(pg, samples, 3000, table)
        settings = {**signal_settings(samples.rng, is_tall=index % 3 > 0), "computed": {}}
        settings = samples.config(window, fields, order_by=["id"] if index % 2 else [], **settings)
        pg.execute("SELECT wr_replace('w', ?, ?)", table, settings)
        assert_same(pg, workers=1 + index % 2)
        shares.append(leaders_rows(pg, tables=[table]) / 3000)
    assert max(shares) < 0.9


def test_lookups_and_calendars(pg):
    readings = Readings("plant", machines=plant.MACHINES)
    spread(pg, readings, 300)
    tables = plant.Plant(pg, readings, reach=1500)
    for case in ("fields", "partition", "timed_partition", "filter", "calendar_empty", "calendar_by_lookup"):
        pg.execute("SELECT wr_replace('w', 'r', ?)", tables.config(case))
        assert_same(pg)


@pytest.mark.parametrize(("workers", "most"), [(1, 0.66), (3, 0.52)])
@pytest.mark.parametrize("partition_by", [["machine"], []])
def test_the_leader_reads_little_more_than_its_range(db, workers, most, partition_by):
    create_view(db, by_machine(partition_by=partition_by))
    assert_same(db, workers=workers)
    assert leaders_rows(db, workers) < most * ROWS


@pytest.mark.parametrize(
    "change",
    [
        # Silent for all of a worker's range, for its start, and for all before it.
        f"DELETE FROM r WHERE machine = 1 AND t > {ROWS // 3}",
        f"DELETE FROM r WHERE machine = 1 AND t BETWEEN {ROWS // 3} AND {ROWS * 0.7}",
        f"DELETE FROM r WHERE machine = 1 AND t BETWEEN {ROWS // 3} AND {ROWS * 0.99}",
        f"DELETE FROM r WHERE machine = 1 AND t < {ROWS * 0.8}",
        f"DELETE FROM r WHERE t > {ROWS // 2} AND t < {ROWS - 1}",
        # Out of order within a worker's range, against an earlier range, and in the leader's.
        f"INSERT INTO r VALUES (1, {ROWS - 50}, 7)",
        f"DELETE FROM r WHERE machine = 1 AND t > {ROWS // 3}; INSERT INTO r VALUES (1, 5, 7)",
        f"CREATE TABLE o AS TABLE r ORDER BY t = 9, t < {ROWS // 4}; TRUNCATE r; INSERT INTO r TABLE o",
        # More partitions than checkpoints pay for, which only a worker meets.
        f"INSERT INTO r SELECT i, {ROWS}, 1 FROM generate_series(1, 900) AS i",
    ],
)
def test_machines_that_come_and_go_and_rows_out_of_order(db, change):
    db.execute(change)
    create_view(db, by_machine(field("sum", "v"), field("integral", "v"), field("increase", "v")))
    alone = bag(allow(db, 0).rows("SELECT w::text FROM w"))
    for workers in (1, 2, 3):
        assert bag(allow(db, workers).rows("SELECT w::text FROM w")) == alone
    exact = "SELECT machine, t / 100 * 100, wr_sum(v) FROM r GROUP BY 1, 2"
    assert bag(db.rows("SELECT machine, t, sum FROM w")) == bag(db.rows(exact))


def test_rows_that_tie_from_the_first_page_to_the_last(db):
    db.execute("""CREATE TABLE steps AS SELECT machine, t, t / 50 AS step FROM (
        SELECT 9 AS machine, 0 AS t, 0 AS place
        UNION ALL SELECT machine, t, t + 1 FROM r ORDER BY place) AS made;
        INSERT INTO steps VALUES (9, 0, 1)""")
    window = {"type": "change", "fields": ["step"]}
    create_view(db, by_machine(field("count"), window=window), source="steps")
    assert_same(db, expected=1)
    assert db.column("SELECT count FROM w WHERE machine + 0 = 9") == [2]


def test_a_materialized_view(db):
    db.execute("CREATE MATERIALIZED VIEW kept AS TABLE r ORDER BY t")
    db.execute("VACUUM kept")
    create_view(db, by_machine(), source="kept")
    assert_same(db)
    assert leaders_rows(db, tables=["kept"]) < 0.66 * ROWS


def test_an_entry_that_holds_at_no_windows_start_is_not_read(db):
    db.execute("""CREATE TABLE limits AS SELECT m, t AS starts, '5' AS most
        FROM generate_series(0, 5) AS m, (SELECT t FROM r WHERE t % 600 IN (0, 6)) AS times""")
    lookups = {"limits": {"table": "limits", "on": {"m": "machine"}, "from": "starts"}}
    settings = by_machine(window={"type": "change", "fields": ["step"]}, computed={"step": "t / 600"})
    create_view(db, {**settings, "lookups": lookups, "outputs": {"excess": "sum - limits.most"}})
    db.execute("UPDATE limits SET most = 'tbd' WHERE starts % 600 = 6")
    assert_same(db)


def test_a_window_longer_than_a_range(db):
    create_view(db, config(tumbling(10 * ROWS), field("count"), partition_by=["machine"]))
    assert_same(db)
    assert leaders_rows(db) == ROWS == db.value("SELECT sum(count) FROM w")


def test_ranges_go_through_a_partitioned_table(db):
    parts = [f"part{number}" for number in range(7)]
    db.execute("CREATE TABLE parted (LIKE r) PARTITION BY RANGE (t)")
    for number, part in enumerate(parts):
        bounds = f"FROM ({number * 7000 - 7000}) TO ({number * 7000})"
        db.execute(f"CREATE TABLE {part} PARTITION OF parted FOR VALUES {bounds}")
    db.execute("INSERT INTO parted TABLE r; ANALYZE parted")
    create_view(db, by_machine(), source="parted")
    assert_same(db)
    assert leaders_rows(db, tables=parts) < 0.66 * ROWS


def test_a_table_that_is_read_twice(db):
    db.execute("CREATE VIEW twice AS SELECT * FROM r UNION ALL SELECT * FROM r")
    create_view(db, by_machine(field("count")), source="twice")
    assert_same(db)
    assert db.value("SELECT sum(count) FROM w") == 2 * ROWS


def test_a_worker_that_plans_otherwise_leaves_its_range_to_the_leader(db):
    db.execute("CREATE INDEX ON r (t)")
    create_view(db, by_machine(filter="t >= 0"))
    assert_same(db)
    # The leader keeps its plan.
    db.execute("SET enable_seqscan = off; SET min_parallel_index_scan_size = 0")
    assert_same(db)
    assert leaders_rows(db) == ROWS


def test_fewer_workers_than_were_asked_for(db):
    create_view(db, by_machine())
    db.execute("SET max_parallel_workers = 1")
    assert_same(db, workers=3, expected=1)


@pytest.mark.parametrize("time", [50, ROWS // 2, ROWS - 50])
def test_errors_are_the_same_in_any_range(db, time):
    db.execute(f"""CREATE TABLE large AS SELECT machine, t,
        CASE WHEN t IN ({time}, {time + 6}) THEN 1e308 ELSE v END AS v FROM r ORDER BY t""")
    for settings in (
        by_machine(preconditions=["v < 1e9"]),
        by_machine(field("max", "v", type="integer")),
        by_machine(filter="v * 10 > 0"),
    ):
        db.execute("SELECT wr_replace('w', 'large', ?)", settings)
        alone, together = without_and_with_a_worker(db)
        assert alone == together


def test_a_workers_wrong_first_window_may_overflow(db):
    """Every whole window adds up to 0, and most parts of one to more than an integer holds."""
    db.execute(f"""CREATE TABLE swings AS SELECT t, CASE WHEN t % 100 < 50 THEN 1 ELSE -1 END * {1 << 62} AS v
        FROM r ORDER BY t""")
    create_view(db, config(tumbling(100)), source="swings")
    assert db.row("SELECT count(*), min(sum), max(sum) FROM w") == (ROWS // 100, 0, 0)
