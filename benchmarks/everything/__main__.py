"""Time every command and public estimator beside a peer or a floor, and print Markdown tables."""

import argparse
import compileall
import pkgutil
import sys
import tempfile
from fnmatch import fnmatch
from importlib import import_module
from itertools import groupby
from pathlib import Path

import drivestyle
from benchmarks.everything import tables
from benchmarks.everything.runner import Runner


def all_cases(options):
    """Yield the cases of each module here that has ``cases(options)``, with the module's name."""
    for entry in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not entry.name.startswith("_"):
            module = import_module(f"benchmarks.everything.{entry.name}")
            for case in getattr(module, "cases", lambda _: ())(options):
                yield entry.name, case


def main(options):
    chosen = [
        case
        for module, case in all_cases(options)
        if any(
            fnmatch(name.lower(), wanted.lower())
            for name in (module, case.table, case.name, case.name.partition("(")[0])
            for wanted in options.only
        )
    ]
    if not chosen:
        return f"No case, table or module is called {' or '.join(options.only)}."
    # An installed package has its byte code, as its peers do.
    compileall.compile_dir(Path(drivestyle.__file__).parent, quiet=1)
    runner, failed = Runner(options.scratch, options.peers, options.timeout), False
    for title, cases in groupby(chosen, lambda case: case.table):
        print(tables.heading(title), flush=True)
        for case in cases:
            ours, rival = runner.race(case)
            print(tables.row(case.name, ours, rival), flush=True)
            failed |= ours.failed or rival.failed
    return int(failed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.everything", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        default=["*"],
        metavar="NAME",
        help="cases, tables or modules, such as MLkNN, 'multi-label*' or estimators",
    )
    parser.add_argument(
        "--peers", type=Path, metavar="FOLDER", help="peers installed with pip install --target"
    )
    parser.add_argument("--timeout", type=float, default=300, help="seconds that a process may run")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(parser.parse_args(namespace=argparse.Namespace(scratch=Path(scratch)))))
