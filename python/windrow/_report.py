"""What the command says on stderr."""

import re
import sys

CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class Refusal(Exception):
    """Input that cannot be used. Its text names the cause and the fix."""


def say(message: str) -> None:
    """A message may quote a file, whose bytes must not steer the terminal."""
    print("windrow:", CONTROL_CHARACTER.sub(lambda found: repr(found[0])[1:-1], message), file=sys.stderr)
