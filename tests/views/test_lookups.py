"""Lookups in views."""

import pytest
from plant import CASES, MACHINES, Plant
from scenarios import TIMES, Readings, assert_matches
from support import config, create_view, field, objects, query_error, refusal, select, tumbling

import model

TAG = {"tag": {"table": "tags", "on": {"id": "tagid"}}}
RATE = {"rate": {"table": "rates", "on": {"id": "tagid"}, "from": "starts", "until": "ends"}}


@pytest.fixture
def tags(db):
    db.create_table("r", {"t": "integer", "tagid": "integer", "v": "integer"})
    db.insert("r", [(1, 1, 10), (2, 2, 20), (3, 3, 30), (4, 9, 40), (5, None, 50), (11, 1, 60)])
    columns = {"id": "integer", "machine": "text", "scale": "double"}
    db.create_table(
        "tags", columns, [(1, "saw", 0.5), (2, "saw", 2.0), (3, "drill", None), (None, "none", 1.0)]
    )
    return db


def by_machine(*fields, **settings):
    return config(tumbling(10), *fields, **{"lookups": TAG, "partition_by": ["tag.machine"], **settings})


@pytest.mark.parametrize("case", CASES)
def test_random_tables_give_what_the_model_does(db, case):
    times = list(TIMES.values())[list(CASES).index(case) % len(TIMES)]
    readings = Readings(case, times, MACHINES)
    rows = [readings.next() for _ in range(400)]
    db.create_table("r", readings.columns, [readings.stored(row) for row in rows])
    settings = Plant(db, readings, reach=1500).config(case)
    create_view(db, settings)
    assert_matches(db, "w", model.view(settings, Plant.looked_up(settings, rows), 2**62), times)


def test_a_column_is_a_field_and_an_output_of_its_own_name(tags):
    create_view(tags, by_machine(field("sum", "v"), field("sum", to="scaled", expression="v * Tag.Scale")))
    assert tags.names("SELECT * FROM w")[:4] == ["t", "machine", "sum", "scaled"]
    rows = tags.rows("SELECT t, machine, sum, scaled FROM w ORDER BY sum")
    assert sorted(rows, key=repr) == [
        (0, "drill", 30, 0.0),
        (0, "saw", 30, 45.0),
        (0, None, 90, 0.0),
        (10, "saw", 60, 30.0),
    ]
    assert tags.column("SELECT sum FROM w WHERE machine = 'saw' ORDER BY t") == [30, 60]
    assert tags.rows("SELECT * FROM w WHERE machine = 'lathe'") == []
    tags.execute("UPDATE tags SET machine = 'drill' WHERE id = 2")
    assert tags.column("SELECT sum FROM w WHERE machine = 'drill'") == [50]


def test_two_columns_of_one_name_are_both_output(tags):
    lookups = {**TAG, "other": TAG["tag"]}
    create_view(tags, by_machine(lookups=lookups, partition_by=["tag.machine", "other.machine"]))
    assert tags.names("SELECT * FROM w")[:3] == ["t", "machine", "other.machine"]


def test_a_source_column_with_the_dot_comes_first(tags):
    tags.execute("""ALTER TABLE r ADD "tag.machine" text DEFAULT 'own'""")
    settings = by_machine(field("count", filter="tag.machine = 'own' AND tag.scale = 2"))
    assert select(tags, settings, '"tag.machine", count') == [("own", 1), ("own", 0)]


def test_the_latest_start_is_in_force_and_an_earlier_entry_comes_back(tags):
    tags.execute("DELETE FROM r")
    tags.insert("r", [(t, 1, 1) for t in range(8)])
    columns = {"id": "integer", "starts": "integer", "ends": "integer", "x": "integer"}
    tags.create_table("rates", columns, [(1, None, 7, 1), (1, 2, 5, 2), (1, 3, 4, 3), (1, 3, 3, 4)])
    for shown in (field("max", "rate.x"), field("max", expression="rate.x + 0")):
        found = select(tags, config(tumbling(1), shown, lookups=RATE), "max")
        assert [x for (x,) in found] == [1, 1, 2, 3, 2, 1, 1, None]


