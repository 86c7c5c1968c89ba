"""Two shard servers behind postgres_fdw, and a Citus cluster of two workers."""

import contextlib

import pytest

from harness import Cluster

from .plant import COLUMNS, Plant, add_partition, add_server, readings

CITUS = {
    "shared_preload_libraries": "citus",
    "citus.node_conninfo": "sslmode=disable",
    "citus.enable_statistics_collection": "off",
    "citus.shard_count": 4,
    "wal_level": "logical",
}


@contextlib.contextmanager
def started(installation, count, settings=None):
    with contextlib.ExitStack() as stack:
        clusters = []
        for _ in range(count):
            clusters.append(Cluster(installation, settings))
            stack.callback(clusters[-1].remove)
        yield clusters


@pytest.fixture(scope="package")
def servers(installation):
    with started(installation, 2) as clusters:
        for cluster in clusters:
            template = cluster.create_database()
            template.close()
            cluster.connect().execute(f"ALTER DATABASE {template.name} RENAME TO shard")
        yield clusters


@pytest.fixture
def unsharded(pg, servers):
    """The foreign servers `a` and `b`, and `plain`, but no `r` yet."""
    shards = [server.create_database("TEMPLATE shard", extension=False) for server in servers]
    pg.execute(f"CREATE EXTENSION postgres_fdw; CREATE TABLE plain ({COLUMNS})")
    for name, shard in zip("ab", shards, strict=True):
        add_server(pg, name, shard)
    yield Plant(pg, list(shards))
    for shard in shards:
        shard.cluster.drop_database(shard)


@pytest.fixture
def foreign(unsharded):
    unsharded.db.execute(f"CREATE TABLE r ({COLUMNS}) PARTITION BY HASH (machine)")
    for remainder, shard in enumerate(unsharded.shards):
        add_partition(
            unsharded.db, "ab"[remainder], shard, f"FOR VALUES WITH (MODULUS 2, REMAINDER {remainder})"
        )
    unsharded.insert(readings(1000))
    return unsharded


@pytest.fixture(scope="package")
def citus_nodes(installation):
    if not installation.has_extension("citus"):
        pytest.skip("Citus is not installed in this PostgreSQL")
    with started(installation, 3, CITUS) as clusters:
        for cluster in clusters:
            admin = cluster.connect()
            # A node reaches itself by this name, which is otherwise localhost.
            admin.execute(f"ALTER SYSTEM SET citus.local_hostname = '{cluster.host}'")
            admin.execute("SELECT pg_reload_conf()")
            admin.execute("CREATE DATABASE plant")
            cluster.connect("plant").execute("CREATE EXTENSION citus")
        coordinator = clusters[0].connect("plant")
        coordinator.execute("SELECT citus_set_coordinator_host(?, ?)", clusters[0].host, Cluster.port)
        for worker in clusters[1:]:
            coordinator.execute("SELECT citus_add_node(?, ?)", worker.host, worker.port)
        coordinator.execute(
            "CREATE SCHEMA wr; CREATE EXTENSION windrow SCHEMA wr; GRANT USAGE ON SCHEMA wr TO PUBLIC"
        )
        yield clusters


@pytest.fixture
def citus(citus_nodes):
    """Installing Citus takes seconds, so the tests share a database, and each has its schema made anew."""
    db, *workers = (node.connect("plant", options="-c search_path=works,wr") for node in citus_nodes)
    db.execute("CREATE SCHEMA works; GRANT ALL ON SCHEMA works TO PUBLIC")
    db.execute(f"CREATE TABLE plain ({COLUMNS}); CREATE TABLE r ({COLUMNS}); CREATE INDEX ON r (machine, ts)")
    db.execute("SELECT create_distributed_table('r', 'machine')")
    plant = Plant(db, workers)
    plant.insert(readings(1000))
    yield plant
    for connection in (db, *workers):
        connection.close()
    last = citus_nodes[0].connect("plant")
    last.execute("DROP SCHEMA works CASCADE")
    last.close()


@pytest.fixture(params=["foreign", "citus"])
def plant(request, installation):
    return request.getfixturevalue(request.param)
