"""A time condition on a view limits what is read, and changes no row. WINDROW_SEED picks other cases."""

import os
import random
import time
from datetime import datetime, timedelta

import pytest
from plant import CASES, MACHINES, Plant
from scenarios import BASIC, GRIDS, MEASURES, NOT_DOWN, PATH, TIMES, WINDOWS, Readings
from signal_scenarios import CONTIGUOUS, PLAIN_FIELDS, SIGNAL_FIELDS, SIGNAL_WINDOWS, Samples, signal_settings
from support import SIMPLE, SUM, bag, config, create_view, field, session, sliding, tumbling

from model import SECOND

SEED = os.environ.get("WINDROW_SEED", "")
INDEXES = ["t", "machine, t", "machine, t", None]
PREVIOUS = {"outputs": {"since": "previous.window_end", "before": "previous.n_rows"}}
ONE_SIDED = ["t >= {a}", "t > {a}", "t < {b}", "window_end > {a}", "window_end <= {b}", "t = {a}"]
TWO_SIDED = [
    "t BETWEEN {a} AND {b}",
    "{a} < t AND {b} > t",
    "window_end BETWEEN {a} AND {b}",
    "window_end >= {a} AND t <= {b}",
    "window_end >= {b} AND t <= {a}",
    "t >= {a} AND window_end <= {b}",
    "window_end = {b}",
]


def literal(value) -> str:
    return f"'{value}'" if isinstance(value, str) else repr(value)


def assert_filters_alike(db, name: str, rng, times, count: int = 8) -> None:
    """Conditions around the view's own edges give what they give on a copy of all its rows."""
    # In SQLite a declared type could turn 3.0 into 3.
    columns = (
        "*"
        if db.is_postgres
        else ", ".join(f'+"{x}" AS "{x}"' for x in db.names(f"SELECT * FROM {name} LIMIT 0"))
    )
    db.execute(f"CREATE TABLE {name}_all AS SELECT {columns} FROM {name}")
    names = db.names(f"SELECT * FROM {name}_all LIMIT 0")
    edges = sorted(set(db.column(f"SELECT t FROM {name}_all UNION ALL SELECT window_end FROM {name}_all")))
    for shape in rng.choices(ONE_SIDED + TWO_SIDED * 2, k=count * bool(edges)):
        first = rng.randrange(len(edges))
        last = min(first + rng.choice([0, 1, 3, 10]), len(edges) - 1)
        condition = shape.format(a=literal(edges[first]), b=literal(edges[last]))
        if "machine" in names and rng.random() < 0.3:
            condition += rng.choice([" AND machine = 'a'", " AND machine IN ('b', 'a')"])
        found, expected = (db.rows(f"SELECT * FROM {x} WHERE {condition}") for x in (name, f"{name}_all"))
        assert bag(found) == bag(expected), f"{name}, {times}: {condition}"


def check(db, readings, name: str, config: dict, indexes=INDEXES, count: int = 300) -> None:
    rng, index = readings.rng, readings.rng.choice(indexes)
    rows = [readings.stored(readings.next()) for _ in range(count)]
    db.create_table(f"{name}_rows", readings.columns, rows)
    if index:
        db.execute(f"CREATE INDEX {name}_index ON {name}_rows ({index})")
    if config["window"]["type"] == "count" or rng.random() < 0.4:
        config = {**config, "order_by": ["id"]}
    if rng.random() < 0.25:
        config = {**config, **PREVIOUS, "fields": [*config["fields"], field("count", to="n_rows")]}
    print(name, index, {key: value for key, value in config.items() if key != "fields"})
    create_view(db, config, name, f"{name}_rows")
    assert_filters_alike(db, name, rng, readings.times)


def some_readings(kind, seed, machines=("a", "a", "a", "b", None)):
    """The rows may lie further apart than a view first looks."""
    rng = random.Random(f"{SEED}{seed}")
    times = rng.choice(list(TIMES.values()))
    return kind(rng.random(), times, machines, rng.choice([4, 20]), pace=rng.choice([1, 3, 10]))


