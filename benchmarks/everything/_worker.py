"""Runs one statement on each input file, and prints a line of JSON for each.

usage: python _worker.py SETUP STATEMENT FILE...

A line has the processor seconds of the whole process up to the end of the statement's first run,
and those of its quickest run. The very first run, or one that compiled, is always repeated.
"""

import json
import os
import pickle
import sys
import time
import timeit
from contextlib import redirect_stdout
from pathlib import Path

MOST_RUNS, ENOUGH_S = 5, 0.3


def compiled():
    return len(list(Path(os.environ["NUMBA_CACHE_DIR"]).rglob("*")))


if __name__ == "__main__":
    setup, statement, *files = sys.argv[1:]
    for file in files:
        names = pickle.loads(Path(file).read_bytes())
        with redirect_stdout(sys.stderr):
            exec(setup, names)
            timer = timeit.Timer(statement, "import gc; gc.enable()", time.process_time, names)
            before, runs, whole = compiled(), [timer.timeit(1)], time.process_time()
            warming = file == files[0] or compiled() > before
            while len(runs) < MOST_RUNS and sum(runs[warming:]) < ENOUGH_S:
                runs.append(timer.timeit(1))
        print(json.dumps([whole, min(runs)]), flush=True)
