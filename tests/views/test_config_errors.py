"""A config is checked in full at creation, and a refusal leaves nothing behind."""

import json

import pytest
from support import (
    CYCLE,
    SUM,
    config,
    create_view,
    field,
    objects,
    query_error,
    refusal,
    select,
    sliding,
    tumbling,
)

COLUMNS = {"t": "integer", "v": "integer", "flag": "flag", "temperature": "double"}
TEN = tumbling(10)

# A config, and the words that its error must hold.
REFUSED = {
    "no_json": ('{"fields": [', ["JSON"]),
    "no_object": ("[]", ["object"]),
    "unknown_key": (config(TEN, partiton_by=["v"]), ["partiton_by", "partition_by"]),
    "unknown_field_key": (config(TEN, SUM, field("max", "v", fliter="1")), ["fields[1]", "fliter", "filter"]),
    "unknown_window_key": (config(tumbling(10, orign="06:00")), ["window", "orign", "origin"]),
    "key_of_another_window": (config(tumbling(10, gap=5)), ["gap"]),
    "unknown_function": (config(TEN, field("maen", "v", "m")), ["fields[0].function", "maen", "mean"]),
    "unknown_column": (
        config(TEN, field("max", "temprature")),
        ["fields[0].from_field", "temprature", "temperature"],
    ),
    "unknown_column_disabled": (config(TEN, SUM, field("max", "temprature", enabled=False)), ["temprature"]),
    "unknown_partition": (config(TEN, partition_by=["v", "flga"]), ["partition_by[1]", "flga", "flag"]),
    "unknown_order": (config(TEN, order_by=["line"]), ["order_by[0]", "line"]),
    "unknown_required": (config(TEN, required_fields=["line"]), ["required_fields[0]", "line"]),
    "unknown_typed": (config(TEN, field_types={"line": "text"}), ["field_types", "line"]),
    "unknown_time": ({"window": TEN, "fields": [SUM]}, ["time_field", "timestamp"]),
    "unknown_window": (config({"type": "tumblng", "size": 1}), ["window.type", "tumblng", "tumbling"]),
    "no_fields": ({"time_field": "t", "window": TEN}, ["fields"]),
    "empty_fields": ({"time_field": "t", "window": TEN, "fields": []}, ["fields"]),
    "no_window": ({"time_field": "t", "fields": [SUM]}, ["boundary_field", "window"]),
    "two_windows": (config(TEN, boundary_field="flag"), ["boundary_field", "window"]),
    "no_to_field": (config(TEN, {"function": "sum", "from_field": "v"}), ["fields[0]", "to_field"]),
    "repeated_to_field": (config(TEN, SUM, SUM), ["fields[1]", "sum"]),
    "no_input": (config(TEN, field("sum")), ["fields[0]", "from_field"]),
    "two_inputs": (config(TEN, field("sum", "v", expression="v")), ["from_field", "expression"]),
    "no_weight": (config(TEN, field("weighted_mean", value_field="v")), ["weight_field"]),
    "no_q": (config(TEN, field("quantile", "v")), ["fields[0]", "q"]),
    "q_out_of_range": (config(TEN, field("quantile", "v", q=1.5)), ["fields[0]", "1.5"]),
    "q_on_a_sum": (config(TEN, field("sum", "v", q=0.5)), ["fields[0].q"]),
    "method_on_a_sum": (config(TEN, field("sum", "v", method="linear")), ["fields[0].method"]),
    "no_combine": (config(TEN, field("custom", lift="v")), ["combine"]),
    "bad_method": (config(TEN, field("integral", "v", method="liner")), ["liner", "linear"]),
    "bad_type": (config(TEN, field("sum", "v", type="int")), ["fields[0].type", "integer"]),
    "bad_emit": (config(TEN, emit_window="when_completed"), ["emit_window", "when_complete"]),
    "bad_mode": (config(TEN, on_record_error="skip"), ["on_record_error", "skip"]),
    "bad_marks": (config({**CYCLE, "marks": "begin"}), ["window.marks", "begin"]),
    "bad_decimal": (config(TEN, decimal=";"), ["decimal"]),
    "bad_zone": (config(TEN, time_zone="Europe/Viena"), ["time_zone", "Europe/Viena"]),
    "bad_duration": (config(tumbling("soon")), ["window.size", "soon"]),
    "bad_origin": (config(tumbling(10, origin="dawn")), ["window.origin", "dawn"]),
    "zero_size": (config(tumbling(0)), ["window", "size"]),
    "negative_slide": (config(sliding(10, -1)), ["window.slide"]),
    "zero_count": (config({"type": "count", "size": 0}), ["window.size"]),
    "zero_unit": (config(TEN, field("integral", "v", unit=0)), ["fields[0].unit"]),
    "months_as_gap": (config({"type": "session", "gap": "1 month"}), ["window.gap", "month"]),
    "no_run_keys": (config({"type": "change", "fields": []}), ["window.fields"]),
    "wrong_json_type": (config(TEN, partition_by=7), ["partition_by"]),
    "sql_syntax": (config(TEN, filter="v >"), ["filter"]),
    "sql_column": (
        config(TEN, field("sum", expression="nothing_here + 1")),
        ["fields[0].expression", "nothing_here"],
    ),
    "sql_in_combine": (config(TEN, field("custom", lift="v", combine="a + c")), ["fields[0].combine"]),
    "sql_aggregate": (config(TEN, field("sum", expression="max(v)")), ["fields[0].expression"]),
    "limit_bytes": (config(TEN, description="x" * 2**20), ["1 MiB"]),
    "limit_fields": (config(TEN, *(field("sum", "v", f"f{n}") for n in range(1001))), ["1,000"]),
    "limit_computed": (config(TEN, computed={f"c{n}": "v" for n in range(50_000)}), ["computed", "2,000"]),
    "limit_list": (config(TEN, preconditions=["v > 0"] * 2001), ["preconditions", "2,000"]),
    "limit_computed_depth": (
        config(TEN, computed={"c0": "v", **{f"c{n + 1}": f"c{n}" for n in range(32)}}),
        ["computed.c32", "32 deep"],
    ),
    "limit_nesting": ('{"description": ' + "[" * 33 + "]" * 33 + "}", ["32"]),
    "limit_deep_nesting": ("[" * 100_000, ["32"]),
    "limit_sliding": (config(sliding(100_001, 1)), ["100,000"]),
    "limit_sliding_count": (config({"type": "count", "size": 100_001, "slide": 1}), ["100,000"]),
}


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_refusals(db, kind):
    db.create_table("r", COLUMNS, [(1, 1, True, 1.0)])
    unclear = {}
    for name, (settings, words) in REFUSED.items():
        try:
            failure = refusal(db, settings, kind)
            assert all(word in failure for word in words), str(failure)
            assert not failure.sqlstate or failure.sqlstate[:2] in ("22", "42", "54", "0A"), failure.sqlstate
        except AssertionError as error:
            unclear[name] = str(error)[:300]
            if "refused" in db.column("SELECT name FROM wr_list()"):
                db.execute("SELECT wr_drop('refused')")
    assert not unclear, json.dumps(unclear, indent=1)


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_a_missing_source_or_a_taken_name(db, kind):
    db.create_table("r", COLUMNS)
    assert "nowhere" in refusal(db, config(TEN), kind, "nowhere")
    assert db.error(f"SELECT wr_create_{kind}('w', 'r', CAST(NULL AS text))")
    for taken in ("refused_rejects", "refused"):
        db.create_table(taken, {"mine": "integer"}, [(1,)])
        assert taken in refusal(db, config(TEN, on_record_error="send_to_error"), kind)
        assert db.column(f"SELECT mine FROM {taken}") == [1]
        db.execute(f"DROP TABLE {taken}")


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_a_rollback_takes_a_creation_back(db, kind):
    db.create_table("r", COLUMNS, [(1, 1, True, 1.0)])
    before = objects(db)
    db.execute("BEGIN")
    db.execute(f"SELECT wr_create_{kind}('w', 'r', ?)", config(TEN))
    assert db.column("SELECT sum FROM w") == [1]
    db.execute("ROLLBACK")
    assert objects(db) == before


