"""What can be timed: a command line, a Python statement or a page, beside its rivals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

SIZES = SMALL, USUAL, LARGE = "small", "usual", "large"
"""The large input is ten times the usual one."""


@dataclass(frozen=True, kw_only=True)
class Side:
    """One of the things that race. A rival's ``name`` is shown in the table.

    It is passed over unless the module ``needs`` is installed, and runs on its ``sizes`` only.
    """

    name: str = "drivestyle"
    needs: str | None = None
    sizes: tuple[str, ...] = SIZES


@dataclass(frozen=True)
class Command(Side):
    """A whole process, by the clock, on all cores.

    ``arguments(size)`` makes the input, which is not timed, and returns the command line. It is
    called before every run.
    """

    arguments: Callable[[str], Sequence]


@dataclass(frozen=True)
class Call(Side):
    """A statement after its setup, as in ``timeit``, by processor time on one thread.

    ``variables(size)`` returns the statement's input, by name. Unless it ``compiles`` with Numba,
    one process serves as both the cold and the warm one.
    """

    setup: str
    statement: str
    variables: Callable[[str], dict]
    compiles: bool = True


@dataclass(frozen=True)
class Visit(Side):
    """A page in a new browser, by the clock. ``arguments(size)`` go to ``browser.py``."""

    arguments: Callable[[str], Sequence]


@dataclass(frozen=True)
class Case:
    """A row of a table: ours beside the first of the ``rivals`` that is installed, if any."""

    table: str
    name: str
    ours: Side
    rivals: Sequence[Side]
