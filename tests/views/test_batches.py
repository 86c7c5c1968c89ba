"""No result depends on where one batch of rows ends and the next begins."""

import functools
import itertools
import random
from fractions import Fraction

import pytest
from scenarios import BASIC, MEASURES, PATH, WINDOWS, Readings, assert_matches
from support import assert_sound, config, create_stream, create_view, field, refresh, sliding, tumbling

import model
from model import Sql

# Long texts fill a batch after a few rows.
PADDING = field("count", to="padded", expression=Sql(f"'{'x' * 4000}' || id", lambda row: 1))
FIELDS = [*BASIC, *MEASURES[1:], PATH, PADDING]


@pytest.mark.parametrize("kind", WINDOWS)
def test_short_batches_of_rows_that_often_tie(db, kind):
    readings = Readings(kind, machines=["a"])
    rows = [readings.next() for _ in range(150)]
    db.create_table("r", readings.columns, map(readings.stored, rows))
    settings = readings.config(WINDOWS[kind], FIELDS, order_by=["id"] if kind.startswith("count") else [])
    create_view(db, settings)
    assert_matches(db, "w", model.view(settings, rows), readings.times)


def test_an_instant_may_be_longer_than_a_batch(db):
    rows = [(0, 1)] + [(5, v) for v in range(3000, 0, -1)] + [(7, 2)]
    db.create_table("r", {"t": "integer", "v": "integer"}, rows)
    create_view(db, config(tumbling(10), field("count"), field("integral", "v"), field("increase", "v")))
    assert db.rows("SELECT count, integral, increase FROM w") == [(3002, 5 + 2 * 3000, 2999 + 2)]


def test_a_column_may_change_its_type_within_a_batch(sqlite):
    values = [None, 1, 2, 3, 0.5, None, 4, "7", 2.25, 5]
    sqlite.execute("CREATE TABLE r (t integer, v)")
    sqlite.insert("r", list(enumerate(values)))
    create_view(sqlite, config(tumbling(10), field("sum", "v"), field("count", "v"), field("max", "v")))
    assert sqlite.rows("SELECT sum, count, max FROM w") == [(24.75, 8, 7)]


def test_a_custom_aggregate_may_hold_a_subquery_or_give_null(db):
    db.create_table("r", {"t": "integer", "v": "integer"}, list(enumerate([1, 2, 3, 4, 5, 6])))
    nested = field("custom", to="nested", lift="v", combine="(SELECT a * 10 + b)")
    restarting = field("custom", to="restarting", lift="v", combine="nullif(a + b, 6)")
    create_view(db, config(tumbling(10), nested, restarting))
    assert db.rows("SELECT nested, restarting FROM w") == [(123456, 15)]


def test_alerts_keep_their_order_among_other_events(db):
    db.create_table("r", {"t": "integer", "v": "integer"})
    alerts = [{"name": "third", "when": "sum % 3 = 0"}]
    create_stream(db, config(tumbling(1), alerts=alerts, events={}))
    db.insert("r", [(t, t) for t in range(400)])
    refresh(db)
    kinds = db.column("SELECT type FROM s_events ORDER BY event_id")
    closed = "rolling.window.aggregator"
    assert kinds == [kind for t in range(400) for kind in [closed] * (t < 399) + ["alert"] * (t % 3 == 0)]
    assert_sound(db)


@pytest.mark.parametrize(
    ("combine", "step"),
    [
        ("(a * 3 + b) % 1009", lambda a, b: (a * 3 + b) % 1009),
        ("(SELECT (a * 3 + b) % 1009)", lambda a, b: (a * 3 + b) % 1009),
        (
            "(SELECT max(n) + a % 1009 FROM (SELECT v AS n FROM r WHERE v <= b) AS z)",
            lambda a, b: b + a % 1009,
        ),
        ("abs(-7) + a + b", lambda a, b: 7 + a + b),
    ],
)
def test_sql_sees_new_values_each_time_that_it_runs(db, combine, step):
    db.create_table("r", {"t": "integer", "v": "integer"}, [(t, t) for t in range(900)])
    create_view(db, config(tumbling(450), field("custom", lift="v", combine=combine)))
    expected = [functools.reduce(step, range(start, start + 450)) for start in (0, 450)]
    assert db.column("SELECT custom FROM w ORDER BY t") == expected


