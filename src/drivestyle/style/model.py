"""A model of a user's own styles and behaviours."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from drivestyle.errors import UsageError
from drivestyle.features.catalogue import (
    PHONE,
    PHONE_TRAIT_NAMES,
    TRAIT_NAMES,
    driving,
    needs_other_signals,
    signal_of,
    without_context,
)
from drivestyle.features.events import Thresholds
from drivestyle.features.phone import phone_only
from drivestyle.features.reference import Reference
from drivestyle.features.sensed import Sensed, handled_windows
from drivestyle.features.vehicles import vehicle_type
from drivestyle.features.windows import WINDOW_S, Windows
from drivestyle.filters import or_zero
from drivestyle.logs import ReadOptions
from drivestyle.style.builtin import Scores, score_windows
from drivestyle.style.builtin.reference import Ordinary
from drivestyle.style.builtin.sensors import score_sensors
from drivestyle.style.classifier import (
    BUILT_IN_SPREAD,
    NO_TAGS,
    Classifier,
    Tagger,
    on_models_scale,
    probabilities_at,
    stack,
)
from drivestyle.style.display import plot_model, summary_of
from drivestyle.style.model_file import read_model_file, write_model_file
from drivestyle.style.traits import model_features
from drivestyle.style.verdicts import (
    HANDLED,
    SHORTEST_S,
    UNKNOWN,
    Judgement,
    Obstacle,
    obstacle,
    obstacle_to_sensors,
)
from drivestyle.trip import MAX_FINE_STEP_S, Flags, Floats, Indices, Trip, possibly

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TAG_SCORE = "tag_score_"
"""How the name of a column of a tag's window scores starts."""

STRANGE = "this driving is unlike any that the model was trained on"
TOO_COARSE = f"not judged: they need a speed every {MAX_FINE_STEP_S:g} s"
NOT_LEARNT = "no speed: the built-in score, as the model has learnt no styles from motion sensors"
MIN_FAMILIARITY = 0.5
MIN_WINDOW_FAMILIARITY = 1e-3
"""Below this, the probabilities of styles with no order are equal as they are shown."""
MAX_NOTED_FAMILIARITY = 0.9

Fitted = TypeVar("Fitted", Classifier, Tagger)


class Prediction(NamedTuple):
    """For each row: probabilities, score, which classifier judged it (-1: none), familiarity."""

    probabilities: Floats
    score: Floats
    classifier: Indices
    familiarity: Floats


class Tagging(NamedTuple):
    """For each row: every tag's score, which tagger gave them (-1: none), familiarity."""

    scores: Floats
    classifier: Indices
    familiarity: Floats


Found = TypeVar("Found", Prediction, Tagging)


