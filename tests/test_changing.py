"""`wr_replace` and `wr_rebuild` keep what users have built on a view or stream."""

import pytest
from support import (
    SIMPLE,
    SUM,
    assert_sound,
    bag,
    config,
    create_stream,
    create_view,
    field,
    objects,
    refresh,
    tumbling,
)

ROWS = [(1, 1, "a"), (2, 2, "b"), (11, 4, "a")]
FIRST = config(tumbling(10), SUM, field("max", "v"), live=True)
WIDER = config(tumbling(10), field("count"), SUM, field("max", "v"), partition_by=["m"], live=True)
NARROWER = config(tumbling(20), field("count"), SUM, live=True)
AUTOMATIC = ["window_end", "window_complete", "window_warnings"]


@pytest.fixture(params=["w", "s", "s_live"])
def name(request):
    return request.param


def create(db, name):
    db.create_table("r", {**SIMPLE, "m": "text"}, ROWS)
    (create_view if name == "w" else create_stream)(db, FIRST)


def changing(name):
    return "SELECT wr_replace('w', 'r', ?)" if name == "w" else "SELECT wr_rebuild('s', ?)"


def test_replace_makes_a_view_and_changes_it(db):
    db.create_table("r", SIMPLE, [(1, 1), (11, 2)])
    db.create_table("other", SIMPLE, [(1, 5), (2, None)])
    before = objects(db)
    for _ in range(2):
        assert db.value("SELECT wr_replace('w', 'r', ?)", FIRST) == "w"
        assert db.rows("SELECT t, sum FROM w ORDER BY t") == [(0, 1), (10, 2)]
    checked = {**NARROWER, "required_fields": ["v"], "on_record_error": "send_to_error"}
    for _ in range(2):
        db.execute("SELECT wr_replace('w', 'other', ?)", checked)
        assert db.names("SELECT * FROM w") == ["t", "count", "sum", *AUTOMATIC]
        assert db.rows("SELECT count, sum FROM w") == [(1, 5)]
        assert db.value("SELECT count(*) FROM w_rejects") == 1
    db.execute("SELECT wr_replace('w', 'r', ?)", FIRST)
    assert "w_rejects" not in objects(db)
    db.execute("SELECT wr_drop('w')")
    assert objects(db) == before


def test_replace_refuses_a_circle_through_a_calendar(db):
    def by(calendar):
        return config({"type": "calendar", "table": calendar, "from": "t"}, field("count"))

    create(db, "w")
    create_view(db, by("w"), "upper")
    before = bag(db.rows("SELECT * FROM w"))
    for calendar in ("w", "upper"):
        assert "itself" in db.error(changing("w"), by(calendar))
    assert bag(db.rows("SELECT * FROM w")) == before


def test_replace_refuses_and_changes_nothing(db):
    create(db, "w")
    create_stream(db, FIRST)
    create_view(db, config(tumbling(100), field("sum", "sum")), "upper", "w")
    before = objects(db), bag(db.rows("SELECT * FROM w"))
    assert "wr_rebuild" in db.error("SELECT wr_replace('s', 'r', ?)", FIRST)
    assert "already exists" in db.error("SELECT wr_replace('r', 'r', ?)", FIRST)
    assert "itself" in db.error("SELECT wr_replace('w', 'upper', ?)", FIRST)
    assert "nothing" in db.error(changing("w"), config(tumbling(10), field("sum", "nothing")))
    assert (objects(db), bag(db.rows("SELECT * FROM w"))) == before


def test_dependent_views_stay_while_their_columns_do(db, name):
    create(db, name)
    db.execute(
        f"CREATE VIEW report AS SELECT t, sum FROM {name}; CREATE VIEW total AS SELECT sum(sum) FROM report"
    )
    create_view(db, config(tumbling(100), field("sum", "sum")), "upper", name)
    for changed, rows in [
        (WIDER, [(0, 1), (0, 2), (10, 4)]),
        (NARROWER, [(0, 7)]),
        (FIRST, [(0, 3), (10, 4)]),
    ]:
        db.execute(changing(name), changed)
        assert db.rows("SELECT * FROM report ORDER BY 1, 2") == rows
        assert db.value("SELECT * FROM total") == db.value("SELECT sum FROM upper") == 7


