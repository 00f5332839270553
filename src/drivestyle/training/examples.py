"""Windows with what is known of their style: the input of every learner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from drivestyle.errors import InputError
from drivestyle.training.corpus import Corpus
from drivestyle.training.label_file import LabelsInput, Problems, read_label_rows, styles_of
from drivestyle.training.names import loose_name
from drivestyle.training.spans import Span, find_spans
from drivestyle.trip import Flags, Floats, Indices, name_key

UNLABELLED = -1
MOST_UNUSED_SHOWN = 10
LEARNT_APART = (
    "Logs with a speed and logs with only a phone's sensors are learnt apart, so a kind needs "
    "labels of its own for every style or behaviour."
)


class TooFewLabelsError(InputError):
    """The labels are sound, but there is nothing in them to tell apart."""


@dataclass(frozen=True)
class WindowRows:
    """Features, beside which a subclass keeps other arrays with one entry a window."""

    features: dict[str, Floats]

    def take(self, which: Flags | Indices) -> Self:
        """Some of the windows."""
        arrays: dict[str, Any] = {
            k: v[which] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        features = {name: values[which] for name, values in self.features.items()}
        return replace(self, features=features, **arrays)

    def only(self, names: Sequence[str]) -> Self:
        """All the windows, with those of the named features that they have."""
        return replace(self, features={n: self.features[n] for n in names if n in self.features})


@dataclass(frozen=True)
class Examples(WindowRows):
    """Arrays with one entry a window. ``style`` and ``row`` are -1 where it has no label.

    ``row`` is the row of the labels file. Windows under one row are one observation, and
    weights, folds and intervals count rows. ``named_driver`` is ``driver`` with those that only
    the labels file names. It is for holding out: the learners' prior needs all of a driver's trips.
    """

    builtin_score: Floats
    trip: Indices
    driver: Indices
    style: Indices
    row: Indices
    styles: tuple[str, ...] = ()
    ordered: bool = True
    named_driver: Indices | None = None

    @classmethod
    def unlabelled(cls, corpus: Corpus) -> "Examples":
        """A corpus's windows with no labels. Trips that name no driver count as one driver's."""
        windows = corpus.windows
        if windows.is_empty():
            trip = corpus.trips[0]
            raise InputError(f"No trip has driving to learn from ({trip.name}: {trip.cause}).")
        keys = {trip.driver: name_key(trip.driver) for trip in corpus.trips if trip.driver}
        driver = pl.col("driver").replace(keys).fill_null("")
        codes = windows.select(pl.col("trip").rank("dense") - 1, driver.rank("dense") - 1)
        return cls(
            corpus.features(),
            windows["builtin_score"].to_numpy(),
            trip=codes["trip"].to_numpy().astype(np.intp),
            driver=codes["driver"].to_numpy().astype(np.intp),
            style=np.full(len(windows), UNLABELLED),
            row=np.full(len(windows), UNLABELLED),
        )

    def __len__(self) -> int:
        return len(self.style)

    @property
    def labelled(self) -> Flags:
        """Which windows have a style."""
        return self.style != UNLABELLED

    def by_kind(self) -> list[tuple[bool, "Examples"]]:
        """The windows with a speed, then those of phones (True), each if it has every style."""
        phone = np.isnan(self.builtin_score)
        if not phone.any():
            return [(False, self)]
        parts = [(False, self.take(~phone)), (True, self.take(phone))]
        if parts := [part for part in parts if part[1].rows_per_style().all()]:
            return parts
        raise TooFewLabelsError(LEARNT_APART)

    def keep_labels(self, which: Flags) -> "Examples":
        """All the windows, with the labels of only some."""
        style, row = (np.where(which, values, UNLABELLED) for values in (self.style, self.row))
        return replace(self, style=style, row=row)

    def weights(self) -> Floats:
        """Shares of a label row, so that each row sums to 1; 0 for unlabelled windows."""
        return np.where(self.labelled, 1 / np.bincount(self.row + 1)[self.row + 1], 0.0)

    def rows_per_style(self) -> Indices:
        """How many label rows each style has."""
        known = self.labelled
        firsts = np.unique(self.row[known], return_index=True)[1]
        return np.bincount(self.style[known][firsts], minlength=len(self.styles))


@dataclass(frozen=True)
class Labels:
    """A labels file whose every row has been checked and found in the logs."""

    corpus: Corpus
    source: str
    spans: list[Span]
    styles: tuple[str, ...]
    ordered: bool

    @classmethod
    def read(
        cls, corpus: Corpus, labels: LabelsInput, order: Sequence[str] | None = None
    ) -> "Labels":
        """Raises ``InputError`` with a line for each row that cannot be used."""
        problems = Problems(labels)
        rows = read_label_rows(labels, problems)
        styles, ordered = styles_of(rows, order, problems)
        spans = find_spans(rows, corpus, problems)
        problems.stop_if_any()
        return cls(corpus, problems.source, spans, styles, ordered)

    def drivers(self, logged: Indices) -> Indices:
        """Each window's driver: the ``logged`` one or, where a log names none, its labels'."""
        drivers, first_free = logged.copy(), logged.max() + 1
        codes = {
            loose_name(trip.driver): logged[trip.rows.start]
            for trip in self.corpus.trips
            if trip.driver and trip.rows
        }
        for label, trip, *_ in self.spans:
            if label.driver and not trip.driver:
                code = codes.setdefault(loose_name(label.driver), first_free + len(codes))
                drivers[trip.rows.start : trip.rows.stop] = code
        return drivers


def evenly_spaced(rows: Indices, most: int) -> Indices:
    """At most so many of some rows."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def place_labels(
    corpus: Corpus, labels: LabelsInput, order: Sequence[str] | None = None
) -> tuple[Examples, list[str]]:
    """The corpus's windows with their styles, and a warning for each row that covers none."""
    return place_styles(Labels.read(corpus, labels, order))