def some(rng, fields: list[dict]) -> list[dict]:
    """A single field that needs all rows would hide the faults of the rest."""
    return rng.sample(fields, rng.choice([1, 2, 3]))


@pytest.mark.parametrize("kind", {**WINDOWS, **GRIDS, "contiguous": CONTIGUOUS})
def test_random_conditions(db, kind):
    window = {**WINDOWS, **GRIDS, "contiguous": CONTIGUOUS}[kind]
    measures = [MEASURES, *PLAIN_FIELDS.values()]
    for number in range(4):
        readings = some_readings(Readings, (db.engine, kind, number))
        rng = readings.rng
        fields = some(rng, rng.choice(measures)) if number else [*BASIC, PATH]
        bad_rows = {"preconditions": ["n > -6"], "on_record_error": "discard"}
        settings = rng.choice([{}, {}, {"filter": NOT_DOWN}, bad_rows, {"emit_window": "when_complete"}])
        check(db, readings, f"w{number}", readings.config(window, fields, **settings))


@pytest.mark.parametrize("kind", SIGNAL_WINDOWS)
def test_random_conditions_over_signals(db, kind):
    for name, fields in SIGNAL_FIELDS.items():
        samples = some_readings(Samples, (db.engine, kind, name), ("a", "a", "a", None))
        rng, is_tall = samples.rng, samples.rng.random() < 0.7
        config = samples.config(SIGNAL_WINDOWS[kind], some(rng, fields), **signal_settings(rng, is_tall))
        if config["window"]["type"] not in ("change", "span") and rng.random() < 0.3:
            config["hold_until"] = "now"  # An open run would end at another time in each read.
        check(db, samples, name, config, INDEXES[:2] + ["tag, t", "machine, tag, t"] * is_tall)


@pytest.mark.parametrize("case", CASES)
def test_random_conditions_over_lookups_and_calendars(db, case):
    readings = some_readings(Readings, (db.engine, case), MACHINES)
    plant = Plant(db, readings, reach=1400 * readings.pace)
    for number in range(3):
        check(db, readings, f"w{number}", plant.config(case), INDEXES[:3])
        readings.now = readings.start


@pytest.mark.parametrize("kind", ["tumbling", "run", "calendar"])
def test_random_conditions_over_signals_with_lookups(db, kind):
    samples = some_readings(Samples, (db.engine, kind), ("a", "a", "b"))
    base = Plant(db, samples, reach=1400 * samples.pace).config("calendar")
    window = {"calendar": base["window"], "run": {"type": "change", "fields": ["stop.reason"]}}
    fields = [
        field("integral", "volts", filter="stop.reason IS NULL"),
        field("mean", "price.cents", method="hold"),
    ]
    for number in range(3):
        settings = {**signal_settings(samples.rng, is_tall=number > 0), "lookups": base["lookups"]}
        config = samples.config(window.get(kind, tumbling(30, emit_empty=True)), fields, **settings)
        check(db, samples, f"w{number}", config, INDEXES[:2])
        samples.now = samples.start


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Pacific/Apia"])
@pytest.mark.parametrize("kind", ["zoneless", "spellings", "native"])
def test_random_conditions_around_a_clock_change(db, zone, kind):
    change = {"America/New_York": 1_730_613_600, "Australia/Lord_Howe": 1_728_142_200}.get(
        zone, 1_325_239_200
    )
    windows = [tumbling("30 minutes"), sliding("1 day", "2 hours"), WINDOWS["run"], tumbling("1 day")]
    for number, window in enumerate(windows):
        start = (change - 10 * 3600) * SECOND
        readings = Readings((SEED, zone, kind, number), TIMES[kind], start=start, pace=100)
        zones = {
            "time_zone": {"field": "z"},
            "computed": {"z": f"'{zone}'"},
            "partition_by": ["machine", "z"],
        }
        settings = zones if number == 3 else {"input_zone": zone, "on_record_error": "discard"}
        check(db, readings, f"w{number}", readings.config(window, BASIC, **settings))


