"""What the labels file says of each stretch: a style, a skip, or a row that is still blank."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from drivestyle.errors import InputError
from drivestyle.labelling.stretches import Stretches
from drivestyle.style.classifier import NO_TAGS
from drivestyle.style.verdicts import UNKNOWN
from drivestyle.tables.names import name_key
from drivestyle.training.corpus import Corpus
from drivestyle.training.labels.match import LabelSpan, find_spans, log_name
from drivestyle.training.labels.read import NO_LABEL, Problems, read_label_rows, styles_of
from drivestyle.training.labels.write import content_of, read_cells
from drivestyle.trip import Floats


class Mark(NamedTuple):
    """One row on one trip. ``style`` is None if blank, and ``unknown`` for a skip.

    ``exact`` says that the row names one stretch, from its start to its end.
    """

    row: int
    stretches: range
    exact: bool
    style: str | None
    tags: tuple[str, ...]


@dataclass(frozen=True)
class Marks:
    """``labels``: the spans of each row with a style. ``problem``: what ``train`` stops at."""

    each: list[Mark]
    labels: list[list[LabelSpan]]
    styles: tuple[str, ...]
    ordered: bool
    problem: str | None

    def on(self, stretch: int) -> list[Mark]:
        """The rows that touch a stretch."""
        return [mark for mark in self.each if stretch in mark.stretches]

    def shares(self, styles: Sequence[str], stretches: int) -> Floats:
        """Stretches by styles, with each row shared evenly among the stretches under it."""
        sizes: Counter[int] = Counter()
        for mark in self.each:
            sizes[mark.row] += len(mark.stretches)
        shares = np.zeros((stretches, len(styles)))
        for mark in self.each:
            if mark.style in styles and (under := mark.stretches):
                shares[under.start : under.stop, styles.index(mark.style)] += 1 / sizes[mark.row]
        return shares


class _Problems(Problems):
    """Leaves out the rows that ``train`` passes over: they may say anything."""

    passed_over: Container[int] = ()

    def add(self, row: int, problem: str) -> None:
        if row not in self.passed_over:
            super().add(row, problem)


def read_marks(
    path: Path, corpus: Corpus, stretches: Stretches, order: Sequence[str] | None
) -> Marks:
    """Read the file as ``train`` does, and then the rows that it passes over."""
    if not content_of(path):
        return Marks([], [], (), True, None)
    problems, cells = _Problems(path), read_cells(path)
    rows = read_label_rows(path, problems)
    styles, ordered = styles_of(rows, order, problems)
    others = cells.filter(~pl.col("row").is_in([row.row for row in rows]))
    if len(others):
        rows += [
            row._replace(row=others["row"][row.row - 2], style=None)
            for row in read_label_rows(others.with_columns(style=pl.lit("any")), Problems(path))
        ]
    problems.passed_over = set(others["row"])
    if (named := {row.trip for row in rows}) <= stretches.by_trip.keys():
        # Indexing every other trip's looser spellings would take most of the time to an answer.
        trips = [trip for trip in corpus.trips if trip.name in named or log_name(trip) in named]
        corpus = replace(corpus, trips=trips)
    spans = find_spans(rows, corpus, problems)
    styled = (span for span in spans if span.label.style)
    labels = [list(own) for _, own in groupby(styled, lambda span: span.label.row)]

    typed, each = cells.rows_by_key("row", named=True, unique=True), []
    for label, trip, start_s, end_s, _ in spans:
        under, own = stretches.touched(trip.name, start_s, end_s), typed.get(label.row, {})
        exact = len(under) == 1 and stretches.each[under[0]][2:] == (label.start_s, label.end_s)
        style = UNKNOWN if name_key(own.get("style") or "") in NO_LABEL else label.style
        tags = () if label.tags is None else tuple(sorted(label.tags)) or (NO_TAGS,)
        each.append(Mark(label.row, under, exact, style, tags))
    try:
        problems.stop_if_any()
    except InputError as error:
        return Marks(each, labels, styles, ordered, str(error))
    return Marks(each, labels, styles, ordered, None)
