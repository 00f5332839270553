"""Telling whether two spellings are the same name, such as a driver's or a vehicle's."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

JOINERS = re.compile(r"\s|(?<!\d)[-_.·]|[-_.·](?!\d)")
"""Between two digits a mark tells names apart, as in 1-11 and 11-1."""


def name_key(name: str) -> str:
    """A name without what only its typing decides: case, spacing and the coding of accents."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@lru_cache(maxsize=65_536)
def match_key(name: str) -> str:
    """A name without its case, its spacing or the ".0" of a spreadsheet's number."""
    return JOINERS.sub("", re.sub(r"^(\d+)[.,]0$", r"\1", name_key(name)))


def loose_name(name: str) -> str:
    """A name whatever its case, our own guard against formulas, or a spreadsheet's zeros."""
    return re.sub(r"^'|^0+(?=\d+$)|(?<=\d)\.0$", "", name_key(name).replace("\\", "/"))


def owner_key(name: str) -> str:
    """The same for all spellings of a driver or vehicle that a sheet may have.

    Examples
    --------
    >>> owner_key("d_01") == owner_key("D01"), owner_key("007") == owner_key("7.0")
    (True, True)
    """
    return match_key(loose_name(name))


class Aliases:
    """The things that a sheet lists, such as a roster's vehicles, under every name that they have.

    Parameters
    ----------
    columns : sequence of columns of names, best first
        The one that tells most apart gives the spelling: its commonest.
        A name in another, such as a fleet
        number beside a plate, counts if it goes with only one of those.
    """

    def __init__(self, columns: Sequence[Sequence[str | None]] = ()) -> None:
        self.spellings: dict[str, str] = {}
        self.of_rows: list[str | None] = []
        ranked = sorted(columns, key=lambda cells: -len({match_key(c) for c in set(cells) if c}))
        for cells in ranked:
            self._add(cells)
        unpadded = defaultdict(set)
        for key, name in self.spellings.items():
            if key.isdigit():
                unpadded[key.lstrip("0")].add(name)
        self._unpadded = {key: names.pop() for key, names in unpadded.items() if len(names) == 1}

    def _add(self, cells: Sequence[str | None]) -> None:
        owners = self.of_rows or [None] * len(cells)
        beside: dict[str, set[str]] = defaultdict(set)
        spelt: dict[str, str] = {}
        for (cell, owner), _ in Counter(zip(cells, owners, strict=True)).most_common():
            if cell:
                spelt.setdefault(match_key(cell), cell)
                beside[match_key(cell)].update([owner] if owner else [])
        own = {key: min(names or [spelt[key]]) for key, names in beside.items() if len(names) < 2}
        # A fleet number that is also another vehicle's plate could mean either.
        self.spellings = own | self.spellings
        self.of_rows = [
            owner or (own.get(match_key(cell)) if cell else None)
            for cell, owner in zip(cells, owners, strict=True)
        ]

    def find(self, name: str | None) -> str | None:
        """The sheet's spelling of a name. Zeros in front may differ, if only one name fits."""
        key = match_key(str(name)) if name is not None else ""
        if key in self.spellings:
            return self.spellings[key]
        return self._unpadded.get(key.lstrip("0")) if key.isdigit() else None
