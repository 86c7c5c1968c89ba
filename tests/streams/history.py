"""Plays one random history to a real stream and to the model, and compares them after each refresh."""

import math
import random

from scenarios import Readings, assert_matches
from support import assert_sound, bag, create_stream, refresh, status

import model
from model import SECOND


class History:
    # Whether a view `w` has the stream's config, and must have its rows.
    has_view = False

    def __init__(self, db, readings: Readings, config: dict, rows: int, indexed: bool, batch: int = 8):
        self.db, self.readings, self.config, self.batch = db, readings, config, batch
        self.rng, self.times = readings.rng, readings.times
        self.model = model.Stream(config)
        self.source: dict[int, dict] = {}
        self.steps: list[str] = []
        # The last change of the last reset.
        self.reset_at = 0
        # A too-late row that changes again before the refresh may be listed or not.
        self.must_reject: set[int] = set()
        self.may_reject: set[int] = set()
        self.touched: set[int] = set()

        db.create_table("r", readings.columns)
        if indexed:
            db.execute("CREATE INDEX by_machine ON r (machine, t)")
        self._insert([readings.next() for _ in range(rows)])
        create_stream(db, {**config, "live": True})
        self.model.refresh(self._rows())
        self._compare()

    def play(self, rounds: int, purges: bool) -> None:
        changes = [self.append] * 4 + [self.insert_late] * 3 + [self.update] * 3
        changes += [self.move, self.delete, self.delete_range, self.roll_back]
        endings = [self.refresh] * 10 + [self.advance, self.rebuild] + [self.purge] * 2 * purges
        endings += self.further_endings()
        for _ in range(rounds):
            for change in self.rng.choices(changes, k=self.rng.choice([1, 1, 2, 5])):
                (change if self.source else self.append)()
                self._check_live()
            self.rng.choice(endings)()
            self._compare()
        assert_sound(self.db)

    def further_endings(self) -> list:
        return []

    def append(self):
        self._insert([self.readings.next() for _ in range(self.rng.randint(1, self.batch))])

    def insert_late(self):
        self._insert([self.readings.at(self._past()) for _ in range(self.rng.randint(1, 2))])

    def update(self):
        row = self._pick()
        column = self.rng.choice(["x", "n", "weight", "state", "flag", "machine"])
        value = not row["flag"] if column == "flag" else self.readings.at(0)[column]
        self._change(row, f"UPDATE r SET {column} = ? WHERE id = ?", value, row["id"])
        self.source[row["id"]] = {**row, column: value}

    def move(self):
        row, time = self._pick(), self._past()
        first_change = row["id"] not in self.touched
        sql = f"UPDATE r SET t = {self.times.argument(self.db)} WHERE id = ?"
        self._change(row, sql, self.times.stored(time, self.rng), row["id"])
        self.source[row["id"]] = {**row, "t": time}
        if first_change and self._is_present(row) and time < self.model.late_before <= row["t"]:
            self.must_reject.add(row["id"])
        if time < self.model.late_before:
            self.may_reject.add(row["id"])

    def delete(self):
        row = self._pick()
        self._change(row, "DELETE FROM r WHERE id = ?", row["id"])
        del self.source[row["id"]]

    def delete_range(self):
        first = self._pick()["id"]
        ids = range(first, first + self.rng.randint(2, 3 * self.batch))
        self._run("DELETE FROM r WHERE id BETWEEN ? AND ?", ids[0], ids[-1])
        self.must_reject -= self.touched.intersection(ids)
        self.source = {number: row for number, row in self.source.items() if number not in ids}

    def roll_back(self):
        self._run("BEGIN; DELETE FROM r WHERE id % 3 = 0; SELECT wr_refresh('s'); ROLLBACK")

    def refresh(self):
        self.steps.append("refresh")
        before = bag(self.db.rows("SELECT * FROM s"))
        written = refresh(self.db)
        after = bag(self.db.rows("SELECT * FROM s"))
        assert written == (before - after).total() + (after - before).total(), self._story()
        self.model.refresh(self._rows())

    def advance(self):
        time = self.readings.now + self.rng.randint(-20, 90) * SECOND
        self._run(f"SELECT wr_advance('s', {self.times.argument(self.db)})", self.times.shown(time))
        self.model.advance(self._rows(), time)

    def rebuild(self):
        self.refresh()
        self._run("SELECT wr_rebuild('s')")

    def purge(self):
        before = self._time_to_freeze()
        self.steps.append(f"purge {self.times.shown(before)}")
        deleted = self.db.value(
            f"SELECT wr_purge('r', {self.times.argument(self.db)})", self.times.shown(before)
        )
        self.model.freeze(self._rows(), before)
        kept = {number: row for number, row in self.source.items() if row["t"] >= before}
        assert deleted == len(self.source) - len(kept)
        self.source = kept

    def _check_live(self) -> None:
        """The live view, whole and in part, has the rows that a refresh would leave."""
        moves_with_clock = "until_now" in str(self.config) or self.config.get("hold_until") == "now"
        if moves_with_clock:
            return  # Years of empty windows lie between these rows and the clock.
        rng = random.Random(len(self.source))  # Its own, which leaves the history as it is.
        condition = f"{rng.choice(['t', 'window_end'])} {rng.choice(['>=', '<', '='])}"
        condition += f" {self.times.argument(self.db)}"
        if "machine" in self.config.get("partition_by", ()) and rng.random() < 0.5:
            condition += " AND machine = ?"
        ends = self.db.column("SELECT t FROM s") or [self.times.shown(self.readings.now)]
        values = [rng.choice(sorted(ends)), "a"][: condition.count("?")]

        def read(name):
            part = self.db.rows(f"SELECT * FROM {name} WHERE {condition}", *values)
            return bag(self.db.rows(f"SELECT * FROM {name}")), bag(part)

        live = read("s_live")
        self.db.execute("BEGIN; SELECT wr_refresh('s')")
        refreshed = read("s")
        self.db.execute("ROLLBACK")
        differences = [(a - b, b - a) for a, b in zip(live, refreshed, strict=True)]
        assert live == refreshed, f"{condition} {values}: {differences}\n{self._story()}"

    def _time_to_freeze(self) -> int:
        return self._past()

    def _past(self) -> int:
        return self.readings.past(self.rng.choice([10 * SECOND, 100 * SECOND, None]))

    def _pick(self) -> dict:
        rows = self._rows()
        return self.rng.choice(self.rng.choice([rows, rows[-20:]]))

    def _is_present(self, row: dict) -> bool:
        return model.is_present(self.config, row)

    def _rows(self) -> list[dict]:
        return list(self.source.values())

    def _insert(self, rows: list[dict]) -> None:
        stored = [self.readings.stored(row) for row in rows]
        self.steps.append(f"insert {len(rows)}: {stored[:8]}")
        self.db.insert("r", stored)
        self.source |= {row["id"]: row for row in rows}
        self.touched |= {row["id"] for row in rows}
        late = {row["id"] for row in rows if row["t"] < self.model.late_before}
        self.must_reject |= {number for number in late if self._is_present(self.source[number])}
        self.may_reject |= late

    def _change(self, row: dict, sql: str, *params) -> None:
        self._run(sql, *params)
        self.steps.append(f"  was {self.readings.stored(row)}")
        if row["id"] in self.touched:
            self.must_reject.discard(row["id"])
        self.touched.add(row["id"])

    def _run(self, sql: str, *params) -> None:
        self.steps.append(f"{sql} {params}")
        self.db.execute(sql, *params)

    def _compare(self) -> None:
        if self.has_view:
            # A view's watermark is the clock's.
            names = self.db.names("SELECT * FROM s")
            columns = ", ".join(name for name in names if name != "window_complete")
            stream, view = (bag(self.db.rows(f"SELECT {columns} FROM {name}")) for name in "sw")
            assert stream == view, self._story()
        found = status(self.db)
        for name in ("watermark", "horizon"):
            time = getattr(self.model, name)
            # PostgreSQL reports in one type, whatever the stream's.
            spellings = (
                [None] if time == -math.inf else [self.times.shown(time), Readings(0).times.shown(time)]
            )
            assert found[name] in spellings, f"{name} {found[name]}, not {spellings}\n{self._story()}"
        assert found["pending"] == 0
        assert_matches(self.db, "s", self.model.table(), self.times, self._story())
        rejected = {record["id"] for record in self.db.column("SELECT record FROM s_rejects")}
        assert self.must_reject <= rejected, f"not rejected: {self.must_reject - rejected}\n{self._story()}"
        assert rejected <= self.may_reject, f"rejected: {rejected - self.may_reject}\n{self._story()}"
        if self.config.get("allowed_lateness") == 0:
            retracted = self.db.rows(
                "SELECT * FROM s_changes WHERE change = -1 AND window_complete AND change_id > ?",
                self.reset_at,
            )
            assert not retracted, f"a complete window changed: {retracted}\n{self._story()}"
        self.steps, self.touched = [f"watermark {found['watermark']}, horizon {found['horizon']}"], set()

    def _story(self) -> str:
        return "\n".join(self.steps)
