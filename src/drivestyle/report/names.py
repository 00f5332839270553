"""Names on a driver's page: what its file is called, and keeping other people out of it."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable

import polars as pl

from drivestyle.report.results import Results
from drivestyle.tables.names import name_key

LONGEST_STEM = 40
ORDINARY_WORDS = frozenset({"van", "car", "bus", "truck", "driver", "de", "der", "von", "the"})
"""Parts of some names that, on a vehicle, point to nobody."""


class Names:
    """Tells whether a user's text, such as the vehicle "Anna's van", names one of the drivers."""

    def __init__(self, people: Iterable[str]) -> None:
        self._marks = {mark for name in people for mark in _marks(name)}
        self._longest = max(map(len, self._marks), default=0)
        self._found: dict[str, set[str]] = {}

    @classmethod
    def of(cls, results: Results) -> "Names":
        """Everyone who is listed, named by a trip, or otherwise known."""
        listed = results.drivers.filter(pl.col("kind") == "driver")["driver"]
        return cls({*listed, *results.trips["driver"].drop_nulls().unique(), *results.people})

    def shown(self, text: str | None, reader: str | None) -> str | None:
        """The text, or None if it may name someone other than its reader."""
        if text is None:
            return None
        if text not in self._found:
            self._found[text] = self._marks_in(text)
        found = self._found[text]
        return None if found and found - _marks(reader or "") else text

    def heading(self, name: str, kind: str) -> str | None:
        """What a page is about. A vehicle called after one driver may be driven by another."""
        return name if kind == "driver" else self.shown(name, None)

    def page_file(self, name: str, kind: str) -> str:
        """A file name that any disk accepts and that does not depend on the order of the logs.

        The digest keeps apart names that differ only in what the stem drops, and keeps the stem
        from being one that Windows reserves.
        """
        digest = hashlib.sha256(f"{kind} {name_key(name)}".encode()).hexdigest()[:10]
        stem = "-".join(_words(self.heading(name, kind) or ""))[:LONGEST_STEM].rstrip("-")
        return f"{stem or kind}-{digest}.html"

    def _marks_in(self, text: str) -> set[str]:
        """Short marks count only as whole words; longer ones anywhere, as in "AnnasVan"."""
        words = _words(text)
        joined = "".join(words)
        parts = {
            joined[start : start + length]
            for length in range(4 if joined.isascii() else 2, self._longest + 1)
            for start in range(len(joined) - length + 1)
        }
        words += _letters(" ".join(words)) + _letters(" ".join(_words(_uncamelled(text))))
        return self._marks & {joined, *parts, *words, *(w.removesuffix("s") for w in words)}


def _words(text: str) -> list[str]:
    """Runs of letters and digits of any script, in lower case and without accents."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name_key(text)))
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in bare.casefold())
    return unicodedata.normalize("NFC", "".join(kept)).split()


def _letters(words: str) -> list[str]:
    return re.findall(r"[^\d ]+", words)


def _uncamelled(text: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", text)


def _marks(name: str) -> set[str]:
    """What would give a person away: the whole name, or any word of it. A bare number does not."""
    words = _words(name)
    whole = "".join(words)
    marks = {word for word in _letters(" ".join(words)) if len(word) > 1}
    return (marks if whole.isdigit() else marks | {whole}) - ORDINARY_WORDS - {""}
