"""The examples of docs/sharding.md, which need shards, give the results that the page shows."""

from test_manual import BLOCK, assert_gives

from harness import ROOT

BLOCKS = BLOCK.findall((ROOT / "docs/sharding.md").read_text())


def run_page(db, making_the_table: str):
    (setup,) = (sql for _, sql, _ in BLOCKS if making_the_table in sql)
    db.execute(setup)
    examples = [(sql, table) for _, sql, table in BLOCKS if table]
    assert len(examples) == 3
    for sql, table in examples:
        assert_gives(db, sql, table)


def test_with_postgres_fdw(unsharded):
    for name, shard in zip("ab", unsharded.shards, strict=True):
        shard.shell((ROOT / "sql/examples/shard.sql").read_text())
        unsharded.db.execute(f"ALTER SERVER {name} RENAME TO shard_{name}")
    run_page(unsharded.db, "CREATE FOREIGN TABLE")


def test_with_citus(citus):
    run_page(citus.db, "create_distributed_table")
