"""Runs the SQL blocks of each page of the manual on a fresh database, and checks the results shown."""

import re
from decimal import Decimal

import pytest

from harness import ROOT
from harness.values import normalise

BLOCK = re.compile(r"^ *```sql\b *(\w*)\n(.*?)^ *```\n(?:\n((?:\|[^\n]*\n)+))?", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"^```text (\S+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SHELL_COMMAND = re.compile(r"^[.\\][a-z]", re.MULTILINE)
PAGES = [
    page
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    if BLOCK.search(page.read_text())
]


def cell(text: str):
    """A table's cell as the harness would return it."""
    text = text.strip().strip("`")
    try:
        return float(text)
    except ValueError:
        return {"": None, "true": 1, "false": 0}.get(text, normalise(text))


def assert_gives(db, sql: str, table: str):
    """The block's last query, which starts a line, gives the table."""
    setup, _, query = f"\n{sql}".rpartition("\nSELECT ")
    if setup.strip():
        db.execute(setup)
    names, _, *rows = ([cell(text) for text in line.split("|")[1:-1]] for line in table.splitlines())
    records = db.records(f"SELECT {query}")
    found = [
        [cell(str(value)) if isinstance(value, str | Decimal) else value for value in record.values()]
        for record in records
    ]
    assert ([*db.names(f"SELECT {query}")], found) == (names, rows), (
        "the table after the block is not its result"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page(db, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text()
    for name, contents in FILE.findall(text):
        (tmp_path / name).write_text(contents)
    for block in BLOCK.finditer(text):
        engine, sql, table = block.groups()
        line = text.count("\n", 0, block.start()) + 1
        assert engine in ("", "postgres", "sqlite", "norun"), f"{page.name}:{line}: unknown mark {engine}"
        if engine not in ("", db.engine):
            continue
        try:
            if table:
                assert_gives(db, sql, table)
            else:
                (db.shell if SHELL_COMMAND.search(sql) else db.execute)(sql)
        except (db.Error, AssertionError) as error:
            pytest.fail(f"{page.name}:{line}: {error}\n{sql}", pytrace=False)
