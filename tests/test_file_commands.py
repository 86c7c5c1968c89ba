"""`python -m windrow draft` and `view`. They use SQLite whatever the engine under test."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import struct
import subprocess
import termios
from contextlib import suppress
from fractions import Fraction

import pytest

from harness import ROOT
from harness.command import command_line

PRESS = """\
timestamp,machine,force,done
2024-03-05 08:00:00,Süd,9.5,no
2024-03-05 08:00:10,Süd,1234.5,yes
2024-03-05 08:00:20,can,10.25,no
2024-03-05 13:00:30,can,-2.5,yes
2024-03-15 14:00:40,Süd,7.75,no
"""
HEADER, *LINES = PRESS.splitlines(keepends=True)
BODY = "".join(LINES)
TOTAL = {"function": "sum", "from_field": "force", "to_field": "total"}
CONFIG = {"partition_by": ["machine"], "boundary_field": "done", "fields": [TOTAL]}
CYCLES = """\
timestamp,machine,total,window_end,window_complete,window_warnings
2024-03-05 08:00:00,Süd,1244.0,2024-03-05 08:00:10,1,
2024-03-05 08:00:20,can,7.75,2024-03-05 13:00:30,1,
2024-03-15 14:00:40,Süd,7.75,2024-03-15 14:00:40,0,
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture
def windrow(sqlite, site, tmp_path, monkeypatch):
    """Runs a command on a file with these contents."""
    monkeypatch.chdir(tmp_path)

    def windrow(command, contents, *arguments, status=0, file="press.csv", **options):
        (tmp_path / "press.csv").write_bytes(contents.encode() if isinstance(contents, str) else contents)
        arguments = [json.dumps(part) if isinstance(part, dict) else part for part in arguments]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run(**command_line(site, command, file, *arguments), encoding="utf-8", **options)
        assert done.returncode == status, done.stderr
        if status:
            assert not done.stdout and done.stderr.startswith("windrow: ") and "Traceback" not in done.stderr
        return done

    return windrow


def records(done) -> list[dict]:
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_a_draft_runs_as_it_is_printed(windrow, tmp_path):
    draft = windrow("draft", PRESS, {"partition_by": ["machine"]}).stdout
    assert json.loads(draft)["boundary_field"] == "done"
    (tmp_path / "press.json").write_text(draft, encoding="utf-8-sig")
    done = windrow("view", PRESS, "press.json")
    assert [row["force"] for row in records(done)] == ["622.0", "3.875", "7.75"]
    assert done.stderr == ""
    unaided = windrow("view", PRESS)
    assert [row["force"] for row in records(unaided)] == ["622.0", "3.875", "7.75"]
    assert "mean of force; last of done" in unaided.stderr


