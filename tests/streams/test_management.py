"""Refresh, flush, rebuild, check and status; bad rows; streams on streams; dumps."""

import pytest
from scenarios import AGGREGATES, MEASURES, WINDOWS, Readings
from support import (
    CYCLE,
    FLAGGED,
    SIMPLE,
    SUM,
    assert_sound,
    bag,
    config,
    create_stream,
    create_view,
    field,
    objects,
    refresh,
    refusal,
    status,
    sums,
    tumbling,
)

TEN = tumbling(10)


def test_status(db):
    db.create_table("r", {"t": "time", "v": "integer", "m": "text"})
    create_stream(db, config(tumbling("1 hour"), partition_by=["m"], allowed_lateness="1 hour"))
    create_stream(db, config(TEN), "other")
    assert " ".join(status(db)) == (
        "name watermark horizon pending open_windows rejected_rows oldest_change_id refreshed_at"
    )
    db.insert(
        "r",
        [("2024-01-01 09:00:00", 1, "a"), ("2024-01-01 10:10:00", 1, "a"), ("2024-01-01 10:20:00", 1, "b")],
    )
    assert list(status(db).values())[:7] == ["s", None, None, 3, 0, 0, None]
    refresh(db)
    *figures, refreshed = status(db).values()
    oldest = db.value("SELECT min(change_id) FROM s_changes")
    assert figures == ["s", "2024-01-01 10:20:00", "2024-01-01 09:20:00", 0, 2, 0, oldest]
    assert abs(db.value("SELECT wr_seconds(wr_time(?), CURRENT_TIMESTAMP)", refreshed)) < 60
    assert db.rows("SELECT name, pending FROM wr_status() ORDER BY name") == [("other", 3), ("s", 0)]


@pytest.mark.parametrize(
    "call", ["wr_refresh", "wr_advance", "wr_flush", "wr_rebuild", "* FROM wr_check", "* FROM wr_status"]
)
def test_only_a_stream_can_be_managed(db, call):
    db.create_table("r", SIMPLE)
    create_view(db, config(TEN), "a_view")
    assert "nowhere" in db.error(f"SELECT {call}('nowhere')")
    assert "a_view" in db.error(f"SELECT {call}('a_view')")


def test_refresh_without_streams_does_nothing(db):
    assert db.value("SELECT wr_refresh()") == 0
    assert db.rows("SELECT * FROM wr_status()") == []


def test_flush_emits_open_windows_until_they_change(db):
    db.create_table(
        "r", {**FLAGGED, "m": "text"}, [(1, 1, True, "a"), (2, 2, False, "a"), (3, 4, False, "b")]
    )
    create_stream(db, config(CYCLE, emit_window="when_complete", partition_by=["m"]))
    assert sums(db) == [(1, 1, 1)]
    db.execute("SELECT wr_flush('s'); SELECT wr_flush('s')")
    assert refresh(db) == 0
    assert sums(db) == [(1, 1, 1), (2, 2, 0), (3, 4, 0)]
    assert_sound(db)
    db.execute("INSERT INTO r VALUES (4, 8, false, 'a'); SELECT wr_refresh()")
    assert sums(db) == [(1, 1, 1), (3, 4, 0)]
    db.execute("INSERT INTO r VALUES (5, 16, true, 'b'); SELECT wr_refresh()")
    assert sums(db) == [(1, 1, 1), (3, 20, 1)]
    assert_sound(db)


def test_check_finds_what_differs_and_rebuild_mends_it(db):
    db.create_table("r", SIMPLE, [(1, 1), (11, 2), (21, 4)])
    create_stream(db, config(TEN))
    db.execute("UPDATE s SET sum = 99 WHERE t = 0; DELETE FROM s WHERE t = 10")
    problems = [
        (problem, record["t"], record["sum"])
        for problem, record in db.rows("SELECT problem, record FROM wr_check('s')")
    ]
    assert sorted(problems) == [("extra", 0, 99), ("missing", 0, 1), ("missing", 10, 2)]
    db.execute("SELECT wr_rebuild('s')")
    assert sums(db) == [(0, 1, 1), (10, 2, 1), (20, 4, 0)]
    assert db.rows("SELECT * FROM wr_check('s')") == []


