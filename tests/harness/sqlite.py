"""SQLite behind the common interface."""

import ctypes
import json
import re
import sqlite3
from pathlib import Path
from subprocess import PIPE, Popen

from .database import Database, Failure
from .paths import SQLITE_LIBRARY
from .process import cap_memory, run

SQLITE_CONFIG_LOG = 16
SQLITE_WARNING = 28

_logged_warnings: list[str] = []


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_char_p)
def _log(_context, code, message):
    if code == SQLITE_WARNING:
        _logged_warnings.append(message.decode(errors="replace"))


def _listen_to_error_log() -> None:
    # Python has no binding for the log, and SQLite takes the callback only while it is shut down.
    library = ctypes.CDLL("libsqlite3.so.0")
    library.sqlite3_shutdown()
    assert library.sqlite3_config(SQLITE_CONFIG_LOG, _log, None) == 0
    library.sqlite3_initialize()


_listen_to_error_log()


def statements(script: str) -> list[str]:
    """Splits a script at the semicolons that end a statement."""
    found, start = [], 0
    for position, character in enumerate(script):
        if character == ";" and sqlite3.complete_statement(script[start : position + 1]):
            found.append(script[start : position + 1])
            start = position + 1
    return found + [script[start:]] if script[start:].strip() else found


class Sqlite(Database):
    engine = "sqlite"
    Error = sqlite3.Error
    TYPES = {
        "time": "TEXT",
        "double": "REAL",
        "integer": "INTEGER",
        "text": "TEXT",
        "flag": "BOOLEAN",
        "bytes": "BLOB",
    }

    def __init__(self, path: Path, load: bool = True):
        """Opens the file; `load=False` gives a client that knows nothing of Windrow."""
        super().__init__(sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30))
        self.path = path
        if load:
            self.connection.enable_load_extension(True)
            self.connection.load_extension(str(SQLITE_LIBRARY))
        self.connection.execute("PRAGMA synchronous = OFF")

    def insert(self, table, rows):
        rows = [[json.dumps(cell) if isinstance(cell, list | dict) else cell for cell in row] for row in rows]
        if not rows:
            return
        self.execute("SAVEPOINT bulk")
        try:
            self.connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        except sqlite3.Error:
            if self.connection.in_transaction:
                self.execute("ROLLBACK TO bulk; RELEASE bulk")
            raise
        self.execute("RELEASE bulk")

    def shell(self, script, check=True):
        return run(self._shell_command("-bail"), script, check)

    def dot(self, command: str) -> str:
        """Runs one of the shell's dot commands, given as its argument, and returns what that prints."""
        return run([*self._shell_command("-bail"), command]).stdout

    def capped(self, mebibytes, *queries):
        with Popen(self._shell_command(), stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) as shell:
            print("SELECT 'loaded';", file=shell.stdin, flush=True)
            assert shell.stdout.readline() == "loaded\n"
            cap_memory(shell.pid, mebibytes)
            output, errors = shell.communicate("".join(f"{query};\n" for query in queries))
        assert shell.returncode >= 0, f"the shell died:\n{errors}"
        failures = {int(line): Failure(text) for line, text in re.findall(r"line (\d+): (.*)", errors)}
        values = iter(output.splitlines())
        return [failures.get(line) or next(values) for line, _ in enumerate(queries, start=2)]

    def failure(self, error):
        return Failure(str(error))

    def _shell_command(self, *options: str) -> list:
        return ["sqlite3", *options, "-cmd", f'.load "{SQLITE_LIBRARY}"', self.path]

    def _run(self, sql, params):
        names, rows = [], []
        for statement in [sql] if params else statements(sql):
            cursor = self.connection.execute(statement, params)
            names, rows = [column[0] for column in cursor.description or ()], cursor.fetchall()
        return names, rows

    def _warnings(self):
        return _logged_warnings

    def _connect(self, **options):
        return Sqlite(self.path, **options)