def test_a_thousand_fields_are_allowed(db):
    db.create_table("r", COLUMNS, [(1, 3, True, 1.0)])
    assert select(db, config(TEN, *(field("sum", "v", f"f{n}") for n in range(1000))), "f0, f999") == [(3, 3)]


def test_a_row_may_fall_in_100_000_windows(db):
    db.create_table("r", COLUMNS, [(1, 3, True, 1.0)])
    assert select(db, config(sliding(100_000, 1)), "count(*), min(sum)", order="1") == [(100_000, 3)]


@pytest.mark.parametrize("emit_empty", [True, "until_now"])
@pytest.mark.timeout(60)
def test_too_many_empty_windows_are_a_quick_error(db, emit_empty):
    db.create_table(
        "r", COLUMNS, [(0, 1, True, 1.0), (10_000_002 if emit_empty is True else 1, 1, True, 1.0)]
    )
    assert "10,000,000" in query_error(db, config(tumbling(1, emit_empty=emit_empty)))


def test_a_long_gap_costs_nothing_without_emit_empty(db):
    db.create_table("r", COLUMNS, [(0, 1, True, 1.0), (10**11, 1, True, 1.0)])
    assert select(db, config(sliding("2 ms", "1 ms"), field("integral", "v")), "count(*)", order="1") == [
        (4,)
    ]


def test_a_config_may_be_json_or_jsonb(pg):
    pg.create_table("r", COLUMNS, [(1, 3, True, 1.0)])
    for kind in ("text", "json", "jsonb"):
        pg.execute(f"SELECT wr_create_view('as_{kind}', 'r', CAST(? AS {kind}))", config(TEN))
        assert pg.column(f"SELECT sum FROM as_{kind}") == [3]


def test_a_failed_query_leaves_the_connection_usable(db):
    db.create_table("r", COLUMNS, [(1, 1, True, 1.0)])
    create_view(db, config(TEN, field("sum", expression="abs(v)")))
    db.insert("r", [(2, -(2**63), True, 1.0)])
    for _ in range(3):
        assert db.error("SELECT * FROM w")
    db.execute("DELETE FROM r WHERE t = 2")
    assert db.column("SELECT sum FROM w") == [1]
