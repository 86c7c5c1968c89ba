"""The harness must fail when it should, or no other test means anything."""

import pytest

from harness import exact, slt


def test_values_come_back_alike_from_both_engines(db):
    columns = {"t": "time", "x": "double", "n": "integer", "s": "text", "f": "flag", "b": "bytes"}
    row = ("2024-01-01 00:00:00.500", 0.1 + 0.2, 2**63 - 1, "it's?", True, b"\0\xff")
    db.create_table("t", columns, [row])
    assert exact(db.rows("SELECT * FROM t WHERE s = 'it''s?' AND x = ?", 0.1 + 0.2)) == exact([row])


@pytest.mark.parametrize(
    "record",
    [
        "query\nSELECT CAST(1 AS double precision)\n----\n1",
        "query\nSELECT CAST(1 AS double precision) / 3\n----\n0.333333333333333",
        "query\nSELECT 1\n----\n1\n1",
        "statement ok\nSELECT missing",
        "statement error anything\nSELECT 1",
        "statement error another\nSELECT missing",
        "statement warning anything\nSELECT 1",
        "onlyif mysql\nstatement ok\nSELECT 1",
    ],
)
def test_a_wrong_record_fails(sqlite, tmp_path, record):
    (tmp_path / "wrong.slt").write_text(record)
    with pytest.raises(AssertionError, match="wrong.slt:1"):
        slt.run_file(sqlite, tmp_path / "wrong.slt")
