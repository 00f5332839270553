"""Which features a model gets: those that the labelled windows have, or that ``select`` chose."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivestyle.errors import InputError
from drivestyle.features.catalogue import is_feature, signal_of
from drivestyle.files import Place
from drivestyle.tables.sheet import read_sheet
from drivestyle.training.labels.read import HEADERS
from drivestyle.trip import Floats

MIN_PRESENT_SHARE = 0.8

FILE = "selection.csv"
STYLE, BEHAVIOURS = "style", "behaviours"

FeaturesInput = str | os.PathLike[str] | Sequence[str]


def present_together(
    features: Mapping[str, Floats], names: Sequence[str], weights: Floats
) -> list[str]:
    """The features that most of each class's weight has, together. A class is a column.

    A signal that only some classes' logs have would tell the loggers apart, not the classes.
    """
    known = weights.any(axis=1)
    weights = weights[known]
    enough = MIN_PRESENT_SHARE * weights.sum(axis=0)
    chosen, present = [], np.ones(len(weights), dtype=bool)
    for name in names:
        if name in features:
            also = present & np.isfinite(features[name][known])
            if (also @ weights >= enough).all():
                chosen.append(name)
                present = also
    return chosen


def require_all(chosen: Sequence[str], usable: Sequence[str]) -> None:
    """Refuse to train on fewer features than the user chose."""
    if lacking := dict.fromkeys(signal_of(name) for name in chosen if name not in usable):
        raise InputError(
            f"--features needs {', '.join(lacking)}, which too much of the labelled driving "
            "lacks. Run `drivestyle select` on these logs, or take those features out of the file."
        )


class ChosenFeatures(NamedTuple):
    """The features for styles and for behaviours. An empty list leaves the usual ones."""

    style: Sequence[str] = ()
    behaviours: Sequence[str] = ()


def target_key(typed: str) -> str:
    """``STYLE`` or ``BEHAVIOURS`` for any header that a labels file may give them."""
    meant = (name for name in (STYLE, BEHAVIOURS) if typed.casefold() in HEADERS[name])
    return next(meant, typed)


def _file_in(given: Place) -> Place:
    is_folder = not given.name.endswith(".csv") if given.is_remote else Path(given).is_dir()
    return given / FILE if is_folder else given


def read_chosen(features: FeaturesInput | None) -> ChosenFeatures:
    """Read ``select``'s folder or its file, or take a list of names. Untargeted ones serve both."""
    if features is None:
        return ChosenFeatures()
    source, rows = "features", []
    if isinstance(features, str | os.PathLike):
        file = _file_in(Place(features))
        source, sheet = str(file), read_sheet(file, ["feature"])
        columns = {name.casefold(): sheet[name].to_list() for name in sheet.columns}
        names = columns.get("feature", [])
        rows = list(zip(names, columns.get("target", [None] * len(names)), strict=False))
    else:
        rows = [(name, None) for name in features]
    rows = [(name.casefold(), target and target_key(target)) for name, target in rows if name]
    if not rows:
        raise InputError(f"{source} names no feature. Give the folder that `select` wrote.")
    for name, target in rows:
        if target not in (None, STYLE, BEHAVIOURS) or not is_feature(name):
            raise InputError(
                f'{source}: "{name}" is not a window feature for style or behaviours. `train` '
                "takes what `select` chose from logs, not from a plain table."
            )
    return ChosenFeatures(
        *(
            list(dict.fromkeys(name for name, target in rows if target in (None, wanted)))
            for wanted in (STYLE, BEHAVIOURS)
        )
    )
