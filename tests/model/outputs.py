"""`outputs`, `having` and `hidden`. Their `Sql` is a function of a window's row and the one before."""

from collections import defaultdict


def derive(config: dict, rows: list[dict]) -> list[dict]:
    """One partition's rows, in order, as they are shown. Each output is listed after those that it uses."""
    outputs = {
        name: entry if isinstance(entry, dict) else {"expression": entry}
        for name, entry in config.get("outputs", {}).items()
    }
    hidden = {field["to_field"] for field in config["fields"] if field.get("hidden")}
    hidden |= {name for name, entry in outputs.items() if entry.get("hidden")}
    shown = []
    for own, previous in zip(rows, [defaultdict(lambda: None), *rows], strict=False):
        row = dict(own)
        for name, entry in outputs.items():
            row[name] = entry["expression"](row, previous)
        if "having" not in config or config["having"](row, previous):
            shown.append({name: value for name, value in row.items() if name not in hidden})
    return shown
