"""wr_annotate and wr_schema."""

import pytest

CELSIUS = {"unit-of-measure": "celsius", "sensor": 'it\'s "PT100"'}
NO_UNIT = {"sensor": CELSIUS["sensor"]}
COLUMNS = {"gone": "text", "timestamp": "time", "m": "text", "x": "double"}


def annotate(db, field="x", annotations=CELSIUS, source="r"):
    return db.value("SELECT wr_annotate(?, ?, ?)", source, field, annotations)


def annotated(db, name="r"):
    return {
        field: notes for field, notes in db.rows("SELECT field, annotations FROM wr_schema(?)", name) if notes
    }


def hourly(*fields, **settings):
    fields = [{"function": function, "from_field": of, "to_field": function} for function, of in fields]
    return {"window": {"type": "tumbling", "size": "1 hour"}, "fields": fields, **settings}


def test_set_replace_and_clear(db):
    db.create_table("r", COLUMNS)
    assert [(row[0], row[2]) for row in db.rows("SELECT * FROM wr_schema('r')")] == [(c, {}) for c in COLUMNS]
    assert db.value("SELECT lower(type) FROM wr_schema('r') WHERE field = 'm'") == "text"
    assert annotate(db, "X") == CELSIUS and annotated(db) == {"x": CELSIUS}
    assert annotate(db, "x", NO_UNIT) == NO_UNIT and annotated(db) == {"x": NO_UNIT}
    assert annotate(db, "x", None) is None and annotated(db) == {}


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_outputs_inherit(db, kind):
    db.create_table("r", COLUMNS)
    functions = ["max", "avg", "median", "count", "var_pop", "integral"]
    config = hourly(*((function, "x") for function in functions), partition_by=["m"])
    config["fields"].append({"function": "sum", "expression": "x * 2", "to_field": "twice"})
    db.execute(f"SELECT wr_create_{kind}('w', 'r', ?)", config)
    annotate(db)
    annotate(db, "m", {"plant": 1})
    assert annotated(db, "w") == {
        "m": {"plant": 1},
        "max": {**CELSIUS, "default-aggregation": "max"},
        "avg": {**CELSIUS, "default-aggregation": "mean"},
        "median": CELSIUS,
        "count": NO_UNIT,
        "var_pop": NO_UNIT,
        "integral": NO_UNIT,
        "twice": {"default-aggregation": "sum"},
    }
    annotate(db, "integral", {"unit-of-measure": "degree-seconds"}, "w")
    db.execute("SELECT wr_create_view('above', 'w', ?)", hourly(("sum", "integral")))
    expected = {**NO_UNIT, "unit-of-measure": "degree-seconds", "default-aggregation": "sum"}
    assert annotated(db, "above") == {"sum": expected}


def test_they_survive_dump_and_restore(db, restore):
    db.create_table("r", COLUMNS)
    annotate(db)
    db.execute("ALTER TABLE r DROP COLUMN gone")
    assert annotated(restore(db)) == {"x": CELSIUS}


def test_errors(db):
    db.create_table("r", COLUMNS)
    assert "no table or view" in db.error("SELECT wr_annotate('nothing', 'x', '{}')")
    assert "no table or view" in db.error("SELECT * FROM wr_schema('nothing')")
    assert 'Did you mean "x"' in db.error("SELECT wr_annotate('r', 'xx', '{}')")
    for text in ["[]", "celsius"]:
        assert "not a JSON object" in db.error("SELECT wr_annotate('r', 'x', ?)", text)
    assert annotated(db) == {}


def test_they_follow_renames_and_drops(pg, restore):
    pg.create_table("r", COLUMNS)
    pg.create_table("other", COLUMNS)
    for field, source in [("x", "r"), ("gone", "r"), ("x", "other")]:
        annotate(pg, field, source=source)
    pg.execute(
        "DROP TABLE other; ALTER TABLE r DROP gone; ALTER TABLE r RENAME x TO y; ALTER TABLE r RENAME TO s"
    )
    assert pg.value("SELECT count(*) FROM _wr_annotations") == 1
    copy = restore(pg)
    copy.execute("ALTER TABLE s RENAME y TO z; ALTER TABLE s ADD y text")
    assert (annotated(pg, "s"), annotated(copy, "s")) == ({"y": CELSIUS}, {"z": CELSIUS})


def test_only_the_owner_changes_them(role):
    owner, other = role("owner"), role("other")
    owner.create_table("r", COLUMNS)
    other.create_table("own", COLUMNS)
    owner.execute(f"GRANT ALL ON r TO {other.user}")
    annotate(owner)
    for change in [
        "SELECT wr_annotate('r', 'm', '{}')",
        "SELECT wr_annotate('r', 'x', NULL)",
        "UPDATE _wr_annotations SET source = 'own'",
        "INSERT INTO _wr_annotations VALUES ('r', 'm', 3, '{}')",
        "TRUNCATE _wr_annotations",
    ]:
        assert other.error(change).sqlstate == "42501", change
    assert annotated(other) == {"x": CELSIUS}


def test_an_attached_database_keeps_its_own(sqlite, tmp_path):
    sqlite.create_table("r", COLUMNS)
    sqlite.execute(f"ATTACH '{tmp_path}/edge.db' AS edge; CREATE TABLE edge.r (x)")
    annotate(sqlite, source="edge.R")
    assert (annotated(sqlite, "main.r"), annotated(sqlite, "edge.r")) == ({}, {"x": CELSIUS})