@dataclass(frozen=True)
class StyleModel:
    """What ``train`` learns. It carries all that it needs, the references included.

    Attributes
    ----------
    styles : sequence of str
        From gentlest to most aggressive, if they have an order.
    summary : str
        What it learnt from, in words.
    training : dict
        The same as figures: the recipe, the learner, its settings, and counts of labels.
    classifiers : sequence
        The first whose signals a log has judges it. With none, the built-in scorer does.
    reference : mapping
        The ordinary driving that its features are ranked among.
    taggers : sequence
        As ``classifiers``, for behaviours.
    ordinary : mapping or None
        The built-in scorer's reference as it was in training, which traits are ratios to.
        Format 1 has none, and no traits.
    legacy_axes : bool
        Whether it reads motion sensors as formats 1 and 2 did.
    """

    styles: Sequence[str]
    summary: str
    training: dict[str, Any]
    classifiers: Sequence[Classifier] = field(repr=False)
    reference: Reference = field(repr=False)
    taggers: Sequence[Tagger] = field(default=(), repr=False)
    ordinary: Mapping[str, Ordinary] | None = field(default=None, repr=False)
    legacy_axes: bool = field(default=False, repr=False)

    @property
    def tags(self) -> Sequence[str]:
        """The behaviours that it has learnt."""
        return self.taggers[0].tags if self.taggers else ()

    @property
    def ordered(self) -> bool:
        """Whether it has learnt styles that run from gentlest to most aggressive."""
        return bool(self.classifiers) and self.classifiers[0].to_score is not None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, atomically."""
        write_model_file(vars(self), path)

    def plot(self, *, behaviours: bool = False, ax: "Axes | None" = None) -> "Axes":
        """Draw the features that move the model most. Needs the extra ``plot``.

        Each bar changes one feature alone, near the middle of the training data. Features that go
        together share an effect, so one of them may have a bar against its plain meaning.

        Parameters
        ----------
        behaviours : bool, default=False
            Whether to draw the effects on the behaviours, where the model has styles too.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plot_model(self, behaviours, ax)

    def __repr__(self) -> str:
        return summary_of(self).text()

    def _repr_html_(self) -> str:
        return summary_of(self).html()

    def predict(self, features: Mapping[str, Floats], wanted: Flags) -> Prediction:
        """Judge the wanted rows of a table of window features."""
        count = len(wanted)
        probabilities, score = np.full((count, len(self.styles)), np.nan), np.full(count, np.nan)
        judge, familiarity = np.full(count, -1), np.ones(count)
        # An export traces this, so a classifier judges all rows and is believed in its own.
        for number, classifier, rows, columns in _share_out(self.classifiers, features, wanted):
            chances, own, familiar = classifier.judge(or_zero(columns), features, self.styles)
            probabilities = np.where(rows[:, None], chances, probabilities)
            score = score if own is None else np.where(rows, own, score)
            judge, familiarity = (
                np.where(rows, number, judge),
                np.where(rows, familiar, familiarity),
            )
        return Prediction(probabilities, score, judge, familiarity)

    def unfamiliar(self, found: Prediction) -> Flags | None:
        """The rows in which only rounding could choose a style. None if there can be none."""
        if self.ordered or not self.classifiers[0].domain:
            return None
        return found.familiarity < MIN_WINDOW_FAMILIARITY

    def read_options(self, options: ReadOptions) -> ReadOptions:
        """The options, with whatever else must be read from logs for this model's features."""
        names = self._features()
        others = needs_other_signals(names)
        return replace(
            options,
            speed_optional=options.speed_optional or others or for_phones(names),
            other_signals=options.other_signals or others,
        )

    def check_reference(self, *, given: bool) -> None:
        """What was learnt against a fleet's own reference would be misread without one.

        :meta private:
        """
        if self.training.get("reference") and not given:
            raise UsageError(
                f"The model was trained with the reference {self.training['reference']}. "
                "Give that one, or a newer one of the same fleet, with --reference FILE."
            )

    @property
    def reads_coarse_logs(self) -> bool:
        """Whether it gives styles to all that the built-in scorer does.

        :meta private:
        """
        return not self.classifiers or _of_traits(self.classifiers[0].features)

    @property
    def leaves_phones_to_built_in(self) -> bool:
        """Whether it has learnt no styles without a speed, and the built-in score can stand in.

        :meta private:
        """
        learnt = any(for_phones(each.features) for each in self.classifiers)
        return not self.classifiers or (self.ordered and not learnt)

    def judge(
        self, trip: Trip, windows: Windows, built_in: Floats, thresholds: Thresholds
    ) -> Judgement:
        """Judge a trip's windows. Styles with no order keep the built-in score beside them."""
        trip = as_in_training(self, trip)
        names, phone, scores = self._features(), phone_only(trip), None
        if not (phone or set(names).isdisjoint(TRAIT_NAMES)):
            scores = score_windows(trip, windows, thresholds, self.ordinary)
        elif phone and not set(names).isdisjoint(PHONE_TRAIT_NAMES):
            scores = score_sensors(trip, len(windows), self.ordinary)
        features = model_features(trip, windows, scores, self.reference, names)
        fine = fine_windows(trip, windows)
        judgement, notes = Judgement(built_in), list[str]()
        if phone and self.leaves_phones_to_built_in:
            if self.classifiers:
                score = on_models_scale(built_in)
                chances = probabilities_at(score, BUILT_IN_SPREAD, self.styles).T
                probabilities = dict(zip(self.styles, chances, strict=True))
                judgement = Judgement(score, probabilities, ordered=True, stand_in=True)
            notes.append(NOT_LEARNT)
        elif self.classifiers:
            wanted = np.isfinite(built_in) if self.reads_coarse_logs and not phone else fine
            wanted = wanted & np.isfinite(built_in) if phone and not self.legacy_axes else wanted
            found, caveats = _if_familiar(self.predict, self.classifiers, features, wanted, phone)
            notes += caveats
            ordered = self.ordered
            score = found.score if ordered else np.where(found.classifier >= 0, built_in, np.nan)
            probabilities = dict(zip(self.styles, found.probabilities.T, strict=True))
            judgement = Judgement(score, probabilities, ordered, unfamiliar=self.unfamiliar(found))
        if self.taggers:
            tag = partial(tag_scores, self.taggers)
            tagging, caveats = _if_familiar(tag, self.taggers, features, fine, phone)
            caveats += [] if fine.any() else [TOO_COARSE]
            judgement = replace(judgement, extras=_tag_columns(self.tags, tagging.scores))
            notes += [f"behaviours {caveat}" for caveat in caveats]
        return replace(judgement, note="; ".join(notes) or None)

    @property
    def tags_phones(self) -> bool:
        """Whether it has learnt behaviours without a speed.

        :meta private:
        """
        return any(for_phones(each.features) for each in self.taggers)

    def _features(self) -> list[str]:
        paths: list[Classifier | Tagger] = [*self.classifiers, *self.taggers]
        return list(dict.fromkeys(name for each in paths for name in each.needs))


