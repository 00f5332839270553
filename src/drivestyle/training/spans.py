"""Label rows to the stretches of known trips that they mean."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drivestyle.features.windows import WINDOW_S
from drivestyle.training.corpus import Corpus, TripEntry
from drivestyle.training.label_file import LabelRow, Problems
from drivestyle.training.names import TripFinder, log_name
from drivestyle.trip import Floats


class Span(NamedTuple):
    """A label on a stretch of one trip, and the corpus's windows under it."""

    label: LabelRow
    trip: TripEntry
    start_s: float
    end_s: float
    rows: range


def find_spans(rows: Sequence[LabelRow], corpus: Corpus, problems: Problems) -> list[Span]:
    """Place each row, noting those that name nothing known, lie outside their trip or clash."""
    finder = TripFinder(corpus.trips)
    starts = corpus.windows["start_s"].to_numpy()
    placed = []
    for row in rows:
        try:
            placed += [_span(row, trip, starts) for trip in finder.find(row)]
        except LookupError as error:
            problems.add(row.row, str(error))
    spans = list(_with_later_parts(placed, corpus, starts))
    _note_contradictions(spans, problems)
    return spans


def _with_later_parts(spans: Sequence[Span], corpus: Corpus, starts: Floats) -> Iterator[Span]:
    """Carry each whole trip's label on to the later parts of its log.

    A part keeps any styles of its own, and any behaviours that are given for the whole of it.
    """
    named = [span for span in spans if span.label.trip]
    styled = {span.trip.name for span in named if span.label.style}
    tagged = {s.trip.name for s in named if s.label.is_whole and s.label.tags is not None}
    parts = defaultdict(list)
    for trip in corpus.trips:
        if (first := log_name(trip)) != trip.name:
            parts[first].append(trip)
    for span in spans:
        yield span
        row = span.label
        for part in parts[span.trip.name] if row.trip and row.is_whole else ():
            shared = row._replace(
                style=None if part.name in styled else row.style,
                behaviours=None if part.name in tagged else row.behaviours,
            )
            yield _span(shared, part, starts)


def _span(row: LabelRow, trip: TripEntry, starts: Floats) -> Span:
    start = row.start_s or 0.0
    end = trip.duration_s if row.end_s is None else row.end_s
    if row.end_s is not None and end <= start:
        raise LookupError(f"it ends at {end:g} s, which is not after its start at {start:g} s.")
    if (start > 0 and start >= trip.duration_s) or end > trip.duration_s + WINDOW_S:
        raise LookupError(
            f'{start:g} to {max(start, end):g} s lies outside trip "{trip.name}", which lasts '
            f"{trip.duration_s:g} s. Times count from the trip's first sample, and after a pause "
            f'over 300 s a log goes on as "{trip.name}#2".'
        )
    own = starts[trip.rows.start : trip.rows.stop]
    first, last = np.searchsorted(own + WINDOW_S / 2, [start, end])
    if first == last:
        holding = (start + end) / 2 // WINDOW_S * WINDOW_S
        first, last = np.searchsorted(own, [holding, holding + 1])
    return Span(row, trip, start, end, trip.rows[first:last])


def _note_contradictions(spans: Sequence[Span], problems: Problems) -> None:
    reaching: dict[str, dict[str, Span]] = defaultdict(dict)
    for span in sorted(spans, key=lambda span: span.start_s):
        if span.label.style is None:
            continue
        furthest = reaching[span.trip.name]
        for style, other in furthest.items():
            if style != span.label.style and other.end_s > span.start_s:
                first, second = sorted([span.label, other.label], key=lambda label: label.row)
                problems.add(
                    second.row,
                    f'it calls trip "{span.trip.name}" {second.style} at {span.start_s:g} s, '
                    f"where row {first.row} calls it {first.style}. Change or narrow one of them.",
                )
        held = furthest.get(span.label.style)
        if held is None or span.end_s > held.end_s:
            furthest[span.label.style] = span
