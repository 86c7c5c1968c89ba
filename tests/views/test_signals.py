"""Signals, on cases small enough to work out by hand."""

import pytest
from support import config, create_view, field, query_error, refusal, select, tumbling

TALL = {"t": "integer", "tag": "text", "v": "text"}
TAGS = {"field": "tag", "value": "v"}
MINUTE = tumbling(60)


def tall(window, *fields, signals=("a",), **settings) -> dict:
    signals = signals if isinstance(signals, dict) else {name: {} for name in signals}
    return config(window, *fields, **{"tags": TAGS, "signals": signals, **settings})


# OPC 10000-13 (Aggregates) 1.04, annex A.5.2: the simple bounds' means of two example historians, every 5 s.
# None is a bad sample, and the second historian takes an uncertain one as bad.
HISTORIANS = {
    "first": (
        {0: None, 10: 10, 20: 20, 30: 30, 40: None, 50: 50, 60: 60, 70: 70, 80: 80, 90: 90},
        [
            None,
            None,
            12.5,
            17.5,
            22.5,
            27.5,
            30,
            30,
            None,
            None,
            52.5,
            57.5,
            62.5,
            67.5,
            72.5,
            77.5,
            82.5,
            87.5,
        ],
    ),
    "second": (
        {0: None, 2: 10, 25: 20, 28: 25, 39: 30, 42: None, 48: 40, 52: 50, 72: 60, 77: None},
        [
            10.652,
            12.391,
            14.565,
            16.739,
            18.913,
            23.682,
            27.046,
            29.273,
            30,
            42.5,
            49.45,
            52.75,
            55.25,
            57.75,
            59.8,
        ],
    ),
}


@pytest.mark.parametrize("historian", HISTORIANS)
def test_simple_bounds_give_the_means_of_opc_ua(db, historian):
    samples, published = HISTORIANS[historian]
    rows = [(t, value or 0, 0 if value is None else 192) for t, value in samples.items()]
    db.create_table("r", {"t": "integer", "v": "double", "quality": "integer"}, rows)
    means = config(
        tumbling(5, emit_empty=True),
        field("mean", "v", method="linear"),
        signals={"v": {"good": "quality = 192"}},
        emit_window="when_complete",
    )
    assert [mean for (mean,) in select(db, means, "mean")] == pytest.approx(published, abs=0.00055)


def test_one_text_column_holds_numbers_for_one_tag_and_words_for_another(db):
    rows = [
        (0, "a", "9"),
        (0, "b", "run"),
        (10, "a", "10.5"),
        (20, "b", "idle"),
        (30, "c", "?"),
        (60, "a", "1"),
    ]
    db.create_table("r", TALL, rows)
    fields = field("max", "a"), field("last", "b"), field("sum", expression="a * 2"), field("count")
    assert select(db, tall(MINUTE, *fields, signals="ab"), "max, last, sum, count")[0] == (
        10.5,
        "idle",
        39,
        4,
    )


def test_field_types_may_name_a_signal(db):
    db.create_table("r", TALL, [(0, "a", "9"), (1, "a", "10")])
    assert select(db, tall(MINUTE, field("max", "a")), "max") == [(10,)]
    assert select(db, tall(MINUTE, field("max", "a"), field_types={"a": "text"}), "max") == [("9",)]


@pytest.mark.parametrize(
    ("kind", "stored"), [("integer", [17, 170]), ("double", [17.0, 17.5]), ("text", [" 17.0", "017"])]
)
@pytest.mark.parametrize("value", ["v", "v + 0"])
def test_a_tag_matches_each_spelling_of_its_number(db, kind, stored, value):
    db.create_table("r", {**TALL, "tag": kind, "v": "integer"}, [(0, stored[0], 1), (1, stored[1], 2)])
    for tag in (17, "17"):
        assert select(
            db, tall(MINUTE, field("sum", "a"), signals={"a": {"tag": tag, "value": value}}), "sum"
        ) == [(1,)]


def test_a_tag_may_hold_any_text(db):
    tags = ["it's", "a\\b", "Öl/°C", "x'); --"]
    db.create_table("r", TALL, [(t, tag, "2") for t, tag in enumerate([*tags, "other"])])
    signals = {'the "sum"': {"tag": tags, "value": "v * 2"}}
    assert select(db, tall(MINUTE, field("sum", 'the "sum"'), signals=signals), "sum") == [(16,)]


