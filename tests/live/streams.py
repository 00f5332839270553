"""Ways to put a log through a watcher."""

from pathlib import Path

import numpy as np

from drivestyle import Watcher
from drivestyle.live.streams import verdicts_of
from tests.drives import log_of, stop_and_go

MODEL = Path(__file__).parents[1] / "style" / "stored" / "v1-default.json"


def lively(seconds=200, seed=0):
    """A drive with harsh events."""
    return log_of(stop_and_go(3.4, seconds + 1, top_kmh=80, seed=seed).round(1))


def resampled(log, step_s):
    time = np.arange(0, log["time_s"][-1] + 1e-6, step_s)
    return log_of(np.interp(time, log["time_s"], log["speed_kmh"]).round(2), step_s)


def fed(log, *, close=False, **options):
    watcher = Watcher(warn=[].append, **options)
    rows = log if isinstance(log, list) else log.iter_rows(named=True)
    verdicts = [verdict for row in rows for verdict in watcher.feed(row)]
    return verdicts + watcher.close() if close else verdicts


def read(text, *, block=1 << 16, told=None, close=True, **options):
    content = text if isinstance(text, bytes) else text.encode()
    blocks = (content[at : at + block] for at in range(0, len(content), block))
    warn = ([] if told is None else told).append
    watcher = Watcher(warn=warn, **options)
    return [*verdicts_of(blocks, watcher, warn), *(watcher.close() if close else ())]


def events_of(verdicts):
    return [event for verdict in verdicts for event in verdict.events]


def gist(verdicts):
    return [(v.start_s, v.speed_kmh, v.style, v.score, v.events) for v in verdicts]
