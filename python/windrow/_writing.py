"""A query's rows as CSV or as lines of JSON, in UTF-8."""

import csv
import json
import math
import re
import sqlite3
from typing import TextIO

Cell = None | int | float | str | bytes

FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@].", re.DOTALL)
SIGNED_NUMBER = re.compile(r"[-+][\d.,]+([eE][-+]?\d+)?")


def plain(cell: Cell) -> Cell:
    """What neither format has a type for becomes text."""
    if isinstance(cell, bytes):
        return "\\x" + cell.hex()
    if isinstance(cell, float) and math.isinf(cell):
        return "Infinity" if cell > 0 else "-Infinity"
    return cell


def inert(cell: Cell) -> Cell:
    """A spreadsheet would run text such as `=A1`, and shows it as it is after an apostrophe."""
    if isinstance(cell, str) and FORMULA.match(cell) and not SIGNED_NUMBER.fullmatch(cell):
        return "'" + cell
    return plain(cell)


def write(rows: sqlite3.Cursor, form: str, output: TextIO) -> None:
    names = [column[0] for column in rows.description]
    if form == "csv":
        writer = csv.writer(output, lineterminator="\n")
        writer.writerow(map(inert, names))
        writer.writerows(map(inert, row) for row in rows)
    else:
        for row in rows:
            print(json.dumps(dict(zip(names, map(plain, row), strict=True)), ensure_ascii=False), file=output)
    output.flush()
