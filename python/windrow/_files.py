"""`draft` and `view`: a config for a CSV file, and its windows."""

import json
import sqlite3
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TextIO

from . import load
from ._config import Config, as_json, read_config
from ._drafting import drafted, summary
from ._progress import clock
from ._reading import Layout
from ._report import Refusal, say
from ._tables import load_table, quote
from ._writing import write

SOURCE, VIEW, REJECTS = "file", "windows", "windows_rejects"
CONFIG_HINT = (
    """Settings go after the file's name, as in '{"decimal": ","}', or in a JSON file named there."""
)


@contextmanager
def database(arguments: Namespace) -> Iterator[sqlite3.Connection]:
    """With the files as its tables. It has no name, so SQLite keeps it on disk and removes it afterwards."""
    with closing(sqlite3.connect("", isolation_level=None)) as db:
        load(db)
        db.execute("PRAGMA journal_mode = OFF")
        layout = Layout(arguments.encoding, arguments.separator, arguments.skip, arguments.columns)
        try:
            load_table(db, SOURCE, arguments.file, layout)
            for name, path in arguments.table:
                load_table(db, name, path, Layout())
            yield db
        except sqlite3.Error as error:
            hint = "" if arguments.config else f" {CONFIG_HINT}"
            if "disk is full" in str(error):
                hint = ". The file is copied to a temporary folder: set SQLITE_TMPDIR to one with room."
            raise Refusal(f"{arguments.file}: {error}{hint}") from None


def stdout() -> TextIO:
    return open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False)


def draft(arguments: Namespace) -> None:
    config = read_config(arguments.config)
    with database(arguments) as db, stdout() as output:
        print(drafted(db, SOURCE, config), file=output)


def view(arguments: Namespace) -> None:
    config = read_config(arguments.config)
    if arguments.rejects:
        if arguments.rejects.is_file():
            raise Refusal(f"{arguments.rejects} exists. Remove it, or give --rejects another name.")
        config["on_record_error"] = "send_to_error"
    with database(arguments) as db, stdout() as output:
        if not config.get("fields"):
            config = json.loads(drafted(db, SOURCE, config))
            say(f"by a draft, which the command draft prints: {summary(config)}")
        with clock("computing"):
            db.execute("SELECT wr_create_view(?, ?, ?)", (VIEW, SOURCE, as_json(config))).fetchall()
            windows = in_order(db, config)
        write(windows, arguments.format, output)
        if arguments.rejects:
            with (
                open(arguments.rejects, "w", encoding="utf-8", newline="") as file,
                clock("listing bad rows"),
            ):
                write(db.execute(f"SELECT * FROM {REJECTS}"), arguments.format, file)
        if db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (REJECTS,)).fetchone():
            report_rejects(db, is_listed=bool(arguments.rejects))


def in_order(db: sqlite3.Connection, config: Config) -> sqlite3.Cursor:
    """By start, and then by partition and end. The sort also brings any error before the first row."""
    names = [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (VIEW,))]
    outputs = config.get("outputs") or []
    replaced = {
        (entry if isinstance(entry, str) else entry.get("to_field") or "").lower()
        for entry in [*config["fields"], *outputs]
    }

    def instant(name: str) -> str:
        """Local times do not sort as text in the hour that the clock repeats."""
        column = quote(name)
        if name.lower() in replaced:
            return column
        return f"CASE typeof({column}) WHEN 'text' THEN wr_time({column}, NULL, :zone) ELSE {column} END"

    partition = config.get("partition_by") or []
    keys = names[1 : 1 + (1 if isinstance(partition, str) else len(partition))]
    order = [instant(names[0]), *map(quote, keys), *(instant(name) for name in names if name == "window_end")]
    return db.execute(f"SELECT * FROM {VIEW} ORDER BY {', '.join(order)}", {"zone": config.get("input_zone")})


def report_rejects(db: sqlite3.Connection, is_listed: bool) -> None:
    with clock("counting bad rows"):
        count, reason = db.execute(f"SELECT count(*), min(reason) FROM {REJECTS}").fetchone()
    if count:
        advice = "" if is_listed else " (--rejects FILE lists them.)"
        say(
            f"{count:,} bad {'row was' if count == 1 else 'rows were'} left out. One reason: {reason}{advice}"
        )
