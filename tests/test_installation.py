"""The PostgreSQL extension works in any schema, under any search path, for any role and in any encoding."""

import pytest
from support import config, field, tumbling

from harness import ROOT, slt

SCHEMA = '"Wind row"'
CONFIG = config(
    tumbling("1 hour"),
    field("sum", "größe", "Summe ä"),
    field("max", "lieu"),
    field("count", group_by="lieu"),
    field("custom", lift="lieu", combine="a || '·' || b"),
    partition_by=["lieu"],
    on_record_error="send_to_error",
)


@pytest.fixture
def new_database(cluster):
    made = []

    def create(options="", schema=SCHEMA):
        made.append(cluster.create_database(options, extension=False))
        name = made[-1].name
        made[-1].execute(f"""
            CREATE SCHEMA {schema}; CREATE EXTENSION windrow SCHEMA {schema};
            CREATE ROLE user_{name} LOGIN; GRANT USAGE ON SCHEMA {schema} TO user_{name};
            GRANT CREATE ON SCHEMA public TO user_{name}; GRANT CREATE ON DATABASE {name} TO user_{name}""")
        return made[-1].connect(user=f"user_{name}", client_encoding="UTF8")

    yield create
    for database in made:
        cluster.drop_database(database)


def tour(db):
    """Uses every part of Windrow, with all names qualified."""
    db.create_table("public.r", {"t": "time", "größe": "double", "lieu": "text"})
    db.execute(f"SELECT {SCHEMA}.wr_create_view('public.vüe', 'public.r', ?)", CONFIG)
    alerts = [{"name": "groß", "when": '"Summe ä" > 2'}]
    stream = {**CONFIG, "events": {}, "alerts": alerts}
    db.execute(f"SELECT {SCHEMA}.wr_create_stream('public.ström', 'public.r', ?)", stream)
    db.insert("public.r", [("2024-01-01 10:30:00", 1.0, "é"), (None, 4.0, "ÿ")])
    db.execute(f"SELECT {SCHEMA}.wr_refresh(); INSERT INTO public.r VALUES ('2024-01-01 10:10:00', 2, 'é')")
    db.execute(f"SELECT {SCHEMA}.wr_advance('public.ström'); SELECT {SCHEMA}.wr_rebuild('public.ström')")
    assert db.rows(f"SELECT * FROM {SCHEMA}.wr_check('public.ström')") == []
    db.execute(f"""SELECT {SCHEMA}.wr_annotate('public.r', 'größe', '{{"unit-of-measure": "°C"}}')""")
    for name in ("public.vüe", "public.ström"):
        assert db.row(f"SELECT * FROM {name}")[:6] == ("2024-01-01 10:00:00", "é", 3, "é", {"é": 2}, "é·é")
        assert db.value(f"SELECT record FROM {name}_rejects")["lieu"] == "ÿ"
        assert "é" in db.value(f"SELECT {SCHEMA}.wr_chart('{name}', 'Summe ä')")
        assert "°C" in str(db.rows(f"SELECT * FROM {SCHEMA}.wr_schema('{name}')"))
    assert "groß" in [body["name"] for body in db.column("SELECT body FROM public.ström_events")]
    draft = db.value(f"SELECT {SCHEMA}.wr_draft('public.r', ?)", {"on_record_error": "discard"})
    assert "größe" in [each["to_field"] for each in draft["fields"]]
    assert db.row(f"""
        SELECT {SCHEMA}.wr_unique(lieu), {SCHEMA}.wr_value({SCHEMA}.wr_max_state(lieu), NULL::text),
               {SCHEMA}.wr_min({SCHEMA}.wr_bucket(t, '1 day'), false), {SCHEMA}.wr_max(run)
        FROM (SELECT *, {SCHEMA}.wr_run(lieu) OVER (ORDER BY t) AS run FROM public.r) AS z""") == (
        ["é", "ÿ"],
        "ÿ",
        "2024-01-01 00:00:00",
        2,
    )
    assert "größe" in db.error(
        f"SELECT {SCHEMA}.wr_create_view('public.w', 'public.r', ?)", {**CONFIG, "order_by": ["größ"]}
    )
    assert "not one SQL expression" in db.error(
        f"SELECT {SCHEMA}.wr_create_view('public.w', 'public.r', ?)", {**CONFIG, "filter": "lieu = E'a'"}
    )
    assert db.value(f"SELECT {SCHEMA}.wr_purge('public.r', '2024-01-02')") == 2
    db.execute(f"SELECT {SCHEMA}.wr_drop('public.vüe'); SELECT {SCHEMA}.wr_drop('public.ström')")
    assert db.rows(f"SELECT * FROM {SCHEMA}.wr_list()") == []


def test_an_empty_search_path(new_database):
    db = new_database()
    db.execute("SET search_path = ''")
    tour(db)


def test_a_search_path_that_hides_the_catalogs_and_their_operators(new_database):
    db = new_database()
    db.execute("CREATE SCHEMA own; CREATE TABLE own.pg_class (); CREATE TABLE own.pg_trigger ()")
    for kind in ("oid", "name", '"char"'):
        db.execute(f"""
            CREATE FUNCTION own.fail({kind}, {kind}) RETURNS boolean LANGUAGE plpgsql
                AS 'BEGIN RAISE ''the wrong operator''; END';
            CREATE OPERATOR own.= (FUNCTION = own.fail, LEFTARG = {kind}, RIGHTARG = {kind})""")
    db.execute("SET search_path = own, pg_catalog")
    tour(db)


@pytest.mark.parametrize("encoding", ["LATIN1", "WIN1252", "SQL_ASCII"])
def test_a_database_that_is_not_utf8(new_database, encoding):
    tour(new_database(f"TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'"))


def test_text_orders_by_code_point_in_any_encoding(new_database):
    db = new_database("TEMPLATE template0 ENCODING 'WIN1252' LOCALE 'C'")
    assert db.value(f"SELECT {SCHEMA}.wr_max(x) FROM (VALUES ('€'), ('ÿ')) AS z(x)") == "€"


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "sql").glob("*.slt")), ids=lambda path: path.stem)
def test_sql_file_as_an_ordinary_role_with_the_extension_in_its_own_schema(new_database, path):
    db = new_database()
    db.execute(f"SET search_path = public, {SCHEMA}")
    slt.run_file(db, path)
