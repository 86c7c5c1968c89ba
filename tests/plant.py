"""Random lookups and calendars for the readings of `scenarios`, and random edits of them."""

from scenarios import BASIC, MEASURES, WINDOWS, Readings
from support import field

from model import SECOND, Sql, Table
from model.tables import with_lookups

MACHINES = ("a", "b", "c", None)
STATES = ("run", "idle", "down")
COLUMNS = {"plant": ["line", "factor"], "hall": ["site"], "stop": ["reason"], "price": ["cents"]}

SCALED = Sql(
    "n * plant.factor",
    lambda row: None if None in (row["n"], row["plant.factor"]) else row["n"] * row["plant.factor"],
)
NO_STOP = Sql("stop.reason IS NULL", lambda row: row["stop.reason"] is None)
REASON = Sql("stop.reason", lambda row: row["stop.reason"])
LOOKING_UP = [
    *BASIC,
    field("sum", to="scaled", expression=SCALED),
    field("sum", "price.cents", "cost"),
    field("count", to="planned", filter=NO_STOP),
    field("max", "x", "by_reason", group_by=REASON),
    field("unique", "hall.site", "sites"),
    field("time_in_state", "stop.reason", "stopped"),
]
SHIFTS = {
    "type": "calendar",
    "on": {"machine": "machine"},
    "from": "starts",
    "until": "ends",
    "columns": ["shift"],
}
# The window, the fields and the further settings of each kind of config.
CASES = {
    "fields": (WINDOWS["tumbling"], LOOKING_UP, {}),
    "partition": (WINDOWS["cycle"], BASIC, {"partition_by": ["plant.line"], "order_by": ["id"]}),
    "chain": (WINDOWS["sliding"], LOOKING_UP, {"partition_by": ["hall.site"], "order_by": ["id"]}),
    "timed_partition": (WINDOWS["session"], BASIC, {"partition_by": ["machine", "stop.reason"]}),
    "filter": (WINDOWS["tumbling"], BASIC, {"filter": NO_STOP}),
    "runs": ({"type": "change", "fields": ["stop.reason"]}, BASIC, {}),
    "calendar": (SHIFTS, BASIC, {}),
    "calendar_empty": ({**SHIFTS, "emit_empty": True}, MEASURES, {}),
    "calendar_to_next": ({key: SHIFTS[key] for key in SHIFTS if key != "until"}, MEASURES, {}),
    "calendar_for_all": ({**SHIFTS, "on": {}, "emit_empty": True}, LOOKING_UP, {}),
    "calendar_by_lookup": ({**SHIFTS, "on": {"line": "plant.line"}}, BASIC, {"partition_by": ["plant.line"]}),
}

# With signals, `state` is one, and so are the lookups.
COST = Sql(
    "amps * price.cents",
    lambda row: None if None in (row["amps"], row["price.cents"]) else row["amps"] * row["price.cents"],
)
OVER_SIGNALS = [
    field("time_in_state", "state", filter=NO_STOP),
    field("time_in_state", "stop.reason", "stopped"),
    field("integral", to="cost", expression=COST),
    field("sum", to="sampled_cost", expression=COST),
    field("max", "amps", "by_reason", group_by=REASON),
    field("count", "price.cents", "prices"),
    field("count", to="planned", filter=NO_STOP),
    field("transitions", "price.cents"),
]
UNTIL_NOW = {"hold_until": "now"}
SIGNAL_CASES = {
    "signals_on_the_grid": (WINDOWS["tumbling_empty"], OVER_SIGNALS, {}),
    "signals_in_runs": ({"type": "change", "fields": ["stop.reason", "price.cents"]}, OVER_SIGNALS, {}),
    "signals_in_a_span": ({"type": "span", "opens": NO_STOP}, OVER_SIGNALS, {}),
    "signals_in_cycles": ({"type": "boundary", "field": "done"}, OVER_SIGNALS, {}),
    "calendar_of_signals": (SHIFTS, OVER_SIGNALS, {}),
    "calendar_of_signals_empty": ({**SHIFTS, "emit_empty": True}, OVER_SIGNALS, {}),
    "calendar_of_signals_until_now": ({**SHIFTS, "emit_empty": "until_now"}, OVER_SIGNALS, UNTIL_NOW),
    "calendar_of_signals_held": (SHIFTS, OVER_SIGNALS, UNTIL_NOW),
    "signals_held_in_runs": ({"type": "change", "fields": ["stop.reason"]}, OVER_SIGNALS, UNTIL_NOW),
}