def test_rebuild_with_a_new_config(db):
    db.create_table("r", {**SIMPLE, "x": "double"}, [(1, 1, 0.5), (11, 2, 1.5)])
    create_stream(db, config(TEN))
    db.insert("r", [(12, 4, 0.25)])
    db.execute("SELECT wr_rebuild('s', ?)", config(tumbling(100)))
    assert sums(db) == [(0, 7, 0)]
    assert_sound(db)
    wider = config(tumbling(100), SUM, field("max", "x"))
    db.execute("SELECT wr_rebuild('s', ?)", wider)
    db.execute("INSERT INTO r VALUES (13, 8, 2.5); SELECT wr_refresh()")
    assert db.rows("SELECT sum, max FROM s") == [(15, 2.5)]
    assert "maen" in db.error("SELECT wr_rebuild('s', ?)", config(TEN, field("maen", "v")))
    assert db.value("SELECT config FROM wr_list()") == wider


def test_rebuild_keeps_the_type_of_an_expression_whatever_rows_are_left(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(TEN, field("sum", expression="v * 2")))
    db.execute("SELECT wr_purge('r', 12); SELECT wr_rebuild('s')")
    assert sums(db) == [(0, 2, 1)]


def test_rebuild_refuses_a_config_that_needs_purged_rows(db):
    db.create_table("r", SIMPLE, [(1, 1), (11, 2), (15, 4)])
    create_stream(db, config(TEN))
    db.execute("SELECT wr_purge('r', 12)")
    assert "horizon" in db.error("SELECT wr_rebuild('s', ?)", config(TEN, field("max", "v", "sum")))
    db.execute("SELECT wr_rebuild('s', ?)", config(TEN, {**SUM, "title": "Total"}, keep_log="1 day"))
    assert sums(db) == [(0, 1, 1), (10, 6, 0)]


@pytest.mark.parametrize("mend", ["UPDATE r SET v = '2' WHERE t = 2", "DELETE FROM r WHERE t = 2"])
def test_a_bad_row_stops_the_refresh_until_it_is_mended(db, mend):
    db.create_table("r", {"t": "integer", "v": "text"}, [(1, "1")])
    create_stream(db, config(TEN))
    db.insert("r", [(2, "two"), (3, "4")])
    for _ in range(2):
        assert "two" in db.error("SELECT wr_refresh('s')")
        assert (sums(db), status(db)["pending"]) == ([(0, 1, 0)], 2)
    db.execute(mend)
    refresh(db)
    assert sums(db) == [(0, 7 if "UPDATE" in mend else 5, 0)]


def test_a_row_whose_sql_fails_stops_the_refresh_and_not_the_writer(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(TEN, field("sum", expression="abs(v)")))
    db.insert("r", [(2, -(2**63)), (None, 1)])
    assert db.error("SELECT wr_refresh('s')")
    db.execute("UPDATE r SET v = -2 WHERE t = 2; DELETE FROM r WHERE t IS NULL; SELECT wr_refresh('s')")
    assert sums(db) == [(0, 3, 0)]


def test_a_bad_row_stops_the_creation(db):
    db.create_table("r", SIMPLE, [(1, 1), (None, 2)])
    assert "on_record_error" in refusal(db, config(TEN), "stream")


@pytest.mark.parametrize(("mode", "listed"), [("discard", []), ("send_to_error", [-1, -2, 3])])
def test_bad_rows_are_left_out_and_listed_once(db, mode, listed):
    db.create_table("r", FLAGGED, [(1, 1, False), (2, -1, True), (3, 2, False)])
    create_stream(db, config(CYCLE, preconditions=["v > 0"], on_record_error=mode))
    db.insert("r", [(4, -2, True), (None, 3, False), (5, 4, False), (None, None, None)])
    refresh(db)
    db.execute("INSERT INTO r VALUES (0, 8, false); SELECT wr_refresh()")
    assert sums(db) == [(0, 9, 1), (3, 2, 1), (5, 4, 0)]
    assert bag(record["v"] for record in db.column("SELECT record FROM s_rejects")) == bag(listed)
    db.execute("UPDATE r SET v = 16 WHERE t = 2; DELETE FROM r WHERE t = 4; SELECT wr_refresh()")
    assert sums(db) == [(0, 25, 1), (3, 6, 0)]
    assert_sound(db)


