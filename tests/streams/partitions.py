"""What the tests of partitions and of chunks share."""

import contextlib

from support import bag


def results(db, relation: str):
    """A view has no watermark to call a window complete by."""
    return bag(db.column(f"SELECT to_jsonb(x) - 'window_complete' FROM {relation} x"))


def tables_read(db, sql: str = "SELECT wr_refresh('s')", like: str = "^r[0-9]") -> set[str]:
    blocks = """SELECT relname, pg_stat_get_xact_blocks_fetched(oid) FROM pg_class
        WHERE relkind = 'r' AND relname ~ ?"""
    db.execute("BEGIN; SET LOCAL max_parallel_workers_per_gather = 0")
    before = dict(db.rows(blocks, like))
    db.execute(sql)
    after = db.rows(blocks, like)
    db.execute("COMMIT")
    return {name for name, count in after if count > before[name]}


def is_waiting(db) -> bool:
    return db.value("SELECT count(*) FROM pg_locks WHERE NOT granted") > 0


@contextlib.contextmanager
def holding_up_refreshes(db):
    """A refresh of `s` waits between its look at the partitions and its reading of the source."""
    with contextlib.closing(db.connect()) as blocker:
        query = db.value("SELECT pg_get_viewdef('_wr_changed_s')")
        blocker.execute(f"BEGIN; CREATE OR REPLACE VIEW _wr_changed_s WITH (security_invoker) AS {query}")
        yield
