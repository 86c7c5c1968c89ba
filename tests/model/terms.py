"""What a config's values mean."""

import functools

SECOND = 1_000_000
UNITS = {"ms": 1000, "second": SECOND, "minute": 60 * SECOND, "hour": 3600 * SECOND, "day": 86400 * SECOND}


class Sql(str):
    """SQL text that carries its meaning as a Python function, as the model parses no SQL."""

    def __new__(cls, text, meaning):
        sql = super().__new__(cls, text)
        sql.meaning = meaning
        return sql

    def __call__(self, *arguments):
        return self.meaning(*arguments)


@functools.cache
def duration(spelling) -> int:
    """Microseconds, from a number of seconds or from text such as `15 minutes`."""
    if not isinstance(spelling, str):
        return round(spelling * SECOND)
    number, unit = spelling.split()
    return int(number) * (UNITS.get(unit) or UNITS[unit.removesuffix("s")])


def rank(*values) -> tuple:
    """A sort key in which NULL is lowest."""
    return tuple((value is not None, value) for value in values)


def label(value) -> str:
    """A value as the key of a JSON object."""
    return "null" if value is None else str(value)
