"""The manual's recipe for OEE: on its own rows, and on a simulated plant beside a count minute by minute."""

import random
import re
from collections import defaultdict
from datetime import datetime, timedelta
from fractions import Fraction
from itertools import pairwise

import pytest
from support import assert_sound
from test_charts import assert_pictured
from test_manual import cell

from harness import ROOT

BLOCK = re.compile(r"^```sql[^\n]*\n(.*?)^```\n(?:\n((?:\|[^\n]*\n)+))?", re.MULTILINE | re.DOTALL)
BLOCKS = BLOCK.findall((ROOT / "docs/oee.md").read_text())
SCHEMA, CREATION, PICTURE = BLOCKS[0][0], BLOCKS[2][0].split("\n\n")[0], BLOCKS[-1][0]
TAGS = ["running", "code", "parts", "rejects"]
# Each machine's chance of a breakdown in a minute, and its best share of the ideal rate.
MACHINES = {"filler": (1 / 2000, 1), "labeller": (1 / 1200, 0.89), "press": (1 / 600, 0.77)}
SHIFT, END = 480, 30 * 480


def alerts(db):
    return [body["row"] for body in db.column("SELECT body FROM oee_events ORDER BY event_id")]


def test_the_page_gives_its_tables(db):
    for body, table in BLOCKS:
        if not table:
            db.execute(body)
            continue
        setup, query = body.rsplit("\n\n", 1)
        db.execute(setup)
        _, _, *rows = ([cell(text) for text in line.split("|")[1:-1]] for line in table.splitlines())
        assert [[cell(str(value)) for value in row] for row in db.rows(query)] == rows
    assert [row["shift"] for row in alerts(db)] == ["late"]
    assert_sound(db, "oee")


def test_the_readme_has_the_same_config():
    assert CREATION in (ROOT / "README.md").read_text()


def at(minute: int) -> str:
    return str(datetime(2024, 3, 4, 6) + timedelta(minutes=minute))


class Plant:
    """What the machines did. Times are minutes, and the counters here never wrap."""

    def __init__(self):
        self.rng = random.Random(1)
        self.ideal = {101: 3, 102: 4, 103: 2.5}
        self.shifts = [[["early", "late", "night"][n % 3], n * SHIFT, (n + 1) * SHIFT] for n in range(30)]
        self.stops = [(name, start + 240, start + 270) for name in MACHINES for _, start, _ in self.shifts]
        # Each has a machine, a tag, a minute, and a value or None for a bad one.
        self.samples = [sample for name in MACHINES for sample in self._run(name)]

    def _run(self, name):
        rng, last, down_until, code, parts, rejects = self.rng, {}, 0, 101, 50_000, 65_000
        chance, pace = MACHINES[name]
        for minute in range(END + 1):
            if rng.random() < chance:
                down_until = minute + rng.randint(10, 70)
            if rng.random() < 1 / 700:
                code = rng.choice(list(self.ideal))
            running = int(minute >= down_until and not 240 <= minute % SHIFT < 270)
            counts = minute in (0, END) or rng.random() < 1 / 25
            for tag, value in zip(TAGS, (running, code, parts, rejects), strict=True):
                if counts if tag in TAGS[2:] else last.get(tag) != value:
                    is_bad = tag == "parts" and 0 < minute < END and rng.random() < 0.03
                    yield name, tag, minute, None if is_bad else value
                last[tag] = value
            made = running * int(60 / self.ideal[code] * pace * rng.uniform(0.9, 1) + rng.random())
            parts, rejects = parts + made, rejects + (made > 0 and rng.random() < 0.4)

    def store(self, db, samples):
        ids = {pair: n for n, pair in enumerate((name, tag) for name in MACHINES for tag in TAGS)}
        if not db.value("SELECT count(*) FROM tags"):
            db.insert("tags", [(n, *pair) for pair, n in ids.items()])
            db.insert("products", list(self.ideal.items()))
            db.insert("shifts", [(name, at(start), at(end)) for name, start, end in self.shifts])
            db.insert(
                "planned_stops", [(name, at(start), at(end), "break") for name, start, end in self.stops]
            )
        rows = [
            (ids[name, tag], at(minute), (value or 0) % 65536, 0 if value is None else 192)
            for name, tag, minute, value in sorted(samples, key=lambda sample: sample[2])
        ]
        db.insert("history", rows)

    def figures(self, samples) -> dict:
        """For each machine and shift's start: availability, performance, quality and OEE."""
        series = defaultdict(list)
        for name, tag, minute, value in sorted(samples, key=lambda sample: sample[2]):
            if value is not None:
                series[name, tag].append((minute, value))
        figures = {}
        for name in MACHINES:
            # A state in each minute, and what a counter added in it.
            running, code = (
                [a for (t, a), (u, _) in pairwise([*series[name, tag], (END, 0)]) for _ in range(t, u)]
                for tag in TAGS[:2]
            )
            parts, rejects = (
                [
                    Fraction(b - a, u - t)
                    for (t, a), (u, b) in pairwise(series[name, tag])
                    for _ in range(t, u)
                ]
                for tag in TAGS[2:]
            )
            stopped = {
                minute for own, start, end in self.stops if own == name for minute in range(start, end)
            }
            for _, start, end in self.shifts:
                planned = [minute for minute in range(start, end) if minute not in stopped]
                ran, made = sum(running[minute] for minute in planned), sum(parts[start:end])
                ideal = sum(parts[m] * Fraction(self.ideal[code[m]]) for m in range(start, end))
                shares = [Fraction(ran, len(planned)), ideal / (60 * ran), 1 - sum(rejects[start:end]) / made]
                shares.append(shares[0] * shares[1] * shares[2])
                figures[name, at(start)] = [float(100 * share) for share in shares]
        return figures


