"""What column headers mean, from the table in ``vocabulary.toml``."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from drivestyle.tables.words import entries, plain, squash, words_of

TABLE = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text(encoding="utf-8"))
SIGNALS: dict[str, dict[str, Any]] = {
    signal.format(axis): entry | {"names": entry["names"].replace("{}", axis)}
    for signal, entry in TABLE["signals"].items()
    for axis in "xyz"
}
MAX_HEADER_CHARACTERS = 200
MAX_AFFIX = 20
SECOND_HAND_RANK = 1000
_REMARKS = re.compile("|".join(TABLE["remarks"]))


class Unit(NamedTuple):
    """A unit and its size in the unit that trips hold."""

    name: str
    size: float


class Meaning(NamedTuple):
    """A header's signal and stated unit. A lower ``rank`` is the better source of the signal."""

    signal: str
    unit: Unit | None
    rank: int


@cache
def listed(key: str) -> frozenset[str]:
    """One of the table's top-level lists, as plain text."""
    return frozenset(map(plain, entries(TABLE[key])))


def _units(signal: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for quantity in entries(SIGNALS[signal].get("quantity", "")):
        yield from TABLE["units"][quantity].items()


@cache
def spellings(signal: str) -> dict[str, Unit]:
    """The units that a signal may have, by their plain spellings."""
    return {
        plain(spelling): Unit(name, unit["size"])
        for name, unit in _units(signal)
        for spelling in [name, *entries(unit["spellings"])]
    }


def unit_named(text: str, signal: str) -> Unit | None:
    """The unit of a signal that some text spells."""
    return spellings(signal).get(plain(text))


def units_of(signal: str, *, rare: bool = False) -> list[Unit]:
    """The units that a signal may be found to have; with ``rare``, all that it may state."""
    return [Unit(name, u["size"]) for name, u in _units(signal) if rare or not u.get("rare")]


def _spelt_out(names: list[str]) -> list[str]:
    """Names with each word in turn that their "{harsh}" or the like stands for."""
    for key, words in TABLE["choices"].items():
        mark = f"{{{key}}}"
        names = [
            name.replace(mark, word)
            for name in names
            for word in (entries(words) if mark in name else [""])
        ]
    return names


@cache
def _names() -> dict[str, list[Meaning]]:
    names: dict[str, list[Meaning]] = {}
    for signal, entry in SIGNALS.items():
        for rank, text in enumerate(_spelt_out(entries(entry["names"]))):
            name, _, unit = text.partition("=")
            implied = unit_named(unit, signal) if unit else None
            names.setdefault(plain(name), []).append(Meaning(signal, implied, rank))
    return names


@cache
def _all_spellings() -> frozenset[str]:
    one_each = {entry.get("quantity"): signal for signal, entry in SIGNALS.items()}
    return frozenset(text for signal in one_each.values() for text in spellings(signal))


def _peeled(text: str) -> Iterator[tuple[str, str, int]]:
    """What is left of a header as fillers and one unit come off it, that unit, and a rank."""
    seen = {(text, "", 0)}
    waiting = list(seen)
    while waiting:
        yield (state := waiting.pop())
        rest, unit, rank = state
        found = set()
        for size in range(1, min(len(rest), MAX_AFFIX + 1)):
            end, before = rest[-size:], rest[:-size]
            for affix, left in (rest[:size], rest[size:]), (end, before):
                if affix in listed("fillers"):
                    found.add((left, unit, rank))
                elif affix in listed("second_hand"):
                    found.add((left, unit, SECOND_HAND_RANK))
            if not unit and end in _all_spellings():
                for word in ("", *listed("before_units")):
                    found.add((before.removesuffix(word), end, rank))
        waiting += found - seen
        seen |= found


@lru_cache(maxsize=16_384)
def meaning(header: str) -> Meaning | None:
    """Recognise a header. Of the names that fit it, the longest counts.

    >>> meaning("Vehicle Speed Sensor [km/h]").unit.name
    'km/h'
    >>> meaning("Design speed") is None
    True
    """
    if len(header) > MAX_HEADER_CHARACTERS:
        return None
    text = plain(_REMARKS.sub(" ", header))
    fits: list[tuple[int, int, int, int, Meaning]] = []
    for name, spelt, rank in _peeled(text):
        for found in _names().get(name, ()):
            units = spellings(found.signal)
            # "Vehicle sensor" is no vehicle's name: fillers go only around measurements.
            if (name != text and not units) or (spelt and spelt not in units):
                continue
            # "Tmin" is no time in minutes, and "t_s" is not "ts".
            if len(name) <= 2 and name.isascii() and name not in words_of(header):
                continue
            fit = Meaning(found.signal, units.get(spelt, found.unit), found.rank + rank)
            fits.append((-len(name), -len(spelt), fit.rank, len(fits), fit))
    return min(fits)[-1] if fits else None


@cache
def _loggers() -> list[tuple[set[str], dict[str, str]]]:
    return [
        (
            set(map(squash, entries(headers))),
            {squash(terse): full for terse, full in logger["means"].items()},
        )
        for logger in TABLE["loggers"].values()
        for headers in [logger["headers"], *logger.get("or", ())]
    ]


def meanings(headers: Sequence[str]) -> list[Meaning | None]:
    """Recognise a table's headers, with the quirks of the logger that they point to."""
    squashed = [squash(header) for header in headers]
    present = set(squashed)
    means = {
        key: full for own, terse in _loggers() if own <= present for key, full in terse.items()
    }
    return [meaning(means.get(key, header)) for key, header in zip(squashed, headers, strict=True)]


def signals_in(headers: Iterable[str]) -> set[str]:
    """The signals that some headers name."""
    return {found.signal for header in headers if (found := meaning(header))}


def has_all(squashed: Sequence[str], wanted: str) -> bool:
    """Whether squashed headers include each entry of one of the table's lists."""
    return all(squash(header) in squashed for header in entries(wanted))


def trailing_unit(header: str, signal: str) -> Unit | None:
    """The unit that ends a header whose name is not in the table, as in ``ch3 [km/h]``."""
    header = header[-MAX_HEADER_CHARACTERS:]
    for word in re.finditer(r"(?<![^\W_])(?<!/)[^\s_/]", header):
        if unit := unit_named(header[word.start() :], signal):
            return unit
    return None
