"""wr_draft, on small tables and on real files."""

import csv

import pytest

HOURLY = {"type": "tumbling", "size": "1 hour"}
TIMES = [f"2024-03-05 10:00:0{second}" for second in range(3)]


def draft(db, config=None):
    """The draft for `r`, which must run; its fields as {to_field: function}."""
    db.execute("SELECT wr_create_view('w', 'r', wr_draft('r', ?))", config)
    db.rows("SELECT * FROM w")
    db.execute("SELECT wr_drop('w')")
    found = db.value("SELECT wr_draft('r', ?)", config)
    assert db.value("SELECT wr_draft('r', ?)", found) == found
    return {**found, "fields": {field.get("to_field"): field["function"] for field in found["fields"]}}


def texts(db, **columns):
    db.create_table("r", dict.fromkeys(columns, "text"), list(zip(*columns.values(), strict=True)))


def test_from_nothing(db):
    columns = {"id": "text", "at": "time", "on": "integer", "never": "flag", "done": "flag", "x": "double"}
    db.create_table("r", columns, [("a", ts, 0, False, ts == TIMES[1], 0.5) for ts in TIMES])
    flag = "last" if db.is_postgres else "mean"
    assert draft(db) == {
        "time_field": "at",
        "boundary_field": "done",
        "fields": {"id": "last", "on": "mean", "never": flag, "done": flag, "x": "mean"},
    }


def test_imported_text(db):
    texts(
        db,
        bit=["0", "1", "0"],
        word=["", "yes", ""],
        code=["007", "8", "9"],
        level=[" 1.5", "N/A", "2"],
        tags=['["a"]', "[]", ""],
        when=TIMES,
    )
    assert draft(db) == {
        "time_field": "when",
        "boundary_field": "word",
        "fields": {"bit": "mean", "word": "last", "code": "last", "level": "mean", "tags": "union"},
    }


def test_arrays_and_other_types(pg):
    pg.execute(
        "CREATE TABLE r AS SELECT now() AS ts, ARRAY[1] AS a, '{}'::json AS j, 1.5 AS n, inet '::1' AS i"
    )
    assert draft(pg)["fields"] == {"a": "union", "j": "last", "n": "mean", "i": "last"}


def test_what_is_given_is_kept(db):
    texts(db, timestamp=TIMES, m="aab", a="123", b="456", c="789", d="123")
    config = {
        "description": "kept",
        "partition_by": ["M"],
        "window": {"type": "session", "gap": 5},
        "fields": [
            {"function": "max", "expression": "a + 1", "to_field": "b"},
            {"function": "ignore", "from_field": "c"},
        ],
    }
    assert draft(db, config) == {
        **config,
        "fields": {"b": "max", None: "ignore", "b_mean": "mean", "d": "mean"},
    }


def test_ties_get_an_order(db):
    texts(db, ts=[TIMES[0]] * 3, m="abc", line="123")
    assert draft(db)["order_by"] == ["line"]
    assert "order_by" not in draft(db, {"partition_by": ["m"]})


def test_an_empty_table(db):
    db.create_table("r", {"ts": "time"})
    assert draft(db) == {"time_field": "ts", "window": HOURLY, "fields": {"count": "count"}}


def test_no_time(db):
    texts(db, x="312")
    if db.is_sqlite:
        assert draft(db)["time_field"] == "rowid"
    else:
        assert '"time_field"' in db.error("SELECT wr_draft('r')")


@pytest.mark.parametrize(
    ("columns", "setting"),
    [
        ({"logged": ["05/03/2024 10:00"]}, {"time_format": "%d/%m/%Y %H:%M"}),
        ({"ts": ["1709632800000"]}, {"time_format": "unix_ms"}),
        ({"ts": TIMES, "x": ["1,5", "2", ""]}, {"decimal": ","}),
        ({"ts": [*TIMES, ""], "x": "1234"}, {"on_record_error": "discard"}),
        ({"ts": [*TIMES, "ts"], "x": "123x"}, {"on_record_error": "discard"}),
    ],
)
def test_it_names_the_setting_that_it_needs(db, columns, setting):
    texts(db, **columns)
    assert next(iter(setting)) in db.error("SELECT wr_draft('r')")
    assert draft(db, setting)["time_field"] == next(iter(columns))


def test_errors(db):
    texts(db, ts=TIMES)
    assert "no table or view" in db.error("SELECT wr_draft('nothing')")
    assert "not a JSON object" in db.error("SELECT wr_draft('r', '[]')")
    assert "partition_by" in db.error("SELECT wr_draft('r', ?)", {"partition": []})
    assert '"mashine"' in db.error("SELECT wr_draft('r', ?)", {"partition_by": ["mashine"]})


def load(db, path, title_lines=0, **dialect):
    header, *rows = csv.reader(path.read_text().splitlines()[title_lines:], **dialect)
    db.create_table("r", dict.fromkeys(header, "text"), rows)


@pytest.mark.parametrize("name", ["machine_temperature_system_failure", "nyc_taxi"])
def test_nab_files(db, shared, name):
    load(db, shared / f"data/nab/{name}.csv")
    order = {"order_by": ["rowid"]} if db.is_sqlite and name != "nyc_taxi" else {}
    assert draft(db) == {"time_field": "timestamp", **order, "window": HOURLY, "fields": {"value": "mean"}}


@pytest.mark.parametrize("name", ["xTESLADIAG_000038.078", "PredictionDiagnostics_000109_tztest.010"])
def test_battery_files(db, shared, name):
    load(db, shared / "data/battery" / name, 1, delimiter="\t")
    error = db.error("SELECT wr_draft('r')")
    assert "DPt Time" in error and "time_format" in error and "'%m/%d/%Y %H:%M:%S'" in error
    found = draft(db, {"time_format": "%m/%d/%Y %H:%M:%S"})
    assert (found["time_field"], found["order_by"]) == ("DPt Time", ["Rec#"])
    assert (found["fields"]["Volts"], found["fields"]["State"]) == ("mean", "last")
    assert draft(db, {"time_field": "Test (Sec)"})["fields"]["DPt Time"] == "last"
