"""PostgreSQL behind the common interface."""

import itertools
import json
import re

import psycopg

from .database import Database, Failure

QUOTED_OR_PLACEHOLDER = re.compile(r"""'[^']*'|"[^"]*"|\?""")


class Postgres(Database):
    engine = "postgres"
    Error = psycopg.Error
    TYPES = {
        "time": "timestamptz",
        "double": "double precision",
        "integer": "bigint",
        "text": "text",
        "flag": "boolean",
        "bytes": "bytea",
    }

    def __init__(self, cluster, name: str, user: str = "postgres", **options):
        super().__init__(
            psycopg.connect(
                cluster.address(name, user),
                autocommit=True,
                cursor_factory=psycopg.RawCursor,
                prepare_threshold=None,
                **options,
            )
        )
        self.cluster, self.name, self.user = cluster, name, user
        self.notices: list[str] = []
        self._raised: list[str] = []
        self.connection.add_notice_handler(self._note)

    def insert(self, table, rows):
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row([json.dumps(cell) if isinstance(cell, dict) else cell for cell in row])

    def shell(self, script, check=True):
        return self.client("psql", "-XAtq", "-v", "ON_ERROR_STOP=1", script=script, check=check)

    def capped(self, mebibytes, *queries):
        def outcome(query):
            try:
                return str(backend.value(query))
            except self.Error as error:
                return self.failure(error)

        backend = self.connect()
        backend.execute("SELECT wr_version()")
        self.cluster.cap_memory(backend.connection.info.backend_pid, mebibytes)
        return [outcome(query) for query in queries]

    def client(self, program: str, *arguments, **options):
        """Runs a client program, such as pg_dump, against this database."""
        address = self.cluster.address(self.name, self.user)
        return self.cluster.installation.run(program, "-d", address, *arguments, **options)

    def failure(self, error):
        assert error.sqlstate, f"the connection failed: {error}\n{self.cluster.log()[-3000:]}"
        parts = error.diag
        return Failure(parts.message_primary, parts.message_detail, parts.message_hint, error.sqlstate)

    def _note(self, notice):
        text = str(Failure(notice.message_primary, notice.message_detail, notice.message_hint))
        (self._raised if notice.severity_nonlocalized == "WARNING" else self.notices).append(text)

    def _run(self, sql, params):
        if params:
            numbers = itertools.count(1)
            sql = QUOTED_OR_PLACEHOLDER.sub(lambda m: f"${next(numbers)}" if m[0] == "?" else m[0], sql)
        cursor = self.connection.execute(sql, params or None)
        while cursor.nextset():
            pass
        if cursor.description is None:
            return [], []
        return [column.name for column in cursor.description], cursor.fetchall()

    def _warnings(self):
        return self._raised

    def _connect(self, **options):
        return Postgres(self.cluster, self.name, **{"user": self.user, **options})