def test_without_on_every_entry_matches(tags):
    tags.create_table("limits", {"most": "integer"}, [(25,)])
    settings = config(tumbling(10), lookups={"l": {"table": "limits"}}, filter="v > l.most")
    assert select(tags, settings, "sum") == [(120,), (60,)]


def test_imported_text_matches_numbers_and_is_typed(db):
    db.create_table(
        "r",
        {"t": "integer", "tagid": "text", "v": "integer"},
        [(1, "1", 1), (2, "2", 1), (3, "02", 1), (4, "ü", 1)],
    )
    db.create_table("tags", {"id": "double", "scale": "text"}, [(1.0, "9.5"), (2.0, "10")])
    db.create_table("names", {"id": "text", "name": "text"}, [("02", "zwei"), ("2", "two"), ("ü", "größe")])
    lookups = {**TAG, "n": {"table": "names", "on": {"id": "tagid"}}}
    fields = [
        field("max", "tag.scale", include_nulls=False),
        field("unique", "n.name"),
        field("count", filter="tag.scale > 9"),
    ]
    assert select(db, config(tumbling(10), *fields, lookups=lookups), 'max, "unique", count') == [
        (10.0, [None, "größe", "two", "zwei"], 2)
    ]


def test_on_takes_a_computed_field_and_a_view_serves_as_the_table(tags):
    tags.execute("CREATE VIEW saws AS SELECT * FROM tags WHERE machine = 'saw'")
    lookups = {"tag": {"table": "saws", "on": {"id": "before"}}}
    settings = by_machine(lookups=lookups, computed={"before": "tagid - 1"}, filter="tag.machine IS NOT NULL")
    assert select(tags, settings, "machine, sum") == [("saw", 50)]


def test_a_mark_for_a_missing_value_matches_nothing(tags):
    settings = by_machine(field("count", "tag.scale"), field("sum", expression="tag.scale * 2"), missing=[2])
    tags.execute("DELETE FROM r WHERE t > 2; UPDATE r SET t = t + 2")
    assert select(tags, settings, "machine, count, sum", order="count") == [(None, 0, 0.0), ("saw", 1, 1.0)]


def test_a_view_over_a_view_has_its_own_lookups(tags):
    create_view(tags, by_machine(), "inner_view")
    tags.create_table("halls", {"machine": "text", "hall": "text"}, [("saw", "wood"), ("drill", "metal")])
    lookups = {"h": {"table": "halls", "on": {"machine": "machine"}}}
    settings = config(
        tumbling(100), field("sum", "sum"), lookups=lookups, partition_by=["h.hall"], filter="h.hall <> 'x'"
    )
    assert select(tags, settings, "hall, sum", "inner_view", "hall") == [("metal", 30), ("wood", 90)]


def test_two_entries_that_nothing_tells_apart_are_an_error(tags):
    create_view(tags, by_machine())
    tags.insert("tags", [(2, "lathe", 1.0)])
    assert 'lookup table "tags": two entries have id = 2' in tags.error("SELECT * FROM w")
    assert 'lookup table "tags": two entries have id = 2' in refusal(tags, by_machine())
    columns = {"id": "integer", "starts": "time", "ends": "time"}
    tags.create_table("rates", columns, [(1, "2024-01-01 06:00:00", None)] * 2)
    assert 'id = 1 and starts = "2024-01-01 06:00:00"' in refusal(tags, config(tumbling(1), lookups=RATE))


