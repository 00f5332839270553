"""Figures as rows of Markdown. A cell holds ours, then the rival's."""

import os
import platform
import re
from importlib.metadata import version
from itertools import groupby

from benchmarks.everything.case import LARGE, SMALL, USUAL

_COLUMNS = (
    *("Case", "Beside", "Cold, s", "Start, s", "Small, s", "Large, s"),
    *("Times as fast: usual, large", "Growth", "Peak MB"),
)


def machine():
    versions = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "scikit-learn", "Numba"))
    hardware = f"{os.cpu_count()} {platform.machine()} cores"
    return f"Measured on {hardware} with Python {platform.python_version()}, {versions}."


def markdown(cases, rows):
    """The tables of the cases that have one of the ``rows``, which are by name."""
    shown = groupby((case for case in cases if case.name in rows), lambda case: case.table)
    return "\n".join(
        "\n".join([heading(title), *(rows[case.name] for case in members)])
        for title, members in shown
    )


def updated(page, cases, rows):
    """A page with these rows in its tables. A case that has no new row keeps its old one."""
    old = re.search(r"\n### .*?(?=\n\n## |\n?\Z)", page, re.DOTALL)
    kept = {row[1]: row[0] for row in re.finditer(r"^\| `(.+?)`.*", old[0], re.MULTILINE)}
    return page[: old.start()] + markdown(cases, kept | rows) + page[old.end() :]


def heading(title):
    return f"\n### {title}\n\n{_line(_COLUMNS)}\n|{'---|' * len(_COLUMNS)}"


def row(name, ours, rival):
    def both(figure):
        return " / ".join(_number(figure(side)) for side in (ours, rival))

    def with_fault(text, side):
        return f"{text} ({side.fault})" if side.fault else text

    ratios = (_ratio(rival.warm.get(size), ours.warm.get(size)) for size in (USUAL, LARGE))
    cells = (
        with_fault(f"`{name}`", ours),
        with_fault(rival.name, rival),
        both(lambda side: side.cold),
        both(lambda side: side.start),
        both(lambda side: side.warm.get(SMALL)),
        both(lambda side: side.warm.get(LARGE)),
        ", ".join(map(_number, ratios)),
        both(lambda side: _ratio(side.warm.get(LARGE), side.warm.get(USUAL))),
        both(lambda side: side.peak_mb),
    )
    return _line(cells)


def _line(cells):
    return f"| {' | '.join(cells)} |"


def _ratio(top, bottom):
    return top / bottom if top and bottom else None


def _number(value):
    return "–" if value is None else f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
