"""Time every command, function, page and estimator beside a rival, and print Markdown tables.

Figures are added to a file case by case. The tables have the latest of every case in that file,
whichever run they came from.
"""

import argparse
import compileall
import sys
import tempfile
import time
from fnmatch import fnmatch
from pathlib import Path

import drivestyle
from benchmarks.everything import commands, estimators, functions, pages, results, tables
from benchmarks.everything.case import SIZES, SMALL
from benchmarks.everything.files import Files
from benchmarks.everything.runner import Runner


def is_wanted(case, part, patterns):
    names = part, case.table, case.name, case.name.partition("(")[0]
    return any(fnmatch(name.lower(), wanted.lower()) for name in names for wanted in patterns)


def main(options):
    files = Files(options.scratch)
    parts = {
        "commands": commands.cases(files),
        "python": functions.cases(files),
        "pages": pages.cases(files),
        "estimators": estimators.cases(),
    }
    cases = [(case, part) for part, members in parts.items() for case in members]
    chosen = [case for case, part in cases if is_wanted(case, part, options.only)]
    if not chosen:
        return f"No case, table or part is called {' or '.join(options.only)}."
    if options.resume:
        done = results.kept(options.results)
        chosen = [c for c in chosen if c.name not in done or any(s.failed for s in done[c.name])]

    # An installed package has its byte code, as its peers do.
    compileall.compile_dir(Path(drivestyle.__file__).parent, quiet=1)
    runner = Runner(options.scratch, options.peers, options.timeout, options.sizes)
    began, failed = time.perf_counter(), False
    for number, (case, sides) in enumerate(runner.races(chosen, options.jobs), 1):
        results.keep(options.results, case.name, sides)
        failed |= any(side.failed for side in sides)
        progress = f"{number}/{len(chosen)} after {time.perf_counter() - began:.0f} s"
        print(progress, tables.row(case.name, *sides), file=sys.stderr)

    found = results.kept(options.results)
    rows, every = {name: tables.row(name, *found[name]) for name in found}, [c for c, _ in cases]
    print(tables.machine(), tables.markdown(every, rows), sep="\n")
    if page := options.update:
        page.write_text(tables.updated(page.read_text("utf-8"), every, rows), "utf-8")
    return int(failed)


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.everything", description=__doc__)
    add = parser.add_argument
    add(
        "--only",
        nargs="+",
        default=["*"],
        metavar="NAME",
        help="cases, tables or parts, such as MLkNN, 'multi-label*', commands, python or pages",
    )
    add("--results", type=Path, default=Path("timings.jsonl"), help="where figures are kept")
    add("--resume", action="store_true", help="pass over the cases that have figures there")
    add("--update", type=Path, metavar="PAGE", help="put the figures into this page's tables")
    add(
        "--small",
        dest="sizes",
        action="store_const",
        const=(SMALL,),
        default=SIZES,
        help="only the small inputs, to see that the cases run",
    )
    add("--peers", type=Path, metavar="FOLDER", help="peers installed with pip install --target")
    add("--jobs", type=int, default=2, help="Python calls to time at once; the rest run alone")
    add("--timeout", type=float, default=120, help="seconds that a process may run")
    return parser


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(arguments().parse_args(namespace=argparse.Namespace(scratch=Path(scratch)))))
