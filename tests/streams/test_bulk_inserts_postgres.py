"""PostgreSQL's trigger copies the rows of a large insert a page at a time, and still each just once."""

import pytest
from support import assert_sound, bag, config, create_stream, refresh, tumbling

PLAIN = "CREATE TABLE r (id integer PRIMARY KEY, t bigint, v bigint, note text)"
PARTITIONED = """CREATE TABLE r (id integer, t bigint, v bigint, note text) PARTITION BY RANGE (t);
    CREATE TABLE early PARTITION OF r FOR VALUES FROM (MINVALUE) TO (50);
    CREATE TABLE late (note text, gone int, v bigint, t bigint, id integer);
    ALTER TABLE late DROP gone; ALTER TABLE r ATTACH PARTITION late DEFAULT"""


def rows(first=1, last=3000, note="NULL", key="i"):
    return f"SELECT {key}, i % 100, i, {note} FROM generate_series({first}, {last}) AS i"


def trigger(name: str, timing: str, body: str) -> str:
    """Triggers fire in the order of their names, and a stream's starts with `_`."""
    return f"""CREATE FUNCTION own() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN new; END $$;
        CREATE TRIGGER "{name}" {timing} INSERT ON r FOR EACH ROW WHEN (new.id BETWEEN 1 AND 3000)
        EXECUTE FUNCTION own()"""


INSERT = f"INSERT INTO r {rows()}"
MORE = "INSERT INTO r VALUES (new.id + 5000, 7, 1)"
# Long rows leave room on a page, to which later short ones go back.
UNEVEN = "CASE WHEN i % 50 < 5 THEN repeat(i::text, 450) END"
TOASTED = (
    "CASE WHEN i % 700 = 0 THEN (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 900) n) END"
)
# The table, what is done before the stream exists, and the statement.
WAYS = {
    "insert": (PLAIN, "", INSERT),
    "copy": (PLAIN, "", "COPY r (id, t, v) FROM PROGRAM 'seq 3000 | sed \"s/.*/&,5,&/\"' CSV"),
    "uneven_rows": (
        PLAIN,
        "ALTER TABLE r ALTER note SET STORAGE plain",
        f"INSERT INTO r {rows(note=UNEVEN)}",
    ),
    "toasted_rows": (PLAIN, "", f"INSERT INTO r {rows(note=TOASTED)}"),
    "into_gaps": (
        PLAIN,
        f"INSERT INTO r {rows(5001, 9000)}; DELETE FROM r WHERE id % 7 < 4|VACUUM r",
        INSERT,
    ),
    "twice_in_a_transaction": (PLAIN, "", f"{INSERT}; INSERT INTO r {rows(3001, 6000)}"),
    "twice_in_a_statement": (PLAIN, "", f"WITH a AS ({INSERT}) INSERT INTO r {rows(3001, 6000)}"),
    "rolled_back": (
        PLAIN,
        "",
        f"BEGIN; SAVEPOINT p; INSERT INTO r {rows(1, 700)}; ROLLBACK TO p; {INSERT}; COMMIT",
    ),
    "upsert": (
        PLAIN,
        f"INSERT INTO r {rows(1, 60, key='i * 37')}",
        f"{INSERT} ON CONFLICT (id) DO UPDATE SET v = -excluded.v",
    ),
    "conflicts_ignored": (
        PLAIN,
        f"INSERT INTO r {rows(1, 60, key='i * 37')}",
        f"{INSERT} ON CONFLICT DO NOTHING",
    ),
    "merge": (
        PLAIN,
        f"INSERT INTO r {rows(1, 60, key='i * 37')}",
        f"""MERGE INTO r USING ({rows()}) AS n(id, t, v) ON r.id = n.id WHEN MATCHED THEN UPDATE SET v = 0
            WHEN NOT MATCHED THEN INSERT VALUES (n.id, n.t, n.v)""",
    ),
    "a_trigger_inserts_between": (
        PLAIN,
        trigger("Own", "BEFORE", f"IF new.id % 90 = 0 THEN {MORE}; END IF"),
        INSERT,
    ),
    "a_trigger_inserts_afterwards": (PLAIN, trigger("Own", "AFTER", MORE), INSERT),
    **{
        f"a_trigger_{what}_later_rows_{when}": (
            PLAIN,
            trigger(name, "AFTER", f"IF new.id % 45 = 0 THEN {change} WHERE id = new.id + 3; END IF"),
            INSERT,
        )
        for what, change in (("deletes", "DELETE FROM r"), ("updates", "UPDATE r SET v = 0"))
        for when, name in (("first", "Own"), ("last", "own"))
    },
    "a_trigger_refreshes": (
        PLAIN,
        trigger("Own", "AFTER", "IF new.id % 400 = 0 THEN PERFORM wr_refresh('s'); END IF"),
        INSERT,
    ),
    "partitions": (PARTITIONED, "", INSERT),
    "moved_rows": (PARTITIONED, f"INSERT INTO r {rows(1, 900)}", "UPDATE r SET t = 99 - t"),
    "inheriting": (PLAIN, "CREATE TABLE heir () INHERITS (r)", f"INSERT INTO heir {rows()}"),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_row_is_copied_once(pg, way):
    table, preparation, statement = WAYS[way]
    for step in filter(None, [table, *preparation.split("|")]):
        pg.execute(step)
    create_stream(pg, config(tumbling(10), filter="coalesce(length(note), 0) >= 0"))
    pg.execute(statement)
    refresh(pg)
    expected = pg.rows("SELECT t / 10 * 10, sum(v) FROM r GROUP BY 1")
    assert bag(pg.rows("SELECT t, sum FROM s")) == bag(expected)
    assert_sound(pg)


def test_a_page_of_copies_takes_one_record_of_the_log(pg):
    pg.execute("CREATE TABLE r (id integer, t bigint, v bigint, note text)")
    create_stream(pg, config(tumbling(10)))
    pg.execute(f"CREATE FUNCTION fill() RETURNS void LANGUAGE sql AS '{INSERT}'")
    records = pg.value("EXPLAIN (ANALYZE, WAL, FORMAT JSON) SELECT fill()")[0]["Plan"]["WAL Records"]
    assert 3000 < records < 3400
    assert pg.rows("SELECT t, v FROM _wr_pending_s") == pg.rows("SELECT t, v FROM r")