def test_sql_that_fails_after_many_rows_fails_the_query(db):
    db.create_table("r", {"t": "integer", "v": "integer"}, [(t, t) for t in range(900)])
    failing = "abs(-9223372036854775807 - CASE WHEN b = 500 THEN 1 ELSE 0 END) % 1000"
    create_view(db, config(tumbling(1000), field("custom", lift="v", combine=failing)))
    assert ("out of range" if db.is_postgres else "overflow") in db.error("SELECT * FROM w")
    db.execute("DELETE FROM r WHERE v >= 500")
    assert db.column("SELECT custom FROM w") == [807]


def test_filters_and_groups_that_change_from_row_to_row(db):
    rng = random.Random(1)
    labels = [None, "null", "ä", "x" * 40, *"abcdefghijkl"]
    rows = [(t, rng.choice([None, *range(9)]), rng.choice(labels), rng.random()) for t in range(2000)]
    db.create_table("r", {"t": "integer", "v": "integer", "g": "text", "x": "double"}, rows)
    functions = {"count": len, "sum": sum, "max": max, "first": lambda vs: vs[0], "last": lambda vs: vs[-1]}
    fields = [field(name, "v", filter="x < 0.7", group_by="g") for name in functions]
    path = field("custom", lift="v", combine="(a * 10 + b) % 1009", filter="x < 0.7", group_by="g")
    create_view(db, config(tumbling(2000), *fields, path))
    groups = {}
    for _, v, g, x in rows:
        if x < 0.7 and v is not None:
            groups.setdefault(g or "null", []).append(v)
    functions["custom"] = functools.partial(functools.reduce, lambda a, b: (a * 10 + b) % 1009)
    expected = tuple({g: function(vs) for g, vs in groups.items()} for function in functions.values())
    assert db.row(f"SELECT {', '.join(functions)} FROM w") == expected


@pytest.mark.parametrize("method", ["hold", "linear"])
@pytest.mark.parametrize("decades", [0, 3, 200])
def test_the_area_under_many_values_is_exact(db, method, decades):
    rng, rows = random.Random(decades), []
    for t in sorted(rng.choices(range(3000), k=2000)):
        x = rng.choice([0, 1, 1, 1, -1]) * rng.random() * 10.0 ** rng.randint(-decades, decades)
        rows.append((t, None if t % 500 == 7 else x))
    db.create_table("r", {"t": "integer", "x": "double"}, rows)
    create_view(db, config(tumbling(3000), field("integral", "x", method=method, max_gap=6)))
    points = sorted((t, Fraction(x)) for t, x in rows if x is not None)
    area = sum(
        (end - start) * (a if method == "hold" else (a + b) / 2)
        for (start, a), (end, b) in itertools.pairwise(points)
        if end - start <= 6
    )
    assert db.column("SELECT integral FROM w") == [float(area)]


@pytest.mark.parametrize("count", [7, 500, 9000])
def test_quantiles_of_many_doubles(pg, count):
    rng = random.Random(count)
    values = [rng.choice([None, 0.0, -1e300, rng.randint(-9, 9) / 4, rng.gauss()]) for _ in range(count)]
    pg.create_table("r", {"t": "integer", "x": "double"}, list(enumerate(values)))
    shares = (0, 0.3, 0.5, 0.95, 1)
    kinds = {"quantile": "percentile_cont", "quantile_disc": "percentile_disc"}
    fields = [field(name, "x", f"{name}{at}", q=q) for name in kinds for at, q in enumerate(shares)]
    create_view(pg, config(sliding(6000, 200), *fields))
    ours = ", ".join(each["to_field"] for each in fields)
    theirs = ", ".join(f"{name}({q}) WITHIN GROUP (ORDER BY x)" for name in kinds.values() for q in shares)
    for start in (-5800, 0):
        expected = pg.row(f"SELECT {theirs} FROM r WHERE t BETWEEN {start} AND {start + 5999}")
        assert pg.row(f"SELECT {ours} FROM w WHERE t = {start}") == expected


