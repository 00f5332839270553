"""The ``drivestyle`` command.

Each public module here is one command, with a function ``run``; a sub-package is a group of
commands. They import the product inside ``run``, so that ``--help`` stays quick.
"""

import atexit
import gc
import os
import pkgutil
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from drivestyle import __version__
from drivestyle.errors import DrivestyleError, UsageError

_FIRST = ("demo", "analyze", "inspect", "watch", "label", "train", "evaluate", "select")
_LARGE_MATRICES = ("compare", "reproduce")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"drivestyle {__version__}")
        raise typer.Exit


def _before_any_command(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    # The cores go to logs, and idle BLAS threads would spin on them. NumPy reads this as it loads.
    if context.invoked_subcommand not in _LARGE_MATRICES:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def build_app(package: str = __name__, summary: str | None = None) -> typer.Typer:
    """Collect the commands of a package, the everyday ones first."""
    app = typer.Typer(
        help=summary or "Tell from vehicle logs how they were driven, and why.",
        callback=_before_any_command if package == __name__ else lambda: None,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    found = {m.name: m.ispkg for m in pkgutil.iter_modules(import_module(package).__path__)}
    for name in sorted(found, key=lambda n: (*_FIRST, n).index(n)):
        if name.startswith("_"):
            continue
        module, command = import_module(f"{package}.{name}"), name.replace("_", "-")
        if found[name]:
            app.add_typer(
                build_app(module.__name__, module.__doc__), name=command, short_help=module.__doc__
            )
        else:
            # Left to itself, Click cuts a summary short to keep it on one line.
            app.command(command, short_help=(module.run.__doc__ or "").partition("\n")[0])(
                module.run
            )
    return app


def _allow_any_name() -> None:
    """Let names in any script through, whatever the locale."""
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # Arguments and paths are decoded as Python starts, so only a new start can mend them.
        restart = [sys.executable, "-X", "utf8", *sys.orig_argv[1:]]
        os.execve(sys.executable, restart, os.environ | {"PYTHONUTF8": "1"})
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def main(arguments: list[str] | None = None) -> None:
    """Run the command line and exit with its status."""
    if arguments is None:
        _allow_any_name()
        # Imports make many lasting objects. Sweeping them, and again at exit, costs 0.1 s.
        gc.set_threshold(250_000)
        atexit.register(gc.freeze)
    try:
        build_app()(arguments, prog_name="drivestyle")
    except DrivestyleError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
