"""An application changes its SQLite schema with no extension loaded, and views and streams go on."""

import pytest
from support import config, create_stream, create_view, objects, refresh

from .test_capture import KEYED, PLAIN, ROWS, TEN, assert_follows, follow

LEGACY = "PRAGMA legacy_alter_table = ON"
MORE = "INSERT INTO r (t, v) VALUES (2, 8); UPDATE r SET v = v + 16 WHERE t = 12; DELETE FROM r WHERE t = 23"
NARROW = "CREATE TABLE next (v bigint, t bigint)"


def rebuilt(table: str, values: str = "t, v") -> str:
    return f"""{LEGACY}; BEGIN; {table}; INSERT INTO next (t, v) SELECT {values} FROM r;
        DROP TABLE r; ALTER TABLE next RENAME TO r; COMMIT; PRAGMA legacy_alter_table = OFF"""


# The table, and its migration.
MIGRATIONS = {
    "rebuilt": (PLAIN, rebuilt(KEYED.replace(" r ", " next "))),
    "rebuilt_with_other_values": (PLAIN, rebuilt(PLAIN.replace(" r ", " next "), "t + 10, v * 3")),
    "rebuilt_with_fewer_columns": (
        KEYED,
        rebuilt(NARROW) + "; ALTER TABLE r RENAME TO q; ALTER TABLE q RENAME TO r",
    ),
    "moved_aside": (
        PLAIN,
        f"{LEGACY}; ALTER TABLE r RENAME TO q; {KEYED}; INSERT INTO r SELECT * FROM q; DROP TABLE q",
    ),
    "dropped_column": (PLAIN, "ALTER TABLE r DROP COLUMN tag"),
    "dropped_columns": (PLAIN, "ALTER TABLE r DROP COLUMN id; ALTER TABLE r DROP COLUMN tag"),
    "dropped_column_beside_a_key": (KEYED.replace(" UNIQUE", ""), "ALTER TABLE r DROP COLUMN tag"),
    "dropped_column_in_legacy_mode": (PLAIN, f"{LEGACY}; ALTER TABLE r DROP COLUMN tag"),
    "dropped_key": (
        f"{PLAIN}; CREATE UNIQUE INDEX u ON r (tag); CREATE UNIQUE INDEX e ON r (abs(id)) WHERE tag > ''",
        "DROP INDEX u; DROP INDEX e; ALTER TABLE r DROP COLUMN tag; ALTER TABLE r DROP COLUMN id",
    ),
    "renamed_unused_column": (KEYED, "ALTER TABLE r RENAME tag TO label"),
    "renamed_and_back": (
        KEYED,
        "ALTER TABLE r RENAME t TO ts; INSERT INTO r (ts, v) VALUES (35, 32); ALTER TABLE r RENAME ts TO t",
    ),
    "key_renamed_and_back": (
        KEYED,
        "ALTER TABLE r RENAME tag TO label; REPLACE INTO r VALUES (9, 35, 32, 'a');"
        "ALTER TABLE r RENAME label TO tag",
    ),
}


def assert_both_follow(db):
    assert_follows(db)
    assert db.rows("SELECT t, sum FROM w ORDER BY t") == db.rows("SELECT t, sum FROM s ORDER BY t")


@pytest.mark.parametrize("settings", [{}, {"filter": "v > 0"}], ids=["plain", "with_sql"])
@pytest.mark.parametrize("name", MIGRATIONS)
def test_a_migration_runs_and_is_picked_up(sqlite, name, settings):
    table, migration = MIGRATIONS[name]
    sqlite.execute(f"{table}; {ROWS}")
    create_stream(sqlite, config(TEN, **settings))
    create_view(sqlite, config(TEN, **settings))
    application = sqlite.connect(load=False)
    application.execute(f"{migration}; {MORE}")
    assert_both_follow(sqlite)
    application.execute(MORE)
    assert_both_follow(sqlite)


def test_triggers_that_a_tool_puts_back_hide_nothing(sqlite):
    follow(sqlite, sqlite, PLAIN)
    triggers = sqlite.column("SELECT sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = 'r'")
    migration = rebuilt(PLAIN.replace(" r ", " next "), "t, v * 3")
    sqlite.connect(load=False).execute(";".join([migration, *triggers]))
    assert_follows(sqlite)


