"""States: the same bytes everywhere, for good, and a clear error for any other bytes."""

import json
import struct
import zlib

import pytest
from aggregate_calls import CALLS, every_call, load, random_rows

from harness import ROOT, exact

# Written by the release that brought each function. Add to them, and never change one: users keep such bytes.
FIXTURES = json.loads((ROOT / "tests/fixtures/states.json").read_text())
SAMPLES = {float: "double precision", int: "bigint", str: "text", list: "json"}


def value_of(db, state, like):
    return db.value(f"SELECT wr_value(?, CAST(NULL AS {SAMPLES.get(type(like), 'text')}))", state)


def sealed(body: bytes) -> bytes:
    return body + struct.pack("<I", zlib.crc32(body))


def test_both_engines_write_the_same_bytes_through_any_merges(pg, sqlite):
    rows, states = random_rows(1, 200), []
    for db, order in ((pg, rows), (sqlite, rows[::-1])):
        load(db, order)
        states.append(db.row(f"SELECT {every_call('wr_{}_state')} FROM t"))
        for call, whole in zip(CALLS, states[0], strict=True):
            parts = f"SELECT i % 12 AS g, {call.sql('wr_{}_state')} AS s FROM t GROUP BY 1"
            thirds = f"SELECT wr_merge(s) AS s FROM ({parts}) AS y GROUP BY g % 3"
            assert db.value(f"SELECT wr_merge(s) FROM ({thirds}) AS z") == whole, call
            assert exact(value_of(db, whole, call.expected(rows))) == exact(call.expected(rows)), call
    assert states[0] == states[1]


def test_combine_and_retract(db):
    load(db, random_rows(2, 50))
    whole, even, odd, empty = (
        db.row(f"SELECT {every_call('wr_{}_state')} FROM t WHERE {condition}")
        for condition in ("true", "i % 2 = 0", "i % 2 = 1", "false")
    )
    for call, a, b, both, none in zip(CALLS, even, odd, whole, empty, strict=True):
        assert db.row("SELECT wr_combine(?, ?), wr_combine(?, ?), wr_combine(NULL, ?)", a, b, none, a, b) == (
            both,
            a,
            b,
        )
        if call.name in ("min", "max", "first", "last", "unique", "range", "approx_count_distinct"):
            assert f"cannot retract from a state of wr_{call.name}" in db.error(
                "SELECT wr_retract(?, ?)", both, b
            )
        else:
            assert db.row("SELECT wr_retract(?, ?), wr_retract(?, ?)", both, b, a, a) == (a, none), call
            assert "cannot be among" in db.error("SELECT wr_retract(?, ?)", a, both)


def test_retracting_all_rows_gives_the_empty_state(db):
    db.create_table("t", {"x": "double"}, [(5,), (None,), (6,)])
    whole, five, six, empty = (
        db.value(f"SELECT wr_mean_state(x) FROM t WHERE {where}")
        for where in ("true", "x = 5", "x = 6", "false")
    )
    rest = db.value("SELECT wr_retract(wr_retract(?, ?), ?)", whole, five, six)
    assert (rest, db.value("SELECT wr_value(?)", rest)) == (empty, None)


@pytest.mark.parametrize("name", ["sum", "mean", "var_pop", "median"])
def test_a_result_that_cannot_be_is_refused(db, name):
    assert "cannot be among" in db.error(f"SELECT wr_retract(wr_{name}_state(1), wr_{name}_state(2))")


def test_states_that_interleave_merge(db):
    rows = [(1, "2024-01-01 10:00", 1), (1, "2024-01-01 11:00", 3), (2, "2024-01-01 10:30", 2)]
    db.create_table("t", {"g": "integer", "ts": "time", "x": "double"}, rows)
    states = (
        "SELECT wr_sum_state(x) AS s, wr_first_state(x, ts) AS f, wr_last_state(x, ts) AS l FROM t GROUP BY g"
    )
    values = ", ".join(f"wr_value(wr_merge({column}))" for column in "sfl")
    assert db.row(f"SELECT {values} FROM ({states}) AS z") == (6, 1, 3)


def test_keys_are_stored_as_instants(pg, sqlite):
    pg.execute("SET timezone = 'Asia/Tokyo'")
    keys = ["date '2024-03-05'", "timestamp '2024-03-05'", "timestamptz '2024-03-05 02:00+02'"]
    states = {pg.value(f"SELECT wr_last_state(1, {key})") for key in keys}
    assert states == {sqlite.value("SELECT wr_last_state(1, '2024/3/4T19:00-05:00')")}


def test_merge_over_a_moving_frame(db):
    load(db, random_rows(3, 40))
    for name in ("max", "mean", "unique"):
        parts = f"SELECT i / 4 AS g, wr_{name}_state(x) AS s FROM t GROUP BY 1"
        for g, state in db.rows(
            f"SELECT g, wr_merge(s) OVER (ORDER BY g ROWS 2 PRECEDING) FROM ({parts}) AS z"
        ):
            assert state == db.value(f"SELECT wr_{name}_state(x) FROM t WHERE i / 4 BETWEEN {g - 2} AND {g}")


