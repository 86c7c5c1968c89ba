"""The config's JSON Schema, under a real validator, against the manual and against the parser."""

import copy
import json
import re

import pytest
from jsonschema import Draft7Validator
from support import SIMPLE, config, create_stream, field, select, tumbling

from harness import ROOT

SCHEMA = json.loads((ROOT / "python/windrow/config.schema.json").read_text())
VALIDATOR = Draft7Validator(SCHEMA)
# What the parser says of a config's shape, as opposed to what a text in it means.
WRONG_SHAPE = re.compile(
    r'unknown (key|value|function)|the key "\w+" is missing|expected .*, found| one of "'
)
BEYOND_A_SCHEMA = re.compile(
    r"a duration above 0|100 ms or more|one signal or more|this is a tag|"
    r'lookups\.\w+: the key "from" is missing'
)


def configs_in_the_manual() -> list[tuple[str, dict]]:
    found = []
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("sql/**/*.sql"))]:
        text = page.read_text()
        in_sql = re.findall(
            r"wr_(?:create_view|create_stream|replace|rebuild|reset|distribute)\([^{;()]*'(\{(?:[^']|'')*\})'",
            text,
        )
        blocks = re.findall(r'^```(?:json|text \S+\.json)\n(\{[^`]*"fields"[^`]*)^```', text, re.MULTILINE)
        texts = [*(literal.replace("''", "'") for literal in in_sql), *blocks]
        found += [(page.name, json.loads(text)) for text in texts]
    return found


def faults(config: dict) -> list[str]:
    return [f"{error.json_path}: {error.message}" for error in VALIDATOR.iter_errors(config)]


def test_it_is_a_schema_and_describes_each_key():
    Draft7Validator.check_schema(SCHEMA)
    assert all(shape["description"] for shape in SCHEMA["properties"].values())


def test_the_manuals_configs_pass():
    configs = configs_in_the_manual()
    assert len(configs) > 50
    assert [(page, faults(config)) for page, config in configs if faults(config)] == []


RIGHT = [
    config(tumbling(60), field("AVG", "v"), partition_by="v", emit_window="When_Complete"),
    config(tumbling(60, origin=None), field("count", filter=None), boundary_field=None, missing=-1),
    {"time_field": "t", "window": None, "boundary_field": "v", "fields": [field("duration")]},
    config(tumbling(60), allowed_lateness=60, lateness_of="window"),
    {**config(tumbling(60)), "$schema": "./config.schema.json"},
]
WRONG = [
    {"fields": [field("count")]},
    config(tumbling(60), boundary_field="v"),
    config(tumbling(60), partion_by=["v"]),
    config(tumbling(60, gap=5)),
    config(tumbling(60), lateness_of="partition"),
    config({"type": "count", "size": "1 hour"}),
    config(tumbling(60), field("sum")),
    config(tumbling(60), field("sum", "v", expression="v")),
    config(tumbling(60), field("sum", "v", q=0.5)),
    config(tumbling(60), field("quantile", "v", q=95)),
    config(tumbling(60), field("time_in_state", "v", method="linear")),
    {**config(tumbling(60)), "$schema": 7},
]


@pytest.mark.parametrize("right", RIGHT)
def test_both_take(db, right):
    db.create_table("r", SIMPLE, [(1, 1)])
    assert faults(right) == [] and len(select(db, right)) <= 1


@pytest.mark.parametrize("wrong", WRONG)
def test_both_refuse(sqlite, wrong):
    sqlite.create_table("r", SIMPLE, [])
    assert faults(wrong) and "$" in sqlite.error("SELECT wr_create_view('w', 'r', ?)", wrong)


def test_a_draft_keeps_the_schemas_address_and_a_frozen_stream_may_change_it(db):
    db.create_table("r", SIMPLE, [(1, 1), (1000, 2)])
    first = {**config(tumbling(60), allowed_lateness=0), "$schema": "a.json"}
    assert db.value("SELECT wr_draft('r', ?)", first)["$schema"] == "a.json"
    create_stream(db, first)
    db.execute("SELECT wr_refresh('s')")
    db.execute("SELECT wr_rebuild('s', ?)", {**first, "$schema": "b.json"})
    assert db.column("SELECT sum FROM s ORDER BY t") == [1, 2]


def members(value, path=()):
    """The path of each member, with the words that decide what it may be."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield (*path, key), value.get("function") or (path == ("window",) and value["type"])
            yield from members(member, (*path, key))
    elif isinstance(value, list):
        for at, element in enumerate(value):
            yield from members(element, (*path, at))


def spoiled(config: dict, path: tuple):
    """The config without a member, with its key mistyped, and with values of other types."""
    for value in ["absent", "mistyped", None, True, 2.5, "word", [], {}]:
        parent = changed = copy.deepcopy(config)
        for step in path[:-1]:
            parent = parent[step]
        original = parent.pop(path[-1])
        if value == "mistyped":
            parent[path[-1] + "x"] = 1 if original is None else original
        elif value != "absent":
            parent[path[-1]] = value
        yield changed


def test_it_agrees_with_the_parser_on_spoiled_configs(sqlite):
    """Each kind of member in the manual is spoiled once. The parser runs before the source is read."""
    sqlite.create_table("r", {"unrelated": "text"}, [])
    seen, disagreements = set(), []
    for _, original in configs_in_the_manual():
        for path, context in members(original):
            place = (path[0], len(path), path[-1], context)
            if place in seen:
                continue
            seen.add(place)
            whole = copy.deepcopy(original)
            if path[0] == "fields" and len(path) > 1:
                whole["fields"], path = [whole["fields"][path[1]]], ("fields", 0, *path[2:])
            else:
                whole["fields"] = [field("count", to="counted")]
            for changed in spoiled(whole, path):
                said = sqlite.error("SELECT wr_create_view('w', 'r', ?)", changed).message
                is_misshapen = bool(WRONG_SHAPE.search(said))
                if VALIDATOR.is_valid(changed) == is_misshapen and not BEYOND_A_SCHEMA.search(said):
                    disagreements.append((path, said, faults(changed)))
    assert len(seen) > 100 and not disagreements, disagreements
