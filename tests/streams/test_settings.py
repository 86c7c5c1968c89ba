"""PostgreSQL: a stream's SQL means the same whoever refreshes it."""

import pytest
from support import SIMPLE, config, create_stream, field, refresh, refusal, tumbling

# A setting, two of its values, and SQL that reads it.
READERS = [
    ("default_text_search_config", "english", "simple", "to_tsvector('running' || left(v::text, 0))::text"),
    (
        "timezone_abbreviations",
        "India",
        "Default",
        "(('2024-01-01 10:00:0' || v || ' IST')::timestamptz)::text",
    ),
    ("xmlbinary", "hex", "base64", "xmlelement(name a, int8send(v))::text"),
    ("xmloption", "document", "content", "xml_is_well_formed(v::text)::text"),
    ("array_nulls", "off", "on", "((('{NULL,' || v || '}')::text[])[1] IS NULL)::text"),
    ("quote_all_identifiers", "on", "off", "quote_ident('a' || v)"),
]


def last(expression):
    return config(tumbling(10), field("last", expression=expression))


def forget_later_settings(db):
    """Leaves the six settings that 0.1.1 stored."""
    db.execute("""
        UPDATE _wr_stream_s SET definition = jsonb_set(definition::jsonb, '{stream,settings}',
          jsonb_path_query_array(definition::jsonb, '$.stream.settings[0 to 5]'))""")


@pytest.mark.parametrize(("setting", "kept", "callers", "expression"), READERS)
def test_the_creators_setting_is_kept(pg, setting, kept, callers, expression):
    pg.create_table("r", SIMPLE)
    pg.execute(f"SET {setting} = '{kept}'")
    create_stream(pg, last(expression))
    pg.execute("INSERT INTO r VALUES (1, 1)")
    expected = pg.value(f"SELECT {expression} FROM r")
    pg.execute(f"SET {setting} = '{callers}'")
    refresh(pg)
    assert pg.value("SELECT last FROM s") == expected != pg.value(f"SELECT {expression} FROM r")


@pytest.mark.parametrize("setting", ["lc_monetary", "lc_time"])
def test_locales_are_kept(pg, setting):
    """Every system has these two, which differ only in name."""
    pg.create_table("r", SIMPLE)
    pg.execute(f"""
        CREATE FUNCTION seen(bigint) RETURNS text LANGUAGE sql IMMUTABLE RETURN current_setting('{setting}');
        SET {setting} = 'POSIX'""")
    create_stream(pg, last("seen(v)"))
    pg.execute(f"INSERT INTO r VALUES (1, 1); SET {setting} = 'C'")
    refresh(pg)
    assert pg.value("SELECT last FROM s") == "POSIX"


@pytest.mark.parametrize("database", [None, "german"])
def test_an_older_stream_takes_the_servers_default(pg, role, database):
    owner = role("owner")
    owner.create_table("r", SIMPLE)
    expression = "to_tsvector('running katzen' || left(v::text, 0))::text"
    create_stream(owner, last(expression))
    forget_later_settings(owner)
    if database:
        pg.execute(f"ALTER DATABASE {pg.name} SET default_text_search_config = {database}")
    expected = pg.connect().value(f"SELECT {expression} FROM (SELECT 1) AS r(v)")

    by_set = owner.connect()
    by_set.execute("SET default_text_search_config = simple")
    by_client = owner.connect(options="-c default_text_search_config=simple")
    pg.execute(f"ALTER ROLE {owner.user} SET default_text_search_config = simple")
    for t, caller in enumerate([by_set, by_client, owner.connect()]):
        caller.execute("INSERT INTO r VALUES (?, 1)", t * 10)
        refresh(caller)
        assert caller.value(f"SELECT {expression} FROM r LIMIT 1") != expected
    assert owner.column("SELECT last FROM s") == [expected] * 3


def test_a_kept_value_that_is_gone_warns_until_a_rebuild(pg):
    pg.create_table("r", SIMPLE)
    pg.execute("CREATE TEXT SEARCH CONFIGURATION own (COPY = simple); SET default_text_search_config = own")
    create_stream(pg, last("v"))
    pg.execute("RESET ALL; DROP TEXT SEARCH CONFIGURATION own; INSERT INTO r VALUES (1, 7)")
    assert "default_text_search_config = public.own" in pg.warnings("SELECT wr_refresh('s')")[0]
    assert pg.value("SELECT last FROM s") == 7
    pg.execute("SELECT wr_rebuild('s', ?)", last("v"))
    assert pg.warnings("SELECT wr_refresh('s')") == []


def test_what_reads_more_than_settings_is_refused(pg):
    pg.create_table("r", SIMPLE)
    for expression in ["getpgusername()", "row_security_active('r')", "obj_description(v::oid, 'pg_class')"]:
        assert "must be deterministic" in refusal(pg, last(expression), "stream")
