"""The scorer as an ONNX model and as C, traced from the Python that ``watch`` runs."""

import json
import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from drivestyle.errors import MissingExtraError, UsageError
from drivestyle.export.functions import trace
from drivestyle.export.models import exportable
from drivestyle.export.scorer import Scorer
from drivestyle.export.signals import INPUTS, OUTPUTS, input_for, samples_of
from drivestyle.export.sources import c_files
from drivestyle.export.vectors import vector_files
from drivestyle.features import vehicles
from drivestyle.features.events import ThresholdRules
from drivestyle.features.windows import RATE_HZ, WINDOW_S
from drivestyle.files import Place, check_writable, publishing
from drivestyle.style.model import StyleModel, load_model, trained_types
from drivestyle.style.verdicts import Cause

__all__ = ["Export", "export_scorer", "samples_of"]

RECORD = ".drivestyle-export.json"
CONTEXTS_S = (120, 1800)
DEFAULT_CONTEXT_S = 600


class Export(NamedTuple):
    """What was exported.

    Attributes
    ----------
    inputs : list of str
        The signals that it takes, at 2 Hz. Only ``speed_mps`` must be known.
    length : int
        How many trailing samples of each ``scorer.onnx`` takes.
    styles : list of str
        The names of the styles, by their number.
    state_bytes : int
        About how much memory the C needs, besides a little stack.
    """

    inputs: list[str]
    length: int
    styles: list[str]
    state_bytes: int


def export_scorer(
    out: str | os.PathLike[str],
    model: StyleModel | str | os.PathLike[str] | None = None,
    *,
    signals: Sequence[str] | None = None,
    thresholds: Mapping[str, float | str] | None = None,
    vehicle_type: str | None = None,
    context_s: float = DEFAULT_CONTEXT_S,
    warn: Callable[[str], None] | None = None,
) -> Export:
    """Write ``scorer.onnx``, C99 that needs no heap, and test vectors. Needs the extra ``export``.

    Both go from sampled signals to the style, score, probabilities and harsh events of each 6 s
    window, as :class:`~drivestyle.Watcher` does.

    Parameters
    ----------
    out : path or address
        The folder to write.
    model : StyleModel or path, optional
        A trained model, in place of the built-in scorer.
    signals : sequence of str, optional
        The signals that the vehicle has, such as ``["speed", "pedal"]``. Fewer need less memory.
        By default all are taken that can count, and each may be unknown.
    thresholds, vehicle_type
        As for :class:`~drivestyle.Watcher`.
    context_s : float, default=600
        How much of the past is kept, from 120 to 1,800 s, rounded up to whole windows.
    warn : callable, optional
        Takes each caveat, such as a part of a model that is left out. By default they are warnings.

    Returns
    -------
    Export

    Raises
    ------
    InputError
        If the model has a learner or features that cannot be exported. It says what to train.
    """
    try:
        from drivestyle.export.onnx_writer import write_onnx
    except ImportError:
        raise MissingExtraError("Exporting", "export") from None
    if not CONTEXTS_S[0] <= context_s <= CONTEXTS_S[1]:
        raise UsageError(
            f"The context must be from {CONTEXTS_S[0]} to {CONTEXTS_S[1]} s; got {context_s:g}."
        )
    warn = warn or (lambda message: warnings.warn(message, stacklevel=4))
    rules, inputs = (
        ThresholdRules.of(thresholds or {}),
        _inputs(signals, for_model=model is not None),
    )
    if model is not None:
        model = model if isinstance(model, StyleModel) else load_model(model)
        model = exportable(model, inputs, warn)
    vehicles.require_known(vehicle_type, [*rules.types, *trained_types(model)])
    limits = rules.for_type(vehicle_type)
    check_writable(Place(out))

    scorer = Scorer(model, limits, vehicle_type, math.ceil(context_s / WINDOW_S) * WINDOW_S, inputs)
    lengths = dict.fromkeys(inputs, scorer.length)
    notes = {name: each.description for name, each in INPUTS.items()}
    notes |= {name: each.meaning for name, each in OUTPUTS.items()}
    facts = {
        "rate_hz": RATE_HZ,
        "window_s": WINDOW_S,
        "styles": scorer.styles,
        "causes": [cause.name.lower() for cause in Cause],
    }
    program = trace(scorer.verdict_on_any, lengths)
    onnx = write_onnx(program, notes, {key: json.dumps(fact) for key, fact in facts.items()})
    texts, state_bytes = c_files(trace(scorer.verdict, lengths), scorer.styles)
    texts |= vector_files(scorer)
    with publishing(out, RECORD, tell=warn) as folder:
        (folder / "scorer.onnx").write_bytes(onnx)
        for name, text in texts.items():
            (folder / name).write_bytes(text.encode())
    return Export(list(inputs), scorer.length, scorer.styles, state_bytes)


def _inputs(signals: Sequence[str] | None, *, for_model: bool) -> tuple[str, ...]:
    """A signal may be named as its input is, or as ``--column`` names it."""
    offered = [name for name, each in INPUTS.items() if for_model or not each.for_models]
    if signals is None:
        return tuple(offered)
    wanted = {"speed_mps", "step_s"}
    for name in [signals] if isinstance(signals, str) else signals:
        if (key := input_for(name)) not in INPUTS:
            raise UsageError(f'"{name}" is not a signal here. Use one of: {", ".join(INPUTS)}.')
        wanted.add(key)
    return tuple(name for name in offered if name in wanted)
