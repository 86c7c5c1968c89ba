"""Counts what a refresh reads and writes, which unlike its time is the same on any machine."""

from support import refresh


class Counter:
    """For the stream `s` on `r`. In SQLite its config must read a column through `of`."""

    def __init__(self, db):
        self.db, self._rows = db, 0
        if db.is_sqlite:
            db.connection.create_function("counted", 1, self._count, deterministic=True)

    def of(self, column: str) -> str:
        """An expression for a column, through which SQLite's rows are counted."""
        return f"counted({column})" if self.db.is_sqlite else column

    def rows_read(self) -> int:
        """Refreshes, and gives how many rows of the source that read; in SQLite with the pending ones."""
        if self.db.is_sqlite:
            self._rows = 0
            refresh(self.db)
            return self._rows
        return statistic(self.db, "r", "tuples_returned", "tuples_fetched", "index")

    def _count(self, value):
        self._rows += 1
        return value


def statistic(pg, table: str, *names: str) -> int:
    """Refreshes, and gives what that added to some of a table's figures."""
    indexes = f"""(SELECT coalesce(sum(pg_stat_get_xact_tuples_returned(indexrelid)), 0)
        FROM pg_index WHERE indrelid = '{table}'::regclass)"""
    each = (indexes if name == "index" else f"pg_stat_get_xact_{name}('{table}'::regclass)" for name in names)
    query = f"SELECT {' + '.join(each)}"
    pg.execute("BEGIN")
    before = pg.value(query)
    refresh(pg)
    after = pg.value(query)
    pg.execute("COMMIT")
    return after - before


def count_segments(db) -> None:
    """From now on, `bytes_stored` can tell how much is written to the segments."""
    db.execute("CREATE TABLE stored (bytes bigint)")
    note = "INSERT INTO stored VALUES (length(new.body));"
    trigger = "CREATE TRIGGER count_bytes AFTER INSERT ON _wr_segments_s"
    if db.is_sqlite:
        db.execute(f"{trigger} BEGIN {note} END")
    else:
        db.execute(
            f"CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {note} RETURN NULL; END'"
        )
        db.execute(f"{trigger} FOR EACH ROW EXECUTE FUNCTION note()")


def bytes_stored(db) -> int:
    """Refreshes, and gives the size of the segments that this stored."""
    db.execute("DELETE FROM stored")
    refresh(db)
    return db.value("SELECT coalesce(sum(bytes), 0) FROM stored")


def fill(db, columns: str, first: int, count: int) -> None:
    """Inserts into `r` a row of these expressions for each number `i`."""
    numbers = f"SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i < {first + count - 1}"
    db.execute(f"INSERT INTO r WITH RECURSIVE n(i) AS ({numbers}) SELECT {columns} FROM n")


def bytes_logged(pg) -> int:
    """What a refresh itself writes to the WAL, less the images of pages that a checkpoint brings about."""
    plan = pg.value("EXPLAIN (ANALYZE, WAL, FORMAT JSON) SELECT wr_refresh('s')")[0]["Plan"]
    return plan["WAL Bytes"] - 8192 * plan["WAL FPI"]
