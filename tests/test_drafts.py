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


def test_a_column_that_is_named_for_machines_parts_the_rows(db):
    texts(db, t="00112233", machine_id="12121212", meter="12345678", running="10101010")
    found = draft(db)
    assert (found["partition_by"], found["window"]["type"]) == (["machine_id"], "span")
    assert found["fields"] == {"meter": "mean", "running": "mean"}
    assert draft(db, {"window": HOURLY})["partition_by"] == ["machine_id"]
    assert draft(db, {"partition_by": []})["partition_by"] == []
    assert "partition_by" not in draft(db, {"window": {"type": "change", "fields": ["machine_id"]}})
    assert "partition_by" not in draft(
        db, {"window": HOURLY, "fields": [{"function": "count", "to_field": "n"}]}
    )


@pytest.mark.parametrize(("values", "parts"), [(["inlet", "outlet"], True), (["on", "off"], False)])
def test_a_column_named_sensor_may_be_a_reading(db, values, parts):
    texts(db, ts=TIMES[:2], sensor=values, celsius="12")
    assert ("partition_by" in draft(db)) == parts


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


@pytest.mark.parametrize("given", [None, {"on_record_error": "discard"}])
def test_rows_of_units(db, given):
    texts(db, TIMESTAMP=["TS", "", *TIMES], volts=["V", "Avg", "12.5", "13", "NAN"], mode=["", "Smp", *"abc"])
    found = draft(db, given)
    assert found["fields"] == {"volts": "mean", "mode": "last"}
    assert found["on_record_error"] == ("discard" if given else "send_to_error")


def test_marks_for_missing_values(db):
    texts(db, ts=TIMES, rpm=["-", "9", "100"], kw=["unavailable", "#DIV/0!", "2"], note=["-", "a", "1"])
    assert draft(db)["fields"] == {"rpm": "mean", "kw": "mean", "note": "last"}
    assert draft(db)["missing"] == {"rpm": ["-"], "kw": ["unavailable", "#DIV/0!"]}
    db.execute("SELECT wr_create_view('w', 'r', wr_draft('r'))")
    assert db.rows("SELECT rpm, kw FROM w") == [(54.5, 2)]


def test_a_number_is_a_mark_where_the_others_lie_far_from_it(db):
    columns = {"ts": "time", "celsius": "real", "depth": "double", "rpm": "integer"}
    db.create_table(
        "r", columns, zip(TIMES, [20, -999.9, 22], [-990, -999, -1010], [-9999, 5, 7], strict=True)
    )
    assert list(draft(db)["missing"]) == ["celsius", "rpm"]
    db.execute("SELECT wr_create_view('w', 'r', wr_draft('r'))")
    assert db.rows("SELECT celsius, rpm FROM w") == [(21, 6)]


def test_marks_that_are_given_or_that_sql_looks_for_are_left_as_they_are(db):
    texts(db, ts=TIMES, a=["offline", "1", "2"], b=["-", "1", "2"])
    found = draft(db, {"missing": ["offline"]})
    assert (found["missing"], found["fields"]) == (["offline"], {"a": "mean", "b": "last"})
    assert draft(db, {"missing": {"a": ["offline"]}})["missing"] == {"a": ["offline"], "b": ["-"]}
    assert "missing" not in draft(
        db, {"fields": [{"function": "count", "filter": "b = '-'", "to_field": "n"}]}
    )


def test_what_the_config_makes_a_number_is_drafted_as_one(db):
    texts(db, ts=TIMES, id="abb", state=["off", "7", "9"], v=["1 kW", "2 kW", "3 kW"])
    given = {"filter": "id = 'b'", "computed": {"v": "replace(v, 'kW', '')"}}
    assert draft(db, given)["fields"] == {"id": "last", "state": "mean", "v": "mean"}


def test_a_minimum_passes_over_blanks(db):
    texts(db, ts=TIMES, x=["5", "", "3"])
    given = {"fields": [{"function": "min", "from_field": "x", "to_field": "low"}]}
    db.execute("SELECT wr_create_view('w', 'r', wr_draft('r', ?))", given)
    assert db.value("SELECT low FROM w") == 3
    given["fields"][0]["include_nulls"] = True
    assert db.value("SELECT wr_draft('r', ?)", given)["fields"] == given["fields"]


@pytest.mark.parametrize("flags", ["01", ("off", "on")])
def test_a_flag_that_stays_true_gives_spans(db, flags):
    texts(db, t=[str(t) for t in range(10)], running=[flags[int(bit)] for bit in "0111101110"])
    assert draft(db)["window"] == {"type": "span", "opens": '"running"'}
    db.execute("SELECT wr_create_view('w', 'r', wr_draft('r'))")
    assert db.rows("SELECT t, window_end FROM w ORDER BY t") == [(1, 5), (6, 9)]


def test_a_flag_stays_true_within_its_partition(db):
    texts(db, t="00112233", m="abababab", running="10101010")
    assert draft(db, {"partition_by": ["m"]})["window"]["type"] == "span"


@pytest.mark.parametrize("name", ["timestamp", "deleted_at"])
def test_a_column_without_values_is_no_time_field(db, name):
    db.create_table("r", {name: "time", "logged": "time"}, [(None, ts) for ts in TIMES])
    assert draft(db)["time_field"] == "logged"


def test_codes_are_not_taken_for_dates(db):
    texts(db, lot=["007", "008", "009"], ts=["1", "2", "3"])
    assert draft(db)["time_field"] == "ts"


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
