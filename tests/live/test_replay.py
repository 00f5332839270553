"""A replay takes short cuts. Its verdicts are still those of rows that come one at a time."""

from concurrent.futures import Future
from itertools import count, pairwise
from unittest.mock import Mock, patch

import can
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivestyle import Watcher
from drivestyle.features.events import Thresholds
from drivestyle.live import CanReader, backlog, buffer, events, judging
from drivestyle.live.context import Context
from drivestyle.live.extension import Extension
from drivestyle.live.judging import judge_contexts
from drivestyle.live.streams import verdicts_of
from drivestyle.style.judging import judge_trip
from drivestyle.workers.local import WorkerLostError, local_pool
from tests.drives import cycle, log_of, trip_of, with_positions
from tests.live.streams import MODEL, events_of, fed, lively, read, resampled

FAULTS = ("spike", "code", "dropout", "jump", "blank", "silence", "swap", "hold", "noise")
REAL_ROWS = {
    "bmw_i3": 700,
    "chicago": 900,
    "envirocar": 80,
    "ohio": 400,
    "trucks": 700,
    "twizy": 400,
}
CUTS = st.lists(st.floats(0, 1), max_size=30)
BATCHES = st.sampled_from([backlog.BATCH_NUMBERS, 12_000, None])


def spoilt(log, faults):
    time, speed = (log[name].to_numpy().astype(float) for name in ("time_s", "speed_kmh"))
    kept, rng = np.ones(len(log), dtype=bool), np.random.default_rng(0)
    for fault, place in faults:
        at = int(place * (len(log) - 50)) + 5
        some = slice(at, at + 4 + at % 40)
        match fault:
            case "spike" | "code":
                speed[at] = 255 if fault == "code" else speed[at] + 45
            case "dropout" | "blank":
                speed[some] = np.nan if fault == "blank" else 0
            case "jump":
                speed[at:] += 48
            case "silence":
                kept[some] = False
            case "swap":
                time[[at, at + 2]] = time[[at + 2, at]]
            case "hold":
                speed[some] = speed[at]
            case "noise":
                speed[some] = np.abs(speed[some] + rng.normal(0, 4, len(speed[some]))).round()
    return log.with_columns(time_s=time, speed_kmh=pl.Series(speed).fill_nan(None)).filter(kept)


def counted(monkeypatch, module, name):
    monkeypatch.setattr(module, name, spy := Mock(wraps=getattr(module, name)))
    return spy.call_args_list


def in_parts(content, cuts, batch, **options):
    """The lines of a log that is cut anywhere. With no ``batch``, each part is answered at once."""
    edges = sorted({0, len(content), *(int(cut * len(content)) for cut in cuts)})
    blocks = (content[start:stop] for start, stop in pairwise(edges))
    watcher = Watcher(warn=[].append, **options)
    with patch.object(backlog, "BATCH_NUMBERS", batch or backlog.BATCH_NUMBERS):
        found = list(verdicts_of(blocks, watcher, [].append, is_finished=bool(batch)))
        return [verdict.as_json() for verdict in found + watcher.close()]


def one_by_one(log, **options):
    return [verdict.as_json() for verdict in fed(log, close=True, **options)]


def with_pedal(log):
    return log.with_columns(pedal_pct=(pl.col("speed_kmh").diff() * 12).clip(0, 100).round(1))


@pytest.mark.parametrize("model", [None, MODEL], ids=["built-in", "model"])
@settings(max_examples=20)
@given(
    start=st.integers(0, 900),
    step_s=st.sampled_from([1, 1, 1, 0.1, 0.5, 1.3, 4]),
    faults=st.lists(st.tuples(st.sampled_from(FAULTS), st.floats(0, 1)), max_size=4),
    more=st.sampled_from([pl.DataFrame.clone, pl.DataFrame.clone, with_pedal]),
    context_s=st.sampled_from([120, None]),
    cuts=CUTS,
    batch=BATCHES,
)
def test_any_split_has_the_lines_of_one_row_at_a_time(
    model, start, step_s, faults, more, context_s, cuts, batch
):
    log = log_of(cycle("udds")["speed_kmh"][start : start + 400].round(1))
    log = spoilt(more(resampled(log, step_s)), faults)
    options = {"model": model, "context_s": context_s}
    assert in_parts(log.write_csv().encode(), cuts, batch, **options) == one_by_one(log, **options)


@pytest.mark.parametrize("model", [None, MODEL], ids=["built-in", "model"])
@pytest.mark.parametrize(("source", "rows"), REAL_ROWS.items())
def test_any_split_of_a_real_log_has_the_lines_of_one_row_at_a_time(data, source, rows, model):
    log = pl.read_parquet(data / "drives" / source / f"{source}.parquet", n_rows=rows)
    expected, content = one_by_one(log, model=model), log.write_csv().encode()
    assert len(expected) > 50
    rng = np.random.default_rng(0)
    for cuts, batch in (0, backlog.BATCH_NUMBERS), (12, None):
        assert in_parts(content, rng.random(cuts), batch, model=model) == expected


