"""Seeded random histories of what a PostgreSQL administrator does, between writes and refreshes.

After each round the stream equals the model and its view, or an error names a fix that works.
WINDROW_SEED picks other histories.
"""

import os
import random
import signal

import pytest
from scenarios import BASIC, NOT_DOWN, TIMES, WINDOWS, Readings
from support import assert_sound, create_view, objects, wait_for

from harness import Cluster, Postgres

from .history import History

SEED = os.environ.get("WINDROW_SEED", "")
ISOLATIONS = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]
WRITTEN = list(Readings(0).columns)
IDS_IN_A_PARTITION = 16


def bounds(number: int) -> str:
    return f"FOR VALUES FROM ({number * IDS_IN_A_PARTITION}) TO ({(number + 1) * IDS_IN_A_PARTITION})"


class Client(Postgres):
    """It partitions its table by id, and makes each partition when a row needs it."""

    def create_table(self, name, columns, rows=()):
        declared = ", ".join(f"{column} {self.TYPES.get(kind, kind)}" for column, kind in columns.items())
        self.execute(f"CREATE TABLE {name} ({declared}) PARTITION BY RANGE (id)")

    def insert(self, table, rows):
        for number in sorted({row[WRITTEN.index("id")] // IDS_IN_A_PARTITION for row in rows}):
            self.execute(f"CREATE TABLE IF NOT EXISTS r{number} PARTITION OF r {bounds(number)}")
        super().insert(f"{table} ({', '.join(WRITTEN)})", rows)


class Administration(History):
    """The connection is a superuser's, which acts as the stream's owner but for some fixes."""

    def __init__(self, cluster: Cluster, readings: Readings, config: dict):
        self.cluster, self.owner = cluster, "first"
        database = cluster.create_database()
        database.execute("GRANT CREATE ON SCHEMA public TO PUBLIC")
        database.close()
        super().__init__(self._connect(database.name), readings, config, rows=40, indexed=True)
        create_view(self.db, config)
        self.has_view = True

    def play(self, rounds: int) -> None:
        steps = [self.visit, self.lose_partition, self.edit_detached, self.truncate_twice, self.rewrite]
        steps += [self.rename_source, self.rename_column, self.rename_stream, self.disable_triggers]
        steps += [self.hand_over, self.force_row_security]
        for number in range(rounds):
            stale = self._connect(self.db.name)
            stale.execute(f"BEGIN ISOLATION LEVEL {self.rng.choice(ISOLATIONS)}; SELECT 1")
            for step in self.rng.choices(steps, k=self.rng.choice([1, 1, 2, 3])):
                self.write()
                self.steps.append(step.__name__)
                step()
                self._assert_droppable()
            self.write()
            self._refresh_from(stale)
            if number % 4 == 1:
                self.write()
                self.rng.choice([self.restore, self.crash])()
            self.db.execute(f"SET default_transaction_isolation = '{self.rng.choice(ISOLATIONS)}'")
            self.refresh()
            self._compare()
        assert_sound(self.db)

    def write(self) -> None:
        changes = [self.append, self.append, self.insert_late, self.update, self.move, self.delete]
        for change in self.rng.choices(changes, k=self.rng.randrange(3)):
            (change if self.source else self.append)()

    def visit(self) -> None:
        leave = self.rng.choice(["", "ALTER TABLE r DETACH PARTITION guest;"])
        self._run(f"""CREATE TABLE guest PARTITION OF r {bounds(1000)};
            INSERT INTO r (id, t, x) SELECT {1000 * IDS_IN_A_PARTITION}, max(t), 99 FROM r;
            {leave} DROP TABLE guest""")

    def lose_partition(self) -> None:
        number = self._partition()
        ways = ["DROP TABLE {0}", "TRUNCATE {0}", "ALTER TABLE r DETACH PARTITION {0}; DROP TABLE {0}"]
        self._run(self.rng.choice(ways).format(f"r{number}"))
        self._forget(number)

    def edit_detached(self) -> None:
        number = self._partition()
        self._run(f"""ALTER TABLE r DETACH PARTITION r{number}; UPDATE r{number} SET x = 0.5;
            ALTER TABLE r ATTACH PARTITION r{number} {bounds(number)}""")
        for row in self._rows():
            if row["id"] // IDS_IN_A_PARTITION == number:
                self.source[row["id"]] = {**row, "x": 0.5}

    def truncate_twice(self) -> None:
        number = self._partition()
        self._run(f"""BEGIN; CREATE TEMP TABLE saved ON COMMIT DROP AS TABLE r{number};
            TRUNCATE r{number}; INSERT INTO r{number} TABLE saved; SELECT wr_refresh();
            TRUNCATE r{number}; COMMIT""")
        self.model.refresh(self._rows())
        self._forget(number)

    def rewrite(self) -> None:
        ways = ["VACUUM FULL r", "VACUUM FULL s", "VACUUM FULL _wr_pending_s", "ANALYZE _wr_pending_s"]
        ways += ["ALTER TABLE r ADD luck float8 DEFAULT random(); ALTER TABLE r DROP luck"]
        self._run(self.rng.choice(ways))

    def rename_source(self) -> None:
        self._run("ALTER TABLE r RENAME TO q")
        self._double_x("q", "x")
        self._run("ALTER TABLE q RENAME TO r")

    def rename_column(self) -> None:
        column = self.rng.choice(["t", "x", "machine"])
        self._run(f"ALTER TABLE r RENAME {column} TO other")
        self._double_x("r", "other" if column == "x" else "x")
        self._assert_refused("Give the column its name back")
        self._run(f"ALTER TABLE r RENAME other TO {column}")

    def rename_stream(self) -> None:
        self._run("ALTER TABLE s RENAME TO other")
        self.write()
        self._assert_refused(fix := 'ALTER TABLE other RENAME TO "s"')
        self._run(fix)

    def disable_triggers(self) -> None:
        self._run("ALTER TABLE r DISABLE TRIGGER USER")
        self.write()
        self._run(self.rng.choice(["SELECT", "ALTER TABLE r ENABLE TRIGGER USER"]))

    def hand_over(self) -> None:
        heir = "second" if self.owner == "first" else "first"
        if self.rng.random() < 0.3:
            self._run(f"RESET ROLE; REASSIGN OWNED BY {self.owner} TO {heir}")
        else:
            first, second = self.rng.sample(["r", "s"], 2)
            self._run(f"RESET ROLE; ALTER TABLE {first} OWNER TO {heir}")
            self._double_x("r", "x")
            self._run(f"SET ROLE {self.owner}")
            self._assert_refused("give r and s one owner")
            self._run("RESET ROLE")
            for table in [second, "w", "_wr_rows_w", *self._partitions()]:
                self._run(f"ALTER TABLE {table} OWNER TO {heir}")
            self.refresh()
        self.owner = heir
        self._run(f"SET ROLE {heir}")

    def force_row_security(self) -> None:
        table = self.rng.choice(["r", "s"])
        self._run(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
        self._assert_refused(fix := f"ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY")
        self._run(fix)
        self.refresh()
        self._run(f"ALTER TABLE {table} DISABLE ROW LEVEL SECURITY")

    def restore(self) -> None:
        self.steps.append("restore")
        copy = self.cluster.create_database(extension=False)
        copy.shell(self.db.client("pg_dump").stdout)
        copy.close()
        self.cluster.drop_database(self.db)
        self.db = self._connect(copy.name)

    def crash(self) -> None:
        number, restarts = self._partition(), self._restarts()
        self._run(f"ALTER TABLE r{number} SET UNLOGGED")
        self.refresh()
        self._run("BEGIN; DELETE FROM r WHERE id % 2 = 0; SELECT wr_refresh()")
        os.kill(self.db.connection.info.backend_pid, signal.SIGKILL)
        wait_for(lambda: self._restarts() > restarts)
        self.db.close()
        self.db = self._connect(self.db.name)
        self._forget(number)

    def _connect(self, name: str) -> Client:
        client = Client(self.cluster, name)
        client.execute(f"SET ROLE {self.owner}")
        return client

    def _refresh_from(self, stale: Client) -> None:
        """A transaction that began before this round's steps may fail, but only so that it is run again."""
        before = self.db.value("SELECT watermark FROM wr_status()")
        try:
            stale.execute(f"SET ROLE {self.owner}; SELECT wr_refresh(); COMMIT")
        except stale.Error as error:
            assert error.sqlstate == "40001", f"{error}\n{self._story()}"
        stale.close()
        if self.db.value("SELECT watermark FROM wr_status()") != before:
            self.model.refresh(self._rows())

    def _restarts(self) -> int:
        return self.cluster.log().count("ready to accept connections")

    def _partitions(self) -> list[str]:
        return self.db.column(
            "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = 'r'::regclass"
        )

    def _partition(self) -> int:
        if not self.source:
            self.append()
        return self._pick()["id"] // IDS_IN_A_PARTITION

    def _forget(self, partition: int) -> None:
        self.source = {id: row for id, row in self.source.items() if id // IDS_IN_A_PARTITION != partition}

    def _double_x(self, table: str, column: str) -> None:
        self._run(f"UPDATE {table} SET {column} = {column} * 2 WHERE id % 5 = 0")
        for row in self._rows():
            if row["id"] % 5 == 0 and row["x"] is not None:
                self.source[row["id"]] = {**row, "x": row["x"] * 2}

    def _assert_refused(self, fix: str) -> None:
        failure = self.db.error("SELECT wr_refresh()")
        assert 'stream "s"' in failure and fix in failure, f"{failure}\n{self._story()}"
        self._assert_droppable()

    def _assert_droppable(self) -> None:
        self.db.execute("BEGIN; SET LOCAL ROLE NONE; SELECT wr_drop('s')")
        left = [name for name in objects(self.db) if str(name).startswith("_wr_") and name.endswith("_s")]
        assert left == [], self._story()
        self.db.execute("ROLLBACK")


@pytest.fixture(scope="module")
def own_cluster(installation):
    """A crash would end the other tests' connections."""
    cluster = Cluster(installation)
    connection = cluster.connect()
    connection.execute("CREATE ROLE first; CREATE ROLE second")
    connection.close()
    yield cluster
    cluster.remove()


@pytest.mark.parametrize("number", range(2))
@pytest.mark.parametrize("kind", ["tumbling", "sliding", "session", "cycle"])
def test_history(own_cluster, kind, number):
    rng = random.Random(f"{SEED}{kind}{number}")
    readings = Readings(rng.random(), rng.choice(list(TIMES.values())))
    settings = {"filter": NOT_DOWN} if number else {}
    config = readings.config(WINDOWS[kind], BASIC, order_by=["id"], **settings)
    history = Administration(own_cluster, readings, config)
    try:
        history.play(rounds=10)
    finally:
        history.db.close()
