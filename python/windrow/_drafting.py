"""`wr_draft` for a file. Nobody may look at this draft, so it must not take mistyped numbers for words."""

import json
import re
import sqlite3
from collections import defaultdict

from ._config import Config, as_json
from ._progress import clock
from ._report import Refusal
from ._tables import quote

SAMPLE_VALUES = 1000
TYPED_NUMBER = re.compile(r"[-+−–(]?[$€£]? ?\d+([\s.,'’]\d{3})*([.,]\d+)?[-)]?(\s?[%€]|\s?°[CF]?|\s\D{1,4})?")


def drafted(db: sqlite3.Connection, table: str, given: Config) -> str:
    with clock("drafting"):
        (text,) = db.execute("SELECT wr_draft(?, ?)", (table, as_json(given))).fetchone()
        draft = json.loads(text)
        columns = {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))}
        spoken_for = {
            name.strip().lower()
            for key in ("field_types", "computed", "signals")
            for name in draft.get(key, {})
        }
        for field in draft["fields"][len(given.get("fields") or []) :]:
            column = field.get("from_field")
            is_text = field["function"] == "last" and column in columns and column.lower() not in spoken_for
            if is_text and looks_like_numbers(db, table, column):
                refuse_other_text(db, table, column, draft)
    return str(text)


def looks_like_numbers(db: sqlite3.Connection, table: str, column: str) -> bool:
    query = f"SELECT {quote(column)} FROM {quote(table)} WHERE {quote(column)} <> '' LIMIT {SAMPLE_VALUES}"
    matches = [bool(TYPED_NUMBER.fullmatch(value)) for (value,) in db.execute(query)]
    return 2 * sum(matches) > len(matches)


def refuse_other_text(db: sqlite3.Connection, table: str, column: str, draft: Config) -> None:
    """A trial view gives Windrow's own reason. Codes such as 007 give none, and stay text."""
    mean = {"function": "mean", "from_field": column, "to_field": "trial_mean"}
    trial = {key: value for key, value in draft.items() if key not in ("outputs", "having", "alerts")}
    trial |= {"fields": [mean], "on_record_error": "send_to_error"}
    db.execute("SELECT wr_create_view('trial', ?, ?)", (table, as_json(trial))).fetchall()
    query = "SELECT reason FROM trial_rejects WHERE instr(reason, 'is not a number') LIMIT 1"
    reasons = db.execute(query).fetchall()
    db.execute("SELECT wr_drop('trial')").fetchall()
    if reasons:
        as_text = as_json({"field_types": {column: "text"}})
        raise Refusal(f"{reasons[0][0]} If the column holds text, give the config {as_text}.")


def summary(draft: Config) -> str:
    """Such as `mean of force; last of note, done`."""
    columns = defaultdict(list)
    for field in draft["fields"]:
        columns[field["function"]].append(field.get("from_field", "rows"))
    return "; ".join(f"{function} of {', '.join(names)}" for function, names in columns.items())
