"""What is particular to postgres_fdw: the wire, trees of partitions, user mappings and dumps."""

import contextlib
import json
import socket
import tempfile
import threading
from pathlib import Path

import pytest
from support import refresh

from .plant import COLUMNS, HOURLY, MACHINES, add_partition, add_server, config, readings


class Wire:
    """A Unix socket that leads to a shard's, and counts the bytes that the shard sends."""

    def __init__(self, folder, cluster):
        name = f".s.PGSQL.{cluster.port}"
        self.sent, self.target = 0, str(Path(cluster.host, name))
        self.listener = socket.create_server(str(Path(folder, name)), family=socket.AF_UNIX)
        Path(folder).chmod(0o755)
        Path(folder, name).chmod(0o777)
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with self.listener, self.listener.accept()[0] as near, socket.socket(socket.AF_UNIX) as far:
            far.connect(self.target)
            threading.Thread(target=self.copy, args=(near, far, 0), daemon=True).start()
            self.copy(far, near, 1)

    def copy(self, source, target, weight):
        with contextlib.suppress(OSError):  # Either end may go first.
            while data := source.recv(1 << 16):
                self.sent += weight * len(data)
                target.sendall(data)


@pytest.fixture
def listed(unsharded):
    """`can` and `lid` are on `a`, and `box` is on `b`."""
    db, (a, b) = unsharded.db, unsharded.shards
    db.execute(f"CREATE TABLE r ({COLUMNS}) PARTITION BY LIST (machine)")
    add_partition(db, "a", a, "FOR VALUES IN ('can', 'lid')")
    add_partition(db, "b", b, "FOR VALUES IN ('box')")
    unsharded.insert(readings(300, machines=MACHINES[:3]))
    return unsharded


def test_only_windows_cross_the_wire(foreign):
    foreign.distribute()
    foreign.db.execute("SELECT wr_create_view('pulled', 'r', ?)", HOURLY)
    with tempfile.TemporaryDirectory() as folder:
        wire = Wire(folder, foreign.shards[0].cluster)
        foreign.db.execute(f"ALTER SERVER a OPTIONS (SET host '{folder}')")

        def sent_for(name):
            before = wire.sent
            foreign.assert_right(name)
            return wire.sent - before

        sent_for("w")
        few = sent_for("w")
        foreign.insert(readings(9000, seed=1))
        assert sent_for("w") < 1.1 * few < sent_for("pulled") / 20


@pytest.mark.parametrize("kind", ["view", "stream"])
def test_a_shard_added_later(listed, kind):
    listed.distribute(HOURLY, kind)
    add_partition(listed.db, "b", listed.shards[1], "DEFAULT", "r_rest", "rest")
    listed.insert(readings(200, seed=1))
    failure = listed.db.error("SELECT * FROM w")
    assert "shard r_rest is new" in failure and "wr_distribute" in failure
    assert listed.db.value("SELECT wr_distribute('w')") == "w"
    listed.db.execute("SELECT wr_advance('w')" if kind == "stream" else "SELECT")
    listed.assert_right()
    listed.assert_right(where="machine = 'jar'")
    assert [len(parts) for parts in listed.parts()] == [1, 2]


def test_a_view_leaves_a_detached_shard_and_a_stream_stays_there(listed):
    listed.distribute(HOURLY, "stream", "s")
    listed.distribute()
    listed.db.execute("ALTER TABLE r DETACH PARTITION r_b; DELETE FROM plain WHERE machine = 'box'")
    listed.assert_right()
    assert listed.db.warnings("SELECT wr_distribute('w')") == []
    (warning,) = listed.db.warnings("SELECT wr_distribute('s')")
    (left,) = listed.parts()[1]
    assert left.startswith("s_") and left in warning and "only copy" in warning


def test_a_shard_that_is_lost_can_be_given_up(listed):
    listed.distribute()
    listed.db.execute("ALTER SERVER b OPTIONS (SET dbname 'lost')")
    assert '"b"' in listed.db.error("SELECT wr_drop('w')")
    assert all(listed.parts())
    listed.db.execute("DROP FOREIGN TABLE r_b")
    (warning,) = listed.db.warnings("SELECT wr_drop('w')")
    assert listed.parts()[0] == [] and f'{listed.parts()[1][0]}" remains' in warning


def test_parts_that_a_lost_commit_left_are_taken_over(listed):
    """As after a commit that reached the shards and not the coordinator."""
    listed.distribute(HOURLY, "stream")
    parts = listed.parts()
    listed.db.execute("DROP VIEW w, w_changes, w_rejects")
    other = config(filter="v > 0")
    assert "already exists there" in listed.db.error("SELECT wr_distribute('w', 'r', ?, 'stream')", other)
    listed.distribute(HOURLY, "stream")
    listed.db.execute("SELECT wr_advance('w')")
    listed.assert_right()
    assert listed.parts() == parts


def test_a_tree_with_plain_partitions_and_an_expression(unsharded):
    db, (a, b) = unsharded.db, unsharded.shards
    db.execute(f"""CREATE TABLE r ({COLUMNS}) PARTITION BY RANGE (lower(machine));
        CREATE TABLE near PARTITION OF r FOR VALUES FROM (MINVALUE) TO ('cap') PARTITION BY RANGE (ts);
        CREATE TABLE always PARTITION OF near DEFAULT; CREATE INDEX ON near (machine, ts);
        CREATE TABLE far PARTITION OF r DEFAULT PARTITION BY LIST (state)""")
    add_partition(db, "a", a, "FOR VALUES IN ('run')", parent="far")
    add_partition(db, "b", b, "DEFAULT", parent="far")
    unsharded.insert([*readings(500), (None, "2024-01-01 00:00Z", 1, None, False)])
    assert 'sharded by "state"' in unsharded.refusal()
    before = unsharded.objects()
    for kind in ("view", "stream"):
        unsharded.distribute(config(partition_by=["state", "machine"]), kind)
        db.execute("SELECT wr_advance('w')" if kind == "stream" else "SELECT")
        for where in ("true", "machine IN ('can', 'lid') AND state = 'idle'", "machine = 'box'"):
            unsharded.assert_right(where=where)
        db.execute("SELECT wr_drop('w'), wr_drop('expected')")
        assert unsharded.objects() == before


