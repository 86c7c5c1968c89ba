"""Lookups that are signals. `streams/test_table_histories.py` sets random ones against the model."""

import pytest
from support import (
    assert_sound,
    config,
    create_stream,
    field,
    query_error,
    refresh,
    refusal,
    select,
    tumbling,
)

LOOKUPS = {
    "tag": {"table": "tags", "on": {"id": "tagid"}},
    "stop": {"table": "stops", "on": {"machine": "tag.machine"}, "from": "starts", "until": "ends"},
    "part": {"table": "parts", "on": {"code": "product"}},
}
SHIFTS = {"type": "calendar", "table": "shifts", "from": "starts", "until": "ends", "emit_empty": True}
RUNNING = field("integral", to="running", expression="1", filter="state = 1 AND stop.reason IS NULL")
IDEAL = field("sum", to="ideal", expression="made * part.seconds")


@pytest.fixture
def plant(db):
    samples = [(0, 1, 1), (0, 2, 7), (10, 3, 2), (40, 2, 8), (50, 3, 3), (80, 1, 0), (150, 1, 1), (200, 1, 1)]
    db.create_table("r", {"t": "integer", "tagid": "integer", "v": "integer"}, [*samples, (900, 4, 1)])
    tags = [(1, "saw", "state"), (2, "saw", "product"), (3, "saw", "made"), (4, "saw", "other")]
    db.create_table("tags", {"id": "integer", "machine": "text", "name": "text"}, tags)
    columns = {"machine": "text", "starts": "integer", "ends": "integer", "reason": "text"}
    stops = [("saw", 20, 30, "lunch"), ("saw", 170, 175, "oiling"), ("drill", 0, 99, "repair")]
    db.create_table("stops", columns, stops)
    db.create_table("parts", {"code": "integer", "seconds": "text"}, [(7, "1.5"), (8, "10")])
    db.create_table("shifts", {"starts": "integer", "ends": "integer"}, [(0, 100), (100, None)])
    return db


def tall(window: dict, *fields: dict, **settings) -> dict:
    shared = {
        "partition_by": ["tag.machine"],
        "lookups": LOOKUPS,
        "tags": {"field": "tag.name", "value": "v"},
        "signals": {"state": {}, "product": {}, "made": {}},
    }
    return config(window, *fields, **{**shared, **settings})


def test_a_timed_lookup_changes_between_rows(plant):
    assert select(plant, tall(SHIFTS, RUNNING), "machine, t, window_end, running") == [
        ("saw", 0, 100, 70),
        ("saw", 100, 200, 45),
    ]


def test_it_cuts_windows_between_rows(plant):
    runs = tall({"type": "change", "fields": ["stop.reason"]}, field("duration"))
    assert select(plant, runs, "t, reason") == [
        (0, None),
        (20, "lunch"),
        (30, None),
        (170, "oiling"),
        (175, None),
    ]


def test_a_signal_is_a_key_and_the_entries_tell_the_type_of_text(plant):
    assert select(plant, tall(tumbling(1000), IDEAL), "ideal") == [(53,)]
    plant.execute("INSERT INTO parts VALUES (9, 'soon')")
    assert 'lookup table "parts"' in query_error(plant, tall(tumbling(1000), IDEAL)).message


def test_an_output_reads_a_lookup_on_the_signal_that_cuts(plant):
    runs, made = {"type": "change", "fields": ["product"]}, field("sum", "made", "made")
    outputs = [{"to_field": "ideal", "expression": "made * part.seconds"}]
    assert select(plant, tall(runs, made, outputs=outputs), "product, ideal") == [(7, 3), (8, 30)]
    assert "may differ among" in refusal(plant, tall(SHIFTS, made, outputs=outputs)).message


def test_its_changes_are_no_samples(plant):
    fields = [
        field("count", "part.seconds", "products"),
        field("count", to="rows", filter="stop.reason IS NULL"),
    ]
    assert select(plant, tall(tumbling(1000), *fields), "products, rows") == [(2, 8)]


def test_the_filter_reads_a_timed_lookup_for_each_row(plant):
    plant.execute("INSERT INTO stops VALUES ('saw', 75, 85, 'test')")
    assert select(plant, tall(SHIFTS, RUNNING, filter="stop.reason IS NULL"), "running") == [(80,), (95,)]


def test_what_reads_only_its_row_cannot_read_a_lookup_on_a_signal(plant):
    failure = refusal(plant, tall(SHIFTS, RUNNING, filter="part.seconds > 1"))
    assert '"part.seconds" reads a signal' in failure.message
    failure = refusal(plant, tall({**SHIFTS, "on": {"starts": "product"}}, RUNNING))
    assert '"product" is not a partition field' in failure.message


def test_a_stream_follows_the_edits(plant):
    create_stream(plant, tall(SHIFTS, RUNNING, IDEAL))
    for edit, wanted in [
        ("UPDATE stops SET ends = 35 WHERE starts = 20", [(65, 53), (45, 0)]),
        ("UPDATE parts SET seconds = '2' WHERE code = 8", [(65, 13), (45, 0)]),
        ("UPDATE tags SET name = 'state' WHERE id = 4", [(65, 13), (745, 0)]),
        ("DELETE FROM stops", [(80, 13), (750, 0)]),
        ("UPDATE tags SET name = 'other' WHERE id = 4", [(80, 13), (50, 0)]),
        ("DELETE FROM tags WHERE id = 3", [(80, 0), (50, 0)]),
    ]:
        plant.execute(edit)
        refresh(plant)
        assert plant.rows("SELECT running, ideal FROM s ORDER BY t") == wanted
    assert_sound(plant)


@pytest.mark.parametrize("edit", ["UPDATE prices SET cents = 5", "INSERT INTO prices VALUES (1, 5)"])
def test_an_edit_of_an_entry_that_runs_across_the_horizon(db, edit):
    db.create_table("r", {"t": "integer", "v": "integer"}, [(t, 1) for t in range(3001)])
    db.create_table("prices", {"starts": "integer", "cents": "integer"}, [(0, 2)])
    settings = {"lookups": {"price": {"table": "prices", "from": "starts"}}, "signals": {"v": {}}}
    mean = field("time_weighted_mean", "price.cents", "cents")
    create_stream(db, config(tumbling(500), mean, allowed_lateness=1000, **settings))
    db.execute(edit)
    refresh(db)
    assert db.rows("SELECT cents FROM s WHERE t < 3000 ORDER BY t") == [(2,)] * 4 + [(5,)] * 2
    assert_sound(db)


@pytest.mark.parametrize("hold_until", ["last_row", "now"])
def test_a_stop_that_is_deleted_from_behind_the_horizon_still_ends(db, hold_until):
    db.create_table("r", {"t": "integer", "v": "integer"}, [(10, 1), (50, 1)])
    db.create_table("stops", {"starts": "integer", "ends": "integer"}, [(10, 12)])
    lookups = {"stop": {"table": "stops", "from": "starts", "until": "ends"}}
    up = field("integral", "v", "up", filter="stop.starts IS NULL")
    settings = {"lookups": lookups, "signals": {"v": {}}, "hold_until": hold_until}
    create_stream(db, config(tumbling(10, emit_empty=True), up, **settings))
    db.execute("SELECT wr_purge('r', 35)")
    for change in ("DELETE FROM stops", "INSERT INTO r VALUES (48, 1)"):
        db.execute(change)
        refresh(db)
        assert db.column("SELECT up FROM s WHERE t < 50 ORDER BY t") == [8, 10, 10, 10]
        assert_sound(db)
