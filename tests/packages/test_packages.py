"""Each package installs, runs the cycle job and reports the one version number."""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from support import CYCLE, config

from harness import ROOT, VERSION, Cluster, Installation
from harness.paths import PG_CONFIG
from harness.process import run

JOB = f"""
    CREATE TABLE r (t integer, v integer, flag boolean);
    INSERT INTO r VALUES (1, 1, false), (2, 2, true), (3, 4, true);
    SELECT wr_create_view('w', 'r', '{json.dumps(config(CYCLE))}');"""
QUERY = "SELECT sum, wr_version() FROM w ORDER BY t"


def package(pattern: str) -> Path:
    (path,) = (ROOT / "dist").glob(pattern)
    return path


def assert_cycles(printed: str) -> None:
    rows = [line.split("|") for line in printed.splitlines()[-2:]]
    assert [total for total, _ in rows] == ["3", "4"]
    assert VERSION in rows[0][1]


def test_archive(tmp_path):
    with tarfile.open(package(f"windrow-sqlite-{VERSION}-*.tar.gz")) as archive:
        archive.extractall(tmp_path)
    (directory,) = tmp_path.iterdir()
    assert (directory / "LICENSE-MIT").exists()
    assert_cycles(run(["sqlite3", "-bail"], f".load ./windrow\n{JOB}{QUERY};", cwd=directory).stdout)


def check_with_pip(requirement, directory, **environment):
    run([sys.executable, "-m", "venv", directory / "venv"])
    python = directory / "venv" / "bin" / "python"
    run([python, "-m", "pip", "install", requirement], cwd=directory, env={**os.environ, **environment})
    program = f"""
import os, sqlite3, windrow
assert windrow.__version__ == {VERSION!r}
assert os.path.isfile(windrow.loadable_path()) and windrow.loadable_path().startswith(os.getcwd())
connection = sqlite3.connect(":memory:")
windrow.load(connection)
try:
    connection.load_extension(windrow.loadable_path())
    raise SystemExit("loading is still switched on")
except sqlite3.OperationalError:
    connection.executescript({JOB!r})
for row in connection.execute({QUERY!r}):
    print(*row, sep="|")
"""
    assert_cycles(run([python, "-I", "-"], program, cwd=directory).stdout)


def test_wheel(tmp_path):
    check_with_pip(package(f"windrow-{VERSION}-py3-none-*.whl"), tmp_path)


@pytest.mark.timeout(1800)
def test_pip_install_from_git(tmp_path):
    check_with_pip(f"git+{ROOT.as_uri()}", tmp_path, CARGO_TARGET_DIR=str(tmp_path / "target"))


def test_deb(tmp_path):
    """dpkg works in a root of its own, with a copy of the system's list of packages to check Depends."""
    deb = package(f"postgresql-*-windrow_{VERSION}_*.deb")
    root, stage = tmp_path / "root", tmp_path / "stage"
    (root / "var/lib/dpkg").mkdir(parents=True)
    shutil.copy("/var/lib/dpkg/status", root / "var/lib/dpkg")
    dpkg = [
        "dpkg",
        f"--root={root}",
        f"--log={tmp_path / 'log'}",
        "--force-not-root,bad-path",
        "--no-triggers",
    ]
    run([*dpkg, "--install", deb])

    libraries, share = run([PG_CONFIG, "--pkglibdir", "--sharedir"]).stdout.split()
    shutil.copytree(f"{root}{share}/extension", stage)
    shutil.copy(f"{root}{libraries}/windrow.so", stage)
    installation = Installation(stage)
    cluster = Cluster(installation)
    try:
        db = cluster.create_database()
        assert db.value("SELECT extversion FROM pg_extension WHERE extname = 'windrow'") == VERSION
        assert_cycles(db.shell(f"{JOB}{QUERY};").stdout)
        db.execute("DROP EXTENSION windrow CASCADE")
        db.close()
    finally:
        cluster.remove()
        installation.remove()

    run([*dpkg, "--purge", deb.name.split("_")[0]])
    assert not (root / "usr").exists()