def test_an_entry_with_a_bad_time_is_a_bad_row(tags):
    columns = {"id": "integer", "starts": "text", "ends": "integer", "x": "integer"}
    tags.create_table("rates", columns, [(1, "soon", None, 1), (2, "0", None, 2)])
    settings = config(tumbling(100), field("sum", "rate.x"), lookups=RATE)
    failure = query_error(tags, settings)
    assert 'lookup table "rates": column "starts"' in failure
    assert '"id":1' in failure.message.replace(" ", "")
    assert select(tags, {**settings, "on_record_error": "discard"}, "sum") == [(2,)]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"partition_by": ["tag.machin"]}, ['"tags": it has no column "machin"', 'Did you mean "machine"']),
        ({"filter": "tag.scal > 1"}, ['"tags": it has no column "scal"']),
        ({"lookups": {"tag": {"table": "tagz"}}}, ["$.lookups.tag.table", "tagz"]),
        ({"lookups": {"tag": {"table": "tags", "on": {"key": "tagid"}}}}, ["$.lookups.tag.on.key", '"tags"']),
        ({"lookups": {"tag": {"table": "tags", "on": {"id": "nope"}}}}, ['no column "nope"']),
        ({"lookups": {"tag": {"table": "tags", "until": "id"}}}, ['"from" is missing']),
        ({"lookups": {"tag": {"table": "tags", "of": {}}}}, ['unknown key "of"']),
        ({"lookups": {"tag": {"table": "tags", "on": {"id": "tag.scale"}}}}, ["circle"]),
        (
            {"lookups": {"tag": {"table": "tags", "on": {"id": "c"}}}, "computed": {"c": "tag.scale"}},
            ["circle"],
        ),
        ({"lookups": {"a.b": {"table": "tags"}}}, ["cannot have this name"]),
        ({"lookups": {f"l{n}": {"table": "tags"} for n in range(65)}}, ["the limit is 64"]),
    ],
)
def test_errors_in_a_config(tags, settings, expected):
    failure = refusal(tags, by_machine(**settings))
    for part in expected:
        assert part in failure


def test_the_table_is_followed_through_a_rename_and_named_when_it_is_gone(tags):
    before = objects(tags)
    create_view(tags, by_machine())
    tags.execute("ALTER TABLE tags RENAME TO points; ALTER TABLE points RENAME machine TO asset")
    assert tags.column("SELECT sum FROM w WHERE machine = 'saw' ORDER BY t") == [30, 60]
    tags.execute("DROP TABLE points CASCADE" if tags.is_postgres else "DROP TABLE points")
    assert 'lookup table "tags"' in tags.error("SELECT * FROM w")
    tags.execute("SELECT wr_drop('w')")
    assert objects(tags) == [name for name in before if name not in ("tags", "_tags")]


def test_a_reader_sees_only_the_entries_that_they_may(pg, role):
    pg.create_table("r", {"t": "integer", "tagid": "integer", "v": "integer"}, [(1, 1, 10), (2, 2, 20)])
    pg.create_table("tags", {"id": "integer", "machine": "text"}, [(1, "saw"), (2, "secret")])
    create_view(pg, by_machine())
    reader = role("reader")
    pg.execute(f"GRANT SELECT ON r, w TO {reader.user}")
    assert "permission denied for table tags" in reader.error("SELECT * FROM w")
    assert "permission denied for table tags" in reader.error("SELECT * FROM _wr_table0_w")
    pg.execute(f"""GRANT SELECT ON tags TO {reader.user}; ALTER TABLE tags ENABLE ROW LEVEL SECURITY;
        CREATE POLICY known ON tags USING (machine = 'saw')""")
    assert reader.rows("SELECT machine, sum FROM w ORDER BY sum") == [("saw", 10), (None, 20)]
    assert "only through its view" in reader.error("SELECT * FROM _wr_rows_w")


def test_keys_and_columns_of_postgresql_types(pg):
    pg.execute("""CREATE TYPE mood AS ENUM ('calm', 'busy');
        CREATE TABLE r (t integer, tagid uuid, v integer);
        CREATE TABLE rates (id uuid, starts timestamptz, ends date, x numeric, mood mood);
        INSERT INTO r SELECT t, md5('a')::uuid, 2 FROM generate_series(1, 3) AS t;
        INSERT INTO rates VALUES (md5('a')::uuid, '-infinity', 'infinity', 1.25, 'busy')""")
    settings = config(
        tumbling(10), field("sum", expression="v * rate.x"), lookups=RATE, partition_by=["rate.mood"]
    )
    create_view(pg, settings)
    assert pg.rows("SELECT mood::text, sum::text FROM w WHERE mood = 'busy'") == [("busy", "7.50")]
