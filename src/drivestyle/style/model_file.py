"""The model file: JSON with a format version. ``docs/model-file.md`` describes it."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from drivestyle.errors import InputError, UsageError
from drivestyle.files import Place, keep_copy, staged, writing_to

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


FORMAT = "drivestyle model"
VERSION = 2
"""Version 2 added types and fields. One that version 1 lacks takes its default, which is None."""
MAX_BYTES = 500_000_000
_START = re.compile(rb"\W*format\W+" + FORMAT.encode())

Model = TypeVar("Model")


def check_replaceable(path: Place) -> None:
    """Refuse to save over anything but an earlier model, such as the labels or a log."""
    with writing_to(path):
        if not path.exists():
            return
    with suppress(OSError), path.open() as file:
        if not (start := file.read(200)) or _START.match(start):
            return
    raise UsageError(f"{path} exists and is not a model file. Choose another --out.")


def write_model_file(fields: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write a model's fields, atomically. An earlier model that fails its checksum is kept."""
    model, path = to_plain(dict(fields)), Place(path)
    check_replaceable(path)
    text = json.dumps(
        {"format": FORMAT, "version": VERSION, "sha256": _checksum(model), "model": model}
    )
    with staged(path.parent) as folder:
        (folder / path.name).write_text(text + "\n", encoding="utf-8")
        if path.exists() and not _is_unedited(path.read_bytes()):
            keep_copy(path)


def _is_unedited(content: bytes) -> bool:
    """A model file carries its own hash, so it needs no record beside it."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        data = json.loads(content)
        return len(data) == 4 and data["sha256"] == _checksum(data["model"])
    return not content


def read_model_file(path: str | os.PathLike[str], build: Callable[..., Model]) -> Model:
    """Read a model's fields and pass them to ``build``."""
    advice = "Give a file that `drivestyle train` wrote."
    path = Place(path)
    try:
        if path.size() > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES / 1e6:g} MB, so it is no model. {advice}")
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. {advice}") from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a model file, or is cut short. {advice}") from error
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{path} is not a model file. {advice}")
    if data.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{path} has format version {data.get('version')}, and this drivestyle reads "
            f"versions up to {VERSION}. Upgrade drivestyle."
        )
    if data.get("sha256") != _checksum(data.get("model")):
        raise InputError(f"{path} was changed or damaged after it was saved. Train it again.")
    try:
        return build(**from_plain(data["model"]))
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path} holds something that this drivestyle does not know ({error}). "
            "Upgrade drivestyle, or train the model again."
        ) from error


def _checksum(model: object) -> str:
    return hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()
