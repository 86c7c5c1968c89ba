"""After one refresh, what 0.1.1 stored in SQLite no longer holds on to the columns that it does not read."""

import gzip

import pytest

from harness import Sqlite

from .test_types_upgrade import SAMPLES


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_an_unused_column_can_be_dropped(tmp_path, kind):
    (tmp_path / "old.db").write_bytes(gzip.decompress((SAMPLES / "sqlite.db.gz").read_bytes()))
    old = Sqlite(tmp_path / "old.db")
    for name in old.column("SELECT name FROM wr_list() WHERE name <> ?", f"mark_{kind}"):
        old.execute("SELECT wr_drop(?)", name)
    application = old.connect(load=False)
    assert "_wr_" in application.error("ALTER TABLE r DROP COLUMN state")
    old.execute("SELECT wr_refresh()")
    application.execute("ALTER TABLE r DROP COLUMN state; INSERT INTO r (t, mark) VALUES (4, '9')")
    old.execute("SELECT wr_refresh()")
    assert old.value(f"SELECT x FROM mark_{kind}") == (5 + 7 + 9) / 3
    old.close()