def trained_types(model: StyleModel | None) -> Sequence[str | None]:
    """The types of vehicle that a model has learnt from. None stands for logs that state none."""
    return model.training.get("vehicle_types", ()) if model else ()


def as_in_training(model: StyleModel, trip: Trip) -> Trip:
    """A trip as training would have seen it, since a reference or a type moves its traits.

    Logs of no stated type may have been those of the very trucks that a roster now names. And a
    model of nothing but trucks is still given trucks when the roster is left out.
    """
    if not model.training.get("reference"):
        trip = replace(trip, reference=None)
    seen, own = trained_types(model), vehicle_type(trip.vehicle_type).name
    logged = vehicle_type(trip.logged_type)
    if own == logged.name and not logged.known:
        own = None  # Such as the vehicle's make.
    if own in seen or (own == logged.name and logged.known):
        return trip
    if None in seen:
        return replace(trip, vehicle_type=None)
    return replace(trip, vehicle_type=seen[0]) if own is None and len(seen) == 1 else trip


def tag_scores(taggers: Sequence[Tagger], features: Mapping[str, Floats], wanted: Flags) -> Tagging:
    """Score the wanted rows of a table of window features, each with the first tagger that can."""
    count = len(wanted)
    found = Tagging(
        np.full((count, len(taggers[0].tags)), np.nan), np.full(count, -1), np.ones(count)
    )
    for number, tagger, rows, columns in _share_out(taggers, features, wanted):
        found.scores[rows], found.classifier[rows] = tagger.scores(columns[rows]), number
        found.familiarity[rows] = tagger.scaling.familiarity(columns[rows])
    return found


def _share_out(
    paths: Sequence[Fitted], features: Mapping[str, Floats], wanted: Flags
) -> Iterator[tuple[int, Fitted, Flags, Floats]]:
    """Each path that is the first to have some rows' features, those rows, and all its columns."""
    for number, path in enumerate(paths):
        # A trait is known wherever it is in the longest context, so an export need not keep others.
        longest = (without_context(name) if name in TRAIT_NAMES else name for name in path.features)
        names = [n if n in features else own for n, own in zip(longest, path.features, strict=True)]
        rows = wanted & np.isfinite(stack(features, names, len(wanted))).all(axis=1)
        if possibly(rows.any()):
            yield number, path, rows, stack(features, path.features, len(wanted))
            wanted = wanted & ~rows


def mean_familiarity(found: Prediction | Tagging) -> float:
    """Of the rows that were judged; 1 if there is none."""
    judged = found.classifier >= 0
    return 1 - (1 - found.familiarity)[judged].sum() / np.maximum(judged.sum(), 1)


def _of_traits(features: Sequence[str]) -> bool:
    return all(name in TRAIT_NAMES for name in features)