def test_the_manuals_example(windrow, tmp_path):
    page = (ROOT / "docs/command.md").read_text()
    files = dict(re.findall(r"^```text (\S+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    (tmp_path / "press.json").write_text(files["press.json"])
    printed = windrow("view", files["press.csv"], "press.json").stdout
    assert f"$ python -m windrow view press.csv press.json\n{printed}```" in page


SAVED = {
    "clean": (PRESS,),
    "Excel's UTF-8": (PRESS.replace("\n", "\r\n").encode("utf-8-sig"),),
    "Excel's Unicode text": (PRESS.replace(",", "\t").encode("utf-16"),),
    "Excel's sep line": ("sep=;\n" + PRESS.replace(",", ";"),),
    "code page": (PRESS.encode("cp1252"), "--encoding", "cp1252"),
    "carriage returns": (PRESS.replace("\n", "\r"),),
    "title": ("Press log,,,\nLine:,2,,\n,,,\n" + PRESS,),
    "wide title": ("Press log, line 2, March, week 10\n" + PRESS, "--skip", "1"),
    "typed": (PRESS.replace(",", " , ").replace("\n", "\n\n").rstrip(),),
    "empty columns": ("".join(f",{line},\n" for line in PRESS.splitlines()),),
    "joined": ("".join(f"\ufeff{HEADER}{line}" for line in LINES),),
    "no header": (BODY, "--columns", "timestamp,machine,force,done"),
    "own separator": (PRESS.replace(",", "~"), "--separator", "~"),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_to_save_a_file(windrow, way):
    contents, *options = SAVED[way]
    assert windrow("view", contents, CONFIG, *options).stdout == CYCLES


REFUSED = {
    "code page": (PRESS.encode("cp1252"), "--encoding cp1252"),
    "late code page": ((HEADER + LINES[2] * 9000 + BODY).encode("cp1252"), "not utf-8 throughout"),
    "workbook": (b"PK\x03\x04" + bytes(range(256)), "workbook"),
    "empty": ("\n,,\n", "is empty"),
    "no header": (BODY, "--columns"),
    "bare decimal commas": (PRESS.replace(".", ","), "line 2: it has 5 cells, and the header has 4"),
    "one wide row": (PRESS.replace("1234.5", "1,234.5"), "line 3: it has 5 cells"),
    "open quote": (PRESS.replace("can,10", '"can,10'), "line 4: a quote is not closed"),
    "power cut": (PRESS + "\0\0\0", "zero bytes"),
    "long line": (PRESS + "x" * 1_100_000, "line 7: it is longer than the limit"),
    "one name twice": (PRESS.replace("machine", "Force"), "two columns named 'force'"),
    "decimal commas": (PRESS.replace(",", ";").replace(".", ","), '"decimal": ","'),
    "thousands": (PRESS.replace("1234.5", '"1,234.5"'), "If it parts thousands"),
    "day first": (PRESS.replace("2024-03-05", "05/03/2024"), "time_format"),
    "typographic minus": (PRESS.replace("-2.5", "−2.5"), "typographic minus"),
    "units": (PRESS.replace("5,", "5 kN,"), '"9.5 kN" is not a number'),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_an_ambiguous_file_gets_one_message(windrow, fault):
    contents, cause = REFUSED[fault]
    (message,) = windrow("view", contents, status=1).stderr.splitlines()
    assert cause in message


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["absent.json"], "absent.json: No such file"),
        (['{"fields": }'], "not valid JSON"),
        ([{**CONFIG, "partion_by": []}], "partition_by"),
        ([{**CONFIG, "fields": 3}], "$.fields"),
        (["--encoding", "latin-99"], "no encoding"),
        (["--rejects", "press.csv"], "press.csv exists"),
    ],
)
def test_wrong_arguments(windrow, arguments, cause):
    assert cause in windrow("view", PRESS, *arguments, status=1).stderr


def test_a_full_disk(windrow):
    with open("/dev/full", "w") as full:
        message = windrow("view", PRESS, CONFIG, stdout=full, status=1).stderr
    assert message == "windrow: No space left on device\n"


def test_a_pipe(windrow):
    assert windrow("view", "", CONFIG, file="-", input=PRESS).stdout == CYCLES


def test_a_line_that_is_cut_short_is_reported(windrow):
    assert "line 6: it has 3 of 4 cells" in windrow("view", PRESS[:-6], CONFIG).stderr


def test_text_stays_text(windrow):
    texts = ["=1+1", "@A1", "-2+3", "007", "-", "-5", 'a "b",\nc', "'); DROP TABLE file; --"]
    name = '=x"; --'
    contents = io.StringIO()
    csv.writer(contents).writerows([["n", name], *enumerate(texts)])
    last = {"function": "last", "from_field": name, "to_field": name}
    config = {"time_field": "n", "window": {"type": "count", "size": 1}, "fields": [last]}
    shown = [row["'" + name] for row in records(windrow("view", contents.getvalue(), config))]
    assert shown == ["'=1+1", "'@A1", "'-2+3", *texts[3:]]
    lines = windrow("view", contents.getvalue(), config, "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)[name] for line in lines] == texts


def test_codes_are_drafted_as_text(windrow):
    contents = "timestamp,lot,part\n1,007,1001\n2,008,1002\n3,009,A17\n"
    assert '{"field_types":{"part":"text"}}' in windrow("view", contents, status=1).stderr
    (row,) = records(windrow("view", contents, {"field_types": {"part": "text"}}))
    assert (row["lot"], row["part"]) == ("009", "A17")


def test_bad_rows_are_counted_and_listed(windrow, tmp_path):
    done = windrow("view", PRESS + "Total,,1259.5,\n", CONFIG, "--rejects", "bad.csv")
    assert done.stdout == CYCLES and "1 bad row was left out" in done.stderr
    (reject,) = csv.DictReader((tmp_path / "bad.csv").read_text().splitlines())
    assert json.loads(reject["record"])["timestamp"] == "Total"


def test_a_lookup_from_a_second_file(windrow, tmp_path):
    (tmp_path / "halls.csv").write_text("machine;hall\ncan;A\nSüd;B\n")
    lookups = {"site": {"table": "halls", "on": {"machine": "machine"}}}
    hall = {"function": "last", "from_field": "site.hall", "to_field": "hall"}
    config = {**CONFIG, "lookups": lookups, "fields": [hall]}
    done = windrow("view", PRESS, config, "--table", "halls=halls.csv")
    assert [row["hall"] for row in records(done)] == ["B", "A", "B"]


def test_windows_come_by_instant_when_the_clock_is_set_back(windrow):
    contents = "timestamp,force\n2024-10-27T01:10Z,2\n2024-10-27T00:40Z,1\n"
    config = {"input_zone": "Europe/Berlin", "window": {"type": "tumbling", "size": "30 min"}}
    done = windrow("view", contents, {**config, "fields": [TOTAL]})
    assert [row["total"] for row in records(done)] == ["1", "2"]


def test_a_battery_cyclers_log(windrow, shared):
    path = shared / "data/battery/xTESLADIAG_000038.078"
    volts = {"function": "sum", "from_field": "Volts", "to_field": "volts"}
    config = {"time_field": "Rec#", "computed": {"last": "ES >= 128"}, "boundary_field": "last"}
    steps = records(windrow("view", "", {**config, "fields": [volts]}, file=path))
    expected, total = [], Fraction()
    for row in csv.DictReader(path.read_text().splitlines()[1:], delimiter="\t"):
        total += Fraction(float(row["Volts"]))
        if int(row["ES"]) >= 128:
            expected.append(float(total))
            total = Fraction()
    assert [float(step["volts"]) for step in steps] == expected and len(steps) == 72


def test_progress_shows_at_a_terminal(windrow, site, tmp_path):
    """In place of a long file, the package is told to show progress at once."""
    line = command_line(site)
    program = "from windrow import __main__, _progress as p; p.SECONDS_BEFORE_SHOWING = 0; __main__.main()"
    assert windrow("view", PRESS, CONFIG).stderr == ""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    arguments = [line["args"][0], "-c", program, "view", "press.csv", json.dumps(CONFIG)]
    output = subprocess.check_output(arguments, env=line["env"], stderr=terminal, encoding="utf-8")
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as file, suppress(OSError):
        while part := file.read(4096):
            shown += part
    assert output == CYCLES and b"reading:   0%" in shown and b"computing: 00:00" in shown


def test_memory_stays_flat(sqlite, site, tmp_path):
    def peak_kibibytes(rows: int) -> int:
        with open(tmp_path / "long.csv", "w") as file:
            file.write("timestamp,force,note\n")
            file.writelines(f"{second},1,{'x' * 500}\n" for second in range(rows))
        config = {"window": {"type": "count", "size": 1000}, "fields": [TOTAL]}
        line = command_line(site, "view", tmp_path / "long.csv", json.dumps(config))
        # A child's peak starts at its parent's size, so a small process stands between.
        measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:]); print(r.getrusage(-1)[2])"
        printed = subprocess.check_output([line["args"][0], "-c", measure, *line["args"]], env=line["env"])
        *windows, peak = printed.splitlines()[1:]
        assert len(windows) == rows // 1000
        return int(peak)

    assert peak_kibibytes(60_000) < peak_kibibytes(10_000) + 10_000
