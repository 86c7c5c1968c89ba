"""Streams follow the edits of their lookups and calendars."""

import pytest
from support import assert_sound, config, create_stream, field, objects, refresh, refusal, tumbling

TAG = {"tag": {"table": "tags", "on": {"id": "tagid"}}}
SHIFTS = {
    "type": "calendar",
    "table": "shifts",
    "on": {"machine": "tag.machine"},
    "from": "starts",
    "until": "ends",
}
READINGS = {"t": "integer", "tagid": "integer", "v": "integer"}


@pytest.fixture
def plant(db):
    db.create_table("r", READINGS, [(t, tag, 1) for t in range(3000) for tag in (1, 2)])
    db.execute("CREATE INDEX by_tag ON r (tagid, t)")
    db.create_table("tags", {"id": "integer", "machine": "text"}, [(1, "saw"), (2, "drill")])
    shifts = [(machine, t, t + 100) for machine in ("saw", "drill") for t in range(0, 3000, 100)]
    db.create_table("shifts", {"machine": "text", "starts": "integer", "ends": "integer"}, shifts)
    return db


def by_shift(window=SHIFTS, *fields, **settings) -> dict:
    return config(window, *fields, **{"lookups": TAG, "partition_by": ["tag.machine"], **settings})


def changes(db, sql: str) -> list[tuple]:
    """What a refresh logs after a statement."""
    last = db.value("SELECT coalesce(max(change_id), 0) FROM s_changes")
    db.execute(sql)
    refresh(db)
    listed = "SELECT change, machine, t, window_end, sum FROM s_changes WHERE change_id > ? ORDER BY 1, 2, 3"
    return db.rows(listed, last)


def test_moving_a_shift_corrects_that_shift_alone(plant):
    create_stream(plant, by_shift())
    moved = changes(
        plant, "UPDATE shifts SET starts = 1010, ends = 1105 WHERE machine = 'saw' AND starts = 1000"
    )
    assert moved == [(-1, "saw", 1000, 1100, 100), (1, "saw", 1010, 1105, 95)]
    assert changes(plant, "UPDATE shifts SET ends = ends") == []
    assert_sound(plant)


def rows_read(db, sql: str) -> int:
    """How often the refresh after a statement runs the config's `counted(v)`."""
    db.execute(sql)
    db.execute("SELECT setval('calls', 1)")
    refresh(db)
    return db.value("SELECT last_value - 1 FROM calls")


def test_an_edit_reads_only_the_rows_that_it_touches(pg):
    pg.execute("""CREATE SEQUENCE calls;
        CREATE FUNCTION count_call() RETURNS bigint LANGUAGE sql AS $$SELECT nextval('calls')$$;
        CREATE FUNCTION counted(v bigint) RETURNS boolean IMMUTABLE COST 0.001 LANGUAGE plpgsql
          AS $$BEGIN RETURN count_call() > 0; END$$""")
    pg.create_table("r", READINGS, [(t, tag, 1) for t in range(10_000) for tag in (1, 2)])
    pg.create_table("tags", {"id": "integer", "machine": "text"}, [(1, "saw"), (2, "drill")])
    shifts = [(machine, t, t + 100) for machine in ("saw", "drill") for t in range(0, 10_000, 100)]
    pg.create_table("shifts", {"machine": "text", "starts": "integer", "ends": "integer"}, shifts)
    stops = {"table": "shifts", "on": {"machine": "tag.machine"}, "from": "starts", "until": "ends"}
    fields = [field("sum", "v"), field("count", "stop.machine")]
    create_stream(pg, by_shift(SHIFTS, *fields, lookups={**TAG, "stop": stops}, filter="counted(v)"))
    # There is no index, so any look at the source would count all its rows.
    assert rows_read(pg, "INSERT INTO shifts VALUES ('saw', 20000, 20100), ('lathe', 0, 100)") == 0
    assert rows_read(pg, "INSERT INTO tags VALUES (3, 'saw')") == 0
    pg.execute("CREATE INDEX by_tag ON r (tagid, t); ANALYZE r")
    assert 0 < rows_read(pg, "UPDATE shifts SET ends = 5090 WHERE machine = 'saw' AND starts = 5000") < 1500
    assert_sound(pg)


def test_rows_that_came_before_their_tag_move_to_its_machine(plant):
    create_stream(plant, by_shift(tumbling(1000)))
    assert changes(plant, "INSERT INTO r VALUES (2500, 7, 5)") == [(1, None, 2000, 3000, 5)]
    moved = changes(plant, "INSERT INTO tags VALUES (7, 'lathe')")
    assert moved == [(-1, None, 2000, 3000, 5), (1, "lathe", 2000, 3000, 5)]
    gone = changes(plant, "DELETE FROM r WHERE tagid = 7; UPDATE tags SET machine = 'saw' WHERE id = 7")
    assert gone == [(-1, "lathe", 2000, 3000, 5)]


