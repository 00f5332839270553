"""Windows with what is known of their styles and behaviours: the input of every learner."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from drivestyle.errors import InputError
from drivestyle.features.catalogue import (
    PHONE_PACE,
    PHONE_TAG_FEATURES,
    TAG_FEATURES,
    without_context,
)
from drivestyle.style.classifier import NO_TAGS, stack
from drivestyle.tables.names import match_key
from drivestyle.training.corpus import Corpus
from drivestyle.training.labels.match import Labels, LabelSpan
from drivestyle.training.labels.read import LabelsInput
from drivestyle.trip import MAX_FINE_STEP_S, Flags, Floats, Indices

UNLABELLED = -1
MAX_UNUSED_SHOWN = 10
LEARNT_APART = (
    "Logs with a speed and logs with only a phone's sensors are learnt apart, so a kind needs "
    "labels of its own for every style or behaviour."
)
COARSE = f"Behaviours need a speed every {MAX_FINE_STEP_S:g} s, which labelled driving lacks."

MAX_TAGS = 50
COMMON_ROWS, SLIP_LIKENESS = 3, 0.9
MIN_COVERED_SHARE = 0.9
ALWAYS_TAGGED = (
    f'No driving is labelled "{NO_TAGS}" and whole trips are tagged, so the model takes all '
    "driving to have one of the tags."
)
NO_ORDINARY_DRIVING = (
    f'No driving is labelled "{NO_TAGS}", so a model would give a tag to all ordinary driving. '
    f'If you have marked every event of a trip, add a row with that trip, no times and "{NO_TAGS}" '
    f'as its behaviours. Otherwise label some stretches "{NO_TAGS}". If all driving has one of '
    f'your tags, as with kinds of road, write "{NO_TAGS}" in place of the commonest.'
)


class TooFewLabelsError(InputError):
    """The labels are sound, but there is nothing in them to tell apart."""


@dataclass(frozen=True)
class WindowRows(ABC):
    """Features, beside which a subclass keeps other arrays with one entry a window."""

    features: dict[str, Floats]

    @abstractmethod
    def __len__(self) -> int:
        """The number of windows."""

    def take(self, which: Flags | Indices) -> Self:
        """Some of the windows."""
        arrays: dict[str, Any] = {
            k: v[which] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        features = {name: values[which] for name, values in self.features.items()}
        return replace(self, features=features, **arrays)

    def having(self, names: Sequence[str]) -> Self:
        """The windows that have all the named features."""
        whole = np.isfinite(stack(self.features, names, len(self)).sum(axis=1))
        return self if whole.all() else self.take(whole)

    def only(self, names: Sequence[str]) -> Self:
        """All the windows, with those of the named features that they have."""
        return replace(self, features={n: self.features[n] for n in names if n in self.features})


@dataclass(frozen=True)
class Examples(WindowRows):
    """Arrays with one entry a window. ``style`` and ``row`` are -1 where it has no label.

    ``row`` is the row of the labels file. Windows under one row are one observation, and
    weights, folds and intervals count rows. ``named_driver`` is ``driver`` with those that only
    the labels file names. It is for holding out: the learners' prior needs all of a driver's trips.
    ``noise`` shows how a learner's inputs vary by chance; see :func:`recipes.with_noise`.
    """

    builtin_score: Floats
    trip: Indices
    driver: Indices
    style: Indices
    row: Indices
    styles: tuple[str, ...] = ()
    ordered: bool = True
    named_driver: Indices | None = None
    noise: Floats | None = None

    @classmethod
    def unlabelled(cls, corpus: Corpus) -> "Examples":
        """A corpus's windows with no labels. Trips that name no driver count as one driver's."""
        windows = corpus.windows
        if windows.is_empty():
            trip = corpus.trips[0]
            raise InputError(f"No trip has driving to learn from ({trip.name}: {trip.cause}).")
        keys = {trip.driver: match_key(trip.driver) for trip in corpus.trips if trip.driver}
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

    @property
    def by_phone(self) -> Flags:
        """Which windows have a phone's traits in place of a speed's."""
        return np.isfinite(stack(self.features, [PHONE_PACE], len(self))[:, 0])

    def by_kind(self) -> list[tuple[bool, "Examples"]]:
        """The windows with a speed, then those of phones (True), each if it has every style."""
        phone = self.by_phone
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

    def balanced_weights(self, features: Sequence[str]) -> Floats:
        """Make styles weigh alike.

        Rows that give one trip one style are nearly one observation, unless the features are
        traits in a short context.
        """
        styles, style, weights = len(self.styles), np.maximum(self.style, 0), self.weights()
        if all(name == without_context(name) for name in features):
            cell = self.trip * styles + style
            weights = weights / np.maximum(np.bincount(cell, weights), 1)[cell]
        totals = np.bincount(style, weights, styles)
        return weights * (totals.mean() / totals)[style]

    def row_means(self, values: Floats, rows: Indices) -> Floats:
        """The mean of a value of the windows under each of some label rows."""
        return np.bincount(self.row + 1, values)[rows + 1] / np.bincount(self.row + 1)[rows + 1]

    def styles_vary_within(self, groups: Indices) -> bool:
        """Whether some group has labels of two styles."""
        groups, style = groups[self.labelled], self.style[self.labelled]
        return len(np.unique(groups * len(self.styles) + style)) > len(np.unique(groups))

    def rows_per_style(self) -> Indices:
        """How many label rows each style has."""
        known = self.labelled
        firsts = np.unique(self.row[known], return_index=True)[1]
        return np.bincount(self.style[known][firsts], minlength=len(self.styles))


def evenly_spaced(rows: Indices, most: int) -> Indices:
    """At most so many of some rows."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def place_labels(
    corpus: Corpus, labels: LabelsInput, order: Sequence[str] | None = None
) -> tuple[Examples, list[str]]:
    """The corpus's windows with their styles, and a warning for each row that covers none."""
    return place_styles(Labels.read(corpus, labels, order))


