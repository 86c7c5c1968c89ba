"""One small file, saved in many ways and read through the sqlite3 shell's `.import`.

Each way gives the right result or an error that names its cause; with the setting that the error names, the
right result.
"""

from dataclasses import dataclass, field
from datetime import datetime

import pytest
from support import create_view
from support import field as output

READINGS = [
    (datetime(2024, 3, 4, 9, 5), 9.5, False),
    (datetime(2024, 3, 4, 9, 55), 1234.5, True),
    (datetime(2024, 3, 4, 10, 5), None, False),
    (datetime(2024, 3, 4, 13, 0), 10.25, False),
    (datetime(2024, 3, 5, 8, 0), -2.0, True),
]
CYCLES = [("2024-03-04 09:05:00", 1244.0, 1234.5, 9.5), ("2024-03-04 10:05:00", 8.25, 10.25, 10.25)]
CONFIG = {"boundary_field": "done", "fields": [output(name, "level") for name in ("sum", "max", "first")]}


@dataclass
class Way:
    header: tuple = ("timestamp", "level", "done")
    separator: str = ","
    time: str = "%Y-%m-%d %H:%M:%S"
    number: object = str
    missing: str = ""
    flags: tuple = ("0", "1")
    line_end: str = "\n"
    before: str = ""
    between: str = ""
    cell: str = "{}"
    encoding: str = "utf-8"
    cause: str | None = None  # what the error must say
    settings: dict = field(default_factory=dict)  # what mends it, in the config
    commands: str = ".import {} r"
    mended_commands: str | None = None

    def text(self) -> str:
        rows = [
            (
                time.strftime(self.time),
                self.missing if level is None else self.number(level),
                self.flags[done],
            )
            for time, level, done in READINGS
        ]
        lines = [self.separator.join(map(self.cell.format, row)) for row in [self.header, *rows]]
        lines[3:3] = self.between.splitlines()
        return self.before + self.line_end.join(lines) + self.line_end


def german(number: float) -> str:
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def computed(level: str) -> dict:
    return {"computed": {"level": level}}


def dated(pattern: str) -> Way:
    return Way(time=pattern, cause="time_format", settings={"time_format": pattern})


SEMICOLONS = '.separator ";"\n.import {} r'
WAYS = {
    "plain": Way(),
    "crlf": Way(line_end="\r\n"),
    "byte_order_mark": Way(before="\ufeff"),
    "quoted": Way(cell='"{}"'),
    "spaces": Way(cell=" {} "),
    "upper_case": Way(header=("TIMESTAMP", "Level", "DONE"), flags=("FALSE", "TRUE")),
    "blank_flags": Way(flags=("", "yes")),
    "pandas": Way(flags=("0.0", "1.0"), missing="NaN"),
    "excel_missing": Way(missing="#N/A"),
    "exponents": Way(number="{:E}".format),
    "iso_zulu": Way(time="%Y-%m-%dT%H:%M:%S.000Z"),
    "slashes": Way(time="%Y/%-m/%-d %-H:%M"),
    "empty_rows": Way(between="\n,,\n"),
    "tabs": Way(separator="\t", cause="separator", mended_commands='.separator "\\t"\n.import {} r'),
    "semicolons": Way(separator=";", cause="separator", mended_commands=SEMICOLONS),
    "title_line": Way(before="Line 4 export\n", cause="title", mended_commands=".import --skip 1 {} r"),
    "decimal_comma": Way(
        separator=";", number=german, commands=SEMICOLONS, cause="decimal", settings={"decimal": ","}
    ),
    "day_first": dated("%d/%m/%Y %H:%M"),
    "month_first": dated("%m/%d/%Y %I:%M %p"),
    "dotted_date": dated("%d.%m.%Y %H:%M"),
    "short_year": dated("%d/%m/%y %H:%M"),
    "repeated_header": Way(
        between="timestamp,level,done", cause="header", settings={"on_record_error": "discard"}
    ),
    "thousands": Way(
        cell='"{}"', number="{:,}".format, cause="1,234.5", settings=computed("replace(level, ',', '')")
    ),
    "units": Way(number="{} cm".format, cause="unit", settings=computed("replace(level, 'cm', '')")),
    "dash_for_missing": Way(missing="-", cause='"-"', settings=computed("nullif(level, '-')")),
    "spreadsheet_error": Way(missing="#DIV/0!", cause="spreadsheet's error"),
    "brackets": Way(number=lambda x: f"({-x})" if x < 0 else str(x), cause="negative number"),
    "carriage_returns": Way(
        line_end="\r", cause="carriage return", mended_commands=r""".import "|tr '\\r' '\\n' < {}" r"""
    ),
    "padded_title": Way(
        before="Line 4 export,,\n,,\n", cause="--skip 2", mended_commands=".import --skip 2 {} r"
    ),
    "separator_line": Way(before="sep=,\n", cause="--skip 1", mended_commands=".import --skip 1 {} r"),
    "no_header": Way(header=("2024-03-04 09:00:00", "1", "0"), cause="no header"),
    "units_row": Way(between=",cm,", cause="units", settings={"on_record_error": "discard"}),
    "utf16": Way(encoding="utf-16", cause="UTF-8"),
    "latin1_header": Way(encoding="latin-1", header=("timestamp", "level", "done", "°C"), cause="UTF-8"),
    "packed_dates": Way(time="%Y%m%d%H%M", cause="'%Y%m%d%H%M'", settings={"time_format": "%Y%m%d%H%M"}),
    "month_name": dated("%-d %b %Y %H:%M"),
    "other_flags": Way(flags=("", "x"), cause='"x"'),
}


def cycles(db, path, commands, settings):
    db.shell(f"DROP TABLE IF EXISTS r;\n.mode csv\n{commands.format(path)}\n")
    create_view(db, {**CONFIG, **settings})
    try:
        return sorted(row[:4] for row in db.rows("SELECT * FROM w"))
    finally:
        db.execute("SELECT wr_drop('w')")


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_file_is_never_silently_misread(sqlite, tmp_path, way):
    path = tmp_path / "readings.csv"
    path.write_bytes(way.text().encode(way.encoding))
    if way.cause:
        with pytest.raises(sqlite.Error, match=way.cause):
            cycles(sqlite, path, way.commands, {})
    if not way.cause or way.settings or way.mended_commands:
        assert cycles(sqlite, path, way.mended_commands or way.commands, way.settings) == CYCLES


def test_a_spreadsheets_days_are_not_taken_for_seconds(db):
    db.create_table("r", {"timestamp": "text", "level": "text", "done": "text"}, [("45355.378472", "1", "1")])
    fix = 'round(("timestamp" - 25569) * 86400)'
    assert fix in db.error("SELECT wr_create_view('w', 'r', ?)", CONFIG)
    create_view(db, {**CONFIG, "computed": {"timestamp": fix}})
    assert db.value('SELECT wr_time("timestamp") FROM w') == "2024-03-04 09:05:00"
    create_view(db, {**CONFIG, "time_format": "unix"}, "seconds")
    assert db.value('SELECT "timestamp" FROM seconds') == 45355.378472
