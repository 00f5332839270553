"""The timing command: that it covers the library, and what its runner reports."""

import os
import sys

import psutil

from benchmarks.everything import estimators, results, tables
from benchmarks.everything.case import SIZES, SMALL, Call, Case, Command
from benchmarks.everything.runner import Figures, Runner, run


def python(code, **options):
    return Command(lambda size: [sys.executable, "-c", code, size], **options)


def test_every_public_estimator_has_a_case():
    public = estimators.public_estimators()
    assert {"TSVM", "MLkNN", "ReliefF", "LabelledSplit"} <= public.keys()
    assert public.keys() - {case.name.partition("(")[0] for case in estimators.cases()} == set()


def test_every_case_has_a_rival_that_needs_no_peer_and_both_run(recwarn):
    for case in estimators.cases():
        assert case.rivals[-1].needs is None
        for side in case.ours, case.rivals[-1]:
            exec(f"{side.setup}\n{side.statement}", side.variables(SMALL))


def test_a_missing_peer_gives_way_and_each_size_is_timed(tmp_path):
    ours = Call("import math", "math.factorial(n)", lambda size: {"n": 999 * len(size)})
    rivals = python("1 / 0", name="peer", needs="no_such_peer"), python("", name="floor")
    [(_, figures)] = Runner(tmp_path).races([Case("table", "case", ours, rivals)])
    assert [(side.name, tuple(side.warm)) for side in figures] == [
        ("drivestyle", SIZES),
        ("floor", SIZES),
    ]
    assert tables.row("case", *figures).count("|") == tables.heading("").count("---") + 1


def test_a_rerun_replaces_only_its_own_case(tmp_path):
    path, old, new = tmp_path / "kept", [Figures("a", 1, 2, {SMALL: 3})], [Figures("a", 4)]
    assert results.kept(path) == {}
    for name, sides in ("first", old), ("second", old), ("first", new):
        results.keep(path, name, sides)
    assert results.kept(path) == {"first": new, "second": old}


def test_a_page_takes_new_rows_and_keeps_the_others():
    cases = [Case(table, name, None, []) for table, name in ("Aa", "Ab", "Bc")]
    old = tables.markdown(cases, {"a": "| `a` | 1 |", "b": "| `b` | 1 |"})
    page = tables.updated(f"# Top\n{old}\n\n## End\n", cases, {n: f"| `{n}` | 2 |" for n in "bc"})
    lines = [line for line in page.splitlines() if line.startswith(("#", "| `"))]
    assert lines == [
        *("# Top", "### A", "| `a` | 1 |", "| `b` | 2 |", "### B", "| `c` | 2 |", "## End")
    ]
    assert tables.updated(page, cases, {}) == page


def test_the_cache_is_empty_at_first_and_then_kept(tmp_path):
    cache = "import os; os.chdir(os.environ['NUMBA_CACHE_DIR']); n = len(os.listdir())"
    seen = tmp_path / "seen"
    code = f"{cache}; os.mkdir(str(n)); print(n, file=open({str(seen)!r}, 'a'))"
    Runner(tmp_path).measure(python(code, sizes=(SMALL,)))
    assert seen.read_text().split()[:2] == ["0", "1"]


def test_a_failure_is_shown_and_never_timed(tmp_path):
    figures = Runner(tmp_path).measure(python("import sys; assert sys.argv[1] != 'large'"))
    assert figures.failed
    assert "large" not in figures.warm
    assert "(failed)" in tables.row("case", figures, figures)


def test_memory_and_the_time_limit_reach_a_child_process():
    child = "import os, time; held = b'x' * 10**8; print(os.getpid(), flush=True); time.sleep(600)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    done = run([sys.executable, "-c", parent], os.environ, 3)
    assert done.fault == "over 3 s"
    assert done.peak_mb > 100
    pid = int(done.output)
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