def test_the_sql_of_a_signal_reads_only_its_own_good_samples(db):
    rows = [
        (0, "a", "1.5", 1),
        (1, "b", "on", 1),
        (2, "a", "#ERR", 0),
        (3, "other", "x", 1),
        (4, "a", "2", 1),
    ]
    db.create_table("r", {**TALL, "ok": "integer"}, rows)
    for value in ("CAST(v AS double precision) * 10", "v * 10"):
        signals = {"a": {"value": value, "good": "ok = 1"}, "b": {}}
        assert select(
            db, tall(MINUTE, field("sum", "a"), field("last", "b"), signals=signals), "sum, last"
        ) == [(35, "on")]


def test_a_row_that_is_no_sample_is_never_bad(db):
    db.create_table(
        "r", {**TALL, "m": "text"}, [(0, "a", "1", "x"), (None, "other", "?", "y"), (5, None, "?", "z")]
    )
    assert select(db, tall(MINUTE, field("count"), partition_by=["m"]), "m, count") == [("x", 1)]


def test_a_good_sample_that_cannot_be_read_is_a_bad_row(db):
    db.create_table("r", TALL, [(0, "a", "1"), (10, "a", "high"), (20, "a", "3")])
    mean = tall(MINUTE, field("time_weighted_mean", "a", "mean"))
    failure = query_error(db, mean)
    assert 'signal "a"' in failure
    assert "high" in failure
    create_view(db, {**mean, "on_record_error": "send_to_error"})
    assert db.column("SELECT mean FROM w") == [1]
    assert [record["t"] for record in db.column("SELECT record FROM w_rejects")] == [10]


def test_of_two_samples_at_one_time_the_later_counts_and_then_the_greater(db):
    rows = [(0, "a", "5", 1), (0, "a", "3", 2), (1, "a", None, 1), (1, "a", "1", 1)]
    db.create_table("r", {**TALL, "line": "integer"}, rows)
    assert select(db, tall(MINUTE, field("sum", "a")), "sum") == [(6,)]
    assert select(db, tall(MINUTE, field("sum", "a"), order_by=["line"]), "sum") == [(4,)]


def test_a_number_serves_as_a_flag(db):
    rows = [(t, "done", value) for t, value in enumerate([0, 1, 1, 0, 1])]
    db.create_table("r", {**TALL, "v": "double"}, rows)
    rises = field("count", filter="done AND NOT previous.done")
    assert select(db, tall(MINUTE, rises, signals=["done"]), "count") == [(2,)]


def test_a_hold_that_runs_out_cuts_a_run_where_no_row_is(db):
    db.create_table("r", TALL, [(0, "a", "run"), (100, "a", "run")])
    runs = tall({"type": "change", "fields": ["a"]}, field("count"), signals={"a": {"max_hold": 30}})
    assert select(db, runs, "t, window_end, a, count") == [
        (0, 30, "run", 1),
        (30, 100, None, 0),
        (100, 100, "run", 1),
    ]


def test_a_hold_of_a_fraction_gives_whole_times_a_fraction(db):
    db.create_table("r", TALL, [(0, "a", "run"), (5, "a", "run")])
    runs = tall(
        {"type": "span", "opens": "a = 'run'"}, field("count"), signals={"a": {"max_hold": "1500 ms"}}
    )
    assert select(db, runs, "t, window_end") == [(0, 1.5), (5, 5)]


def test_a_value_that_has_not_lasted_yet_leaves_its_windows_incomplete(db):
    db.create_table("r", TALL, [(0, "a", "run"), (70, "a", "stop"), (125, "b", "1")])
    signals = {"a": {"min_duration": {"stop": 60}}, "b": {}}
    last = tall(MINUTE, field("last", "a"), field("count", "b"), signals=signals)
    assert select(db, last, "last, window_complete") == [("run", 1), (None, 0), (None, 0)]
    db.insert("r", [(130, "b", "1")])
    assert select(db, last, "last, window_complete") == [("run", 1), ("stop", 1), (None, 1)]


