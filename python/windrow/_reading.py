"""A CSV file as a header and rows of text. chardet names its encoding, and CleverCSV its separator."""

import csv
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from statistics import median_low
from typing import BinaryIO

import chardet
from clevercsv import Detector

from ._report import Refusal, say

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
ENCODING_HINT = "Save it as UTF-8, or name its encoding: --encoding cp1252 is that of Western Windows."
SEPARATORS = ",;\t|"
MOST_CHARACTERS = 1 << 20
SAMPLE_BYTES, SAMPLE_LINES, SAMPLE_CHARACTERS = 200_000, 200, 100_000
NUMBER_OR_TIME = re.compile(r"[-+]?\d[\d .,:/TZ+-]*([AP]M|UTC)?")

Row = tuple[int, list[str], int]
"""The line on which it starts, its cells up to the last that is not empty, and how many it has in all."""


@dataclass(frozen=True)
class Layout:
    """What the user has said of a file."""

    encoding: str | None = None
    separator: str | None = None
    skip: int | None = None
    columns: str | None = None


@contextmanager
def open_bytes(path: str) -> Iterator[BinaryIO]:
    """A pipe is copied to disk first, as its start is read twice."""
    with ExitStack() as stack:
        file = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        if not file.seekable():
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
            file.seek(0)
        yield file


def encoding_of(start: bytes, path: str) -> str:
    """Never a code page: a file of numbers has too few letters to tell those apart."""
    encoding = chardet.detect(start, include_encodings=UNICODE, no_match_encoding=None)["encoding"]
    if encoding is None:
        raise Refusal(f"{path} is not text in UTF-8 or UTF-16. {ENCODING_HINT} Save a workbook as CSV first.")
    return encoding


class CsvFile:
    def __init__(self, file: BinaryIO, path: str, layout: Layout) -> None:
        self.path = path
        encoding = layout.encoding or encoding_of(file.read(SAMPLE_BYTES), path)
        file.seek(0)
        try:
            self.text = io.TextIOWrapper(file, encoding)
        except LookupError:
            raise Refusal(f"there is no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
        lines = islice(self.lines(), layout.skip, None)
        start = first_lines(lines)
        self.separator = layout.separator or separator_of("".join(start))
        rows = self.split(chain(start, lines), first_line=(layout.skip or 0) + 1)
        sample = list(islice(rows, len(start)))
        if not sample:
            raise Refusal(f"{path} is empty" + (" below the lines to skip" if layout.skip else ""))
        if layout.columns:
            self.header = [name.strip() for name in layout.columns.split(",")]
        else:
            place = self.find_header(sample) if layout.skip is None else 0
            self.header, sample = sample[place][1], sample[place + 1 :]
        self.body = chain(sample, rows)

    def refusal(self, line: int, message: str) -> Refusal:
        return Refusal(f"{self.path}, line {line}: {message}")

    def lines(self) -> Iterator[str]:
        number = 1
        try:
            while line := self.text.readline(MOST_CHARACTERS + 1):
                if len(line) > MOST_CHARACTERS:
                    raise self.refusal(number, f"it is longer than the limit, {MOST_CHARACTERS:,} characters")
                if "\0" in line:
                    raise self.refusal(number, "it holds zero bytes, as a power cut leaves. Remove them.")
                # Files that were joined have a byte-order mark each.
                yield line.lstrip("\ufeff")
                number += 1
        except UnicodeError:
            raise Refusal(
                f"{self.path} is not {self.text.encoding} throughout, from line {number} or a later one. "
                + ENCODING_HINT
            ) from None

    def split(self, lines: Iterable[str], first_line: int) -> Iterator[Row]:
        """Leaves out the rows in which every cell is empty."""
        csv.field_size_limit(MOST_CHARACTERS)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = first_line
        try:
            for written in reader:
                cells = list(map(str.strip, written))
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield line, cells, len(written)
                line = first_line + reader.line_num
        except csv.Error as error:
            raise self.refusal(
                line,
                f'a quote is not closed, or text follows it ({error}). Within quotes, write " as "". '
                f"If the separator is not {self.separator!r}, name it with --separator.",
            ) from None

    def find_header(self, sample: list[Row]) -> int:
        """Title lines are those above the first row that is as wide as most."""
        width = median_low(len(cells) for _, cells, _ in sample[len(sample) // 2 :])
        place = next(at for at, (_, cells, _) in enumerate(sample) if len(cells) >= width)
        line, cells, _ = sample[place]
        if value := next(filter(NUMBER_OR_TIME.fullmatch, cells), None):
            if place and len(above := sample[place - 1][1]) > 1:
                raise self.too_wide(line, len(cells), len(above))
            raise self.refusal(
                line,
                f"this should be the header, but {value!r} looks like a value. If the file has no header, "
                "name its columns, as with --columns time,force. Otherwise give the number of lines above "
                f"the header: --skip {line - 1} if it is this line.",
            )
        if place:
            say(f"{self.path}: line {line} is taken as the header. --skip chooses another.")
        return place

    def too_wide(self, line: int, cells: int, names: int) -> Refusal:
        return self.refusal(
            line,
            f"it has {cells} cells, and the header has {names}. Put quotes around a cell that holds "
            f"{self.separator!r}. Or else see --skip for title lines, --separator and --columns.",
        )

    def rows(self) -> Iterator[list[str]]:
        """Each is as wide as the header. A header that is repeated is left out."""
        header, width, has_warned = self.header, len(self.header), False
        for line, cells, written in self.body:
            if written < width and not has_warned:
                say(f"{self.path}, line {line}: it has {written} of {width} cells. The rest count as empty.")
                has_warned = True
            if len(cells) > width:
                raise self.too_wide(line, len(cells), width)
            if cells != header:
                yield cells + [""] * (width - len(cells))


def first_lines(lines: Iterator[str]) -> list[str]:
    start, size = [], 0
    for line in islice(lines, SAMPLE_LINES):
        start.append(line)
        if (size := size + len(line)) > SAMPLE_CHARACTERS and len(start) > 1:
            break
    return start


def separator_of(sample: str) -> str:
    dialect = Detector().detect(sample, delimiters=SEPARATORS)
    return (dialect and dialect.delimiter) or ","
