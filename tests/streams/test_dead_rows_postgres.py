"""A refresh passes over the pages that a backlog has left dead, and misses no row that comes to lie there."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import SIMPLE, config, create_stream, refresh, status, tumbling

from .counting import bytes_logged, fill, statistic

BACKLOG = 10_000


def pages(pg) -> int:
    return pg.value("SELECT pg_relation_size('_wr_pending_s') / 8192")


def assert_taken_in(pg):
    refresh(pg)
    assert status(pg)["pending"] == 0
    assert pg.value("SELECT sum(sum) FROM s") == pg.value("SELECT sum(v) FROM r")


def with_stream(pg, time_field="t"):
    pg.create_table("r", SIMPLE)
    create_stream(pg, config(tumbling("1000 days"), time_field=time_field, live=True))
    pg.execute("ALTER TABLE _wr_pending_s SET (autovacuum_enabled = off)")
    return pg


@pytest.fixture(params=["t", None], ids=["timed", "arrivals"])
def fed(pg, request):
    return with_stream(pg, request.param)


def backlog(pg):
    fill(pg, "i, 1", pg.value("SELECT coalesce(max(t), 0) + 1 FROM r"), BACKLOG)
    refresh(pg)


def test_only_the_headers_of_dead_pages_are_read(fed):
    backlog(fed)
    fill(fed, "i, 2", 10 * BACKLOG, 10)
    # Whoever looks at those rows prunes their pages, which is logged.
    assert bytes_logged(fed) < BACKLOG
    fill(fed, "i, 2", 11 * BACKLOG, 10)
    assert statistic(fed, "_wr_pending_s", "blocks_fetched") < 1.3 * pages(fed)
    assert_taken_in(fed)


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_a_row_that_commits_after_the_backlog_has_gone_through(fed, ending):
    slow = fed.connect()
    slow.execute("BEGIN; INSERT INTO r VALUES (0, 100)")
    backlog(fed)
    backlog(fed)
    slow.execute(ending)
    assert fed.value("SELECT sum(sum) FROM s_live") == fed.value("SELECT sum(v) FROM r")
    assert_taken_in(fed)


def test_rows_on_many_pages_that_commit_late(fed):
    writers = [fed.connect() for _ in range(7)]
    for number, writer in enumerate(writers):
        writer.execute("BEGIN; INSERT INTO r VALUES (0, 100)")
        fill(fed, "i, 1", 1000 * number, 1000)
    refresh(fed)
    for writer in writers:
        writer.execute("COMMIT")
    assert_taken_in(fed)


def test_a_writer_that_goes_back_to_an_old_page(fed):
    idle = fed.connect()
    idle.execute("INSERT INTO r VALUES (0, 100)")
    backlog(fed)
    status(fed)  # It prunes the pages, which makes room.
    idle.execute("INSERT INTO r VALUES (0, 200)")
    assert fed.value("SELECT ctid::text FROM _wr_pending_s").startswith("(0,")
    assert_taken_in(fed)


@pytest.mark.parametrize(
    "upkeep",
    [
        "VACUUM _wr_pending_s",
        "VACUUM (TRUNCATE off) _wr_pending_s",
        "VACUUM FULL _wr_pending_s",
        "CREATE INDEX IF NOT EXISTS by_value ON _wr_pending_s (v); CLUSTER _wr_pending_s USING by_value",
        "ALTER TABLE _wr_pending_s SET UNLOGGED",
    ],
)
def test_rows_come_before_and_after_upkeep(pg, upkeep):
    fed = with_stream(pg)
    backlog(fed)
    for count in (1, 5000, 1):
        fed.execute(upkeep)
        fill(fed, "i, 3", fed.value("SELECT max(t) + 1 FROM r"), count)
        fed.execute(upkeep)
        assert_taken_in(fed)


def test_a_refresh_that_is_rolled_back_leaves_its_rows_to_be_found(fed):
    backlog(fed)
    fill(fed, "i, 2", 2 * BACKLOG, 5000)
    fed.execute("BEGIN; SAVEPOINT s; SELECT wr_refresh('s'); ROLLBACK TO s; COMMIT")
    assert_taken_in(fed)


def test_an_old_snapshot_still_sees_its_pending_rows(fed):
    backlog(fed)
    fill(fed, "i, 2", 2 * BACKLOG, 5000)
    reader = fed.connect()
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    backlog(fed)
    assert reader.value("SELECT sum(sum) FROM s_live") == BACKLOG + 10_000
    reader.execute("COMMIT")


def test_a_restored_copy_has_its_rows_on_other_pages(fed, restore):
    backlog(fed)
    fill(fed, "i, 2", 2 * BACKLOG, 5000)
    assert_taken_in(restore(fed))


def test_rows_are_found_on_a_standby_after_its_promotion_and_after_a_crash(new_cluster):
    primary = new_cluster()
    pg = with_stream(primary.create_database())
    backlog(pg)
    pg.execute("INSERT INTO r VALUES (0, 100)")
    standby = new_cluster(standby_of=primary)
    copy = standby.connect(pg.name)
    assert copy.value("SELECT sum(sum) FROM s_live") == BACKLOG + 100
    copy.execute("SELECT pg_promote()")
    copy.execute("INSERT INTO r VALUES (0, 200)")
    assert_taken_in(copy)

    pg.execute("SET synchronous_commit = on; INSERT INTO r VALUES (0, 300)")
    pg.execute("SET synchronous_commit = off")
    backlog(pg)
    primary.kill()
    primary.start()
    pg = primary.connect(pg.name)
    pg.execute("INSERT INTO r VALUES (0, 400)")
    assert_taken_in(pg)


def test_rows_are_found_on_copied_pages_whose_changes_are_not_logged(new_cluster):
    settings = {"wal_level": "minimal", "max_wal_senders": 0, "allow_in_place_tablespaces": "on"}
    pg = with_stream(new_cluster(settings).create_database())
    pg.execute("CREATE TABLESPACE other LOCATION ''")
    backlog(pg)
    pg.execute("VACUUM (TRUNCATE off) _wr_pending_s")
    pg.execute("INSERT INTO r VALUES (0, 100)")
    pg.execute("BEGIN; ALTER TABLE _wr_pending_s SET TABLESPACE other")
    for _ in range(3):
        pg.execute("INSERT INTO r VALUES (0, 200)")
        assert_taken_in(pg)
    pg.execute("COMMIT")


def test_writers_refreshes_and_vacuums_at_once(pg):
    with_stream(pg)

    def write(seed):
        rng, writer = random.Random(seed), pg.connect()
        for _ in range(25):
            writer.execute("BEGIN")
            for _ in range(2):
                writer.execute("SAVEPOINT part")
                fill(writer, "i, 1", rng.randrange(1000), rng.choice([1, 1, 30, 900]))
                writer.execute(rng.choice(["RELEASE part", "ROLLBACK TO part"]))
            writer.execute(rng.choice(["COMMIT", "COMMIT", "ROLLBACK"]))

    backlog(pg)
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, seed) for seed in range(3)]
        while not all(writer.done() for writer in writers):
            refresh(pg)
            pg.execute("VACUUM (TRUNCATE off) _wr_pending_s")
    for writer in writers:
        writer.result()
    assert_taken_in(pg)
