"""The interface that both engines offer to a test."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .values import normalise


@dataclass
class Failure:
    """An error from the engine. `"word" in failure` searches all that a user would see."""

    message: str
    detail: str | None = None
    hint: str | None = None
    sqlstate: str | None = None

    def __str__(self) -> str:
        return "\n".join(part for part in (self.message, self.detail, self.hint) if part)

    def __contains__(self, text: str) -> bool:
        return text in str(self)


class Database(ABC):
    """One connection in autocommit mode. Parameters are written `?`; a dict is bound as JSON text."""

    engine: str
    Error: type[Exception]
    TYPES: dict[str, str]

    def __init__(self, connection):
        self.connection = connection
        self._others: list[Database] = []

    @property
    def is_postgres(self) -> bool:
        return self.engine == "postgres"

    @property
    def is_sqlite(self) -> bool:
        return self.engine == "sqlite"

    def execute(self, sql: str, *params) -> None:
        """Runs one statement or, without parameters, several."""
        self._query(sql, params)

    def raw(self, sql: str, *params) -> list[tuple]:
        """The rows as the driver returns them."""
        return self._query(sql, params)[1]

    def rows(self, sql: str, *params) -> list[tuple]:
        return [tuple(map(normalise, row)) for row in self.raw(sql, *params)]

    def records(self, sql: str, *params) -> list[dict]:
        """The rows as dicts from column name to value."""
        names, rows = self._query(sql, params)
        return [dict(zip(names, map(normalise, row), strict=True)) for row in rows]

    def names(self, sql: str, *params) -> list[str]:
        """The names of a query's columns."""
        return self._query(sql, params)[0]

    def row(self, sql: str, *params) -> tuple:
        rows = self.rows(sql, *params)
        assert len(rows) == 1, f"expected one row, got {rows}"
        return rows[0]

    def column(self, sql: str, *params) -> list:
        return [value for (value,) in self.rows(sql, *params)]

    def value(self, sql: str, *params):
        (value,) = self.row(sql, *params)
        return value

    def error(self, sql: str, *params) -> Failure:
        """Runs SQL that must fail."""
        try:
            rows = self.raw(sql, *params)
        except self.Error as error:
            return self.failure(error)
        raise AssertionError(f"expected an error from {sql[:500]}, got {rows[:5]}")

    def warnings(self, sql: str, *params) -> list[str]:
        """Runs SQL and returns the warnings that it raised."""
        self._warnings().clear()
        self.execute(sql, *params)
        return list(self._warnings())

    def create_table(self, table: str, columns: dict[str, str], rows: Iterable[Sequence] = ()) -> None:
        """Creates and fills a table. A type that is no key of `TYPES` is passed on as written."""
        declared = ", ".join(f"{quote(name)} {self.TYPES.get(kind, kind)}" for name, kind in columns.items())
        self.execute(f"CREATE TABLE {table} ({declared})")
        self.insert(table, rows)

    def connect(self, **options) -> "Database":
        """A further connection to the same database, which closes with this one."""
        other = self._connect(**options)
        self._others.append(other)
        return other

    def close(self) -> None:
        for other in self._others:
            other.close()
        self.connection.close()

    @abstractmethod
    def insert(self, table: str, rows: Iterable[Sequence]) -> None:
        """Inserts rows in the order given, atomically. Doubles arrive bit for bit."""

    @abstractmethod
    def shell(self, script: str, check: bool = True):
        """Runs a script in psql or sqlite3 and returns the finished process. Cells are parted by `|`."""

    @abstractmethod
    def capped(self, mebibytes: int, *queries: str) -> list:
        """Runs queries of one value in a process that can get only so much more memory. Gives each
        one's value as text, or its `Failure`."""

    @abstractmethod
    def failure(self, error: Exception) -> Failure:
        """The parts of an exception from the driver."""

    def _query(self, sql: str, params: Sequence) -> tuple[list[str], list[tuple]]:
        return self._run(sql, [json.dumps(param) if isinstance(param, dict) else param for param in params])

    @abstractmethod
    def _run(self, sql: str, params: Sequence) -> tuple[list[str], list[tuple]]: ...

    @abstractmethod
    def _warnings(self) -> list[str]: ...

    @abstractmethod
    def _connect(self, **options) -> "Database": ...


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
