"""The config that the command is given."""

import json
from typing import Any

from ._reading import open_bytes
from ._report import Refusal

MOST_CONFIG_BYTES = 1 << 20

Config = dict[str, Any]


def config_text(argument: str) -> str | bytes:
    if argument.lstrip().startswith("{"):
        return argument
    with open_bytes(argument) as file:
        data = file.read(MOST_CONFIG_BYTES + 1)
    if len(data) > MOST_CONFIG_BYTES:
        raise Refusal(f"{argument} is larger than the limit for a config, 1 MiB. The CSV file comes first.")
    return data


def read_config(argument: str | None) -> Config:
    """Before the file, so that a slip shows at once."""
    try:
        config = json.loads(config_text(argument or "{}"))
    except UnicodeError:
        raise Refusal(f"{argument} is not UTF-8. Save it so.") from None
    except (ValueError, RecursionError) as error:
        raise Refusal(f"the config is not valid JSON: {error}") from None
    if not isinstance(config, dict):
        raise Refusal('the config is not a JSON object, such as {"time_field": "ts"}')
    return config


def as_json(config: Config) -> str:
    return json.dumps(config, ensure_ascii=False, separators=(",", ":"))
