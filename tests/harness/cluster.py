"""Throw-away PostgreSQL clusters that listen on a private Unix socket and nowhere else."""

import contextlib
import itertools
import os
import pwd
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

from .paths import PG_CONFIG, STAGE
from .postgres import Postgres
from .process import cap_memory, run

# conda-forge's server cannot be moved, so tools/test-engine.sh has the files added to its own copy of that.
IN_PLACE = "WINDROW_INSTALL_IN_PLACE" in os.environ
PORT = 5432  # Only a part of the socket's name.
SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "fsync": "off",
    "jit": "off",
    "timezone": "UTC",
    "dynamic_shared_memory_type": "mmap",
}


def _server_account() -> dict:
    """The arguments that make a child process another user: PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _environment() -> dict:
    """Without the settings that could point a client at another server or change an error's text."""
    return {k: v for k, v in os.environ.items() if not k.startswith("PG") and k != "RUST_BACKTRACE"}


class Installation:
    """A private mirror of the PostgreSQL installation, with the staged extension added.

    The server finds its libraries and extensions relative to its own executable, so a copy of that
    among links to the rest loads Windrow without anything being installed.
    """

    def __init__(self, stage: Path = STAGE):
        assert (stage / "windrow.control").exists(), f"{stage} holds no extension: run `make all`"
        self.root = Path(tempfile.mkdtemp(prefix="windrow-"))
        self.root.chmod(0o755)
        self.programs, libraries, share = map(
            Path, run([PG_CONFIG, "--bindir", "--pkglibdir", "--sharedir"]).stdout.splitlines()
        )
        self.extensions = self._mirror(share / "extension")
        self.libraries = self._mirror(libraries)
        self._mirror(share)
        self.server = self._mirror(self.programs) / "postgres"
        if not IN_PLACE:
            self.server.unlink()
            shutil.copy(self.programs / "postgres", self.server)
        for file in stage.iterdir():
            self.add(file)

    def add(self, file: Path) -> None:
        """Adds a library, control file or script."""
        target = (self.libraries if file.suffix == ".so" else self.extensions) / file.name
        # In place, another worker's server may be reading it.
        copy = target.with_name(f"{file.name}.{os.getpid()}")
        shutil.copyfile(file, copy)
        copy.chmod(0o755)
        copy.replace(target)

    def has_extension(self, name: str) -> bool:
        return (self.extensions / f"{name}.control").exists()

    def run(self, program: str, *arguments, **options):
        return run([self.programs / program, *arguments], env=_environment(), **options)

    def remove(self) -> None:
        shutil.rmtree(self.root)

    def _mirror(self, directory: Path) -> Path:
        if IN_PLACE:
            return directory
        mirror = self.root / directory.relative_to("/")
        mirror.mkdir(parents=True, exist_ok=True)
        for entry in directory.iterdir():
            if not (mirror / entry.name).exists() and not entry.name.startswith("windrow"):
                (mirror / entry.name).symlink_to(entry)
        return mirror


class Cluster:
    """A running server. `host` is its socket's directory, and the superuser is `postgres`."""

    port = PORT

    def __init__(self, installation: Installation, settings: dict | None = None, standby_of=None):
        self.installation = installation
        self.directory = Path(tempfile.mkdtemp(prefix="pg-", dir=installation.root))
        self.host = str(self.directory)
        self.data = self.directory / "data"
        self._names = (f"test_{number}" for number in itertools.count())
        self._settings = {**SETTINGS, "unix_socket_directories": self.host, **(settings or {})}
        if account := _server_account():
            os.chown(self.directory, account["user"], account["group"])
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        program = "initdb"
        if standby_of:
            program, options = "pg_basebackup", ["-d", standby_of.address("postgres"), "-RN", "-c", "fast"]
        installation.run(program, "-D", self.data, *options, cwd=self.directory, **account)
        self.start()

    def address(self, database: str, user: str = "postgres") -> str:
        return f"host={self.host} port={self.port} dbname={database} user={user}"

    def connect(self, database: str = "postgres", **options) -> Postgres:
        return Postgres(self, database, **options)

    def create_database(self, options: str = "", extension: bool = True) -> Postgres:
        """A connection to a new database; `options` are those of CREATE DATABASE."""
        name = next(self._names)
        self._administer(f"CREATE DATABASE {name} {options}")
        database = self.connect(name, client_encoding="UTF8")
        if extension:
            database.execute("CREATE EXTENSION windrow")
        return database

    def drop_database(self, database: Postgres) -> None:
        database.close()
        self._administer(f"DROP DATABASE {database.name} WITH (FORCE)")

    def start(self) -> None:
        wrapper = shlex.split(os.environ.get("WINDROW_SERVER_WRAPPER", ""))
        settings = [f"--{name}={value}" for name, value in self._settings.items()]
        with open(self.directory / "log", "a") as log:
            self.process = subprocess.Popen(
                [*wrapper, self.installation.server, "-D", self.data, *settings],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.directory,
                env=_environment(),
                **_server_account(),
            )
        self._admin = self._connect_when_ready()

    def kill(self) -> None:
        """Ends every process of the server with SIGKILL. `start` then recovers it."""
        pid = self.process.pid
        self.process.send_signal(signal.SIGSTOP)
        for child in run(["pgrep", "-P", pid]).stdout.split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        time.sleep(0.5)  # A new server refuses to start while the old one's children hold its memory.

    def cap_memory(self, pid: int, mebibytes: int) -> None:
        """Lets one of the server's processes grow by only so much."""
        cap_memory(pid, mebibytes, **_server_account())

    def limit_file_size(self, pid: int, size: int | str) -> None:
        """Has the system refuse one of the server's processes any write beyond so many bytes of a file."""
        run(["prlimit", f"--pid={pid}", f"--fsize={size}:"], **_server_account())

    def stop(self) -> None:
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
        self._admin.close()

    def remove(self) -> None:
        self.stop()
        shutil.rmtree(self.directory)

    def log(self) -> str:
        return (self.directory / "log").read_text(errors="replace")

    def _administer(self, sql: str) -> None:
        """Runs a statement on a connection that is kept, as a new one takes a second under valgrind."""
        try:
            self._admin.execute("SELECT")
        except psycopg.OperationalError:  # A crash has ended every connection.
            self._admin = self._connect_when_ready()
        self._admin.execute(sql)

    def _connect_when_ready(self) -> psycopg.Connection:
        deadline = time.monotonic() + 120
        while True:
            try:
                return psycopg.connect(self.address("postgres"), autocommit=True)
            except psycopg.OperationalError:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise AssertionError(f"the server did not start:\n{self.log()}") from None
                time.sleep(0.05)
