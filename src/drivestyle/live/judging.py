"""The judgements of some contexts. Those that are alike are judged together, as a stack."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import fields, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from drivestyle.features.phone import phone_only
from drivestyle.features.windows import RATE_HZ, WINDOW_S, Windows, window_count
from drivestyle.live.context import Context
from drivestyle.live.stack import Stack
from drivestyle.live.verdict import findings
from drivestyle.memory import keep_freed_pages
from drivestyle.style.builtin import score_windows
from drivestyle.style.builtin.scoring import Excess
from drivestyle.style.builtin.trace import MAX_AVERAGED_STEP_S
from drivestyle.style.judging import Judged, judge_trip, score_terms
from drivestyle.style.model import StyleModel
from drivestyle.style.verdicts import Judgement, checks
from drivestyle.trip import Floats

MIN_LAYERS = 6
"""Fewer contexts are judged sooner one by one."""


class Terms(NamedTuple):
    """The terms of a trip's score. ``values`` has the axes term, value or weight, and window."""

    names: tuple[str, ...]
    values: Floats

    @classmethod
    def of(cls, judged: Judged) -> "Terms":
        """Those of all the windows that were judged."""
        terms = score_terms(judged.judgement, judged.built_in)
        return cls(tuple(terms), np.array(list(terms.values())))


class Outcome(NamedTuple):
    """What the verdicts need of a context's judgement.

    ``findings`` has their fields for each window that is due. ``terms`` is None if no window has a
    score, and a ``stand_in`` is the built-in score in place of a model's.
    """

    findings: list[dict[str, Any]]
    terms: Terms | None
    has_style: bool
    stand_in: bool
    noise_mps: float


def judge_contexts(contexts: Sequence[Context], model: StyleModel | None) -> list[Outcome]:
    """What :func:`judge_trip` says of each context."""
    keep_freed_pages()
    alike, found = defaultdict(list), dict[int, Outcome | None]()
    if model is None and len(contexts) >= MIN_LAYERS:
        for at, context in enumerate(contexts):
            alike[_kind(context)].append(at)
    for kind, places in alike.items():
        if kind and len(places) >= MIN_LAYERS:
            found |= dict(zip(places, _judge_stack([contexts[at] for at in places]), strict=True))
    return [found.get(at) or _judge_alone(context, model) for at, context in enumerate(contexts)]


def _judge_alone(context: Context, model: StyleModel | None) -> Outcome:
    judged = judge_trip(context.trip, model, context.thresholds, for_model=context.for_model)
    return Outcome(
        [findings(context.trip, judged, at) for at in context.due],
        judged.estimate and Terms.of(judged),
        judged.cause is None,
        judged.judgement.stand_in,
        judged.windows.noise_mps,
    )


def _kind(context: Context) -> Hashable:
    """What the contexts of one stack share; None for one whose scoring branches on its values."""
    trip = context.whole
    is_located = trip.reference or "speed_limit_mps" in trip.signals
    if is_located or trip.set_aside or trip.fix_step_s > MAX_AVERAGED_STEP_S or phone_only(trip):
        return None
    count = window_count(context.duration_s)
    # Only then does a gap before the start give the same scores as the start itself.
    may_be_padded = trip.rate_hz == RATE_HZ and trip.logged_step_s[context.samples].max() <= 1
    return count > 1 and (
        None if may_be_padded else count,
        len(context) - count * WINDOW_S * trip.rate_hz,
        trip.rate_hz,
        tuple(trip.signals),
        trip.vehicle_type,
        trip.speed_from_positions,
        context.thresholds,
    )


def _judge_stack(contexts: Sequence[Context]) -> list[Outcome | None]:
    """None for a context that has no style. Only alone can it be told why."""
    longest = max(contexts, key=lambda context: context.duration_s).trip
    length = len(longest.speed_mps)

    wholes = [context.whole for context in contexts]

    def stacked(signals: list[Floats], padding: float = np.nan) -> Any:
        layers = np.full((len(contexts), length), padding)
        for layer, signal, context in zip(layers, signals, contexts, strict=True):
            layer[-len(context) :] = signal[context.samples]
        return Stack(layers)

    errors: Any = Stack(np.array([whole.curve_error_mps for whole in wholes]))
    trip = replace(
        longest,
        speed_mps=stacked([whole.speed_mps for whole in wholes]),
        logged_step_s=stacked([whole.logged_step_s for whole in wholes], 1.0),
        signals={name: stacked([w.signals[name] for w in wholes]) for name in longest.signals},
        curve_error_mps=errors,
    )
    count = window_count(longest.duration_s)
    padded = np.array([length - len(context) for context in contexts]) // (WINDOW_S * trip.rate_hz)
    begun: Any = Stack(np.arange(count) >= padded[:, None]) if padded.any() else None
    with np.errstate(all="ignore"):  # A layer that fails one check goes through the later ones too.
        windows = Windows.of(trip, begun)
        scores = score_windows(trip, windows, contexts[0].thresholds)
        fails = reduce(np.logical_or, (check.fails for check in checks(trip, windows, scores)))
    by_cause = {cause: Excess(*map(_end_to_end, own)) for cause, own in scores.by_cause.items()}
    joined = replace(
        windows, **{f.name: _end_to_end(getattr(windows, f.name)) for f in fields(windows)}
    )
    measures = scores.measures._replace(walking=_end_to_end(scores.measures.walking))
    built_in = replace(scores, by_cause=by_cause, measures=measures)
    judged = Judged(joined, Judgement(_end_to_end(scores.score)), built_in, None, None, 0.0, [], [])
    terms, outcomes = Terms.of(judged), list[Outcome | None]()
    each = (
        np.broadcast_to(_end_to_end(v), len(contexts)).tolist() for v in (fails, windows.noise_mps)
    )
    for layer, (context, lead, failed, noise) in enumerate(
        zip(contexts, padded.tolist(), *each, strict=True)
    ):
        first, stop = layer * count + lead, (layer + 1) * count
        found = [findings(context.whole, judged, first + at) for at in context.due]
        own = Terms(terms.names, terms.values[..., first:stop])
        outcomes.append(None if failed else Outcome(found, own, True, False, noise))
    return outcomes


def _end_to_end(value: Any) -> Any:
    return value.layers.reshape(-1, *value.shape[1:]) if isinstance(value, Stack) else value