NUMERICS = ["0", "0.000", "1", "-1.5", "1.50", "0.0001", "-0.00001234", "10000", "120000000", "99999.99999"]
LONG_NUMERICS = [
    "999999999999999",
    "1000000000000000",
    "-0.123456789012345678",
    "1e-22",
    "1e-23",
    "1e70",
    "NaN",
]


def test_a_numeric_keeps_its_digits(pg):
    pg.execute("CREATE TABLE r (t serial, v numeric)")
    for digits in NUMERICS * 2 + LONG_NUMERICS + NUMERICS:
        pg.execute(f"INSERT INTO r (v) VALUES ('{digits}')")
    create_view(pg, config(tumbling(1), field("first", "v")))
    assert pg.column("SELECT first::text FROM w ORDER BY t") == pg.column("SELECT v::text FROM r ORDER BY t")


def test_aggregates_of_many_numerics(pg):
    rng = random.Random(2)
    digits = [
        rng.choice([None, "-2.0", "-2.00", "130000000.5", "130000000.50", *NUMERICS]) for _ in range(900)
    ]
    pg.create_table("r", {"t": "integer", "v": "text"}, list(enumerate(digits)))
    pg.execute("ALTER TABLE r ALTER v TYPE numeric USING v::numeric")
    fields = [field(name, "v") for name in ("sum", "max", "mean", "median", "integral")]
    create_view(pg, config(tumbling(900), *fields, field("min", "v", include_nulls=False)))
    points = [(t, Fraction(float(text))) for t, text in enumerate(digits) if text]
    area = sum((end - start) * x for (start, x), (end, _) in itertools.pairwise(points))
    total, median = pg.row("SELECT sum(v)::text, percentile_cont(0.5) WITHIN GROUP (ORDER BY v) FROM r")
    mean = float(sum(x for _, x in points) / len(points))
    found = pg.row("SELECT sum::text, min::text, max::text, mean, median, integral FROM w")
    assert found == (total, "-2.0", "130000000.5", mean, median, float(area))


@pytest.mark.parametrize("mark", ".,")
def test_numbers_in_text_are_the_nearest_doubles(db, mark):
    rng = random.Random(3)
    texts = [f"{rng.uniform(-1, 1) * 10 ** rng.randint(-3, 9):.{rng.randint(0, 12)}f}" for _ in range(900)]
    db.create_table(
        "r", {"t": "integer", "v": "text"}, [(t, v.replace(".", mark)) for t, v in enumerate(texts)]
    )
    create_view(db, config(tumbling(1), field("mean", "v"), decimal=mark))
    assert db.column("SELECT mean FROM w ORDER BY t") == [float(text) for text in texts]


@pytest.mark.parametrize("kind", ["cycle", "run", "dead_band", "session", "count_sliding", "tumbling_empty"])
def test_partitions_rest_as_bytes_among_very_many_others(sqlite, kind):
    readings = Readings(kind)
    rows = [readings.next() for _ in range(400)]
    sqlite.create_table("r", readings.columns, map(readings.stored, rows[:100]))
    sqlite.execute("""
        INSERT INTO r (machine, t, id)
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 33000)
        SELECT 'other ' || i, (SELECT min(t) FROM r), -i FROM n""")
    sqlite.insert("r", map(readings.stored, rows[100:]))
    settings = readings.config(WINDOWS[kind], [*BASIC, *MEASURES[1:3]], order_by=["id"])
    create_view(sqlite, settings)
    sqlite.execute("CREATE VIEW few AS SELECT * FROM w WHERE coalesce(machine, '') NOT LIKE 'other %'")
    assert_matches(sqlite, "few", model.view(settings, rows), readings.times)