def test_shards_by_time_are_refused(unsharded):
    unsharded.db.execute(f"CREATE TABLE r ({COLUMNS}) PARTITION BY RANGE (ts)")
    add_partition(unsharded.db, "a", unsharded.shards[0], "DEFAULT")
    assert 'sharded by "ts"' in unsharded.refusal()
    assert "r_a is not sharded" in unsharded.refusal(source="r_a")


def test_partitions_that_cannot_serve_are_refused(listed):
    db, (a, b) = listed.db, listed.shards
    db.execute("ALTER FOREIGN TABLE r_b ALTER v OPTIONS (column_name 'w')")
    assert 'r_b that has another name for "v"' in listed.refusal()
    db.execute("ALTER FOREIGN TABLE r_b ALTER v OPTIONS (DROP column_name)")
    b.execute("ALTER TABLE readings ALTER v TYPE numeric")
    assert "numeric on the shard r_b" in listed.refusal()
    b.execute("DROP EXTENSION windrow")
    assert 'server "b" has no Windrow' in listed.refusal()
    db.execute("DROP FOREIGN TABLE r_b")
    db.execute("CREATE FOREIGN TABLE r_c PARTITION OF r DEFAULT SERVER a OPTIONS (table_name 'readings')")
    assert "two partitions on one table" in listed.refusal()
    db.execute("DROP FOREIGN TABLE r_c")
    add_server(db, "again", a)
    add_partition(db, "again", a, "DEFAULT", table="more")
    assert "one foreign server" in listed.refusal()


def test_each_shard_reads_its_own_lookup(listed):
    settings = config(lookups={"m": {"table": "machines", "on": {"name": "machine"}}}, filter="v > m.least")
    make = "CREATE TABLE machines AS SELECT * FROM (VALUES ('can', 0), ('box', 500)) AS m(name, least)"
    for db in (listed.db, listed.shards[0]):
        db.execute(make)
    failure = listed.refusal(settings)
    assert "shard r_b" in failure and "machines" in failure
    listed.shards[1].execute(make)
    listed.distribute(settings)
    listed.assert_right()


def test_the_owners_mapping_serves_every_reader(listed, role):
    db, owner, reader = listed.db, role("owner"), role("reader")
    for server, shard in zip("ab", listed.shards, strict=True):
        shard.execute(f"CREATE ROLE {owner.user} LOGIN; GRANT SELECT ON readings TO {owner.user}")
        db.execute(f"""GRANT USAGE ON FOREIGN SERVER {server} TO {owner.user};
            CREATE USER MAPPING FOR {owner.user} SERVER {server}
            OPTIONS (user '{owner.user}', password_required 'false')""")
    create = "SELECT wr_distribute('w', 'r', ?)", config(preconditions=["state <> 'secret'"])
    assert "permission denied for table r" in owner.error(*create)
    db.execute(f"GRANT SELECT ON r TO {owner.user}")
    assert "permission denied for schema public" in owner.error(*create)
    for shard in listed.shards:
        shard.execute(f"GRANT CREATE ON SCHEMA public TO {owner.user}")
    owner.execute(*create)
    assert "only the owner" in owner.error("SELECT wr_distribute('s', 'r', ?, 'stream')", HOURLY)

    assert "permission denied" in reader.error("SELECT * FROM w")
    owner.execute(f"GRANT SELECT ON w TO {reader.user}")
    assert reader.value("SELECT count(*) FROM w WHERE machine = 'can'") == 10
    for sql in ("SELECT wr_drop('w')", "SELECT wr_distribute('w')"):
        assert "only its owner" in reader.error(sql)
    assert "permission denied" in reader.error("SELECT * FROM _wr_shard0_w")
    db.execute("SELECT wr_distribute('w')")
    for shard in listed.shards:
        assert shard.column("SELECT viewowner FROM pg_views WHERE viewname ~ '^w_'") == [owner.user]

    listed.insert([("box", "2024-01-01 00:00Z", 1, "secret", False)])
    assert '"state":"secret"' in owner.error("SELECT * FROM w")
    assert "secret" not in reader.error("SELECT * FROM w")
    db.execute("ALTER SERVER b OPTIONS (SET dbname 'lost')")
    assert 'could not connect to server "b"' in reader.error("SELECT * FROM w")


def test_it_survives_renames_and_a_dump(listed, restore):
    listed.distribute(HOURLY, "stream")
    listed.db.execute("ALTER TABLE r_a RENAME TO first; ALTER VIEW w RENAME TO hourly")
    parts = listed.parts()
    listed.db = restore(listed.db)
    listed.insert(readings(10, seed=1, machines=["can"]))
    assert refresh(listed.db, "hourly") > 0
    listed.db.execute("SELECT wr_distribute('hourly'), wr_advance('hourly')")
    listed.assert_right("hourly")
    assert listed.parts() == parts


def test_the_plan_appends_the_shards_asynchronously(foreign):
    foreign.distribute()
    foreign.db.execute("""LOAD 'auto_explain'; SET auto_explain.log_min_duration = 0;
        SET auto_explain.log_nested_statements = on; SET auto_explain.log_level = notice;
        SET enable_async_append = off; SELECT * FROM w""")
    assert json.dumps(foreign.db.notices).count("Async Foreign Scan") == 2
