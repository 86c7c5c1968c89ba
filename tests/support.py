"""Short ways to write the configs and tables of the view and stream tests."""

import json
import time
from collections import Counter

import pytest

from harness import exact

SIMPLE = {"t": "integer", "v": "integer"}
FLAGGED = {**SIMPLE, "flag": "flag"}
CYCLE = {"type": "boundary", "field": "flag"}
# Rows that cost the engine no memory, and have no end that a test could reach.
ENDLESS = {
    "postgres": "(SELECT generate_series(1, {rows}) AS i) AS numbers",
    "sqlite": "(WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {rows}) SELECT i FROM n)",
}


def field(function: str, source: str | None = None, to: str | None = None, **keys) -> dict:
    """An entry of `fields`. Its output is named after the function unless `to` names another."""
    return {
        "function": function,
        "to_field": to or function,
        **({"from_field": source} if source else {}),
        **keys,
    }


SUM = field("sum", "v")


def tumbling(size, **keys) -> dict:
    return {"type": "tumbling", "size": size, **keys}


def sliding(size, slide, **keys) -> dict:
    return {"type": "sliding", "size": size, "slide": slide, **keys}


def cumulative(size, step, **keys) -> dict:
    return {"type": "cumulative", "size": size, "step": step, **keys}


def session(gap) -> dict:
    return {"type": "session", "gap": gap}


def config(window: dict, *fields: dict, **settings) -> dict:
    """A config whose time field is `t`, and whose default field is the sum of `v`."""
    return {"time_field": "t", "window": window, "fields": list(fields or [SUM]), **settings}


def numbers(db, rows: int | str = 10**9) -> str:
    return ENDLESS[db.engine].format(rows=rows)


def create_view(db, config: dict, name: str = "w", source: str = "r") -> None:
    db.execute("SELECT wr_create_view(?, ?, ?)", name, source, config)


def create_stream(db, config: dict, name: str = "s", source: str = "r") -> None:
    db.execute("SELECT wr_create_stream(?, ?, ?)", name, source, config)


def select(db, config: dict, columns: str = "*", source: str = "r", order: str = "t") -> list[tuple]:
    """Reads a view that exists only for this query."""
    create_view(db, config, "once", source)
    rows = db.rows(f"SELECT {columns} FROM once ORDER BY {order}")
    db.execute("SELECT wr_drop('once')")
    return rows


def refusal(db, config, kind: str = "view", source: str = "r"):
    """The error from creating a view or stream, which must leave nothing behind."""
    before = objects(db)
    failure = db.error(f"SELECT wr_create_{kind}('refused', ?, ?)", source, config)
    assert objects(db) == before
    return failure


def query_error(db, config: dict):
    """The error from a view that is created without one."""
    create_view(db, config, "failing")
    failure = db.error("SELECT * FROM failing")
    db.execute("SELECT wr_drop('failing')")
    return failure


def objects(db) -> list:
    """The names of all that the database holds, less the catalog that Windrow's objects share."""
    if db.is_sqlite:
        names = db.column("SELECT name FROM sqlite_schema UNION ALL SELECT name FROM temp.sqlite_schema")
    else:
        names = db.column("""
            SELECT relname FROM pg_class WHERE oid >= 16384 AND relnamespace <> 'pg_toast'::regnamespace
            UNION ALL SELECT proname FROM pg_proc WHERE oid >= 16384
            UNION ALL SELECT typname FROM pg_type WHERE oid >= 16384
            UNION ALL SELECT tgname FROM pg_trigger""")
    return sorted(names) + db.rows("SELECT name FROM wr_list() ORDER BY name")


def need_icu(db) -> None:
    if db.is_postgres and not db.rows("SELECT 1 FROM pg_collation WHERE collname = 'und-x-icu'"):
        pytest.skip("this PostgreSQL was built without ICU")


def refresh(db, name: str = "s") -> int:
    return db.value("SELECT wr_refresh(?)", name)


def status(db, name: str = "s") -> dict:
    (record,) = db.records("SELECT * FROM wr_status(?)", name)
    return record


def sums(db, name: str = "s") -> list[tuple]:
    return db.rows(f"SELECT t, sum, window_complete FROM {name} ORDER BY t")


def bag(rows) -> Counter:
    """Rows in no order, compared bit for bit."""
    return Counter(json.dumps(exact(row), sort_keys=True, default=repr) for row in rows)


def assert_sound(db, name: str = "s") -> None:
    """The stream equals a fresh computation, and its whole log replays to its table."""
    assert db.rows("SELECT * FROM wr_check(?)", name) == []
    replayed = Counter()
    for record in db.records(f"SELECT * FROM {name}_changes ORDER BY change_id"):
        change = record.pop("change")
        del record["change_id"]
        (row,) = bag([record])
        replayed[row] += change
        assert replayed[row] >= 0, f"a retraction of a row that was not there: {record}"
    assert +replayed == bag(db.records(f"SELECT * FROM {name}"))


def wait_for(condition) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)