def place_styles(labels: Labels, windows: Examples | None = None) -> tuple[Examples, list[str]]:
    """As :func:`place_labels`, for labels that are already read, and perhaps their ``windows``."""
    spans = [span for span in labels.spans if span.label.style]
    examples = windows or Examples.unlabelled(labels.corpus)
    examples = replace(examples, style=examples.style.copy(), row=examples.row.copy())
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


def unused_rows(spans: Sequence[LabelSpan], source: str) -> list[str]:
    """A warning for each label row that covers no window."""
    used = {span.label.row for span in spans if span.rows}
    causes = {
        span.label.row: span.trip.cause or "the vehicle stands, or the log has a gap, there"
        for span in spans
        if span.label.row not in used
    }
    lines = [f"{source}, row {row} is not used: {cause}." for row, cause in causes.items()]
    if (more := len(lines) - MAX_UNUSED_SHOWN) > 1:
        lines[MAX_UNUSED_SHOWN:] = [f"{source}: {more:,} more rows cover no driving."]
    return lines


@dataclass(frozen=True)
class Tagged(WindowRows):
    """Arrays with one entry a window. ``has`` has a column a tag, and counts only if labelled."""

    trip: Indices
    driver: Indices
    has: Flags
    labelled: Flags
    tags: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.labelled)

    def with_none(self) -> Flags:
        """``has``, and a last column for the labelled windows with no tag, if there are any."""
        untagged = self.labelled & ~self.has.any(axis=1)
        return np.column_stack([self.has, untagged]) if untagged.any() else self.has

    @property
    def always_tagged(self) -> bool:
        """Whether no window is labelled as having none of the tags."""
        return bool(self.has[self.labelled].any(axis=1).all())

    def shows_ordinary_driving(self) -> bool:
        """Whether some windows are labelled as having no tag, or the tags fill their trips.

        Otherwise they may mark events, and nothing says what the driving between those is like.
        """
        own = self.labelled[np.isin(self.trip, self.trip[self.labelled])]
        return not self.always_tagged or bool(own.sum() >= MIN_COVERED_SHARE * len(own))

    def varies(self) -> Flags:
        """Which tags some labelled windows have and others lack."""
        known = self.has[self.labelled]
        return np.logical_and(known.any(axis=0), ~known.all(axis=0))

    def by_kind(self) -> list[tuple["Tagged", Sequence[str]]]:
        """The windows with a speed, then those of phones, each with its features.

        A kind is left out unless its own labels show every tag, and ordinary driving.
        """
        kinds: list[tuple[Tagged, Sequence[str]]] = []
        for names in TAG_FEATURES, PHONE_TAG_FEATURES:
            own = self.only(names).having(names[:1])
            if own.varies().all() and own.shows_ordinary_driving():
                kinds.append((own, names))
        if kinds:
            return kinds
        raise TooFewLabelsError(self.why_unused())

    def why_unused(self) -> str:
        """The cause, if :meth:`by_kind` leaves out labelled windows."""
        kinds = stack(self.features, (TAG_FEATURES[0], PHONE_TAG_FEATURES[0]), len(self))
        return LEARNT_APART if np.isfinite(kinds[self.labelled]).any(axis=1).all() else COARSE

    def thinned(self, most: int, max_unlabelled: int = 0) -> "Tagged":
        """Evenly spaced windows. The commonest sets of tags are cut first, so rare ones stay."""
        known = np.flatnonzero(self.labelled)
        _, kind, sizes = np.unique(self.has[known], axis=0, return_inverse=True, return_counts=True)
        quota = int(sizes.max())
        while quota > 1 and np.minimum(sizes, quota).sum() > most:
            quota = int(quota * 0.95)
        parts = [evenly_spaced(known[kind.ravel() == at], quota) for at in range(len(sizes))]
        free = evenly_spaced(np.flatnonzero(~self.labelled), max_unlabelled)
        return self.take(np.sort(np.concatenate([*parts, free])))