def test_a_machine_that_is_down_now_shows_its_downtime(db):
    db.create_table("r", TALL, [(0, "a", "run"), (20, "a", "down")])
    states = tall(MINUTE, field("time_in_state", "a", "seconds"))
    assert select(db, states, "seconds, window_complete") == [({"run": 20}, 0)]
    assert select(db, {**states, "hold_until": "now"}, "seconds, window_complete") == [
        ({"run": 20, "down": 40}, 1)
    ]
    stops = tall({"type": "span", "opens": "a = 'down'"}, field("duration"), hold_until="now")
    ((start, seconds, is_complete),) = select(db, stops, "t, duration, window_complete")
    assert (start, is_complete) == (20, 0)
    assert seconds > 1_700_000_000


def test_sql_may_mix_signals_columns_and_partition_fields(db):
    rows = [(0, "a", "2", "x", "3"), (10, "a", "4", "x", "5"), (0, "a", "7", "y", "1")]
    db.create_table("r", {**TALL, "m": "text", "price": "text"}, rows)
    computed = {
        "gain": "CASE WHEN m = 'x' THEN 10 ELSE 1 END",
        "scaled": "a * gain",
        "price": "price * scaled",
    }
    fields = field("sum", "scaled"), field("sum", "price", "cost"), field("integral", "scaled")
    found = select(
        db, tall(MINUTE, *fields, partition_by=["m"], computed=computed), "sum, cost, integral", order="m"
    )
    assert found == [(60, 260, 200), (7, 7, 0)]


def test_a_trend_of_a_signal_goes_by_its_own_samples(db):
    db.create_table("r", TALL, [(0, "a", "1"), (5, "b", "0"), (6, "b", "0"), (10, "a", "21")])
    assert select(db, tall(MINUTE, field("slope", "a"), signals="ab"), "slope") == [(2,)]


def test_nan_is_no_value(pg):
    pg.create_table("r", {"t": "integer", "v": "double"}, [(0, 1.0), (10, float("nan")), (20, 3.0)])
    assert select(pg, config(MINUTE, field("integral", "v"), signals={"v": {}}), "integral") == [(20,)]


def test_a_flag_of_a_bad_row_still_ends_its_cycle(db):
    rows = [(0, "1", False), (10, "2", False), (20, "?", True), (30, "4", False), (40, "5", True)]
    db.create_table("r", {"t": "integer", "v": "text", "flag": "flag"}, rows)
    cycles = config(
        {"type": "boundary", "field": "flag"}, signals={"v": {"max_hold": 10}}, on_record_error="discard"
    )
    assert select(db, cycles, "t, sum") == [(0, 3), (30, 9)]


def test_a_tag_that_no_row_has_gets_a_warning(db):
    db.create_table("r", TALL, [(0, "a", "1"), (0, "U_L1", "230")])
    slip = tall(MINUTE, field("mean", "volts"), signals={"a": {}, "volts": "u_l1"})
    (warning,) = db.warnings("SELECT wr_create_view('w', 'r', ?)", slip)
    assert 'no row has the tag "u_l1"' in warning
    assert 'Did you mean "U_L1"' in warning


def test_a_null_weight_adds_nothing_and_warns(db):
    db.create_table(
        "r", TALL, [(0, "a", "0"), (10, "a", "5"), (15, "b", "2"), (20, "a", "8"), (20, "b", "100")]
    )
    ideal = tall(MINUTE, field("increase", "a", weight_field="b"), signals="ab")
    ((increase, warning),) = select(db, ideal, "increase, window_warnings")
    assert increase == 6
    assert "the weight is NULL" in warning


