"""What the cookbook says beyond the tables that `test_manual.py` checks."""

import re

from harness import ROOT

PAGE = (ROOT / "docs/cookbook.md").read_text()
BLOCK = re.compile(r"^```sql\n(.*?)^```", re.MULTILINE | re.DOTALL)


def test_the_control_chart_as_a_stream_follows_its_studies(db):
    (body,) = (body for body in BLOCK.findall(PAGE) if "'control'" in body)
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