def test_windows_and_signals_that_go_on_to_the_clock(db):
    start = (int(time.time()) - 12 * 86400) * SECOND
    for number, settings in enumerate([{}, {"signals": {"x": {}}, "hold_until": "now"}]):
        readings = Readings((SEED, number), start=start, pace=500, calm=50)
        window, fields = tumbling("1 day", emit_empty="until_now"), [field("count"), field("max", "x")]
        check(db, readings, f"w{number}", readings.config(window, fields, **settings), INDEXES[:2], 200)


ODD_TIMES = [
    "2024-03-05T10:10:00Z",
    "2024-03-04 23:20:00-11:00",
    "2024-03-06 09:30:00+23:00",
    "2024-03-05  10:40:00",
    "2024-03-05 10:45 AM",
    "2024-3-5 10:15:00",
    "2024-03-5 10:15:00",
    "2024/03/05 10:25:00",
    "20240305T103500",
    " 2024-03-05 10:50:00",
    1709633700,
    "1709633701",
]


@pytest.mark.parametrize("declared", ["text", "timestamptz", ""])
@pytest.mark.parametrize("index", ["t", "m, t", "v"])
def test_a_time_counts_however_it_is_spelled(sqlite, declared, index):
    sqlite.execute(f"CREATE TABLE r (m text, t {declared}, v integer); CREATE INDEX i ON r ({index})")
    sqlite.insert(
        "r", [("a", f"{year}-03-0{day} 10:30:00", 1) for year in (2023, 2024) for day in range(1, 10)]
    )
    create_view(sqlite, config(tumbling("1 hour"), partition_by=["m"]))
    for odd in ODD_TIMES:
        sqlite.insert("r", [("a", odd, 10)])
        for condition in ["t = '2024-03-05 10:00:00'", "t > '2024-03-04T' AND window_end < '2024-03-06'"]:
            assert sqlite.column(f"SELECT sum FROM w WHERE {condition}") == [11], odd
        sqlite.execute("DELETE FROM r WHERE v = 10")


@pytest.mark.parametrize("index", ["t", "v"])
def test_text_among_numbers_counts(sqlite, index):
    sqlite.create_table("r", SIMPLE, [(0, 1), (3600, 2), (7200, 4)])
    sqlite.execute(f"CREATE INDEX i ON r ({index})")
    create_view(sqlite, config(tumbling("1 hour")))
    sqlite.insert("r", [("1970-01-01 01:30:00", 8)])
    assert sqlite.column("SELECT sum FROM w WHERE t = 3600") == [10]


def test_partitions_that_a_collation_takes_for_one_are_all_found(sqlite):
    sqlite.execute("CREATE TABLE r (m text COLLATE NOCASE, t integer, v integer); CREATE INDEX i ON r (m, t)")
    sqlite.insert("r", [(m, t, 1) for m in "aA" for t in (0, 5000)])
    create_view(sqlite, config(tumbling(10, emit_empty=True), partition_by=["m"]))
    assert sorted(sqlite.column("SELECT m FROM w WHERE t = 2000")) == ["A", "a"]