def test_null_is_no_state(db):
    calls = "wr_merge(s), wr_value(wr_merge(s)), wr_describe(wr_merge(s)), wr_combine(NULL, NULL)"
    assert db.row(f"SELECT {calls} FROM (SELECT CAST(NULL AS bytea) AS s) AS z") == (None,) * 4


def test_describe(db):
    db.create_table("t", {"x": "double"}, [(1,), (2,)])
    assert db.row(
        "SELECT wr_describe(wr_var_pop_state(x)), wr_describe(wr_quantile_state(x, 0.25)) FROM t"
    ) == (
        {"function": "var_pop", "version": 1, "count": 2, "sum": 3, "sum_of_squares": 5},
        {"function": "quantile", "version": 1, "count": 2, "q": 0.25, "distinct": 2, "min": 1, "max": 2},
    )


def test_states_of_readings_are_small(db):
    db.create_table("t", {"x": "double"}, [(10 ** (i % 6001 / 1000 - 3),) for i in range(20_000)])
    lengths = ", ".join(f"length(wr_{name}_state(x))" for name in ("sum", "mean", "standard_deviation"))
    total, mean, deviation = db.row(f"SELECT {lengths} FROM t")
    assert max(total, mean) < 48 and deviation < 96


def test_the_layout_is_the_documented_one(db):
    """Version 1, mean, two rows, the sum as 7 times 2^-1, and no terms that are not finite."""
    db.create_table("t", {"x": "double"}, [(1.5,), (2,)])
    assert db.value("SELECT wr_mean_state(x) FROM t") == sealed(bytes([1, 3, 2, 1, 1, 7, 0]))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("wr_combine(wr_sum_state(1), wr_mean_state(1))", "different functions, wr_sum and wr_mean"),
        (
            "wr_combine(wr_quantile_state(1, 0.5), wr_quantile_state(1, 0.25))",
            "settings, q = 0.5 and q = 0.25",
        ),
        ("wr_combine(wr_min_state(1), wr_min_state(1, false))", "different settings"),
        ("wr_combine(wr_max_state(1), wr_max_state('a'))", "a mix of numbers"),
        ("wr_value(substr(wr_sum_state(1), 1, 9))", "cut short"),
        ("wr_first_state(1)", "wr_first_state"),
    ],
)
def test_refusals_say_why(db, call, cause):
    assert cause in db.error(f"SELECT {call}")


def test_a_later_version_asks_for_an_upgrade(db):
    failure = db.error("SELECT wr_value(?)", sealed(bytes([2, 3, 0])))
    assert "format version 2" in failure and "up to version 1" in failure and "Upgrade" in failure


def test_every_truncation_and_flipped_bit_is_an_error(db):
    state = db.value("SELECT wr_last_state('high', 12)")
    for length in range(len(state)):
        assert "cut short" in db.error("SELECT wr_value(?)", state[:length])
    for bit in range(8 * len(state)):
        flipped = (int.from_bytes(state, "little") ^ 1 << bit).to_bytes(len(state), "little")
        assert "damaged" in db.error("SELECT wr_merge(?)", flipped)


HUGE = b"\xff" * 8 + b"\x7f"


@pytest.mark.parametrize(
    "body",
    [
        b"\x0e\x01\x01" + HUGE,  # a set of 2^63 values
        b"\x0b\x01\x06" + HUGE,  # text of 2^63 bytes
        b"\x03\x01\xfe" + HUGE + b"\x01\x01\x00",  # a sum times 2^(2^69)
        b"\x03\x01\xfe\xff\xff\xff\x07\x01\x01\x00",  # a sum times 2^(2^30)
        b"\x02\x01\x00\x01\x00\x00\x00\x01\xff\xff\xff\xff\x07\x01\x01\x01",  # a numeric with 2^31 decimals
        b"\x09\x02\x00\x01\x09\x00\x00\x01\x01\x00",  # a variance below 0
        b"\x0b\x01" + b"\x0c\x01" * 100_000,  # arrays in arrays
        b"\x0b\x01\x0e\x04int4\x011\x00",  # a value of an engine's own type
    ],
    ids=range(8),
)
def test_forged_states_are_refused(db, body):
    assert "damaged" in db.error("SELECT wr_value(?)", sealed(b"\x01" + body))


def test_stored_states_still_read_and_are_still_written(db):
    db.execute(FIXTURES["table"])
    for fixture in FIXTURES["states"]:
        state = bytes.fromhex(fixture["state"])
        assert db.value("SELECT wr_describe(?)", state) == fixture["description"], fixture
        if db.is_postgres or not fixture.get("postgres_only"):
            assert db.value(f"SELECT {fixture['call']} FROM t") == state, fixture
        if "value" in fixture:
            assert value_of(db, state, fixture["value"]) == fixture["value"], fixture


def test_every_function_has_a_stored_state(sqlite):
    offered = sqlite.column("SELECT name FROM pragma_function_list WHERE name GLOB 'wr_*_state'")
    assert {f"wr_{fixture['description']['function']}_state" for fixture in FIXTURES["states"]} == set(
        offered
    )
