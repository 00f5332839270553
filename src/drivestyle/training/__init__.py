"""Labels to a model, and how good that model is."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike

from drivestyle.logs import Logs, ReadOptions, Workers
from drivestyle.style.model import StyleModel
from drivestyle.training.chosen import FeaturesInput, read_chosen
from drivestyle.training.label_file import LabelsInput
from drivestyle.training.trainer import Trainer

__all__ = ["train"]


def train(
    logs: Logs,
    labels: LabelsInput | None = None,
    out: str | PathLike[str] | None = None,
    *,
    recipe: str = "default",
    learner: str | None = None,
    behaviour_learner: str | None = None,
    features: FeaturesInput | None = None,
    order: Sequence[str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    rate_hz: float | None = None,
    dbc: str | PathLike[str] | None = None,
) -> StyleModel:
    """Learn your own styles and behaviours from a few labels. Other windows are unlabelled data.

    Parameters
    ----------
    logs : path, address, glob, Polars or pandas frame, or a list of these
        A log that cannot be read is left out, with a warning.
    labels : path, or Polars or pandas frame
        ``trip`` or ``driver``, optionally ``start_s`` and ``end_s``, and ``style``,
        ``behaviours`` or both. Only the paper's recipe works without: it clusters.
    out : path or address, optional
        Where to save the model.
    recipe : {"default", "paper"}
    learner : str, optional
        By default ``"discriminant"``, or ``"imlcu"`` for the paper's recipe.
    behaviour_learner : str, optional
        The multi-label learner, such as ``"mlknn"`` or ``"imlcu"``.
    features : path or sequence of str, optional
        The folder that ``drivestyle select`` wrote, or names of features, in place of the usual.
    order : sequence of str, optional
        Your own style names, from gentlest to most aggressive.
    seed : int, default=0
        Draws the unlabelled trips, if there are more than 250 hours of them.
    jobs, scheduler
        As in :func:`~drivestyle.analyze`.
    columns, units, rate_hz, dbc
        As in :func:`~drivestyle.read_trips`.

    Raises
    ------
    InputError
        Naming each row of the labels that cannot be used.
    """
    trainer = Trainer(labels, order, recipe, learner, behaviour_learner, read_chosen(features))
    options = ReadOptions(columns or {}, units or {}, rate_hz, dbc)
    corpus = trainer.read(logs, options, Workers(jobs, scheduler), seed)
    for label, cause in corpus.failed.items():
        warnings.warn(f"{label}: {cause}", stacklevel=2)
    model, unused = trainer.fit(corpus)
    for warning in unused:
        warnings.warn(warning, stacklevel=2)
    if out is not None:
        model.save(out)
    return model
