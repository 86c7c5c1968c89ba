"""wr_draft on tables shaped like those of historians, and the warning for measures that pick tags."""

import json
import uuid

import pytest
from support import config, field, tumbling

HOUR = 1_709_632_800  # 2024-03-05 10:00 UTC
HOURLY = {"type": "tumbling", "size": "1 hour", "emit_empty": True}


def seconds(minutes):
    return HOUR + 60 * minutes


def millis(minutes):
    return 1000 * seconds(minutes)


def text(minutes):
    return f"2024-03-05 {10 + minutes // 60}:{minutes % 60:02}:00"


def draft(db, given):
    """As it is written, where `db.value` would turn true into 1."""
    ((found,),) = db.raw("SELECT CAST(wr_draft('r', ?) AS text)", given)
    return json.loads(found)


def drafted(db, given=None):
    """The draft for `r` and its first hour's rows, which a stream has too. A second draft adds nothing."""
    found = draft(db, given)
    assert draft(db, found) == found
    db.execute("SELECT wr_create_view('w', 'r', ?)", found)
    db.execute("SELECT wr_create_stream('s', 'r', ?)", found)
    time = found["time_field"]
    columns = ", ".join(f'"{name}"' for name in [*found.get("partition_by", []), *outputs(found)])
    query = f'SELECT {columns} FROM {{0}} WHERE "{time}" = (SELECT min("{time}") FROM {{0}}) ORDER BY 1'
    rows = db.records(query.format("w"))
    assert db.records(query.format("s")) == rows
    db.execute("SELECT wr_drop('w')")
    db.execute("SELECT wr_drop('s')")
    return found, rows


def outputs(found):
    return {entry["to_field"]: entry["function"] for entry in found["fields"]}


def test_ignition(db):
    columns = {"tagid": "integer", "intvalue": "integer", "floatvalue": "double", "stringvalue": "text"}
    columns |= {"datevalue": "time", "dataintegrity": "integer", "t_stamp": "integer"}
    rows = [
        (1, None, 10.0, None, None, 192, millis(0)),
        (2, 3, None, None, None, 192, millis(0)),
        (3, None, None, "run", None, 192, millis(0)),
        (4, None, None, None, text(0), 192, millis(0)),
        (1, None, 0.0, None, None, 0, millis(15)),
        (1, None, 40.0, None, None, 192, millis(45)),
        (3, None, None, "idle", None, 192, millis(45)),
        (5, None, 1.0, None, None, 192, millis(60)),
    ]
    db.create_table("r", columns, rows)
    found, hour = drafted(db)
    assert (found["time_field"], found["time_format"], found["window"]) == ("t_stamp", "unix_ms", HOURLY)
    assert found["tags"] == {"field": "tagid", "value": "floatvalue", "good": "dataintegrity = 192"}
    assert found["signals"] == {
        "tag_1": 1,
        "tag_2": {"tag": 2, "value": "intvalue"},
        "tag_3": {"tag": 3, "value": "stringvalue"},
        "tag_5": 5,
    }
    assert hour == [{"tag_1": 25, "tag_2": 3, "tag_3": {"run": 2700, "idle": 900}, "tag_5": None}]


def test_home_assistant(db):
    columns = {"state_id": "integer", "entity_id": "text", "state": "text", "last_changed_ts": "double"}
    columns |= {"last_updated_ts": "double", "old_state_id": "integer", "metadata_id": "integer"}
    samples = [(0, 7, "100"), (0, 9, "off"), (10, 7, "unavailable"), (20, 9, "on"), (40, 7, "400.0")]
    samples += [(50, 9, "unknown"), (60, 7, "0")]
    rows = [
        (number, None, state, seconds(0) if number == 3 else None, seconds(at), number or None, entity)
        for number, (at, entity, state) in enumerate(samples)
    ]
    db.create_table("r", columns, rows)
    found, hour = drafted(db)
    assert (found["time_field"], found["tags"]) == (
        "last_updated_ts",
        {"field": "metadata_id", "value": "state"},
    )
    assert found["missing"] == {"state": ["unavailable", "unknown"]}
    assert hour == [{"metadata_7": 300, "metadata_9": {"off": 1200, "on": 1800}}]


def test_home_assistants_export(db):
    samples = [("sensor.washer_power", "5", 0), ("sensor.washer_power", "15", 30), ("lock.door", "error", 0)]
    samples += [("sensor.washer_power", "error", 45), ("lock.door", "locked", 60)]
    columns = dict.fromkeys(["entity_id", "state", "last_changed"], "text")
    db.create_table("r", columns, [(*sample, text(at)) for *sample, at in samples])
    found, hour = drafted(db)
    # Among numbers the word is a mark, and for the lock a state.
    assert found["missing"] == {"sensor_washer_power": ["error"]}
    assert hour == [{"lock_door": {"error": 3600}, "sensor_washer_power": 25 / 3}]


def test_thingsboard(db):
    columns = {"entity_id": "uuid" if db.is_postgres else "text", "key": "integer", "ts": "integer"}
    columns |= {"bool_v": "flag", "str_v": "text", "long_v": "integer", "dbl_v": "double", "json_v": "json"}
    one, two = (str(uuid.UUID(int=number)) for number in (1, 2))
    rows = [
        (one, 21, millis(0), None, None, 20, None, None),
        (one, 21, millis(30), None, None, None, 21.5, None),
        (two, 21, millis(0), None, None, 5, None, None),
        (two, 22, millis(0), None, "auto", None, None, None),
        *((device, 23, millis(60), True, None, None, None, None) for device in (one, two)),
    ]
    db.create_table("r", columns, rows)
    found, hour = drafted(db)
    assert (found["partition_by"], found["tags"]["value"]) == (["entity_id"], "coalesce(dbl_v, long_v)")
    assert [(row["key_21"], row["key_22"]) for row in hour] == [(20.75, {}), (5, {"auto": 3600})]


