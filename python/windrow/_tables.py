"""Loads a CSV file into a table in which every cell is text. Windrow's own rules then type the columns."""

import os
import sqlite3
from itertools import chain, islice

from ._progress import bar
from ._reading import CsvFile, Layout, open_bytes
from ._report import Refusal

ROWS_BETWEEN_UPDATES = 2000


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def column_names(file: CsvFile) -> list[str]:
    names = [name or f"column_{place}" for place, name in enumerate(file.header, 1)]
    # SQLite takes names that differ only in the case of ASCII letters as one.
    seen = set()
    for name in names:
        if (folded := name.encode().lower()) in seen:
            raise Refusal(
                f"{file.path} has two columns named {name!r}. Rename one, or pass over the header "
                "with --skip and name all columns with --columns."
            )
        seen.add(folded)
    return names


def load_table(db: sqlite3.Connection, table: str, path: str, layout: Layout) -> None:
    with open_bytes(path) as data:
        file = CsvFile(data, path, layout)
        names = column_names(file)
        insert = f"INSERT INTO {quote(table)} VALUES ({', '.join('?' * len(names))})"
        size, rows = os.fstat(data.fileno()).st_size, file.rows()
        with db, bar("reading", total=size, unit="B", unit_scale=True) as progress:
            db.execute("BEGIN")
            db.execute(f"CREATE TABLE {quote(table)} ({', '.join(f'{quote(name)} text' for name in names)})")
            for row in rows:
                db.executemany(insert, chain([row], islice(rows, ROWS_BETWEEN_UPDATES)))
                progress.update(data.tell() - progress.n)
        for name, given in zip(names, file.header, strict=True):
            values = f"SELECT 1 FROM {quote(table)} WHERE {quote(name)} <> ''"
            if not given and not db.execute(values).fetchone():
                db.execute(f"ALTER TABLE {quote(table)} DROP COLUMN {quote(name)}")
