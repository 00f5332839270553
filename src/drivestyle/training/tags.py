"""Windows with what is known of their behaviours: the input of every multi-label learner."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from drivestyle.errors import InputError
from drivestyle.style.tagger import NO_TAGS
from drivestyle.training.examples import (
    Examples,
    Labels,
    TooFewLabelsError,
    WindowRows,
    evenly_spaced,
    unused_rows,
)
from drivestyle.trip import Flags, Indices

MOST_TAGS = 50
COMMON_ROWS, SLIP_LIKENESS = 3, 0.9
LEAST_COVERED_SHARE = 0.9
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
        return not self.always_tagged or bool(own.sum() >= LEAST_COVERED_SHARE * len(own))

    def varies(self) -> Flags:
        """Which tags some labelled windows have and others lack."""
        known = self.has[self.labelled]
        return np.logical_and(known.any(axis=0), ~known.all(axis=0))

    def thinned(self, most: int, most_unlabelled: int = 0) -> "Tagged":
        """Evenly spaced windows. The commonest sets of tags are cut first, so rare ones stay."""
        known = np.flatnonzero(self.labelled)
        _, kind, sizes = np.unique(self.has[known], axis=0, return_inverse=True, return_counts=True)
        quota = sizes.max()
        while quota > 1 and np.minimum(sizes, quota).sum() > most:
            quota = int(quota * 0.95)
        parts = [evenly_spaced(known[kind.ravel() == at], quota) for at in range(len(sizes))]
        free = evenly_spaced(np.flatnonzero(~self.labelled), most_unlabelled)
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


def place_tags(labels: Labels) -> tuple[Tagged, list[str]]:
    """The corpus's windows with their tags, and warnings. The tags of overlapping rows add up."""
    spans = [span for span in labels.spans if span.label.tags is not None]
    rows = {span.label.row: span.label for span in spans if span.rows}
    typed = [tag for label in rows.values() for tag in sorted(label.tags or ())]
    names = _first_spellings(typed)
    slips = _slips(names[tag] for tag in typed)
    names = {tag: slips.get(name, name) for tag, name in names.items()}
    tags = sorted(set(names.values()))
    if len(tags) > MOST_TAGS:
        raise InputError(f"{labels.source} has {len(tags)} behaviours; at most {MOST_TAGS} work.")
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