def check(db, expected: dict):
    rows = db.rows("SELECT machine, ts, availability, performance, quality, oee FROM oee")
    assert len(rows) == len(expected)
    assert {row[:2]: list(row[2:]) for row in rows} == {
        key: pytest.approx(figures, rel=1e-13) for key, figures in expected.items()
    }


def test_a_simulated_plant(db):
    plant = Plant()
    late = plant.rng.sample([sample for sample in plant.samples if 0 < sample[2] < END], 12)
    known = [sample for sample in plant.samples if sample not in late]
    db.execute(SCHEMA)
    plant.store(db, [sample for sample in known if sample[2] < END // 2])
    db.execute(CREATION)
    plant.store(db, [sample for sample in known if sample[2] >= END // 2])
    db.execute("SELECT wr_refresh('oee')")
    expected = plant.figures(known)
    check(db, expected)
    low = sorted(key for key, figures in expected.items() if figures[-1] < 60)
    assert low and sorted((row["machine"], row["ts"]) for row in alerts(db)) == low

    plant.store(db, late)
    db.execute("SELECT wr_refresh('oee')")
    check(db, plant.figures(plant.samples))
    annotation, query = PICTURE.strip().split("\n")
    db.execute(annotation)
    assert_pictured("oee.svg", db.value(query))

    # A handover is moved by an hour, a break is called off, and a rate is corrected.
    plant.shifts[4][2] = plant.shifts[5][1] = 5 * SHIFT + 60
    name, start, _ = plant.stops.pop(40)
    plant.ideal[102] = 3.5
    db.execute(f"""
        UPDATE shifts SET ends = '{at(5 * SHIFT + 60)}' WHERE ends = '{at(5 * SHIFT)}';
        UPDATE shifts SET starts = '{at(5 * SHIFT + 60)}' WHERE starts = '{at(5 * SHIFT)}';
        DELETE FROM planned_stops WHERE machine = '{name}' AND starts = '{at(start)}';
        UPDATE products SET ideal_seconds = 3.5 WHERE code = 102;
        SELECT wr_refresh('oee')""")
    check(db, plant.figures(plant.samples))
    assert_sound(db, "oee")
