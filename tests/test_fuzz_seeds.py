"""The fuzz targets start from real stored definitions. WINDROW_REDRAW=1 records them anew."""

import json
import os

import pytest
from support import config, create_stream, field, tumbling

from harness import ROOT

TIMED = {"table": "entries", "from": "starts", "until": "ends"}
CONFIGS = {
    "tags": config(
        tumbling(30, emit_empty=True),
        field("integral", expression="a * b"),
        field("time_in_state", "a"),
        field("increase", "b", spread=True),
        field("min", "b", method="linear"),
        field("mean", "a", hidden=True),
        tags={"field": "key", "value": "x"},
        signals={"a": {"tag": 0, "max_hold": 20, "min_duration": 8}, "b": 1},
        hold_until="now",
        missing={"x": [0.75]},
        outputs={"gain": "mean - previous.mean"},
    ),
    "runs": config(
        {"type": "change", "fields": ["key"]},
        field("transitions", "x"),
        field("count", filter="x > previous.x"),
        signals={"key": {"min_duration": 8}, "x": {"max_hold": 10}},
    ),
    "calendar": config(
        {"type": "calendar", **TIMED, "columns": ["label"], "emit_empty": True},
        field("integral", "x", filter="stop.label IS NULL"),
        lookups={"stop": TIMED},
        signals={"x": {}},
        outputs={"waited": "stop.label + previous.integral"},
    ),
    "median": config(tumbling(1_000_000), field("median", "distinct")),
}


@pytest.mark.parametrize("name", CONFIGS)
def test_a_stored_definition_is_current(sqlite, name):
    sqlite.execute("""
        CREATE TABLE r (time REAL, key INTEGER, x REAL, "distinct" REAL);
        CREATE TABLE entries (starts REAL, ends REAL, label INTEGER)""")
    create_stream(sqlite, {**CONFIGS[name], "time_field": "time"})
    ((stored,),) = sqlite.raw("SELECT definition FROM _wr_stream_s")
    seed = ROOT / f"fuzz/seeds/configs/stored-{name}.json"
    if os.environ.get("WINDROW_REDRAW"):
        seed.write_text(stored + "\n")
    assert json.loads(seed.read_text()) == json.loads(stored)