@pytest.mark.parametrize("reader", ["max", '"max"', "windrow"])
def test_what_needs_a_lost_column_is_named(db, name, reader):
    create(db, name)
    if reader == "windrow":
        create_view(db, config(tumbling(100), field("max", "max")), "report", name)
    else:
        db.execute(f"CREATE VIEW report AS SELECT {reader} FROM {name}")
    before = objects(db), bag(db.rows(f"SELECT * FROM {name}")), bag(db.rows("SELECT * FROM report"))
    failure = db.error(changing(name), NARROWER)
    assert "report needs" in failure and "max" in failure
    assert (
        objects(db),
        bag(db.rows(f"SELECT * FROM {name}")),
        bag(db.rows("SELECT * FROM report")),
    ) == before


@pytest.mark.parametrize("has_dependent", [False, True])
def test_grants_and_comments_stay(pg, role, name, has_dependent):
    create(pg, name)
    reader, kind = role("reader"), "TABLE" if name == "s" else "VIEW"
    pg.execute(f"GRANT SELECT ON r, {name} TO {reader.user}")
    pg.execute(f"COMMENT ON {kind} {name} IS 'whole'; COMMENT ON COLUMN {name}.sum IS 'it''s a part'")
    if has_dependent:
        pg.execute(f"CREATE VIEW report WITH (security_barrier) AS SELECT sum FROM {name}")
    comments = f"""SELECT obj_description(attrelid, 'pg_class'), col_description(attrelid, attnum)
        FROM pg_attribute WHERE attrelid = '{name}'::regclass AND attname = 'sum'"""
    for changed in (WIDER, NARROWER):
        pg.execute(changing(name), changed)
        assert reader.value(f"SELECT sum(sum) FROM {name}") == 7
        assert pg.row(comments) == ("whole", "it's a part")
    if has_dependent:
        assert pg.value("SELECT reloptions FROM pg_class WHERE relname = 'report'") == [
            "security_barrier=true"
        ]


def test_new_columns_come_last_only_under_a_dependent_view(pg, role, name):
    create(pg, name)
    pg.execute(changing(name), WIDER)
    assert pg.names(f"SELECT * FROM {name}") == ["t", "m", "count", "sum", "max", *AUTOMATIC]
    pg.execute(changing(name), FIRST)
    other = role("other")
    pg.execute(f"GRANT SELECT ON {name} TO {other.user}")
    other.execute(f"CREATE MATERIALIZED VIEW report AS SELECT sum FROM {name} WITH NO DATA")
    pg.execute(changing(name), WIDER)
    assert pg.names(f"SELECT * FROM {name}") == ["t", "sum", "max", *AUTOMATIC, "m", "count"]
    assert pg.rows(f"SELECT t, count, sum FROM {name} WHERE m = 'a' AND t >= 10") == [(10, 1, 4)]


def test_a_stream_with_its_new_columns_last_goes_on(pg, restore):
    create(pg, "s")
    pg.execute("CREATE VIEW report AS SELECT sum FROM s; CREATE INDEX mine ON s (sum)")
    create_stream(pg, config(tumbling(100), field("sum", "sum")), "upper", "s")
    pg.execute(changing("s"), WIDER)
    create_view(pg, WIDER)
    for db in (pg, restore(pg)):
        db.execute("INSERT INTO r VALUES (3, 8, 'a'), (25, 16, 'c'); DELETE FROM r WHERE t = 2")
        live = bag(db.rows("SELECT * FROM s_live"))
        db.execute("SELECT wr_refresh()")
        assert live == bag(db.rows("SELECT * FROM s"))
        columns = "SELECT t, m, count, sum, max, window_end FROM"
        assert bag(db.rows(f"{columns} s")) == bag(db.rows(f"{columns} w"))
        assert db.value("SELECT sum FROM upper") == 29 and "mine" in objects(db)
        assert_sound(db)
        assert refresh(db) == 0 == db.value("SELECT wr_rebuild('s')")


def test_a_view_of_another_role_is_not_rewritten(pg, role):
    owner, other = role("owner"), role("other")
    create(owner, "w")
    owner.execute(f"GRANT SELECT ON w TO {other.user}")
    other.execute("CREATE VIEW report AS SELECT sum FROM w")
    assert "report" in owner.error(changing("w"), NARROWER)
    assert "must be owner" in other.error(changing("w"), FIRST)
    owner.execute(changing("w"), WIDER)
    pg.execute(changing("w"), NARROWER)
    owner.execute(changing("w"), {**NARROWER, "description": "still the owner's"})


def test_drop_passes_over_a_missing_name_if_told_to(db):
    create(db, "w")
    assert [db.value("SELECT wr_drop('w', true)") for _ in range(2)] == ["w", None]
    assert db.value("SELECT wr_drop('nowhere.w', true)") is None
    assert "no view or stream" in db.error("SELECT wr_drop('w', false)")
    assert "not a Windrow view" in db.error("SELECT wr_drop('r', true)")