def test_a_source_that_is_renamed_and_then_made_again_is_found(sqlite):
    follow(sqlite, sqlite, PLAIN)
    migration = rebuilt(NARROW).replace(" r;", " q;")
    sqlite.connect(load=False).execute(f"ALTER TABLE r RENAME TO q; {migration}; DELETE FROM q WHERE t = 1")
    refresh(sqlite)
    assert sqlite.rows("SELECT t, sum FROM s ORDER BY t") == [(10, 2), (20, 4)]


@pytest.mark.parametrize(
    "migration",
    [
        "ALTER TABLE r RENAME v TO old_v; ALTER TABLE r ADD v bigint DEFAULT 5",
        "ALTER TABLE r RENAME v TO x; ALTER TABLE r RENAME id TO v; ALTER TABLE r RENAME x TO id",
        f"ALTER TABLE r RENAME TO q; {KEYED}; INSERT INTO r SELECT * FROM q; DROP TABLE q",
        "DROP VIEW _wr_rows_s; " + rebuilt(NARROW).replace("= ON", "= OFF"),
    ],
    ids=["column_replaced", "columns_swapped", "table_replaced", "helper_dropped"],
)
def test_a_stream_reads_what_now_has_the_name(sqlite, migration):
    follow(sqlite, sqlite.connect(load=False), PLAIN, migration, MORE)


def test_a_column_in_use_is_not_dropped(sqlite):
    follow(sqlite, sqlite, PLAIN)
    assert "_wr_" in sqlite.connect(load=False).error("ALTER TABLE r DROP COLUMN v")
    sqlite.execute(MORE)
    assert_follows(sqlite)


def test_a_bad_row_is_shown_with_the_columns_that_are_left(sqlite):
    sqlite.execute(f"{PLAIN}; {ROWS}")
    strict = config(TEN, preconditions=["v < 8"], on_record_error="send_to_error")
    create_stream(sqlite, strict)
    create_view(sqlite, strict)
    sqlite.execute("ALTER TABLE r DROP COLUMN id; INSERT INTO r VALUES (5, 9, 'bad'); SELECT wr_refresh()")
    for rejects in ("s_rejects", "w_rejects"):
        record = sqlite.value(f"SELECT record FROM {rejects}")
        assert record.pop("id", None) is None and record == {"t": 5, "v": 9, "tag": "bad"}


@pytest.mark.parametrize(
    "loss", ["DROP TABLE r", rebuilt(NARROW) + f"; {LEGACY}; ALTER TABLE r DROP COLUMN v"]
)
def test_a_lost_source_or_column_names_a_fix(sqlite, loss):
    sqlite.execute(f"{PLAIN}; {ROWS}")
    create_stream(sqlite, config(TEN))
    create_view(sqlite, config(TEN))
    sqlite.connect(load=False).execute(loss)
    assert "wr_drop" in sqlite.error("SELECT * FROM w")
    assert "wr_rebuild" in sqlite.error("SELECT wr_refresh('s')")
    sqlite.execute(f"DROP TABLE IF EXISTS r; {PLAIN}; {ROWS}; {MORE}; SELECT wr_rebuild('s')")
    assert_both_follow(sqlite)
    sqlite.execute("DROP TABLE r; SELECT wr_drop('s'); SELECT wr_drop('w')")
    assert objects(sqlite) == []


@pytest.mark.parametrize("index", ["(t)", "(_wr_change, v DESC)", "(abs(v)) WHERE _wr_change > 0"])
@pytest.mark.parametrize("table", [PLAIN, KEYED])
def test_an_index_on_the_pending_table_is_harmless(sqlite, table, index):
    follow(sqlite, sqlite, table, f"CREATE INDEX mine ON _wr_pending_s {index}; {MORE}; ANALYZE", MORE)
    sqlite.execute("SELECT wr_drop('s')")
    assert "mine" not in objects(sqlite)


@pytest.mark.parametrize("way", ["blob_write", "triggers_off"])
def test_a_write_that_fires_no_trigger_is_found_and_mended_by_hand(sqlite, way):
    sqlite.execute("CREATE TABLE r (t bigint, v text); INSERT INTO r VALUES (1, '1')")
    create_stream(sqlite, config(TEN))
    if way == "blob_write":
        with sqlite.connection.blobopen("r", "v", 1) as blob:
            blob.write(b"5")
    else:
        sqlite.shell(".dbconfig enable_trigger off\nUPDATE r SET v = '5';")
    assert refresh(sqlite) == 0
    assert sorted(sqlite.column("SELECT problem FROM wr_check('s')")) == ["extra", "missing"]
    sqlite.execute("SELECT wr_rebuild('s')")
    assert sqlite.column("SELECT sum FROM s") == [5]