def regular_rows(db, index: str) -> None:
    """Ten days of two machines. Reading any row of the first two days or the last two is an error."""
    start = datetime(2024, 3, 1)
    columns = {"m": "text", "t": "time", "v": "integer", "flag": "flag", "tag": "text", "ok": "flag"}
    minutes = [n for n in range(0, 14400, 10) if n % 120 != 60]
    rows = [
        (m, str(start + timedelta(minutes=n)), n // 30, n % 50 == 0, "ab"[n // 10 % 2], 2880 <= n < 11520)
        for n in minutes
        for m in "xy"
    ]
    db.create_table("r", columns, rows)
    db.execute(f"CREATE INDEX i ON r ({index})")


TAGS = {"tags": {"field": "tag", "value": "v"}, "signals": {"a": {}, "b": {"min_duration": 60}}}
ENERGY = field("integral", expression="a * b")
NARROWED = {
    "grid": config(sliding("1 hour", "10 minutes")),
    "cumulative": config({"type": "cumulative", "size": "4 hours", "step": "1 hour"}),
    "empty": config(tumbling("5 minutes", emit_empty=True)),
    "measure": config(tumbling("1 hour"), field("integral", "v"), field("increase", "v")),
    "previous": config(tumbling("1 hour"), outputs={"gain": "sum - previous.sum"}),
    "cycle": config({"type": "boundary", "field": "flag"}),
    "run": config({"type": "change", "fields": ["v"]}, field("time_weighted_mean", "v")),
    "span": config({"type": "span", "opens": "v % 3 = 0"}),
    "session": config(session("15 minutes")),
    "signals": config(tumbling("1 hour"), ENERGY, **TAGS),
    "runs of signals": config({"type": "change", "fields": ["b"]}, ENERGY, **TAGS),
}
AN_AFTERNOON = "t >= '2024-03-06 12:00:00' AND t < '2024-03-06 18:00:00'"


@pytest.mark.parametrize("index", ["t", "m, t", "m, tag, t"])
def test_rows_far_outside_are_not_read(db, index):
    regular_rows(db, index)
    for kind, settings in NARROWED.items():
        has_unknown_partitions = index == "t" and kind in ("empty", "runs of signals")
        if "tag" in index and "tags" not in settings:
            continue
        settings = {**settings, "partition_by": [] if has_unknown_partitions else ["m"]}
        db.execute("SELECT wr_replace('w', 'r', ?)", settings)
        expected = db.rows(f"SELECT * FROM (SELECT * FROM w LIMIT 100000) AS whole WHERE {AN_AFTERNOON}")
        db.execute("SELECT wr_replace('w', 'r', ?)", {**settings, "preconditions": ["ok"]})
        assert "precondition" in db.error("SELECT * FROM w")
        assert expected and bag(db.rows(f"SELECT * FROM w WHERE {AN_AFTERNOON}")) == bag(expected), kind


def test_count_windows_stop_early(db):
    db.create_table("r", SIMPLE, [(60 * n, 1) for n in range(500)])
    db.execute("CREATE INDEX i ON r (t)")
    create_view(db, config({"type": "count", "size": 7}, preconditions=["t < 20000"]))
    assert db.rows("SELECT t, sum FROM w WHERE t BETWEEN 800 AND 900") == [(840, 7)]


def test_a_partition_that_is_looked_up_and_a_calendar_are_narrowed(db):
    regular_rows(db, "m, t")
    db.create_table("lines", {"m": "text", "line": "text"}, [("x", "north"), ("y", "north")])
    shifts = [(f"2024-03-0{day} 13:00:00", f"2024-03-0{day} 14:00:00") for day in range(1, 10)]
    db.create_table("shifts", {"starts": "time", "ends": "time"}, shifts)
    window = {"type": "calendar", "table": "shifts", "from": "starts", "until": "ends", "emit_empty": True}
    lookups = {"plant": {"table": "lines", "on": {"m": "m"}}}
    settings = {"lookups": lookups, "partition_by": ["plant.line"], "preconditions": ["ok"]}
    create_view(db, config(window, field("count"), **settings))
    assert db.rows(f"SELECT line, count FROM w WHERE {AN_AFTERNOON}") == [("north", 10)]
    assert db.rows("SELECT * FROM w WHERE t = '2024-03-06 13:01:00'") == []
    db.execute("UPDATE lines SET line = 'south' WHERE m = 'y'")
    assert db.rows(f"SELECT line, count FROM w WHERE {AN_AFTERNOON} AND line = 'south'") == [("south", 5)]


@pytest.mark.parametrize(
    ("column", "stored", "condition"),
    [
        ("timestamptz", "x", "t > now() - interval '1 hour'"),
        ("timestamptz", "x", "t >= current_date - 1 AND window_end < localtimestamp + interval '1 day'"),
        ("timestamp", "x AT TIME ZONE 'UTC'", "t > current_timestamp - interval '15 hours'"),
        ("bigint", "extract(epoch FROM x)", "t > extract(epoch FROM now()) - 3600"),
        ("integer", "extract(epoch FROM x)", "t > date_part('epoch', now()) - 3600"),
        ("numeric", "extract(epoch FROM x)", "t > extract(epoch FROM now())::bigint - 3600"),
    ],
)
def test_the_clock_and_other_types_reach_the_source(pg, column, stored, condition):
    pg.execute(f"""
        SET TimeZone = 'Asia/Tokyo';
        CREATE TABLE r AS SELECT CAST({stored} AS {column}) AS t, 1 AS v, x > now() - interval '4 days' AS ok
        FROM generate_series(now() - interval '6 days', now(), '7 minutes') AS x""")
    create_view(pg, config(tumbling("10 minutes")), "whole")
    create_view(pg, config(tumbling("10 minutes"), preconditions=["ok"]))
    pg.execute("BEGIN")
    expected = pg.rows(f"SELECT t, sum FROM (SELECT * FROM whole OFFSET 0) AS w WHERE {condition}")
    assert expected and bag(pg.rows(f"SELECT t, sum FROM w WHERE {condition}")) == bag(expected)


def test_a_prepared_statements_parameters_prune_partitions(pg):
    pg.execute("CREATE TABLE r (t bigint, v bigint) PARTITION BY RANGE (t)")
    for part in range(3):
        pg.execute(f"CREATE TABLE r{part} PARTITION OF r FOR VALUES FROM ({part}000) TO ({part + 1}000)")
    pg.insert("r", [(t, 1) for t in range(3000)])
    create_view(pg, config(tumbling(10), SUM))
    pg.execute("PREPARE q AS SELECT sum(sum) FROM w WHERE t BETWEEN $1 AND $2")
    pg.execute("SET plan_cache_mode = force_generic_plan; BEGIN")
    scans = "SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relname ~ '^r[0-9]' ORDER BY relname"
    before = pg.column(scans)
    assert pg.value("EXECUTE q(1100, 1190)") == 100 and pg.value("EXECUTE q(1500, 1500)") == 10
    assert [now - then for now, then in zip(pg.column(scans), before, strict=True)] == [0, 2, 0]


def test_a_join_on_times_gets_every_window(db):
    db.create_table("r", SIMPLE, [(t, 1) for t in range(100)])
    db.execute("CREATE INDEX i ON r (t)")
    db.create_table("events", {"at": "integer"}, [(at,) for at in range(5, 100, 7)])
    create_view(db, config(tumbling(10)))
    joined = "SELECT at, t FROM events CROSS JOIN w WHERE t <= at AND window_end > at ORDER BY at"
    assert db.rows(joined) == [(at, at // 10 * 10) for at in range(5, 100, 7)]


@pytest.mark.parametrize("window", [tumbling(10), tumbling(10, emit_empty=True)], ids=["plain", "empty"])
def test_an_index_that_starts_with_the_partition_is_stepped_through(pg, window):
    pg.execute("""
        CREATE TABLE r AS SELECT 'm' || n % 4 AS m, n AS t, 1 AS v FROM generate_series(1, 40000) AS n;
        CREATE INDEX i ON r (m, t); ANALYZE r""")
    create_view(pg, config(window, partition_by=["m"], filter="t > 1"))
    read = "SELECT sum(pg_stat_get_xact_tuples_returned(x)) FROM unnest('{i, r}'::regclass[]) AS x"
    pg.execute("BEGIN")
    before = pg.value(read)
    assert pg.value("SELECT sum(sum) FROM w WHERE t >= 30000 AND t < 30100") == 100
    assert pg.value("SELECT sum(sum) FROM w WHERE t >= 30000 AND t < 30100 AND m = 'm1'") == 25
    assert pg.value("SELECT sum(sum) FROM w WHERE t = 30000 AND m IN ('m3', 'm0', 'm3', 'none')") == 5
    assert pg.value(read) - before < 2500


def test_a_column_that_took_anothers_name_does_not_mislead(pg):
    pg.create_table("r", {**SIMPLE, "m": "text"}, [(t, 1, "ab"[t % 2]) for t in range(100)])
    create_view(pg, config(tumbling(10), partition_by=["m"]))
    pg.execute(
        "ALTER TABLE r RENAME m TO old; ALTER TABLE r ADD m text DEFAULT 'a'; CREATE INDEX ON r (m, t)"
    )
    assert pg.rows("SELECT m, sum FROM w WHERE t = 50 ORDER BY m") == [("a", 5), ("b", 5)]