@pytest.mark.parametrize(
    "sql", ["v + random()", "(SELECT max(v) FROM r)", "length(CAST(CURRENT_TIMESTAMP AS text))"]
)
def test_sql_must_be_deterministic_and_read_only_its_row(db, sql):
    db.create_table("r", SIMPLE)
    assert "expression" in refusal(db, config(TEN, field("sum", expression=sql)), "stream")
    assert "filter" in refusal(db, config(TEN, filter=f"{sql} > 0"), "stream")
    combine = f"a + b + {sql.removeprefix('v + ')}"
    assert "combine" in refusal(db, config(TEN, field("custom", lift="v", combine=combine)), "stream")


def test_the_source_must_be_a_table(db):
    db.execute("CREATE VIEW r AS SELECT 1 AS t, 1 AS v")
    assert "table" in refusal(db, config(TEN), "stream")


def test_creation_names_the_index_that_is_missing(db):
    db.create_table("r", {**SIMPLE, "m": "text"})

    def advice(name):
        notices = db.notices if db.is_postgres else []
        notices.clear()
        said = db.warnings("SELECT wr_create_stream(?, 'r', ?)", name, config(TEN, partition_by=["m"]))
        return [text for text in said + notices if "CREATE INDEX" in text]

    assert advice("without")
    db.execute("CREATE INDEX by_machine ON r (m, t)")
    assert not advice("indexed")


def test_a_stream_on_a_stream_is_refreshed_after_it(db):
    db.create_table("r", {"t": "integer", "v": "double"}, [(1, 1.0), (15, 2.0)])
    create_stream(db, config(TEN, field("mean", "v", state=True)), "z_fine")
    create_stream(db, config(tumbling(100), field("merge", "mean", "mean", state=True)), "m_middle", "z_fine")
    create_stream(db, config(tumbling(1000), field("merge", "mean", "mean")), "a_coarse", "m_middle")
    db.execute("INSERT INTO r VALUES (2, 4), (150, 8); DELETE FROM r WHERE t = 15")
    assert db.value("SELECT wr_refresh()") > 0
    assert db.column("SELECT mean FROM a_coarse") == [13 / 3]
    assert db.value("SELECT wr_refresh()") == 0
    assert "m_middle" in db.error("SELECT wr_drop('z_fine')")


def test_drop_leaves_the_source_and_other_streams_working(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(TEN))
    before = objects(db)
    create_stream(db, config(TEN, events={}), "second")
    db.insert("r", [(2, 2)])
    db.execute("SELECT wr_drop('second')")
    assert objects(db) == before
    db.execute("INSERT INTO r VALUES (3, 4); SELECT wr_refresh()")
    assert sums(db) == [(0, 7, 0)]


def test_long_names_are_refused_or_kept_apart(pg):
    pg.create_table("r", SIMPLE, [(1, 1)])
    for name in ("n" * 54 + "a", "n" * 54 + "b"):
        create_stream(pg, config(TEN), name)
        assert pg.column(f"SELECT sum FROM {name}_changes") == [1]
    assert "63" in pg.error("SELECT wr_create_stream(?, 'r', ?)", "n" * 60, config(TEN))


@pytest.mark.parametrize("kind", ["cycle", "sliding", "session"])
def test_a_restored_dump_carries_on(db, restore, kind):
    readings = Readings(kind)

    def more(count):
        return [readings.stored(readings.next()) for _ in range(count)]

    db.create_table("r", {**readings.columns, "id": "bigint PRIMARY KEY"}, more(600))
    fields = [*AGGREGATES, *MEASURES[1:5]]
    create_stream(
        db, readings.config(WINDOWS[kind], fields, order_by=["id"], events={"all_aggregators": True})
    )
    db.execute("SELECT wr_purge('r', '2023-11-14 22:20:00')")
    db.insert("r", more(50))
    db.execute("DELETE FROM r WHERE id % 40 = 0")
    copy = restore(db)
    assert status(copy) == status(db) and status(copy)["pending"] > 0

    later = more(50)
    for each in (db, copy):
        each.insert("r", later)
        each.execute("UPDATE r SET x = 1 WHERE id % 70 = 0; SELECT wr_refresh()")
    assert bag(copy.rows("SELECT * FROM s")) == bag(db.rows("SELECT * FROM s"))
    assert_sound(copy)
    assert copy.value("SELECT count(DISTINCT event_id) FROM s_events") == db.value(
        "SELECT count(*) FROM s_events"
    )
    copy.execute("SELECT wr_drop('s')")
    assert copy.rows("SELECT * FROM wr_list()") == []


