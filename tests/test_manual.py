"""Runs the SQL blocks of each page of the manual in order, on a fresh database."""

import re

import pytest

from harness import ROOT

BLOCK = re.compile(r"^ *```sql\b *(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"^```text (\S+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SHELL_COMMAND = re.compile(r"^[.\\][a-z]", re.MULTILINE)
PAGES = [
    page
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]
    if BLOCK.search(page.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page(db, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text()
    for name, contents in FILE.findall(text):
        (tmp_path / name).write_text(contents)
    for block in BLOCK.finditer(text):
        engine, sql = block.groups()
        line = text.count("\n", 0, block.start()) + 1
        assert engine in ("", "postgres", "sqlite", "norun"), f"{page.name}:{line}: unknown mark {engine}"
        if engine not in ("", db.engine):
            continue
        try:
            (db.shell if SHELL_COMMAND.search(sql) else db.execute)(sql)
        except (db.Error, AssertionError) as error:
            pytest.fail(f"{page.name}:{line}: {error}\n{sql}", pytrace=False)
