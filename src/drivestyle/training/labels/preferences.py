"""What labelling must find as it left it, and the labels file has no place for."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from drivestyle.errors import DrivestyleError
from drivestyle.files import staged
from drivestyle.training.labels.write import content_of


@dataclass
class Preferences:
    """The ``order`` of the styles if one was given, styles and tags by their keys, and the port.

    They are kept as JSON in a hidden file beside the labels.
    """

    order: list[str] = field(default_factory=list)
    styles: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    port: int = 0

    @classmethod
    def read(cls, labels: Path) -> "Preferences":
        """Those of the last sitting. New labels start afresh, as do those whose file is damaged."""
        with suppress(OSError, ValueError, TypeError, RecursionError):
            found = cls(**json.loads(path_beside(labels).read_bytes()))
            names = [*found.order, *found.styles, *found.tags]
            if all(isinstance(name, str) for name in names) and found.port in range(2**16):
                return found if content_of(labels) else cls(port=int(found.port))
        return cls()

    def write(self, labels: Path) -> None:
        """Keep them, if they have changed. Labelling goes on where that fails."""
        path, text = path_beside(labels), json.dumps(asdict(self))
        with suppress(OSError, DrivestyleError):
            if not (path.exists() and path.read_bytes() == text.encode()):
                with staged(path.parent) as folder:
                    (folder / path.name).write_text(text, encoding="ascii")


def path_beside(labels: Path) -> Path:
    """Where the preferences of a labels file are."""
    return labels.with_name(f".{labels.name}.json")
