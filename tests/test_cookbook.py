"""The tables in the cookbook are what its queries give."""

import re

from harness import ROOT

PAGE = (ROOT / "docs/cookbook.md").read_text()
BLOCK = re.compile(r"^```(sql|text) ?(\S*)\n(.*?)^```\n(?:\n((?:\|[^\n]*\n)+))?", re.MULTILINE | re.DOTALL)


def cell(text: str):
    try:
        return float(text)
    except ValueError:
        return text.strip() or None


def test_each_recipe_gives_its_table(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    checked = 0
    for language, mark, body, table in BLOCK.findall(PAGE):
        if language == "text":
            (tmp_path / mark).write_text(body)
        elif mark == db.engine:
            db.shell(body)
        elif not mark:
            setup, query = body.rsplit("\n\n", 1)
            db.execute(setup)
            names, _, *rows = ([cell(text) for text in line.split("|")[1:-1]] for line in table.splitlines())
            found = [[value and cell(str(value)) for value in row] for row in db.rows(query)]
            assert (list(db.names(query)), found) == (names, rows)
            checked += 1
    assert checked == PAGE.count("\n## ")


def test_the_control_chart_as_a_stream_follows_its_studies(db):
    (body,) = (body for _, _, body, _ in BLOCK.findall(PAGE) if "'control'" in body)
    db.execute(body.replace("wr_create_view", "wr_create_stream"))

    def alerts():
        bodies = db.column("SELECT body FROM control_events ORDER BY event_id")
        return [(body["row"]["part"], body["row"]["verdict"]) for body in bodies]

    assert alerts() == [(6, "spread"), (11, "shift")]
    # The second study began a subgroup earlier, and found less spread: 2.114 * 2.5 is below 6.
    db.execute("UPDATE studies SET since = 11, mean_range = 2.5, center = 507 WHERE since = 16")
    assert db.value("SELECT wr_refresh('control')") == 4
    assert db.column("SELECT verdict FROM control ORDER BY part") == [None, "spread", "spread", "spread"]
    assert alerts()[2:] == [(16, "spread")]
