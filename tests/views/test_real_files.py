"""Public logs of real machines, imported as text."""

import csv

import pytest
from support import config, create_stream, create_view, field, refresh, select, tumbling

LARGE, SMALL = "battery/xTESLADIAG_000038.078", "battery/PredictionDiagnostics_000109_tztest.010"
TEMPERATURES = "nab/machine_temperature_system_failure.csv"
BATTERY = {"time_field": "Test (Sec)", "order_by": ["Rec#"]}
STEPS = {"type": "change", "fields": ["Cyc#", "Step"]}


def close(value):
    return pytest.approx(value, rel=1e-9)


@pytest.fixture
def load(db, shared):
    def load(name):
        battery = name.startswith("battery")
        path = shared / "data" / name
        if db.is_sqlite:
            mode = "tabs" if battery else "csv"
            db.shell(f".mode {mode}\n.import --skip {int(battery)} '{path}' r")
        else:
            lines = path.read_text().splitlines()[battery:]
            header, *rows = csv.reader(lines, delimiter="\t" if battery else ",")
            db.create_table("r", dict.fromkeys(header, "text"), rows)

    return load


def test_steps_of_a_battery_test(db, load):
    load(LARGE)
    fields = [
        field("first", "Cyc#", "cycle"),
        field("first", "State", "state"),
        field("max", "Amp-hr", "charge"),
    ]
    create_view(
        db, {**BATTERY, "computed": {"done": '"ES" >= 128'}, "boundary_field": "done", "fields": fields}
    )
    assert db.value("SELECT count(*) FROM w") == 72
    charges = dict(db.rows("SELECT state, charge FROM w WHERE cycle = 1"))
    assert (charges["C"], charges["D"]) == (3.9851417449, 3.978692511)
    assert len(select(db, config(STEPS, field("count"), **BATTERY), order="1")) == 72


def test_charge_from_the_current(db, load):
    load(LARGE)
    charge = field("integral", "Amps", unit="1 hour", filter="\"State\" = 'C'")
    create_view(db, config({"type": "change", "fields": ["Cyc#"]}, charge, **BATTERY))
    assert db.value('SELECT integral FROM w WHERE "Cyc#" = 1') == close(3.9851435378)


def test_linear_integrals_agree_with_the_machine(db, load):
    load(LARGE)
    fields = [
        field("integral", "Amps", unit="1 hour", method="linear"),
        field("max", "Amp-hr"),
        field("first", "State"),
    ]
    create_view(
        db, {**BATTERY, "computed": {"done": '"ES" >= 128'}, "boundary_field": "done", "fields": fields}
    )
    steps = db.rows("SELECT abs(integral), max FROM w WHERE first IN ('C', 'D')")
    assert len(steps) == 48
    # The machine integrates more samples than it logs.
    differences = sorted(abs(ours / theirs - 1) for ours, theirs in steps)
    assert differences[-2] < 2e-5 and differences[-1] < 3e-3


def test_steps_across_a_clock_change(db, load):
    load(SMALL)
    assert len(select(db, config(STEPS, field("count"), **BATTERY), order="1")) == 20
    local = {
        "time_field": "DPt Time",
        "time_format": "%m/%d/%Y %H:%M:%S",
        "input_zone": "America/Los_Angeles",
    }
    warnings = select(db, config(tumbling("1 hour"), field("count"), **local), "window_warnings", order="1")
    assert sum(text is not None for (text,) in warnings) == 1


def test_hours_shifts_and_excursions(db, load):
    load(TEMPERATURES)
    fields = [field("count"), field("mean", "value"), field("max", "value")]
    create_view(db, {"window": tumbling("1 hour"), "fields": fields}, "hours")
    create_view(db, {"window": tumbling("8 hours", origin="06:00"), "fields": fields}, "shifts")
    alarm = {"type": "span", "opens": "value > 100", "closes": "value < 95"}
    create_view(db, {"window": alarm, "fields": fields}, "alarms")
    counts = [
        db.value(f"SELECT count(*) FROM {rows}")
        for rows in ("hours", "shifts", "shifts WHERE max > 100", "alarms")
    ]
    assert counts == [1891, 238, 49, 21]
    assert db.row("SELECT count, mean FROM shifts WHERE timestamp = '2014-01-06 22:00:00'") == (
        108,
        close(91.8149265289815),
    )
    assert db.row("SELECT timestamp, count FROM alarms ORDER BY count DESC LIMIT 1") == (
        "2013-12-13 14:15:00",
        649,
    )


def test_a_stream_fed_piece_by_piece_equals_its_view(db, load):
    load(TEMPERATURES)
    rows = db.rows("SELECT * FROM r")
    db.execute("DELETE FROM r")
    fields = [field("mean", "value"), field("time_weighted_mean", "value"), field("stddev", "value")]
    settings = {
        "window": tumbling("8 hours", origin="06:00"),
        "fields": fields,
        "field_types": {"value": "number"},
    }
    create_stream(db, settings)
    create_view(db, settings)
    for start in range(0, len(rows), 1015):
        db.insert("r", rows[start : start + 1015])
        refresh(db)
    db.execute("SELECT wr_advance('s')")
    assert db.rows("SELECT * FROM s ORDER BY 1") == db.rows("SELECT * FROM w ORDER BY 1")
    assert db.value("SELECT count(*) FROM s") == 238
