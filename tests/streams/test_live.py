"""`<name>_live`. The random histories compare it with a refresh at every step."""

import re
import sqlite3
import time

import pytest
from support import SIMPLE, bag, config, create_stream, create_view, objects, refresh, status, sums, tumbling

from harness import ROOT, SQLITE_LIBRARY

LIVE = config(tumbling(10), live=True)
EXPECTED = [(0, 7, 1), (10, 2, 1), (30, 8, 0)]


def with_pending_changes(db, **settings):
    db.create_table("r", SIMPLE, [(1, 1), (11, 2), (21, 4)])
    create_stream(db, {**LIVE, **settings})
    db.execute("INSERT INTO r VALUES (2, 5), (31, 8); UPDATE r SET v = 2 WHERE t = 1")
    db.execute("DELETE FROM r WHERE t = 21")


def test_it_shows_what_is_pending_and_changes_nothing(db):
    with_pending_changes(db)
    before = status(db), sums(db)
    assert sums(db, "s_live") == EXPECTED
    assert (status(db), sums(db)) == before
    assert db.names("SELECT * FROM s_live") == db.names("SELECT * FROM s")
    assert db.column("SELECT name FROM wr_list()") == ["s"]


def test_it_is_read_in_a_read_only_transaction_without_an_id_or_a_strong_lock(pg):
    with_pending_changes(pg)
    pg.execute("BEGIN READ ONLY")
    assert sums(pg, "s_live") == EXPECTED
    assert pg.value("SELECT pg_current_xact_id_if_assigned()") is None
    locks = "SELECT DISTINCT mode FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'"
    assert pg.column(locks) == ["AccessShareLock"]


def test_it_is_read_from_a_read_only_file(sqlite):
    with_pending_changes(sqlite)
    # Only a count finds this, and a refresh would then add triggers.
    sqlite.execute("INSERT OR REPLACE INTO r (rowid, t, v) VALUES (2, 12, 3)")
    reader = sqlite3.connect(f"file:{sqlite.path}?mode=ro", uri=True)
    reader.enable_load_extension(True)
    reader.load_extension(str(SQLITE_LIBRARY))
    assert reader.execute("SELECT t, sum FROM s_live ORDER BY t").fetchall() == [(0, 7), (10, 3), (30, 8)]
    reader.close()


