"""A single file of plain data: JSON with a format version and a checksum of its own."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from drivestyle.errors import InputError, UsageError
from drivestyle.files.places import Address, Place
from drivestyle.files.results import keep_copy
from drivestyle.files.staging import staged, writing_to

Built = TypeVar("Built")


@dataclass(frozen=True)
class DataFile:
    """One kind of such file, such as a model. Every version up to ``version`` is read.

    ``noun`` names the format and the key of the content. ``command`` is what writes it, and
    ``remake`` the verb for that.
    """

    noun: str
    command: str
    version: int
    max_bytes: int
    remake: str = "Build"

    def check_replaceable(self, path: Place) -> None:
        """Refuse to save over anything but an earlier file of this kind, such as a log."""
        with writing_to(path):
            if not path.exists():
                return
        with suppress(OSError), path.open() as file:
            start = file.read(200)
            if not start or re.match(rb"\W*format\W+drivestyle " + self.noun.encode(), start):
                return
        raise UsageError(f"{path} exists and is not a {self.noun} file. Choose another --out.")

    def write(self, content: Any, address: Address) -> None:
        """Write atomically. An earlier file that fails its checksum is kept under another name."""
        self.check_replaceable(path := Place(address))
        head = {"format": f"drivestyle {self.noun}", "version": self.version}
        text = json.dumps(head | {"sha256": _checksum(content), self.noun: content})
        with staged(path.parent) as folder:
            (folder / path.name).write_text(text + "\n", encoding="utf-8")
            if path.exists() and not self._is_unedited(path.read_bytes()):
                keep_copy(path)

    def _is_unedited(self, content: bytes) -> bool:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            data = json.loads(content)
            return len(data) == 4 and data["sha256"] == _checksum(data[self.noun])
        return not content

    def read(self, address: Address, build: Callable[[Any], Built]) -> Built:
        """Read the content and pass it to ``build``."""
        path, noun = Place(address), self.noun
        advice = f"Give a file that `{self.command}` wrote."
        try:
            if path.size() > self.max_bytes:
                limit = f"{self.max_bytes / 1e6:g} MB"
                raise InputError(f"{path} is over {limit}, so it is no {noun}. {advice}")
            data = json.loads(path.read_bytes())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror or error}. {advice}") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not a {noun} file, or is cut short. {advice}") from error
        if not isinstance(data, dict) or data.get("format") != f"drivestyle {noun}":
            raise InputError(f"{path} is not a {noun} file. {advice}")
        if data.get("version") not in range(1, self.version + 1):
            raise InputError(
                f"{path} has format version {data.get('version')}, and this drivestyle reads "
                f"versions up to {self.version}. Upgrade drivestyle."
            )
        if data.get("sha256") != _checksum(data.get(noun)):
            raise InputError(
                f"{path} was changed or damaged after it was saved. {self.remake} it again."
            )
        try:
            return build(data[noun])
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{path} holds something that this drivestyle does not know ({error}). "
                f"Upgrade drivestyle, or {self.remake.lower()} the {noun} again."
            ) from error


def _checksum(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
