"""One form for the values of both engines."""

import json
import math
from datetime import date, datetime, timezone
from decimal import Decimal
from uuid import UUID


def time_text(moment: datetime) -> str:
    """A time as Windrow writes it in SQLite: in UTC, with a fraction only where needed."""
    if moment.tzinfo:
        moment = moment.astimezone(timezone.utc).replace(tzinfo=None)
    micros = moment.microsecond
    return moment.isoformat(" ", "microseconds" if micros % 1000 else "milliseconds" if micros else "seconds")


def normalise(value):
    """Maps a value to what the other engine would return for it; tests/README.md has the table."""
    match value:
        case bool():
            return int(value)
        case float() if math.isnan(value):
            return None
        case Decimal() if value.is_finite() and value.as_tuple().exponent >= 0:
            return int(value)
        case datetime():
            return time_text(value)
        case date() | UUID():
            return str(value)
        case list():
            return [normalise(item) for item in value]
        case dict():
            return {key: normalise(item) for key, item in value.items()}
        case str() if value.startswith(("[", "{")):
            try:
                return normalise(json.loads(value))
            except (ValueError, RecursionError):
                return value
    return value


def exact(value):
    """A form in which `==` also tells 1 from 1.0 and 0.0 from -0.0."""
    match value:
        case float():
            return ("double", repr(value))
        case list() | tuple():
            return [exact(item) for item in value]
        case dict():
            return {key: exact(item) for key, item in value.items()}
    return value