class Plant:
    """The small tables of a database, and the same entries for the model."""

    def __init__(self, db, readings: Readings, reach: int):
        """Entries lie within `reach` seconds from the start of the readings."""
        self.db, self.readings, self.rng, self.reach = db, readings, readings.rng, reach
        self.steps: list[str] = []
        self._count = 0
        time = readings.times.column
        self.columns = {
            "machines": {"id": "integer", "machine": "text", "line": "integer", "factor": "integer"},
            "halls": {"id": "integer", "line": "integer", "site": "text"},
            "stops": {"id": "integer", "machine": "text", "starts": time, "ends": time, "reason": "text"},
            "prices": {
                "id": "integer",
                "machine": "text",
                "state": "text",
                "starts": time,
                "cents": "integer",
            },
            "shifts": {
                "id": "integer",
                "machine": "text",
                "line": "integer",
                "starts": time,
                "ends": time,
                "shift": "text",
            },
        }
        self.tables = {name: Table(name, columns=columns) for name, columns in self.columns.items()}
        for name, columns in self.columns.items():
            db.create_table(name, columns)
            self.fill(name)

    def config(self, case: str, **more) -> dict:
        window, fields, settings = (CASES | SIGNAL_CASES)[case]
        tables, machine = self.tables, {"machine": "machine"}
        lookups = {
            "plant": {"table": tables["machines"], "on": machine},
            "hall": {"table": tables["halls"], "on": {"line": "plant.line"}},
            "stop": {"table": tables["stops"], "on": machine, "from": "starts", "until": "ends"},
            "price": {"table": tables["prices"], "on": {**machine, "state": "state"}, "from": "starts"},
        }
        if window["type"] == "calendar":
            window = {**window, "table": tables["shifts"]}
        return self.readings.config(window, fields, lookups=lookups, **{**settings, **more})

    @staticmethod
    def looked_up(config: dict, rows: list[dict]) -> list[dict]:
        return [with_lookups(config, row, COLUMNS) for row in rows]

    def fill(self, name: str) -> None:
        for _ in range(self.rng.choice([4, 12, 30])):
            self.insert(name)

    def insert(self, name: str) -> None:
        entry = self._entry(name)
        if self._fits(name, entry):
            self.tables[name].entries.append(entry)
            self.steps.append(f"insert into {name}: {self._stored(entry)}")
            self.db.insert(name, [tuple(self._stored(entry).values())])

    def update(self, name: str) -> None:
        if not self.tables[name].entries:
            return
        old, other = self.rng.choice(self.tables[name].entries), self._entry(name)
        changed = self.rng.sample(list(other)[1:], self.rng.choice([1, 1, 2]))
        new = {**old, **{column: other[column] for column in changed}}
        if self._fits(name, new):
            for column in changed:
                is_time = column in ("starts", "ends")
                value = self.readings.times.argument(self.db) if is_time else "?"
                self._run(
                    f"UPDATE {name} SET {column} = {value} WHERE id = ?", self._stored(new)[column], old["id"]
                )
            old |= new

    def delete(self, name: str) -> None:
        if entries := self.tables[name].entries:
            self._run(f"DELETE FROM {name} WHERE id = ?", entries.pop(self.rng.randrange(len(entries)))["id"])

    def truncate(self, name: str) -> None:
        self._run(f"TRUNCATE {name}" if self.db.is_postgres else f"DELETE FROM {name}")
        self.tables[name].entries.clear()
        if self.rng.random() < 0.7:
            self.fill(name)

    def edit(self, names: list[str]) -> None:
        ways = [self.insert] * 3 + [self.update] * 5 + [self.delete] * 2 + [self.truncate]
        self.rng.choice(ways)(self.rng.choice(names))

    def _run(self, sql: str, *params) -> None:
        self.steps.append(f"{sql} {params}")
        self.db.execute(sql, *params)

    def _entry(self, name: str) -> dict:
        rng = self.rng
        self._count += 1
        start = self.readings.start + rng.randint(-30, self.reach) * SECOND
        length = rng.choice([0, 5, 20, 20, 60, 60, self.reach // 3, None if rng.random() < 0.3 else 40])
        values = {
            "id": self._count,
            "machine": rng.choice([*MACHINES, "unused"]),
            "line": rng.choice([1, 2, 3, 3, None]),
            "factor": rng.choice([2, 3, 10, None]),
            "site": rng.choice(["north", "south", None]),
            "state": rng.choice(STATES),
            "starts": start,
            "ends": None if length is None else start + length * SECOND,
            "reason": rng.choice(["lunch", "cleaning", "training", None]),
            "cents": rng.randrange(100),
            "shift": rng.choice(["early", "late", "night", None]),
        }
        return {column: values[column] for column in self.columns[name]}

    def _fits(self, name: str, entry: dict) -> bool:
        """Whether an entry is good, and can be told from the others."""
        if entry.get("ends") is not None and entry["ends"] < entry["starts"]:
            return False
        key = [column for column in ("machine", "state", "starts") if column in entry] or ["line"]
        others = [other for other in self.tables[name].entries if other["id"] != entry["id"]]
        return name == "shifts" or all(any(other[part] != entry[part] for part in key) for other in others)

    def _stored(self, entry: dict) -> dict:
        times = {name: entry[name] for name in ("starts", "ends") if entry.get(name) is not None}
        return {**entry, **{name: self.readings.times.stored(time, self.rng) for name, time in times.items()}}