def test_an_ambiguous_table_stops_the_refresh_and_loses_nothing(plant):
    create_stream(plant, by_shift())
    plant.execute("INSERT INTO tags VALUES (2, 'saw'); INSERT INTO r VALUES (50, 1, 1000)")
    assert 'stream "s": lookup table "tags": two entries have id = 2' in plant.error("SELECT wr_refresh('s')")
    mended = changes(plant, "DELETE FROM tags WHERE id = 2 AND machine = 'saw'")
    assert mended == [(-1, "saw", 0, 100, 100), (1, "saw", 0, 100, 1100)]


def test_an_entry_that_made_the_sql_fail_can_be_mended(pg):
    pg.create_table("r", READINGS, [(1, 1, 6)])
    pg.create_table("tags", {"id": "integer", "parts": "integer"}, [(1, 2), (2, 0)])
    create_stream(pg, config(tumbling(10), field("sum", expression="v / tag.parts"), lookups=TAG))
    pg.execute("INSERT INTO r VALUES (2, 2, 6)")
    assert "division by zero" in pg.error("SELECT wr_refresh('s')")
    pg.execute("UPDATE tags SET parts = 3; SELECT wr_refresh('s')")
    assert pg.value("SELECT sum FROM s") == 4


def test_a_bad_entry_is_rejected_once(plant):
    create_stream(plant, by_shift(on_record_error="send_to_error"))
    assert changes(plant, "UPDATE shifts SET ends = 0 WHERE machine = 'saw' AND starts = 100") == [
        (-1, "saw", 100, 200, 100)
    ]
    changes(plant, "DELETE FROM shifts WHERE starts > 200")
    assert plant.column("SELECT record FROM s_rejects") == [{"machine": "saw", "starts": 100, "ends": 0}]


def test_a_table_that_is_dropped_and_made_again(plant):
    before = objects(plant)
    create_stream(plant, by_shift())
    plant.execute("DROP TABLE tags CASCADE" if plant.is_postgres else "DROP TABLE tags")
    plant.execute("INSERT INTO r VALUES (50, 1, 1000)")
    assert 'lookup table "tags": it no longer exists' in plant.error("SELECT wr_refresh('s')")
    plant.create_table("tags", {"id": "integer", "machine": "text"}, [(1, "drill")])
    plant.execute("SELECT wr_rebuild('s')" if plant.is_postgres else "SELECT wr_refresh('s')")
    assert plant.rows("SELECT machine, sum FROM s WHERE t = 0") == [("drill", 1100)]
    assert_sound(plant)
    plant.execute("SELECT wr_drop('s')")
    assert objects(plant) == before


def test_a_table_that_has_lost_a_column(sqlite):
    sqlite.create_table("r", READINGS, [(1, 1, 1)])
    sqlite.create_table("tags", {"id": "integer", "machine": "text"}, [(1, "saw")])
    create_stream(sqlite, by_shift(tumbling(10)))
    sqlite.execute("DROP TABLE tags; CREATE TABLE tags (id)")
    failure = sqlite.error("SELECT wr_refresh('s')")
    assert 'lookup table "tags"' in failure
    assert "machine" in failure


def test_a_renamed_table_is_still_followed(plant):
    create_stream(plant, by_shift())
    plant.execute("ALTER TABLE shifts RENAME TO rota; ALTER TABLE r ADD note text")
    assert changes(plant, "DELETE FROM rota WHERE machine = 'saw' AND starts = 0") == [
        (-1, "saw", 0, 100, 100)
    ]


def test_what_lies_before_the_horizon_is_final(plant):
    create_stream(plant, by_shift({**SHIFTS, "emit_empty": "until_now"}, allowed_lateness=250))
    # The drill is idle from 3000 on, so its checkpoint lies well before the horizon.
    plant.insert(
        "shifts", [(machine, t, t + 100) for machine in ("saw", "drill") for t in range(3000, 4000, 100)]
    )
    plant.execute("INSERT INTO r VALUES (3999, 1, 1); SELECT wr_refresh('s')")
    old = "starts < 3600"
    assert changes(plant, f"UPDATE shifts SET starts = starts + 1 WHERE {old}") == []
    late = changes(plant, "INSERT INTO r VALUES (3850, 2, 7)")
    assert late == [(-1, "drill", 3800, 3900, 0), (1, "drill", 3800, 3900, 7)]
    assert changes(plant, f"DELETE FROM shifts WHERE {old}; DELETE FROM r WHERE t = 3850") == [
        (-1, "drill", 3800, 3900, 7),
        (1, "drill", 3800, 3900, 0),
    ]
    assert plant.value("SELECT wr_rebuild('s')") == 0
    assert plant.value("SELECT count(*) FROM s") == 80
    assert_sound(plant)


