"""Time every command and public estimator beside a peer or a floor, and print Markdown tables.

Figures are added to a file case by case. The tables have the latest of every case in that file,
whichever run they came from.
"""

import argparse
import compileall
import sys
import tempfile
import time
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path

import drivestyle
from benchmarks.everything import commands, estimators, results, tables
from benchmarks.everything.runner import Runner


def is_wanted(case, part, patterns):
    names = part, case.table, case.name, case.name.partition("(")[0]
    return any(fnmatch(name.lower(), wanted.lower()) for name in names for wanted in patterns)


def main(options):
    parts = {"commands": commands.cases(options), "estimators": estimators.cases()}
    cases = [(case, part) for part, members in parts.items() for case in members]
    chosen = [case for case, part in cases if is_wanted(case, part, options.only)]
    if not chosen:
        return f"No case, table or part is called {' or '.join(options.only)}."
    if options.resume:
        done = results.kept(options.results)
        chosen = [c for c in chosen if c.name not in done or any(s.failed for s in done[c.name])]

    # An installed package has its byte code, as its peers do.
    compileall.compile_dir(Path(drivestyle.__file__).parent, quiet=1)
    runner, failed = Runner(options.scratch, options.peers, options.timeout), False
    began = time.perf_counter()
    for number, (case, sides) in enumerate(runner.races(chosen, options.jobs), 1):
        results.keep(options.results, case.name, sides)
        failed |= any(side.failed for side in sides)
        progress = f"{number}/{len(chosen)} after {time.perf_counter() - began:.0f} s"
        print(progress, tables.row(case.name, *sides), file=sys.stderr)

    found = results.kept(options.results)
    print(tables.machine())
    for title, members in groupby((c for c, _ in cases if c.name in found), lambda c: c.table):
        print(
            tables.heading(title), *(tables.row(c.name, *found[c.name]) for c in members), sep="\n"
        )
    return int(failed)


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.everything", description=__doc__)
    add = parser.add_argument
    add(
        "--only",
        nargs="+",
        default=["*"],
        metavar="NAME",
        help="cases, tables or parts, such as MLkNN, 'multi-label*', commands or estimators",
    )
    add("--results", type=Path, default=Path("timings.jsonl"), help="where figures are kept")
    add("--resume", action="store_true", help="pass over the cases that have figures there")
    add("--peers", type=Path, metavar="FOLDER", help="peers installed with pip install --target")
    add("--jobs", type=int, default=2, help="estimators to time at once; commands run alone")
    add("--timeout", type=float, default=120, help="seconds that a process may run")
    return parser


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(arguments().parse_args(namespace=argparse.Namespace(scratch=Path(scratch)))))
