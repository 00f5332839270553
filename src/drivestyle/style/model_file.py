"""The model file: JSON with a format version. ``docs/reference/model-file.md`` describes it."""

import os
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from drivestyle.files import DataFile

# The names are part of the file format. A class may move, but its name here stays.
TYPES = {
    "BesidePeers": "style.scaling",
    "Bounded": "style.scaling",
    "Classifier": "style.classifier",
    "Domain": "style.scaling",
    "Linear": "style.classifier",
    "Ordinary": "style.builtin.reference",
    "Peers": "style.scaling",
    "Prior": "style.classifier",
    "Projection": "style.scaling",
    "Scale": "features.reference",
    "Tagger": "style.classifier",
    "Transformed": "style.classifier",
    **dict.fromkeys(
        ("AutoSemiSupervised", "BranchAndBoundS3VM", "MDA", "MDASSVM", "PTSVM", "TSVM"),
        "learn.semisupervised",
    ),
    **dict.fromkeys(
        ("FFMLLA", "IMLLA", "KernelELM", "LabelPowerset", "LIFT", "MLASRKELM", "MLkNN", "RankSVM"),
        "learn.multilabel",
    ),
}
DTYPES = ("float64", "float32", "int64", "int32", "bool", "str")


def _class(name: str) -> type:
    return getattr(import_module(f"drivestyle.{TYPES[name]}"), name)


def to_plain(value: Any) -> Any:
    """Numbers, text, lists and dicts stay; arrays and listed classes become tagged dicts."""
    if isinstance(value, np.ndarray) and value.dtype.name in DTYPES:
        return {"$array": value.dtype.name, "shape": value.shape, "values": value.ravel().tolist()}
    if isinstance(value, np.ndarray) and value.dtype.kind == "U":
        return {"$array": "str", "shape": value.shape, "values": value.ravel().tolist()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if value is None or isinstance(value, str | int | float):
        return value
    name = type(value).__name__
    if name not in TYPES or type(value) is not _class(name):
        raise TypeError(f"A model file cannot hold a {name}.")
    return {"$type": name, **to_plain(vars(value))}


def from_plain(value: Any) -> Any:
    """The inverse of :func:`to_plain`."""
    if isinstance(value, list):
        return [from_plain(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        dtype = DTYPES[DTYPES.index(value["$array"])]
        return np.array(value["values"], dtype=dtype).reshape(value["shape"])
    fields = {key: from_plain(item) for key, item in value.items() if key != "$type"}
    return _build(_class(value["$type"]), fields) if "$type" in value else fields


def _build(kind: type, fields: dict[str, Any]) -> Any:
    """An estimator's settings go to its constructor; what it learnt is then set on it."""
    learnt = {name: value for name, value in fields.items() if "_" in (name[0], name[-1])}
    built = kind(**{name: value for name, value in fields.items() if name not in learnt})
    vars(built).update(learnt)
    return built


FILE = DataFile("model", "drivestyle train", version=4, max_bytes=500_000_000, remake="Train")
"""Version 2 added types and fields. One that version 1 lacks takes its default, which is None.

Version 3 added ``legacy_axes``, which is true of the files before it. Version 4 added
``vehicle_types`` to ``training``, which an earlier reader would ignore and then score otherwise.
"""
check_replaceable = FILE.check_replaceable

Model = TypeVar("Model")


def write_model_file(fields: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write a model's fields, atomically. An earlier model that fails its checksum is kept."""
    FILE.write(to_plain(dict(fields)), path)


def read_model_file(path: str | os.PathLike[str], build: Callable[..., Model]) -> Model:
    """Read a model's fields and pass them to ``build``."""
    return FILE.read(path, lambda fields: build(**from_plain(fields)))