def for_phones(features: Sequence[str]) -> bool:
    """Whether some features are those of motion sensors with no speed."""
    return any(signal_of(name).startswith(PHONE) for name in features)


def _if_familiar(
    judge: Callable[[Mapping[str, Floats], Flags], Found],
    paths: Sequence[Classifier | Tagger],
    features: Mapping[str, Floats],
    wanted: Flags,
    phone: bool,
) -> tuple[Found, list[str]]:
    """Judge a trip, with caveats. One that is mostly strange needs a prior to fall back on."""
    found = judge(features, wanted)
    caveats: list[str] = list(_caveats(paths, found, features, wanted, phone))
    familiarity = mean_familiarity(found)
    if familiarity > MAX_NOTED_FAMILIARITY:
        return found, caveats
    path = paths[int(found.classifier.max())]
    if isinstance(path, Classifier) and path.prior:
        return found, [*caveats, f"{1 - familiarity:.0%} the built-in score: {STRANGE}"]
    if familiarity < MIN_FAMILIARITY:
        return judge(features, np.zeros_like(wanted)), [f"not judged: {STRANGE}"]
    if isinstance(path, Classifier) and path.domain:
        caveats.append(f"less sure: some of {STRANGE}")
    return found, caveats


def _caveats(
    paths: Sequence[Classifier | Tagger],
    found: Prediction | Tagging,
    features: Mapping[str, Floats],
    wanted: Flags,
    phone: bool,
) -> Iterator[str]:
    """Say where a trip lacked the signals of the best path for its kind of log."""
    best = next((at for at, path in enumerate(paths) if for_phones(path.features) == phone), 0)
    judged, fully = found.classifier >= 0, found.classifier == best
    if not fully[wanted].all():
        lacking = dict.fromkeys(
            signal_of(name)
            for name in paths[best].features
            if name not in features or np.isnan(features[name][wanted]).any()
        )
        extent = "partly " if fully.any() else ""
        outcome = (
            f"judged from {'the accelerometer' if phone else 'speed'} alone"
            if (judged & ~fully).any()
            else "not judged"
        )
        outcome = extent + outcome if judged.any() else "cannot be judged"
        yield f"{outcome}: the log {extent}lacks the model's {', '.join(lacking)}"


def _tag_columns(tags: Sequence[str], scores: Floats) -> dict[str, np.ndarray]:
    sets, which = np.unique(scores > 0, axis=0, return_inverse=True)
    words = np.array(["; ".join(compress(tags, row)) or NO_TAGS for row in sets])
    return {
        "behaviours": np.where(np.isnan(scores[:, 0]), UNKNOWN, words[which.ravel()]),
        **{TAG_SCORE + tag: column for tag, column in zip(tags, scores.T, strict=True)},
    }


def fine_windows(trip: Trip, windows: Windows) -> Flags:
    """The windows of driving whose readings show detail. A handled phone's do not."""
    return driving(trip, windows) & ~(phone_only(trip) & handled_windows(trip, len(windows)))


def obstacle_to_models(trip: Trip, windows: Windows, built_in: Scores | None) -> Obstacle | None:
    """What keeps a model from judging a trip. A phone's sensors may stand in for the speed.

    Without ``built_in`` scores, the model is one that needs fine readings.
    """
    if not phone_only(trip):
        return obstacle(trip, windows, built_in)
    if not trip.legacy_axes:
        return obstacle_to_sensors(trip, Sensed.of(trip), built_in)
    if (moved := fine_windows(trip, windows).sum() * WINDOW_S) < SHORTEST_S:
        if driving(trip, windows).sum() * WINDOW_S >= SHORTEST_S:
            return Obstacle(HANDLED)
        cause = f"too short: the phone moved for {moved} s, and a model needs {SHORTEST_S} s"
        return Obstacle(cause, merely_short=bool(moved))
    return None


def load_model(path: str | os.PathLike[str]) -> StyleModel:
    """Open a model file. It is plain data: nothing in it is run.

    Parameters
    ----------
    path : path or address
        A file that :func:`~drivestyle.train` or ``drivestyle train`` wrote.

    Returns
    -------
    StyleModel
    """
    return read_model_file(path, partial(StyleModel, legacy_axes=True))
