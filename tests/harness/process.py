"""Running the engines' own programs."""

import subprocess


def run(command: list, script: str | None = None, check: bool = True, **options):
    """Runs a program to its end. A failure shows what it printed."""
    done = subprocess.run(
        [str(part) for part in command], input=script, capture_output=True, text=True, **options
    )
    assert not check or done.returncode == 0, f"{command[0]} failed:\n{done.stdout[-2000:]}\n{done.stderr}"
    return done