@settings(max_examples=5)
@given(CUTS, BATCHES)
def test_any_split_of_a_candump_has_the_lines_of_one_frame_at_a_time(cuts, batch):
    reader, expected, lines = CanReader(watcher := Watcher()), [], []
    for second, kmh in enumerate(lively(300)["speed_kmh"], start=1_700_000_000):
        for at, identifier, data in (0, 0x7E8, [3, 0x41, 0x0D, round(kmh)]), (0.5, 0x100, [0]):
            lines.append(f"({second + at:.6f}) can0 {identifier:03X}#{bytes(data).hex()}\n")
            frame = can.Message(timestamp=second + at, arbitration_id=identifier, data=data)
            expected += reader.feed(frame)
    expected += reader.flush() + watcher.close()
    assert in_parts("".join(lines).encode(), cuts, batch) == [v.as_json() for v in expected]


def test_a_replay_holds_back_only_a_batch(monkeypatch):
    monkeypatch.setattr(backlog, "BATCH_NUMBERS", 20_000)
    lines, sent = iter(lively(1200).write_csv().encode().splitlines(keepends=True)), count()
    blocks = (line for line, _ in zip(lines, sent, strict=False))
    first = next(verdicts_of(blocks, Watcher(), pytest.fail, is_finished=True))
    assert first.start_s == 0
    assert next(sent) < 300


@pytest.mark.parametrize("step_s", [0.1, 1, 4])
@pytest.mark.parametrize("kind", [None, "van"])
def test_a_stack_has_the_scores_of_each_context_alone(monkeypatch, step_s, kind):
    log = with_positions(resampled(cycle("us06"), step_s), 150).with_columns(
        pedal_pct=(pl.col("speed_kmh").diff() * 12 / step_s).clip(0, 100), vehicle_type=pl.lit(kind)
    )
    trip = trip_of(log.filter(~pl.col("time_s").is_between(250, 265)))
    assert {"pedal", "lateral_mps2"} <= trip.signals.keys() or step_s > 1
    parts = [trip.part(max(end_s - 180, 0), end_s) for end_s in range(120, 480, 18)]
    contexts = [
        Context(part, slice(0, len(part.speed_mps)), 0, part.duration_s, Thresholds(), range(20))
        for part in parts
    ]
    alone = counted(monkeypatch, judging, "judge_trip")
    found = judge_contexts(contexts, None)
    assert len(alone) <= 4
    for part, outcome in zip(parts, found, strict=True):
        judged = judge_trip(part, None, Thresholds())
        scores = [np.nan if (s := each.get("score")) is None else s for each in outcome.findings]
        np.testing.assert_allclose(scores, judged.judgement.score[:20], atol=0.0501)
        np.testing.assert_allclose(outcome.terms.values, judging.Terms.of(judged).values, atol=1e-9)


@pytest.mark.parametrize("fault", FAULTS)
def test_calm_rows_are_not_cleaned_again_and_nothing_changes(monkeypatch, fault):
    log = spoilt(log_of(cycle("udds")["speed_kmh"][:900].round(1)), [(fault, 0.47)]).write_csv()
    cleaned, searched = (
        counted(monkeypatch, *where)
        for where in ((buffer, "assemble_trips"), (events, "find_events"))
    )
    found = read(log)
    assert max(len(cleaned), len(searched)) < 0.6 * len(found)
    monkeypatch.setattr(Extension, "of", lambda *_: None)
    assert found == read(log)


class Lost:
    """Workers that start, and then never answer."""

    def __init__(self):
        self.calls = 0

    def width(self):
        return 1

    def submit(self, _call):
        self.calls, future = self.calls + 1, Future()
        future.set_exception(WorkerLostError()) if self.calls > 1 else future.set_result(b"")
        return future


def test_long_steps_become_gaps_as_soon_as_without_an_extension(monkeypatch):
    log = cycle("us06")
    rising = np.abs(np.gradient(log["speed_kmh"].to_numpy())) > 4
    log = log.filter(~rising)
    extended = one_by_one(log)
    monkeypatch.setattr(Extension, "of", lambda *_: None)
    assert extended == one_by_one(log)


def test_workers_change_nothing_even_if_they_are_lost(monkeypatch):
    monkeypatch.setattr(backlog, "BATCH_NUMBERS", 10_000)
    content = lively(500).write_csv().encode()
    expected = read(content)
    assert events_of(expected)

    def replayed(pool):
        def blocks():
            yield content[:2000]
            for greeting in watcher.backlog._greetings:
                greeting.result()
            yield content[2000:]

        watcher = Watcher()
        watcher.backlog.pool = pool
        return [*verdicts_of(blocks(), watcher, pytest.fail, is_finished=True), *watcher.close()]

    with local_pool(1) as pool:
        replies = counted(monkeypatch, backlog, "answer")
        assert (replayed(pool), len(replies) > 1) == (expected, True)
    assert (replayed(lost := Lost()), lost.calls > 2) == (expected, True)
