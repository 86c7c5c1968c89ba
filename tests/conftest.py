"""The fixtures; tests/README.md describes them."""

import os
import tempfile
from pathlib import Path

import pytest

from harness import SHARED, Cluster, Installation, Sqlite
from harness.system_rules import SystemRules

# libpq would add these to the addresses that the harness gives it.
for name in [name for name in os.environ if name.startswith("PG") and name != "PG_CONFIG"]:
    del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--engine", choices=["postgres", "sqlite"], help="run only the tests of one engine")


def pytest_collection_modifyitems(config, items):
    def engine(item):
        chosen = getattr(item, "callspec", None) and item.callspec.params.get("db")
        return chosen or ("postgres" if "installation" in item.fixturenames else "sqlite")

    if wanted := config.getoption("--engine"):
        items[:] = [item for item in items if engine(item) == wanted]


@pytest.fixture(scope="session")
def installation():
    installation = Installation()
    yield installation
    installation.remove()


@pytest.fixture(scope="session")
def cluster(installation):
    cluster = Cluster(installation)
    yield cluster
    cluster.remove()


@pytest.fixture
def new_cluster(installation):
    clusters = []

    def start(settings=None, standby_of=None):
        clusters.append(Cluster(installation, settings, standby_of))
        return clusters[-1]

    yield start
    for cluster in clusters:
        cluster.remove()


@pytest.fixture(scope="session")
def template(cluster):
    database = cluster.create_database()
    database.close()
    return database.name


@pytest.fixture
def pg(cluster, template):
    database = cluster.create_database(f"TEMPLATE {template}", extension=False)
    yield database
    cluster.drop_database(database)


@pytest.fixture
def sqlite(tmp_path):
    database = Sqlite(tmp_path / "test.db")
    yield database
    database.close()


@pytest.fixture(params=["sqlite", "postgres"])
def db(request):
    return request.getfixturevalue("pg" if request.param == "postgres" else "sqlite")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the public data files are not in ../shared/data")
    return SHARED


@pytest.fixture
def role(pg):
    def connect_as_new_role(purpose):
        name = f"{purpose}_{pg.name}"
        pg.execute(f"CREATE ROLE {name} LOGIN; GRANT CREATE ON SCHEMA public TO {name}")
        return pg.connect(user=name)

    return connect_as_new_role


@pytest.fixture
def restore(request, tmp_path):
    def dump_and_restore(db):
        if db.is_sqlite:
            dump, copy = tmp_path / "dump.sql", Sqlite(tmp_path / "restored.db")
            dump.write_text(db.dot(".dump"))
            copy.dot(f".read '{dump}'")
            request.addfinalizer(copy.close)
            return copy.connect()
        copy = db.cluster.create_database(extension=False)
        request.addfinalizer(lambda: db.cluster.drop_database(copy))
        copy.shell(db.client("pg_dump").stdout)
        return copy

    return dump_and_restore


@pytest.fixture
def system_rules(monkeypatch):
    """The folder, empty at first. A server reads it if it is started after this fixture."""
    with tempfile.TemporaryDirectory(prefix="windrow-zoneinfo-") as folder:
        os.chmod(folder, 0o755)
        monkeypatch.setenv("TZDIR", folder)
        yield SystemRules(Path(folder))


@pytest.fixture
def zoned_db(db, system_rules, request):
    """As `db`, on an engine that takes `system_rules` for the system's."""
    if db.is_sqlite:
        yield db
    else:
        database = request.getfixturevalue("new_cluster")().create_database()
        yield database
        database.close()