MEAN = field("mean", "a")
REFUSED = {
    "hold_until": (config(MINUTE, hold_until="now"), '$.hold_until: it means nothing without "signals"'),
    "tags alone": (config(MINUTE, tags=TAGS), '$.tags: it means nothing without "signals"'),
    "no signals": (tall(MINUTE, MEAN, signals={}), "$.signals: expected an object of one signal or more"),
    "no tags": (config(MINUTE, MEAN, signals={"a": "U"}), '$.signals.a: this is a tag, and "tags" does not'),
    "no field": (tall(MINUTE, MEAN, tags={"value": "v"}), '$.tags: the key "field" is missing'),
    "no value": (tall(MINUTE, MEAN, tags={"field": "tag"}), 'under "value"'),
    "slip in value": (tall(MINUTE, MEAN, signals={"a": {"value": "tagg"}}), 'Did you mean "tag"'),
    "slip in a key": (tall(MINUTE, MEAN, signals={"a": {"max_holt": 1}}), 'Did you mean "max_hold"'),
    "slip in a name": (tall(MINUTE, field("mean", "volt"), signals=["volts"]), 'Did you mean "volts"'),
    "slip in SQL": (
        tall(MINUTE, field("sum", expression="a * volt"), signals=["a", "volts"]),
        'mean "volts"',
    ),
    "no hold": (tall(MINUTE, MEAN, signals={"a": {"max_hold": 0}}), "max_hold: expected a duration above 0"),
    "twice": (tall(MINUTE, MEAN, signals="aA"), "differ only in case"),
    "two spellings": (
        tall(MINUTE, MEAN, signals={"a": {"min_duration": {"true": 1, "1": 2}}}),
        "under another spelling too",
    ),
    "too many": (tall(MINUTE, MEAN, signals=[f"s{n}" for n in range(1001)]), "the limit is 1,000"),
    "filter": (
        tall(MINUTE, MEAN, filter="a > 1"),
        '$.filter: "a" is a signal, and this key reads only its own row',
    ),
    "partition": (tall(MINUTE, MEAN, partition_by=["a"]), '$.partition_by[0]: "a" is a signal'),
    "precondition": (tall(MINUTE, MEAN, preconditions=["a > 1"]), '$.preconditions[0]: "a" is a signal'),
    "own key": (
        tall(MINUTE, MEAN, signals={"a": {"good": "b = 1"}, "b": {}}),
        '$.signals.a.good: "b" is a signal',
    ),
    "through computed": (
        tall(MINUTE, MEAN, computed={"high": "a > 1"}, filter="high"),
        '$.filter: "high" reads a signal',
    ),
    "previous column": (tall(MINUTE, field("sum", expression="previous.v")), '"previous" has no signal "v"'),
    "previous measure": (
        tall(MINUTE, field("integral", expression="a - previous.a")),
        '$.fields[0].expression: it reads "previous"',
    ),
    "line of SQL": (
        tall(MINUTE, field("integral", expression="a * 2", method="linear")),
        '$.fields[0].method: "linear" needs a bare signal',
    ),
    "gap": (tall(MINUTE, field("integral", "a", max_gap=5)), '"max_hold" instead'),
    "gap of rows": (config(MINUTE, field("max", "t", max_gap=5)), 'Add "method"'),
    "state by time": (
        config(MINUTE, field("max", "t", method="hold", state=True)),
        "$.fields[0].state: this key",
    ),
    "linear quantile": (
        config(MINUTE, field("quantile_disc", "t", q=0.5, method="linear")),
        "$.fields[0].method",
    ),
    "rollover": (config(MINUTE, field("increase", "t", rollover=0)), "rollover: expected a number above 0"),
    "unit alone": (config(MINUTE, field("increase", "t", unit=60)), 'Add "max_rate"'),
}


def test_a_config_that_cannot_mean_anything_names_its_key(db):
    db.create_table("r", TALL, [(0, "a", "1")])
    for case, (refused, wanted) in REFUSED.items():
        for kind in ("view", "stream"):
            assert wanted in refusal(db, refused, kind), case


def test_the_time_of_a_signals_peak(db):
    rows = [
        (0, "heat", 5),
        (2, "heat", 90),
        (8, "rpm", 1),
        (11, "rpm", 1),
        (13, "heat", 20),
        (15, "heat", 30),
    ]
    db.create_table("r", {"t": "integer", "tag": "text", "v": "integer"}, rows)
    signals = {"heat": {}, "rpm": {}, "heat_at": {"tag": "heat", "value": "t"}}
    peak = field("last", "heat_at", "peak_at", by="heat")
    create_view(db, config(tumbling(10), peak, tags={"field": "tag", "value": "v"}, signals=signals))
    assert db.column("SELECT peak_at FROM w ORDER BY t") == [2, 15]