@pytest.mark.parametrize(
    ("edit", "window", "warns"),
    [
        ("ends = 2950", (1000, 2950, 1950), False),
        ("ends = 2000", (1000, 2899.000001, 1900), True),
        ("starts = 2950", (2950, 2999, 50), False),
        ("starts = 1500", (1500, 2999, 99), True),
    ],
)
def test_an_entry_across_the_horizon(db, edit, window, warns):
    db.create_table("r", {"t": "double", "v": "integer"}, [(float(t), 1) for t in range(3000)])
    db.create_table("jobs", {"starts": "integer", "ends": "integer"}, [(1000, None)])
    create_stream(
        db,
        config({"type": "calendar", "table": "jobs", "from": "starts", "until": "ends"}, allowed_lateness=99),
    )
    db.execute(f"UPDATE jobs SET {edit}; SELECT wr_refresh('s')")
    (start, end, total, warnings) = db.row("SELECT t, window_end, sum, window_warnings FROM s")
    assert (start, end) == window[:2]
    assert warns == ("horizon" in (warnings or ""))
    assert warns or total == window[2]
    assert_sound(db)


def test_empty_shifts_come_with_the_watermark(plant):
    create_stream(plant, by_shift({**SHIFTS, "emit_empty": "until_now"}))
    assert changes(plant, "INSERT INTO shifts VALUES ('drill', 4000, 4100), ('drill', 5000, 5100)") == []
    plant.execute("SELECT wr_advance('s', 3500)")
    assert changes(plant, "SELECT wr_advance('s', 4200)") == [(1, "drill", 4000, 4100, 0)]
    assert changes(plant, "INSERT INTO shifts VALUES ('saw', 3100, 3200)") == [(1, "saw", 3100, 3200, 0)]
    assert_sound(plant)


def test_one_streams_cycles_cut_anothers_readings(plant):
    plant.create_table("strokes", {"t": "integer", "flag": "flag"}, [(10, True), (30, True), (70, True)])
    cycle = {"type": "boundary", "field": "flag", "marks": "start"}
    cycles = config(cycle, field("count"), emit_window="when_complete")
    create_stream(plant, cycles, "z_cycles", "strokes")
    calendar = {"type": "calendar", "table": "z_cycles", "from": "t", "until": "window_end"}
    create_stream(plant, config(calendar))
    plant.insert("strokes", [(20, True)])
    assert "z_cycles" in str(plant.warnings("SELECT wr_refresh('s')"))
    plant.execute("SELECT wr_refresh()")
    assert plant.rows("SELECT t, sum FROM s ORDER BY t") == [(10, 20), (20, 20), (30, 80)]
    assert "s reads z_cycles" in plant.error("SELECT wr_drop('z_cycles')")
    circle = {**cycles, "lookups": {"back": {"table": "s", "on": {"t": "t"}}}}
    assert "in a circle" in plant.error("SELECT wr_rebuild('z_cycles', ?)", circle)


def test_what_a_stream_cannot_follow(plant):
    plant.execute("CREATE VIEW listed AS SELECT * FROM tags")
    over_a_view = by_shift(lookups={"tag": {**TAG["tag"], "table": "listed"}})
    assert '"listed": it is not an ordinary table' in refusal(plant, over_a_view, "stream")
    assert "time of arrival" in refusal(plant, by_shift(time_field=None), "stream")
    shifted = by_shift(time_field="shifted", computed={"shifted": "t + tag.id"})
    assert "time cannot be read from a lookup" in refusal(plant, shifted, "stream")


def test_the_right_to_read_the_table_is_enough(pg, role):
    owner, other = role("owner"), role("other")
    pg.create_table("tags", {"id": "integer", "machine": "text"}, [(1, "saw")])
    pg.execute(f"GRANT CREATE ON SCHEMA public TO {owner.user}")
    owner.create_table("r", READINGS, [(1, 1, 1)])
    settings = by_shift(tumbling(10))
    assert "permission denied for table tags" in refusal(owner, settings, "stream")
    pg.execute(f"GRANT SELECT ON tags TO {owner.user}")
    create_stream(owner, settings)
    pg.execute("TRUNCATE tags; INSERT INTO tags VALUES (1, 'drill')")
    refresh(owner)
    assert owner.column("SELECT machine FROM s") == ["drill"]
    for helper in ("_wr_entries_s", "_wr_table0_s"):
        assert "permission denied" in other.error(f"SELECT * FROM {helper}")
    pg.execute("ALTER TABLE tags ENABLE ROW LEVEL SECURITY")
    assert "row-level security" in owner.error("SELECT wr_refresh('s')")
    assert "row-level security" in refusal(pg, settings, "stream")
    pg.execute(f"ALTER TABLE tags DISABLE ROW LEVEL SECURITY; REVOKE SELECT ON tags FROM {owner.user}")
    assert "permission denied for table tags" in owner.error("SELECT wr_refresh('s')")
    assert owner.column("SELECT machine FROM s") == ["drill"]
