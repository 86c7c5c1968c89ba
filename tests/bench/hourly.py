"""An hourly stream on a table of readings that keeps growing."""

from support import create_stream, field, tumbling

from . import data
from .runner import close

CONFIG = {
    "time_field": "ts",
    "partition_by": ["machine"],
    "window": tumbling("1 hour"),
    "fields": [field("count"), *(field(name, "temperature") for name in ("mean", "min", "max"))],
}


class Hourly:
    """A stream, by default `<table>_hourly`, on a table that holds the first `rows` readings."""

    def __init__(self, db, table: str, rows: int, config: dict = CONFIG, name: str = ""):
        self.db, self.table, self.rows, self.name = db, table, rows, name or f"{table}_hourly"
        self.refresh = f"SELECT wr_refresh('{self.name}')"
        hour = "date_bin('1 hour', ts, '2000-01-01')" if db.is_postgres else "substr(ts, 1, 13)"
        self._grouped = f"""
            SELECT machine, {hour} AS ts, count(*) AS count,
                   avg(temperature) AS mean, min(temperature) AS min, max(temperature) AS max
            FROM {table} GROUP BY 1, 2"""
        self.group_by = f"SELECT sum(count), sum(mean), sum(min), sum(max) FROM ({self._grouped}) AS z"
        self._late = 0
        create_stream(db, config, self.name, table)

    def append(self, count: int = 1000) -> None:
        self.db.execute(f"INSERT INTO {self.table} {data.readings(self.db.engine, self.rows, count)}")
        self.rows += count

    def next_late_row(self) -> int:
        self._late += 1
        return self.rows * self._late * 37 // 100 % self.rows

    def insert_late(self) -> None:
        self.db.execute(f"INSERT INTO {self.table} {data.readings(self.db.engine, self.next_late_row(), 1)}")

    def is_right(self, *_results) -> bool:
        listed = "SELECT machine, count, mean, min, max FROM {} AS z ORDER BY machine, ts"
        return close(
            self.db.rows(listed.format(self.name)), self.db.rows(listed.format(f"({self._grouped})"))
        )

    def drop(self) -> None:
        self.db.execute(f"SELECT wr_drop('{self.name}'); DROP TABLE {self.table}")