def _first_spellings(tags: Iterable[str]) -> dict[str, str]:
    """Each tag as it was first typed, whether a space, ``_``, ``-`` or nothing joins its words."""
    first: dict[str, str] = {}
    joint = re.compile(r"(?<=[^\W\d_])[ _-]+(?=[^\W\d_])")
    return {tag: first.setdefault(joint.sub("", tag), tag) for tag in tags}


def _slips(tags: Iterable[str]) -> dict[str, str]:
    """Tags that only one row has and that misspell one word of a common tag, with that tag."""
    counts = Counter(tags)
    common = [tag for tag, count in counts.items() if count >= COMMON_ROWS]
    found = {}
    for tag in (tag for tag, count in counts.items() if count == 1):
        for like in get_close_matches(tag, common, 1, SLIP_LIKENESS):
            typed, meant = (
                " ".join(sorted(set(a.split()) - set(b.split())))
                for a, b in ((tag, like), (like, tag))
            )
            if (typed + meant).isalpha() and get_close_matches(typed, [meant], 1, SLIP_LIKENESS):
                found[tag] = like
    return found


def place_behaviours(labels: Labels) -> tuple[Tagged, list[str]]:
    """The corpus's windows with their tags, and warnings. The tags of overlapping rows add up."""
    spans = [span for span in labels.spans if span.label.tags is not None]
    rows = {span.label.row: span.label for span in spans if span.rows}
    typed = [tag for label in rows.values() for tag in sorted(label.tags or ())]
    names = _first_spellings(typed)
    slips = _slips(names[tag] for tag in typed)
    names = {tag: slips.get(name, name) for tag, name in names.items()}
    tags = sorted(set(names.values()))
    if len(tags) > MAX_TAGS:
        raise InputError(f"{labels.source} has {len(tags)} behaviours; at most {MAX_TAGS} work.")
    windows = Examples.unlabelled(labels.corpus)
    has, labelled = np.zeros((len(windows), len(tags)), bool), np.zeros(len(windows), bool)
    for span in spans:
        if span.rows:
            at = slice(span.rows.start, span.rows.stop)
            has[at, [tags.index(names[tag]) for tag in span.label.tags or ()]] = labelled[at] = True
    drivers = labels.drivers(windows.driver)
    tagged = Tagged(windows.features, windows.trip, drivers, has, labelled, tuple(tags))

    warnings, varies = unused_rows(spans, labels.source), tagged.varies()
    warnings += [f'{labels.source}: "{tag}" is taken as "{like}".' for tag, like in slips.items()]
    if not varies.any():
        cause = (
            f"{labels.source} must label some driving with a behaviour and some without it. "
            f'Write "{NO_TAGS}" for driving with none of your tags; a blank cell says nothing.'
        )
        raise TooFewLabelsError("\n".join([cause, *warnings[:5]]))
    warnings += [
        f'Every labelled window has "{tag}", so it cannot be learnt. Label some that lack it.'
        for tag, learnable in zip(tags, varies, strict=True)
        if not learnable
    ]
    kept = tuple(tag for tag, learnable in zip(tags, varies, strict=True) if learnable)
    tagged = replace(tagged, has=has[:, varies], tags=kept)
    if not tagged.shows_ordinary_driving():
        raise TooFewLabelsError(
            "\n".join([f"{labels.source}: {NO_ORDINARY_DRIVING}", *warnings[:5]])
        )
    return tagged, warnings


class Targets(NamedTuple):
    """The windows with their styles and with their tags. At least one of the two is there."""

    examples: Examples | None
    tagged: Tagged | None
    warnings: list[str]


def find_targets(corpus: Corpus, labels: LabelsInput, order: Sequence[str] | None) -> Targets:
    """Place both kinds of label. If only one is enough to learn from, the other gets a warning."""
    read = Labels.read(corpus, labels, order)
    has_tags = any(span.label.tags is not None for span in read.spans)
    examples, tagged, warnings, refusals = None, None, list[str](), []
    if read.styles or not has_tags:
        try:
            examples, warnings = place_styles(read)
            warnings += _left_aside(examples.labelled, [p.labelled for _, p in examples.by_kind()])
        except TooFewLabelsError as error:
            examples = None
            refusals.append(("Styles", str(error)))
    if has_tags:
        try:
            tagged, more = place_behaviours(read)
            kinds = [part.labelled for part, _ in tagged.by_kind()]
            warnings += more + _left_aside(tagged.labelled, kinds, tagged.why_unused())
        except TooFewLabelsError as error:
            tagged = None
            refusals.append(("Behaviours", str(error)))
    if examples is None and tagged is None:
        raise TooFewLabelsError("\n".join(cause for _, cause in refusals))
    warnings += [f"{what} are not learnt: {cause}" for what, cause in refusals]
    return Targets(examples, tagged, list(dict.fromkeys(warnings)))


def _left_aside(labelled: Flags, kinds: Sequence[Flags], cause: str = LEARNT_APART) -> list[str]:
    count = labelled.sum() - sum(kind.sum() for kind in kinds)
    return [f"{count:,} labelled windows are not used. {cause}"] if count else []
