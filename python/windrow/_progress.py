"""Progress on stderr. It shows only at a terminal, and only for a step that takes a while."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any

from tqdm import tqdm

SECONDS_BEFORE_SHOWING, SECONDS_BETWEEN_TICKS = 0.5, 0.2


def bar(step: str, **options: Any) -> "tqdm[Any]":
    return tqdm(desc=step, disable=None, delay=SECONDS_BEFORE_SHOWING, leave=False, **options)


@contextmanager
def clock(step: str) -> Iterator[None]:
    """For SQL, which does not tell how far it has come."""
    done = Event()

    def tick() -> None:
        with bar(step, bar_format="{desc}: {elapsed}", miniters=0) as shown:
            while not done.wait(SECONDS_BETWEEN_TICKS):
                shown.update()

    ticker = Thread(target=tick)
    ticker.start()
    try:
        yield
    finally:
        done.set()
        ticker.join()