def test_zabbix(db):
    columns = {"itemid": "integer", "clock": "integer", "value": "double", "ns": "integer"}
    rows = [(42, seconds(0), 9.0, 5), (42, seconds(0), 1.0, 700), (43, seconds(0), 7.0, 0)]
    db.create_table("r", columns, [*rows, (42, seconds(30), 3.0, 0), (43, seconds(60), 0.0, 0)])
    found, hour = drafted(db)
    assert (found["time_field"], found["order_by"]) == ("clock", ["ns"])
    assert hour == [{"item_42": 2, "item_43": 7}]


def test_the_united_manufacturing_hub(db):
    columns = {"timestamp": "time", "name": "text", "origin": "text", "asset_id": "integer", "value": "real"}
    samples = [(0, "spindle$rpm", 1, 100), (30, "spindle$rpm", 1, -9999), (0, "spindle$rpm", 2, 50)]
    samples += [(60, "Value", 1, 1), (60, "Value", 2, 1)]
    db.create_table("r", columns, [(text(at), name, "plc", *rest) for at, name, *rest in samples])
    found, hour = drafted(db)
    assert found["signals"] == {"value_2": "Value", "spindle_rpm": "spindle$rpm"}
    assert [(row["asset_id"], row["spindle_rpm"]) for row in hour] == [(1, 100), (2, 50)]


def test_an_imported_file_with_a_row_of_units_and_machines_under_any_name(db):
    columns = dict.fromkeys(["Time", "Press", "Tag Name", "Value", "Quality"], "text")
    rows = [("", "", "", "bar", "")]
    for press, bar in [("P1", "2"), ("P2", "4")]:
        rows += [(text(0), press, "12", bar, "Good"), (text(30), press, "12", "0", "Bad")]
        rows += [(text(60), press, "12", bar, "Good")]
    db.create_table("r", columns, rows)
    found, hour = drafted(db)
    assert found["tags"]["good"] == "\"Quality\" = 'Good'"
    assert hour == [{"Press": "P1", "tagname_12": 2}, {"Press": "P2", "tagname_12": 4}]


def test_what_is_given_is_kept(db):
    rows = [(text(0), "a", "1"), (text(0), "b", "x"), (text(60), "a", "3")]
    db.create_table("r", {"ts": "time", "punkt": "text", "wert": "text"}, rows)
    assert "tags" not in drafted(db)[0]
    tags = {"field": "punkt", "value": "wert", "max_hold": "10 min"}
    found, hour = drafted(db, {"tags": tags, "fields": [field("max", "a")]})
    assert (found["tags"], outputs(found)) == (tags, {"max": "max", "b": "time_in_state"})
    assert hour == [{"max": 1, "b": {"x": 600}}]
    found, _ = drafted(db, {"tags": tags, "signals": {"level": "a"}})
    assert outputs(found) == {"level": "time_weighted_mean"}


def test_of_very_many_tags_the_commonest_are_taken(db):
    rows = [(text(0), f"t{number}", 1.0) for number in range(230)] + [(text(1), "t99", 2.0)]
    db.create_table("r", {"ts": "time", "tag": "text", "value": "double"}, rows)
    found = db.value("SELECT wr_draft('r')")
    assert len(found["signals"]) == 200 and "t99" in found["signals"]
    assert "200 tags" in found["description"] and "230" in found["description"]


TALL = {"t": "integer", "tag": "text", "value": "double"}
WIDE = {"t": "integer", "sensor": "text", "value": "double", "humidity": "double"}


@pytest.mark.parametrize(
    ("columns", "given"), [(WIDE, None), (TALL, {"partition_by": ["tag"]}), (TALL, {"filter": "tag = 'a'"})]
)
def test_a_wide_table_and_a_config_that_reads_the_tags_get_no_signals(db, columns, given):
    db.create_table("r", columns, [(at, "a", 1.5, 2.5)[: len(columns)] for at in range(3)])
    found = db.value("SELECT wr_draft('r', ?)", given)
    assert "signals" not in found and outputs(found)["value"] == "mean"


def creation_warnings(db, kind, entry, **settings):
    name = f"made_{len(db.rows('SELECT * FROM wr_list()'))}"
    found = db.warnings(f"SELECT wr_create_{kind}(?, 'r', ?)", name, config(tumbling(60), entry, **settings))
    return [str(warning) for warning in found if "index" not in str(warning)]


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_creation_warns_of_a_measure_that_picks_tags(db, kind):
    db.create_table("r", TALL, [(0, "a", 1.0), (1, "b", 2.0)])
    picked = field("integral", "value", filter="tag = 'a'")
    (warning,) = creation_warnings(db, kind, picked)
    assert '"tags"' in warning and "$.fields[0].filter" in warning
    grouped = field("increase", "value", group_by="meter")
    (warning,) = creation_warnings(db, kind, grouped, computed={"meter": "upper(tag)"})
    assert "$.fields[0].group_by" in warning

    assert creation_warnings(db, kind, picked, partition_by="tag") == []
    assert creation_warnings(db, kind, field("mean", "value", filter="tag = 'a'")) == []
    assert creation_warnings(db, kind, field("integral", "value", filter="value > 1")) == []


def test_a_wide_table_gets_no_warning(db):
    db.create_table("r", WIDE, [(0, "a", 1.0, 2.0)])
    assert creation_warnings(db, "view", field("integral", "value", filter="sensor = 'a'")) == []
