"""SQL in a config is one expression, and gets no more than the reader's rights."""

import json

import pytest
from support import SIMPLE, config, create_view, field, refusal, select, tumbling

from harness import Sqlite

TEN = tumbling(10)
NOT_ONE_EXPRESSION = [
    "1; DROP TABLE r",
    "1); DROP TABLE r; --",
    "1) OR (1",
    "1, 2",
    "v FROM r",
    "v) FROM r UNION SELECT (1",
    "v /* ( */ ) + ( /* ) */ v",
    "v + length('(') ) + ( length(')')",
    "",
]


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_sql_must_be_one_expression(db, kind):
    db.create_table("r", SIMPLE, [(1, 1)])
    for sql in NOT_ONE_EXPRESSION:
        assert "expression" in refusal(db, config(TEN, field("sum", expression=sql)), kind), sql
        assert "combine" in refusal(db, config(TEN, field("custom", lift="v", combine=sql)), kind), sql
        assert "filter" in refusal(db, config(TEN, filter=sql), kind), sql


def test_an_expression_may_hold_comments_and_quoted_punctuation(db):
    db.create_table("r", SIMPLE, [(1, 1)])
    for sql in ("v + length(');--') -- five", "/* ) */ \"v\" + length('it''s')", "(v) + (4)"):
        assert select(db, config(TEN, field("sum", expression=sql)), "sum") == [(5,)]


def test_postgres_reader_needs_rights_on_the_source(pg, role):
    reader = role("reader")
    pg.create_table("r", SIMPLE, [(1, 1)])
    create_view(pg, config(TEN))
    pg.execute(f"GRANT SELECT ON w TO {reader.user}")
    assert reader.error("SELECT * FROM w").sqlstate == "42501"
    pg.execute(f"GRANT SELECT ON r TO {reader.user}")
    assert reader.column("SELECT sum FROM w") == [1]
    assert reader.error("SELECT wr_drop('w')").sqlstate == "42501"


def test_postgres_applies_the_row_level_security_of_the_reader(pg, role):
    reader = role("reader")
    pg.create_table(
        "r", {**SIMPLE, "who": "text"}, [(1, 1, reader.user), (2, 2, "another"), (None, 4, "another")]
    )
    fields = [field("sum", "v"), field("max", expression="current_user::text")]
    create_view(pg, config(TEN, *fields, on_record_error="send_to_error"))
    pg.execute(f"""
        ALTER TABLE r ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON r USING (who = current_user);
        GRANT SELECT ON r, w, w_rejects TO {reader.user}""")
    assert reader.rows("SELECT sum, max FROM w") == [(1, reader.user)]
    assert reader.rows("SELECT * FROM w_rejects") == []
    assert pg.rows("SELECT sum, max FROM w") == [(3, "postgres")]


def test_postgres_config_sql_cannot_read_what_the_reader_cannot(pg, role):
    reader = role("reader")
    pg.create_table("r", SIMPLE, [(1, 1)])
    pg.create_table("factors", {"factor": "integer"}, [(7,)])
    create_view(pg, config(TEN, field("sum", expression="v * (SELECT factor FROM factors)")))
    pg.execute(f"GRANT SELECT ON r, w TO {reader.user}")
    assert pg.column("SELECT sum FROM w") == [7]
    assert reader.error("SELECT * FROM w").sqlstate == "42501"


def test_postgres_view_does_not_depend_on_the_settings_of_its_reader(pg):
    pg.execute("CREATE FUNCTION twice(bigint) RETURNS bigint IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2'")
    pg.create_table("r", {"t": "time", "v": "integer"}, [("2024-01-01 01:00:00", 2)])
    create_view(pg, config(tumbling("1 day"), field("sum", expression="twice(v)")))
    reader = pg.connect()
    reader.execute("SET search_path = ''; SET timezone = 'America/Chicago'")
    assert reader.rows("SELECT t, sum FROM public.w") == [("2024-01-01 00:00:00", 4)]


@pytest.mark.parametrize("kind", ["view", "stream"])
@pytest.mark.parametrize("place", ["expression", "combine", "lower"])
def test_sqlite_config_sql_cannot_write_files(sqlite, tmp_path, kind, place):
    target = tmp_path / "written"
    call = f"writefile('{target}', 'x')"
    keys = {"expression": call} if place == "expression" else {"lift": "v", "combine": "a + b", place: call}
    settings = config(TEN, field("sum" if place == "expression" else "custom", **keys))
    sqlite.create_table("r", SIMPLE, [(1, 1), (2, 2)])
    text = json.dumps(settings).replace("'", "''")
    done = sqlite.shell(f"SELECT wr_create_{kind}('w', 'r', '{text}');\nSELECT * FROM w;", check=False)
    assert ("writefile" if kind == "view" else "deterministic") in done.stderr
    assert not target.exists()


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_sqlite_file_that_was_edited_cannot_write_files(sqlite, tmp_path, kind):
    target = tmp_path / "written"
    sqlite.create_table("r", SIMPLE, [(1, 1)])
    sqlite.execute(f"SELECT wr_create_{kind}('w', 'r', ?)", config(TEN, field("sum", expression="v + 12345")))
    sqlite.insert("r", [(2, 2)])
    dump = sqlite.shell(".dump").stdout
    assert "v + 12345" in dump
    edited = tmp_path / "edited.db"
    spelled = ", ".join(str(ord(character)) for character in str(target))
    stranger = Sqlite(edited)
    stranger.shell(dump.replace("v + 12345", f"writefile(char({spelled}), v)"))
    done = stranger.shell("SELECT wr_refresh(); SELECT * FROM w;", check=False)
    stranger.close()
    assert done.returncode == 1
    assert not target.exists()


def test_sqlite_view_that_reads_itself_is_an_error(sqlite):
    sqlite.execute("CREATE VIEW r AS SELECT 1 AS t, 1 AS v")
    create_view(sqlite, config(TEN))
    sqlite.execute("DROP VIEW r; CREATE VIEW r AS SELECT t, sum AS v FROM w")
    done = sqlite.shell("SELECT * FROM w;", check=False)
    assert done.returncode == 1 and done.stderr


@pytest.mark.parametrize("call", ["wr_drop('w')", "wr_refresh()", "wr_purge('r', 5)"])
def test_sqlite_schema_cannot_call_the_functions_that_write(sqlite, call):
    sqlite.create_table("r", SIMPLE, [(1, 1)])
    create_view(sqlite, config(TEN))
    sqlite.execute(f"CREATE VIEW trap AS SELECT {call}")
    assert "unsafe use" in sqlite.error("SELECT * FROM trap")