def test_a_custom_format_dump_restores_in_parallel(pg, tmp_path):
    pg.create_table("r", SIMPLE, [(1, 1)])
    create_stream(pg, config(TEN))
    pg.insert("r", [(2, 2)])
    pg.client("pg_dump", "-Fc", "-f", tmp_path / "dump")
    copy = pg.cluster.create_database(extension=False)
    copy.client("pg_restore", "--exit-on-error", "-j", 2, tmp_path / "dump")
    copy.execute("INSERT INTO r VALUES (3, 4); SELECT wr_refresh()")
    assert sums(copy) == [(0, 7, 0)]
    pg.cluster.drop_database(copy)


def test_a_composite_partition_is_corrected(pg):
    pg.execute("CREATE TYPE place AS (line integer, cell text)")
    pg.execute("CREATE TABLE r (t integer, v integer, p place); CREATE INDEX ON r (p, t)")
    pg.execute("INSERT INTO r VALUES (5, 1, '(1,a)'), (5, 2, '(1,b)')")
    create_stream(pg, config(TEN, partition_by=["p"]))
    pg.execute("INSERT INTO r VALUES (1, 4, '(1,a)')")
    refresh(pg)
    assert pg.rows("SELECT (p).cell, sum FROM s ORDER BY p") == [("a", 5), ("b", 2)]


def test_a_stream_whose_log_is_read_is_not_dropped(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(TEN))
    db.execute("SELECT wr_create_view('w', 's_changes', ?)", config(TEN, field("sum", "change")))
    assert "w reads s_changes" in db.error("SELECT wr_drop('s')")
    assert db.column("SELECT sum FROM w") == [1]


def test_an_alert_does_not_compare_text_with_a_number(db):
    db.create_table("r", {"t": "integer", "v": "text"})
    settings = config(TEN, field("max", "v", "peak"), alerts=[{"name": "hot", "when": "peak > 90"}])
    error = db.error("SELECT wr_create_stream('s', 'r', ?)", settings)
    assert "$.alerts[0].when" in error and "field_types" in error
    create_stream(db, {**settings, "field_types": {"v": "number"}})
    db.insert("r", [(1, "9"), (11, "100")])
    refresh(db)
    assert [body["row"]["peak"] for body in db.column("SELECT body FROM s_events")] == [100]


def test_a_refresh_keeps_the_last_insert_rowid(sqlite):
    sqlite.create_table("r", SIMPLE)
    create_stream(sqlite, config(TEN))
    sqlite.execute("INSERT INTO r (rowid, t, v) VALUES (77, 1, 1)")
    refresh(sqlite)
    assert sqlite.value("SELECT last_insert_rowid()") == 77


def test_new_columns_leave_the_tables_readers_in_place(pg):
    pg.create_table("r", SIMPLE, [(1, 1)])
    create_stream(pg, config(TEN))
    create_stream(pg, config(tumbling(100), field("sum", "sum")), "coarse", "s")
    pg.execute("CREATE VIEW own AS SELECT * FROM s")
    pg.execute("SELECT wr_rebuild('s', ?)", config(TEN, SUM, field("count")))
    pg.execute("INSERT INTO r VALUES (2, 4); SELECT wr_refresh()")
    assert pg.rows("SELECT sum, count FROM s") == [(5, 2)]
    assert pg.column("SELECT sum FROM own UNION ALL SELECT sum FROM coarse") == [5, 5]


def test_the_list_and_annotations_follow_a_renamed_source(db):
    def unit(name, column):
        annotations = db.value("SELECT annotations FROM wr_schema(?) WHERE field = ?", name, column)
        return annotations.get("unit-of-measure")

    db.create_table("r", SIMPLE, [(1, 1)])
    create_stream(db, config(TEN))
    create_view(db, config(TEN, filter="v > 0 AND ' FROM r)' <> ''"))
    db.execute("SELECT wr_annotate('r', 'v', ?)", {"unit-of-measure": "bar"})
    db.execute('ALTER TABLE r RENAME TO "a FROM (b"')
    db.create_table("r", SIMPLE)
    assert unit("r", "v") is None
    db.execute("SELECT wr_annotate('r', 'v', ?)", {"unit-of-measure": "psi"})
    assert db.column("SELECT source FROM wr_list()") == ['"a FROM (b"'] * 2
    assert [unit('"a FROM (b"', "v"), unit("s", "sum"), unit("w", "sum")] == ["bar"] * 3
    assert unit("r", "v") == "psi"
