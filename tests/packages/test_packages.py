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
ELF_MACHINE_AT, S390 = 18, b"\x16\x00"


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
    assert (directory / "LICENSE-MIT").exists() and (directory / "config.schema.json").exists()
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
    command = [python, "-I", "-m", "windrow"]
    file = "t;v;flag\n1;1;no\n2;2;yes\n3;4;yes\n"
    windows = run([*command, "view", "-", json.dumps(config(CYCLE))], file, cwd=directory).stdout
    assert [line.split(",")[1] for line in windows.splitlines()] == ["sum", "3", "4"]
    assert "fields" in json.loads(run([*command, "schema"], cwd=directory).stdout)["properties"]
    return python


def test_wheel(tmp_path):
    wheel = package(f"windrow-{VERSION}-py3-none-*.whl")
    python = check_with_pip(wheel, tmp_path)

    foreign = shutil.copy(wheel, tmp_path / f"windrow-{VERSION}-py3-none-linux_s390x.whl")
    assert "not a supported wheel" in run([python, "-m", "pip", "install", foreign], check=False).stderr

    # As if the folder had been copied from another machine.
    (site,) = tmp_path.glob("venv/lib/*/site-packages")
    (site / f"windrow-{VERSION}.dist-info/WHEEL").write_text("Tag: py3-none-linux_s390x\n")
    with open(site / "windrow/windrow.so", "r+b") as library:
        library.seek(ELF_MACHINE_AT)
        library.write(S390)
    failure = run([python, "-I", "-m", "windrow", "view", "-"], "", check=False, cwd=tmp_path).stderr
    assert failure.startswith("windrow: this Windrow package is built for linux_s390x")


def test_npm(tmp_path):
    """better-sqlite3 is compiled against Node's own headers, and unoptimised, which takes half a minute."""
    compiling = {
        "npm_config_build_from_source": "true",
        "npm_config_nodedir": str(Path(run(["node", "--print", "process.execPath"]).stdout).parents[1]),
        **dict.fromkeys(["CFLAGS", "CXXFLAGS"], "-O0"),
        "JOBS": "2",
    }
    manifest = {"private": True, "allowScripts": {"better-sqlite3": True}}
    (tmp_path / "package.json").write_text(json.dumps(manifest))
    others = ["better-sqlite3@12", "@types/better-sqlite3@7", "@types/node@20", "typescript@5"]
    install = ["npm", "install", package(f"windrow-{VERSION}-*.tgz"), *others]
    run(install, cwd=tmp_path, env={**os.environ, **compiling})

    (tmp_path / "job.mts").write_text(f"""
import Database from "better-sqlite3";
import {{ load, loadablePath }} from "windrow";

const db = new Database(":memory:");
load(db);
db.exec({json.dumps(JOB)});
db.prepare("SELECT wr_create_stream('s', 'r', ?)").get(JSON.stringify({json.dumps(config(CYCLE))}));
db.prepare("INSERT INTO r VALUES (?, ?, 0)").run(0, 10);
db.prepare("SELECT wr_refresh('s')").get();
console.log(db.prepare("SELECT sum FROM s ORDER BY t").pluck().all().join());
db.exec("DELETE FROM r WHERE t = 0");
new Database(":memory:").loadExtension(loadablePath());
for (const row of db.prepare<[], unknown[]>({json.dumps(QUERY)}).raw().all()) console.log(row.join("|"));
// @ts-expect-error
() => load("plant.db");
""")
    run(
        ["node_modules/.bin/tsc", "--strict", "--skipLibCheck", "--module", "node20", "job.mts"], cwd=tmp_path
    )
    printed = run(["node", "job.mjs"], cwd=tmp_path).stdout
    assert printed.splitlines()[0] == "13,4"
    assert_cycles(printed)

    installed = tmp_path / "node_modules/windrow"
    assert (installed / "config.schema.json").exists() and (installed / "LICENSE-MIT").exists()
    run(["npm", "pkg", "set", "cpu[0]=s390x"], cwd=installed)
    assert "built for linux s390x" in run(["node", "job.mjs"], check=False, cwd=tmp_path).stderr
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "package.json").write_text("{}")
    foreign = run(["npm", "pack", "--silent", installed], cwd=elsewhere).stdout.strip()
    assert "EBADPLATFORM" in run(["npm", "install", f"./{foreign}"], check=False, cwd=elsewhere).stderr


@pytest.mark.timeout(1800)
def test_pip_install_from_git(tmp_path):
    """The build is not optimised, which would take several times as long."""
    quick = {"CARGO_PROFILE_RELEASE_OPT_LEVEL": "0", "CARGO_PROFILE_RELEASE_LTO": "off"}
    check_with_pip(f"git+{ROOT.as_uri()}", tmp_path, CARGO_TARGET_DIR=str(tmp_path / "target"), **quick)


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
