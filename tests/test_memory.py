"""What has no limit but memory gives an error when that runs out, and the process lives on."""

import pytest
from support import CYCLE, SIMPLE, config, create_stream, create_view, field, numbers, sliding, tumbling

ROOM, LITTLE_ROOM = 96, 56  # MiB


def assert_runs_out(db, sql: str, room: int = ROOM, scatters: bool = False) -> None:
    # What many small values leave free may be in pieces, all smaller than the margin.
    middle = 50_000 if room == ROOM and not scatters else 500
    failure, later = db.capped(room, sql, f"SELECT wr_median(i) FROM {numbers(db, 2 * middle - 1)}")
    assert "out of memory: a further" in failure and "smaller groups" in failure
    assert db.is_sqlite or failure.sqlstate == "53200"
    assert float(later) == middle


@pytest.mark.parametrize(
    "call",
    [
        "wr_median(i)",
        "wr_quantile_disc('reading ' || i, 0.9)",
        "wr_unique(i)",
        "wr_mode(i)",
        "wr_downsample(i, i, 9)",
        "wr_unique_state('reading ' || i)",
    ],
)
@pytest.mark.caps_memory
def test_an_aggregate_of_too_many_values(db, call):
    assert_runs_out(db, f"SELECT {call} FROM {numbers(db)}")


@pytest.mark.caps_memory
def test_values_that_fit_but_their_result_does_not(db):
    padding = "repeat('x', 1000)" if db.is_postgres else "hex(zeroblob(500))"
    assert_runs_out(db, f"SELECT wr_unique({padding} || i) FROM {numbers(db, 45_000)}")


@pytest.mark.caps_memory
def test_one_array_with_too_many_elements(db):
    array = "array_fill(1, ARRAY[5000000])"
    if db.is_sqlite:
        array = "'[' || replace(hex(zeroblob(2500000)), '0', '1,') || '1]'"
    assert_runs_out(db, f"SELECT wr_union({array})")


@pytest.mark.caps_memory
def test_one_value_that_is_too_large_to_copy(db):
    value = "repeat('x', n)" if db.is_postgres else "zeroblob(n)"
    db.create_table("t", {"n": "integer" if db.is_sqlite else "int"}, [(60_000_000,)])
    assert_runs_out(db, f"SELECT wr_max({value}) IS NULL FROM t")


@pytest.mark.caps_memory
def test_a_state_that_fits_but_its_description_does_not(db):
    value = "CAST(repeat('x', 10000000) AS bytea)" if db.is_postgres else "zeroblob(10000000)"
    db.execute(f"CREATE TABLE t AS SELECT wr_max_state({value}) AS state")
    assert_runs_out(db, "SELECT wr_describe(state) IS NULL FROM t")


VIEWS = {
    "median": config(CYCLE, field("median", "t")),
    "groups": config(CYCLE, field("sum", "v", group_by="t")),
    "states": config(CYCLE, field("time_in_state", "t")),
    "partitions": config(tumbling(10), partition_by=["t"]),
    "waiting": config(tumbling(1), field("integral", expression="CASE WHEN t = 1 THEN v END")),
    "ties": {**config(CYCLE), "time_field": "v"},
    "sliding": config(sliding(4_000_000, 100_000), field("unique", "t")),
}


@pytest.mark.parametrize("settings", VIEWS.values(), ids=VIEWS)
@pytest.mark.caps_memory
def test_a_view_that_holds_too_much(db, settings):
    with_endless_rows(db, settings)
    assert_runs_out(db, "SELECT count(*) FROM w", scatters=True)


def each(*fields, **settings):
    return config(CYCLE, *fields, partition_by=["t"], **settings)


TIMED = {"table": "many", "from": "t"}
GROWING = {
    "lookup": config(CYCLE, field("sum", "m.v"), lookups={"m": {"table": "many", "on": {"t": "t"}}}),
    "timed lookup": config(CYCLE, field("sum", "m.v"), lookups={"m": TIMED}),
    "calendar": config({"type": "calendar", **TIMED}),
    "signals": each(field("integral", "s0"), signals={f"s{n}": {"value": "v"} for n in range(200)}),
    "debounced": config(CYCLE, field("sum", "s"), signals={"s": {"value": "v", "min_duration": 10**9}}),
    "histograms": each(field("histogram", "v", low=0, high=1, bins=10_000)),
    "sketches": each(field("approx_count_distinct", "t"), field("approx_quantile", "t", q=0.5)),
    "by": config(CYCLE, field("last", "v", by="t", group_by="t")),
    "quantile by time": config(CYCLE, field("quantile_disc", "t", q=0.5, method="hold")),
    "previous": each(outputs={"gain": "sum - previous.sum"}),
}


def with_endless_rows(db, settings):
    db.create_table("size", {"n": "integer"}, [(3,)])
    for name in ("r", "many"):
        rows = numbers(db, "(SELECT n FROM size)")
        db.execute(f"CREATE VIEW {name} AS SELECT i AS t, 1 AS v, 0 AS flag FROM {rows}")
    create_view(db, settings)
    db.execute("UPDATE size SET n = 1000000000")


@pytest.mark.parametrize("settings", GROWING.values(), ids=GROWING)
@pytest.mark.caps_memory
def test_tables_signals_and_sketches_that_hold_too_much(db, settings):
    with_endless_rows(db, settings)
    assert_runs_out(db, "SELECT count(*) FROM w", LITTLE_ROOM)


@pytest.mark.caps_memory
def test_a_draft_of_too_many_partitions(db):
    with_endless_rows(db, config(CYCLE))
    assert_runs_out(db, """SELECT wr_draft('r', '{"partition_by": ["t"]}')""", LITTLE_ROOM)


@pytest.mark.caps_memory
def test_a_line_of_too_many_windows(db):
    db.create_table("r", SIMPLE, [(0, 1), (400_000, 1)])
    create_view(db, config(tumbling(1, emit_empty=True), field("count")))
    assert_runs_out(db, """SELECT wr_chart('w', 'count', 'svg', '{"type": "line"}')""", LITTLE_ROOM)


@pytest.mark.caps_memory
def test_a_live_read_of_too_many_changes_loses_nothing(db):
    db.create_table("r", SIMPLE)
    wide = field("histogram", "v", low=0, high=1, bins=10_000)
    create_stream(db, config(tumbling(1), wide, live=True))
    db.insert("r", [(t, 1) for t in range(3000)])
    assert_runs_out(db, "SELECT count(histogram) FROM s_live", LITTLE_ROOM)
    assert db.value("SELECT pending FROM wr_status('s')") == 3000


def test_a_state_past_its_limit(sqlite):
    assert "limit of 256 MiB" in sqlite.error("SELECT wr_value(zeroblob((256 << 20) + 1))")


def test_rows_that_a_frame_may_need_go_to_sqlites_temporary_directory(sqlite, monkeypatch, tmp_path):
    query = f"SELECT length(wr_min(printf('x%0100d', i))) FROM {numbers(sqlite, 100_000)}"
    monkeypatch.setenv("SQLITE_TMPDIR", str(tmp_path / "spare"))
    assert "a temporary file failed" in sqlite.shell(query, check=False).stderr
    (tmp_path / "spare").mkdir()
    assert sqlite.shell(query).stdout == "101\n"