def place_styles(labels: Labels) -> tuple[Examples, list[str]]:
    """As :func:`place_labels`, for labels that are already read."""
    spans = [span for span in labels.spans if span.label.style]
    examples = Examples.unlabelled(labels.corpus)
    used = {span.label.style for span in spans if span.rows}
    styles = tuple(style for style in labels.styles if style in used)
    for span in sorted((span for span in spans if span.rows), key=lambda span: -len(span.rows)):
        at = slice(span.rows.start, span.rows.stop)
        examples.style[at], examples.row[at] = styles.index(span.label.style), span.label.row
    warnings = unused_rows(spans, labels.source)
    drivers = labels.drivers(examples.driver)
    examples = replace(examples, styles=styles, ordered=labels.ordered, named_driver=drivers)
    if len(styles) < 2 or not examples.rows_per_style().all():
        found = f"only {styles[0]}" if len(styles) == 1 else "too few"
        cause = f"{labels.source} must label driving of two styles or more, and has {found}."
        raise TooFewLabelsError("\n".join([cause, *warnings[:5]]))
    return examples, warnings


def feature_table(corpus: Corpus, examples: Examples) -> pl.DataFrame:
    """Every scorable window's features, with its style and label row where it has them."""
    return corpus.windows.with_columns(
        style=pl.Series([*examples.styles, None], dtype=pl.String).gather(examples.style),
        label_row=pl.Series(examples.row).replace(UNLABELLED, None),
    )


def unused_rows(spans: Sequence[Span], source: str) -> list[str]:
    """A warning for each label row that covers no window."""
    used = {span.label.row for span in spans if span.rows}
    causes = {
        span.label.row: span.trip.cause or "the vehicle stands, or the log has a gap, there"
        for span in spans
        if span.label.row not in used
    }
    lines = [f"{source}, row {row} is not used: {cause}." for row, cause in causes.items()]
    if (more := len(lines) - MOST_UNUSED_SHOWN) > 1:
        lines[MOST_UNUSED_SHOWN:] = [f"{source}: {more:,} more rows cover no driving."]
    return lines