def test_it_keeps_to_the_readers_snapshot(pg):
    with_pending_changes(pg)
    other = pg.connect()
    pg.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    other.execute("INSERT INTO r VALUES (3, 100); SELECT wr_refresh('s')")
    assert sums(pg, "s_live") == EXPECTED
    pg.execute("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    other.execute("SELECT wr_rebuild('s')")
    assert pg.error("SELECT * FROM s_live").sqlstate == "40001"
    pg.execute("ROLLBACK")
    assert sums(pg, "s_live")[0] == (0, 107, 1)


def test_it_does_not_wait_for_a_refresh(pg):
    with_pending_changes(pg)
    pg.connect().execute("BEGIN; SELECT wr_refresh('s')")
    pg.execute("SET lock_timeout = '5s'")
    assert sums(pg, "s_live") == EXPECTED


def test_it_shows_rows_that_no_trigger_saw(db):
    with_pending_changes(db)
    if db.is_postgres:
        db.execute("ALTER TABLE r DISABLE TRIGGER ALL; TRUNCATE s")
    else:
        for name in db.column("SELECT name FROM sqlite_schema WHERE type = 'trigger'"):
            db.execute(f'DROP TRIGGER "{name}"')
    db.execute("INSERT INTO r VALUES (12, 1)")
    assert sums(db, "s_live") == [(0, 7, 1), (10, 3, 1), (30, 8, 0)]


def test_it_survives_a_dump(db, restore):
    with_pending_changes(db)
    assert sums(restore(db), "s_live") == EXPECTED


def test_empty_windows_go_on_to_the_clock(db):
    now = int(time.time())
    db.create_table("r", SIMPLE, [(now - 5 * 86400, 1)])
    create_stream(db, config(tumbling("1 day", emit_empty="until_now"), live=True))
    live = db.rows("SELECT * FROM s_live")
    assert len(db.rows("SELECT * FROM s")) == 1 and len(live) >= 6
    db.execute("SELECT wr_advance('s')")
    assert bag(live) == bag(db.rows("SELECT * FROM s"))


def test_a_bad_row_fails_it_as_it_would_a_refresh(db):
    with_pending_changes(db, preconditions=["v < 100"])
    db.insert("r", [(40, 4711)])
    assert "4711" in db.error("SELECT * FROM s_live")


def test_a_view_can_read_it_and_then_keeps_it_from_going(db):
    with_pending_changes(db)
    create_view(
        db, config(tumbling(100), {"function": "sum", "from_field": "sum", "to_field": "sum"}), "w", "s_live"
    )
    assert db.column("SELECT sum FROM w") == [17]
    assert "w reads s_live" in db.error("SELECT wr_drop('s')")
    assert "w reads s_live" in db.error("SELECT wr_rebuild('s', ?)", config(tumbling(10)))
    assert sums(db, "s_live") == EXPECTED


def test_a_rebuild_adds_and_removes_it_and_a_drop_leaves_nothing(db):
    db.create_table("r", {**SIMPLE, "m": "text"}, [(1, 1, "a")])
    before, plain = objects(db), config(tumbling(10), partition_by=["m"])
    create_stream(db, plain)
    without = objects(db)
    db.execute("SELECT wr_rebuild('s', ?)", {**plain, "live": True})
    db.insert("r", [(2, 2, "a")])
    assert sums(db, "s_live") == [(0, 3, 0)]
    refresh(db)
    db.execute("SELECT wr_rebuild('s', ?)", plain)
    assert objects(db) == without
    db.execute("SELECT wr_rebuild('s', ?)", {**plain, "live": True})
    db.execute("SELECT wr_drop('s')")
    assert objects(db) == before


@pytest.mark.parametrize("condition", ["t >= 19990", "m = 'a' AND t = 50"])
def test_conditions_use_an_index_of_the_table(pg, condition):
    pg.create_table("r", {**SIMPLE, "m": "text"}, [(t, 1, "ab"[t % 2]) for t in range(20_000)])
    create_stream(pg, config(tumbling(2), partition_by=["m"], live=True))
    pg.execute("ANALYZE s; BEGIN")
    read = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 's'"
    before = pg.value(read)
    assert pg.rows(f"SELECT * FROM s_live WHERE {condition}")
    assert pg.value(read) - before < 50


def test_a_number_comes_as_the_table_would_hold_it(db):
    db.create_table("r", {"t": "integer", "v": "text"}, [(1, "1")])
    create_stream(db, LIVE)
    db.insert("r", [(2, "0.5"), (3, "0.5")])
    live = bag(db.rows("SELECT * FROM s_live"))
    refresh(db)
    assert live == bag(db.rows("SELECT * FROM s"))


def test_a_whole_double_in_an_output_stays_a_double(db):
    db.create_table("r", {"t": "integer", "v": "double"})
    total = {"function": "sum", "from_field": "v", "to_field": "total"}
    create_stream(db, config(tumbling(10), total, outputs={"same": "total * 1.0"}, live=True))
    db.execute("INSERT INTO r VALUES (1, 3)")
    db.execute("CREATE TABLE copied AS SELECT * FROM s_live")
    for table in ("s_live", "copied"):
        assert db.value(f"SELECT same / 2 FROM {table}") == 1.5


def test_its_name_must_be_free(db):
    db.create_table("r", SIMPLE)
    db.create_table("s_live", SIMPLE)
    assert "s_live already exists" in db.error("SELECT wr_create_stream('s', 'r', ?)", LIVE)
    create_stream(db, config(tumbling(10)))
    assert "already exists" in db.error("SELECT wr_rebuild('s', ?)", LIVE)
    db.execute("SELECT wr_drop('s'); SELECT * FROM s_live")


def test_the_manuals_grafana_queries(db):
    manual = (ROOT / "docs/dashboards.md").read_text()
    db.execute(re.search(r"```sql\n(.*?)```", manual, re.DOTALL)[1])
    for_postgres, for_sqlite = re.findall(r"```sql norun\n(SELECT.*?)```", manual, re.DOTALL)
    if db.is_postgres:
        between = "ts BETWEEN '2024-03-05T09:30:00Z' AND '2024-03-05T10:30:00Z'"
        assert db.rows(for_postgres.replace("$__timeFilter(ts)", between)) == [
            ("2024-03-05 10:00:00", "can", 91)
        ]
    else:
        refresh(db, "hourly")
        query = for_sqlite.replace("$__from", "1709631000000").replace("$__to", "1709634600000")
        assert db.connect(load=False).rows(query) == [(1709632800, "can", 91)]
