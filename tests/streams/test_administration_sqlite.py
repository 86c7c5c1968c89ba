"""Seeded random histories of what is done to an SQLite file, between writes and refreshes.

After each step the stream equals the model and its view, or an error names a fix that works.
WINDROW_SEED picks other histories.
"""

import os
import random
from subprocess import PIPE, Popen

import pytest
from scenarios import BASIC, NOT_DOWN, TIMES, WINDOWS, Readings
from support import assert_sound, create_view, objects

from harness import Sqlite
from harness.paths import SQLITE_LIBRARY
from harness.process import run

from .history import History

SEED = os.environ.get("WINDROW_SEED", "")
WRITTEN = list(Readings(0).columns)


class Client(Sqlite):
    """It names the columns that it writes, as an application does whose table changes."""

    def insert(self, table, rows):
        super().insert(f"{table} ({', '.join(WRITTEN)})", rows)


class SpareReadings(Readings):
    """Their table has columns that nothing reads or writes."""

    @property
    def columns(self) -> dict:
        return {**super().columns, "spare": "text", "extra": "integer"}


class Administration(History):
    def __init__(self, path, readings: Readings, config: dict):
        self.loaded, self.plain = Client(path), Client(path, load=False)
        self.names = (f"name{number}" for number in range(1000))
        super().__init__(self.loaded, readings, config, rows=40, indexed=True)
        create_view(self.db, config)
        self.has_view = True

    def play(self, rounds: int) -> None:
        steps = [self.rebuild_table, self.move_table_aside, self.rename_table, self.rename_column]
        steps += [self.add_column, self.drop_column, self.toggle_index, self.drop_triggers, self.lose_table]
        steps += [self.vacuum, self.restore, self.kill_writer]
        for _ in range(rounds):
            for step in self.rng.choices(steps, k=self.rng.choice([1, 1, 2, 3])):
                self.write()
                self.steps.append(step.__name__)
                step()
                self._assert_droppable()
            self.write()
            self.refresh()
            self._compare()
        assert_sound(self.db)

    def close(self) -> None:
        self.loaded.close()
        self.plain.close()

    def write(self) -> None:
        changes = [self.append, self.append, self.insert_late, self.update, self.move, self.delete]
        self.db = self._anyone()
        for change in self.rng.choices(changes, k=self.rng.randrange(3)):
            (change if self.source else self.append)()
        self.db = self.loaded

    def rebuild_table(self) -> None:
        """The new table may have a key, fewer columns, other values, and the old one's triggers."""
        kept = [name for name in self._columns() if name in WRITTEN or self.rng.random() < 0.7]
        copy = self._copy("r", "next", kept)
        triggers = self._triggers("sql") if self.rng.random() < 0.4 and "WITHOUT" not in copy else []
        self._migrate(f"""PRAGMA legacy_alter_table = ON; BEGIN; {copy};
            UPDATE next SET n = n + 1; DROP TABLE r; ALTER TABLE next RENAME TO r; {";".join(triggers)};
            COMMIT; PRAGMA legacy_alter_table = OFF""")
        for row in self._rows():
            self.source[row["id"]] = {**row, "n": None if row["n"] is None else row["n"] + 1}

    def move_table_aside(self) -> None:
        self._migrate(f"""PRAGMA legacy_alter_table = ON; BEGIN; ALTER TABLE r RENAME TO aside;
            {self._copy("aside", "r", self._columns())}; DROP TABLE aside; COMMIT;
            PRAGMA legacy_alter_table = OFF""")

    def rename_table(self) -> None:
        name = next(self.names)
        self._migrate(f"ALTER TABLE r RENAME TO {name}")
        self._delete_from(name, "id")
        if self.rng.random() < 0.5:
            self.refresh()
            self._compare()
        self._assert_droppable()
        self._migrate(f"ALTER TABLE {name} RENAME TO r")

    def rename_column(self) -> None:
        column, name = self.rng.choice(["t", "x", "machine", "id"]), next(self.names)
        self._migrate(f"ALTER TABLE r RENAME {column} TO {name}")
        self._delete_from("r", name if column == "id" else "id")
        if self.rng.random() < 0.5:
            assert "Give the column its name back" in self.db.error("SELECT wr_refresh('s')"), self._story()
        self._assert_droppable()
        self._migrate(f"ALTER TABLE r RENAME {name} TO {column}")

    def add_column(self) -> None:
        hiding = [name for name in ("rowid", "_rowid_", "oid") if name not in self._columns()]
        self._migrate(f"ALTER TABLE r ADD {self.rng.choice([next(self.names), *hiding[:1]])} DEFAULT 1")

    def drop_column(self) -> None:
        if spare := [name for name in self._columns() if name not in WRITTEN]:
            self._migrate(f"ALTER TABLE r DROP COLUMN {self.rng.choice(spare)}")

    def toggle_index(self) -> None:
        name, index = self.rng.choice(
            [
                ("by_machine", "INDEX by_machine ON r (machine, t)"),
                ("by_id", "UNIQUE INDEX by_id ON r (id)"),
                ("by_sum", "UNIQUE INDEX by_sum ON r (id + 1) WHERE id > 0"),
                ("waiting", "INDEX waiting ON _wr_pending_s (t)"),
            ]
        )
        if name in objects(self.db):
            self._migrate(f"DROP INDEX {name}")
            return
        self._migrate(f"CREATE {index}")
        if "UNIQUE" in index and self.source:
            row, columns = self._pick(), ", ".join(WRITTEN)
            values = columns.replace(", x,", ", 0.5,")
            self._migrate(f"REPLACE INTO r ({columns}) SELECT {values} FROM r WHERE id = {row['id']}")
            self.source[row["id"]] = {**row, "x": 0.5}

    def drop_triggers(self) -> None:
        triggers = list(zip(self._triggers("name"), self._triggers("sql"), strict=True))
        dropped = self.rng.sample(triggers, self.rng.randint(0, len(triggers)))
        self._migrate(";".join(f'DROP TRIGGER "{name}"' for name, _ in dropped))
        self.write()
        if self.rng.random() < 0.5:
            self._migrate(";".join(sql for _, sql in dropped))

    def lose_table(self) -> None:
        columns = self._columns()
        self._migrate(f"{self._copy('r', 'saved', columns)}; DROP TABLE r")
        assert "Create the table again and call wr_rebuild" in self.db.error("SELECT wr_refresh('s')")
        assert "Put it back" in self.db.error("SELECT * FROM w")
        self._assert_droppable()
        self._migrate(f"{self._copy('saved', 'r', columns)}; DROP TABLE saved")
        self._run("SELECT wr_rebuild('s')")
        self.model.refresh(self._rows())
        self._compare()

    def vacuum(self) -> None:
        self._migrate("VACUUM")

    def restore(self) -> None:
        old = self.loaded.path
        new = old.with_name(f"{next(self.names)}.db")
        self.close()
        run(self._shell(new), run([*self._shell(old), ".dump"]).stdout)
        self.loaded, self.plain = Client(new), Client(new, load=False)
        self.db = self.loaded

    def kill_writer(self) -> None:
        """Its small cache has it write to the file before it commits."""
        command = self._shell(self.loaded.path)
        work = "PRAGMA cache_size = 1; BEGIN; UPDATE r SET x = 7; DELETE FROM r WHERE id % 2;"
        work += "CREATE TABLE filler AS SELECT zeroblob(200000);"
        work += "SELECT wr_refresh();" if "-cmd" in command else ""
        with Popen(command, stdin=PIPE, stdout=PIPE, text=True) as writer:
            print(work, "SELECT 'written';", file=writer.stdin, flush=True)
            assert "written\n" in iter(writer.stdout.readline, ""), self._story()
            writer.kill()

    def _anyone(self) -> Client:
        client = self.rng.choice([self.loaded, self.plain])
        client.execute("SELECT count(*) FROM sqlite_schema")  # It has the client notice the other's changes.
        return client

    def _shell(self, path) -> list:
        return ["sqlite3", "-bail", *self.rng.choice([[], ["-cmd", f'.load "{SQLITE_LIBRARY}"']]), path]

    def _migrate(self, sql: str) -> None:
        self.steps.append(sql)
        self._anyone().execute(sql)

    def _columns(self) -> list[str]:
        return self.db.column("SELECT name FROM pragma_table_info('r')")

    def _triggers(self, column: str) -> list[str]:
        return self.db.column(f"SELECT {column} FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = 'r'")

    def _copy(self, table: str, to: str, columns: list[str]) -> str:
        """SQL that makes a table with these columns in any order, and copies the rows."""
        types = {name: self.db.TYPES.get(kind, kind) for name, kind in self.readings.columns.items()}
        key, options = self.rng.choice([("", ""), ("PRIMARY KEY", ""), ("PRIMARY KEY", "WITHOUT ROWID")])
        types["id"] += f" {key}"
        declared = ", ".join(
            f"{name} {types.get(name, '')}" for name in self.rng.sample(columns, len(columns))
        )
        names = ", ".join(columns)
        create = f"CREATE TABLE {to} ({declared}) {options}"
        return f"{create}; INSERT INTO {to} ({names}) SELECT {names} FROM {table}"

    def _delete_from(self, table: str, key: str) -> None:
        if self.source:
            number = self._pick()["id"]
            self._migrate(f"DELETE FROM {table} WHERE {key} = {number}")
            del self.source[number]

    def _assert_droppable(self) -> None:
        self.db.execute("BEGIN; SELECT wr_drop('s'); SELECT wr_drop('w')")
        assert not [name for name in objects(self.db) if name.startswith("_wr_")], self._story()
        self.db.execute("ROLLBACK")


@pytest.mark.parametrize("number", range(3))
@pytest.mark.parametrize("kind", ["tumbling", "sliding", "session", "cycle"])
def test_history(sqlite, kind, number):
    rng = random.Random(f"{SEED}{kind}{number}")
    readings = SpareReadings(rng.random(), rng.choice(list(TIMES.values())))
    settings = {"filter": NOT_DOWN} if number else {}
    config = readings.config(WINDOWS[kind], BASIC, order_by=["id"], **settings)
    history = Administration(sqlite.path, readings, config)
    try:
        history.play(rounds=12)
    finally:
        history.close()
