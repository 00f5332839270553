"""Every example in the manual runs as it is written, or says why it cannot.

Links and anchors are checked when the site is built.
"""

import io
import json
import re
import shlex
import shutil
import subprocess
import tomllib
from doctest import ELLIPSIS, NORMALIZE_WHITESPACE, OutputChecker
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot

from drivestyle.cli._stopping import Stop
from tests.conftest import require
from tests.drives import HABITS_MPS2, drive
from tests.manual import PAGES, ROOT, blocks
from tests.roads.osm import road, write_map

PLACEHOLDERS = {"LOGS...": "logs", "LOG": "logs/monday.csv", "DATASETS...": "sets", "DIR": "out"}
LOGGERS = {"my-logger": "logs/monday.csv", "candump": "can0.log"}
PARSERS = {"json": json.loads, "toml": tomllib.loads}
ADDRESS = re.compile(r"\b(?!memory:)\w+://|--can\b")
LOCAL_PROGRAM = re.compile(r"(cat|cc|cp|head|ls|mkdir|tail) |\./")
# Installing, the checks and the benchmarks are no examples of use. Only their names are checked.
UPKEEP = re.compile(r"\bpip install |^scripts/|\bpython (-m )?benchmarks[./]|^BENCH ")
ADVICE = "Make it run, or put <!-- not run: REASON --> on the line before the block."


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    """What the guides take their reader to have."""
    folder, rng = tmp_path_factory.mktemp("user"), np.random.default_rng(0)
    (folder / "logs").mkdir()
    days, labels = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday"], []
    for at, day in enumerate(days):
        style, start = list(HABITS_MPS2)[at % 3], f"2026-03-0{at + 2} 08:00:00"
        log = drive(HABITS_MPS2[style], start, 300, at, vehicle=f"V{at % 3 + 1}", driver=f"D{at}")
        log.write_csv(folder / "logs" / f"{day}.csv")
        labels.append({"trip": day, "style": style})
    pl.DataFrame(labels).write_csv(folder / "labels.csv")
    (folder / "roster.csv").write_text("vehicle,type,driver\nV1,van,D1\nV2,car,D2\nV3,car,\n")
    shutil.copy(ROOT / "tests/style/stored/v2-default.json", folder / "model.json")
    (folder / "coached.csv").write_text("driver,date\nD1,2026-03-04\n")
    frames = [
        f"({second}.0) can0 {frame}\n"
        for second in range(90)
        for frame in ("7E8#03410D3200000000", "18FEF100#0000320000000000")
    ]
    (folder / "can0.log").write_text("".join(frames))
    (folder / "truck.dbc").write_text(
        "BO_ 2566844672 CCVS: 8 Engine\n"
        ' SG_ WheelBasedVehicleSpeed : 8|16@1+ (0.00390625,0) [0|250] "km/h" Vector__XXX\n'
    )
    X = rng.normal(size=(80, 4))
    table = pl.DataFrame(X).with_columns(mode=X[:, 0] > 0, subject=np.arange(80) % 8)
    table.write_csv(folder / "decisions.csv")
    columns = [f"y{n} {{0,1}}" for n in range(3)] + [f"x{n} numeric" for n in range(4)]
    rows = [",".join(map(str, [*(x[:3] > 0).astype(int), *x])) for x in X]
    lines = ["@relation 'set: -C 3'", *(f"@attribute {c}" for c in columns), "@data", *rows]
    write_map(folder / "region.osm.pbf", road([0j, 900j], "50"))
    (folder / "sets").mkdir()
    (folder / "sets/small.arff").write_text("\n".join(lines))
    return folder


@pytest.fixture
def reader(command, capsys, monkeypatch, tmp_path):
    """Someone who follows a page, and presses Ctrl-C once a command waits."""

    def interrupt(_):
        raise Stop

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setattr("drivestyle.cli.watch.pause", interrupt)
    monkeypatch.setattr("uvicorn.Server.run", lambda server, sockets: None)
    monkeypatch.setattr("webbrowser.open", lambda address: True)
    yield Reader(command, capsys, monkeypatch)
    pyplot.close("all")


