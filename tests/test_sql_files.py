"""Runs tests/sql/*.slt on both engines."""

import pytest

from harness import ROOT, slt


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "sql").glob("*.slt")), ids=lambda path: path.stem)
def test_file(db, path):
    slt.run_file(db, path)
