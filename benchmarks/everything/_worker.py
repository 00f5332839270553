"""Runs one statement on each input file, and prints a line of JSON for each.

usage: python _worker.py SETUP STATEMENT FILE...

A line has the processor seconds of the whole process up to the end of the statement's first run,
and those of its quickest run. The first input is always run twice, since that may have compiled.
"""

import json
import pickle
import sys
import time
import timeit
from contextlib import redirect_stdout
from pathlib import Path

MOST_RUNS, ENOUGH_S = 5, 0.3

if __name__ == "__main__":
    setup, statement, *files = sys.argv[1:]
    for file in files:
        names = pickle.loads(Path(file).read_bytes())
        with redirect_stdout(sys.stderr):
            exec(setup, names)
            timer = timeit.Timer(statement, "import gc; gc.enable()", time.process_time, names)
            runs, whole = [timer.timeit(1)], time.process_time()
            while len(runs) < MOST_RUNS and sum(runs[file == files[0] :]) < ENOUGH_S:
                runs.append(timer.timeit(1))
        print(json.dumps([whole, min(runs)]), flush=True)