class Reader:
    def __init__(self, command, capsys, monkeypatch):
        self.command, self.capsys, self.monkeypatch = command, capsys, monkeypatch
        self.names, self.printed = {"__name__": "example"}, ""

    def follow(self, text, name="page"):
        for block in blocks(text):
            where = f"{name}:{block.line}"
            if block.file:
                Path(block.file).write_text(block.code, "utf-8")
            elif block.prints:
                wanted, flags = f"...{block.code.strip()}...", ELLIPSIS | NORMALIZE_WHITESPACE
                found = OutputChecker().check_output(wanted, self.printed, flags)
                assert found, f"{where}: it printed\n{self.printed}"
            elif block.language == "python":
                self.printed = self.python(block, name, where)
            elif block.language == "sh":
                self.printed = "".join(self.shell(*each, where) for each in block.commands())
            elif block.language == "c" and not block.reason:
                require(shutil.which("cc"), "cc")
                check = ["cc", "-fsyntax-only", "-Werror", "-I.", "-xc", "-"]
                subprocess.run(check, input=block.code, text=True, check=True)
            elif block.language in PARSERS:
                PARSERS[block.language](block.code)
            else:
                assert block.reason or block.language in ("csv", "text"), f"{where}: {ADVICE}"

    def python(self, block, name, where):
        code = compile("\n" * block.line + block.code, name, "exec")
        if not block.reason:
            assert not ADDRESS.search(block.code), f"{where} has an address. {ADVICE}"
            exec(code, self.names)
        return self.capsys.readouterr().out

    def shell(self, line, reason, where):
        where = f"{where}: {line}"
        if UPKEEP.search(line):
            assert missing_names(line) == [], where
            return ""
        if ours := re.fullmatch(r"(?:(.*)\| )?drivestyle (.*?)(?: < (\S+))?(?: > (\S+))?", line):
            names = re.match(r"reproduce \S+|[a-z]*", ours[2])[0].split()
            known = re.findall(r"--[\w-]+", self.command(*names, "--help").out)
            assert known, f"{where}: no such command"
            assert set(re.findall(r"--[\w-]+", ours[2])) <= set(known), f"{where}: no such option"
        if reason:
            return ""
        assert not ADDRESS.search(line), f"{where} has an address. {ADVICE}"
        if ours:
            return self.drivestyle(*ours.groups(), where)
        if line.startswith("cd "):
            self.monkeypatch.chdir(line.removeprefix("cd "))
            return ""
        assert LOCAL_PROGRAM.match(line), f"{where} is not run. {ADVICE}"
        require(not line.startswith("cc ") or shutil.which("cc"), "cc")
        return subprocess.check_output(line, shell=True, text=True)

    def drivestyle(self, piped, arguments, source, target, where):
        """A file stands in for a logger before a pipe. Options in brackets are left out."""
        if piped or source:
            words = (piped or source).split()
            content = Path(LOGGERS.get(words[0], words[-1])).read_bytes()
            self.monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
        words = shlex.split(re.sub(r"\[.*?\](\.\.\.)?", "", arguments))
        done = self.command(*(PLACEHOLDERS.get(word, word) for word in words))
        assert done.status == 0, f"{where}\n{done.err}"
        if target:
            Path(target).write_text(done.out, "utf-8")
        return done.out


def missing_names(line):
    """The extras, scripts and benchmarks that a line names and the project lacks."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [name for names in re.findall(r"\.\[(.*?)\]", line) for name in names.split(",")]
    named = re.findall(r"\b(benchmarks|scripts)[./](\w+)", line)
    return [name for name in extras if name not in project["optional-dependencies"]] + [
        name for folder, name in named if name not in {p.stem for p in (ROOT / folder).iterdir()}
    ]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(blocks(page.read_text("utf-8")))],
    ids=lambda page: page.relative_to(ROOT).as_posix().removeprefix("docs/"),
)
def test_examples_run(page, reader, users_files, tmp_path, request):
    text = page.read_text("utf-8")
    if any("--map" in block.code for block in blocks(text)):
        request.getfixturevalue("map_matcher")
    # A tutorial starts from an empty folder.
    if page.parent.name != "tutorials":
        shutil.copytree(users_files, tmp_path, dirs_exist_ok=True)
    reader.follow(text, str(page))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- A list:\n\n      drivestyle analyze nothing --out out", "nothing"),
        ("```python\nassert False, 'it ran'\n```", "it ran"),
        ("```sh\nfrobnicate logs\n```", "is not run"),
        ("```rust\nlet a;\n```", "Make it run"),
        ("<!-- not run: slow -->\n\n    drivestyle analyze logs --outt a", "no such option"),
        ("<!-- not run (one): slow -->\n\n    frobnicate one\n    frobnicate two", "two is not"),
        ("<!-- not run: slow -->\nWords.\n\n    frobnicate", "Make it run"),
        ("    python benchmarks/gone.py", "gone"),
        ("```python\nprint(1)\n```\n<!-- prints -->\n```text\n2\n```", "it printed"),
    ],
)
def test_a_wrong_example_fails(reader, text, message):
    with pytest.raises(AssertionError, match=message):
        reader.follow(text)


def test_every_page_can_be_reached_from_the_readme():
    """The repository has no sidebar."""
    reached = [PAGES[0]]
    for page in reached:
        links = re.findall(r"\]\(([^):#\s]+\.md)", page.read_text("utf-8"))
        reached += {(page.parent / link).resolve() for link in links} - set(reached)
    assert set(PAGES) - set(reached) == set()
