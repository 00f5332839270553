"""The model file: JSON with a format version. ``docs/model-file.md`` describes it."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from drivestyle.errors import InputError, UsageError
from drivestyle.files import Place, keep_copy, staged, writing_to
from drivestyle.style.plain_data import from_plain, to_plain

FORMAT = "drivestyle model"
VERSION = 1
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
    if data.get("version") != VERSION:
        raise InputError(
            f"{path} has format version {data.get('version')}, and this drivestyle reads "
            f"version {VERSION}. Upgrade drivestyle."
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
