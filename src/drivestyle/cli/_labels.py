"""What the commands that learn from labels share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from drivestyle.logs import ReadOptions
    from drivestyle.training.corpus import Corpus

LABELS = typer.Option(
    "--labels",
    metavar="FILE",
    help="A table with trip or driver, then style or behaviours. start_s and end_s are optional.",
)
OrderOption = Annotated[
    str | None,
    typer.Option("--order", metavar="A,B,C", help="Your own style names, gentlest first."),
]


def listed(text: str | None) -> list[str] | None:
    """Split an option's comma-separated value."""
    return [part.strip() for part in text.split(",") if part.strip()] if text else None


def corpus_of(logs: list[str], options: "ReadOptions") -> "Corpus":
    """Read logs with a progress bar, and name the files that gave nothing."""
    from drivestyle.cli._summary import name_unread
    from drivestyle.cli._terminal import progress_bar
    from drivestyle.training.corpus import read_corpus

    with progress_bar("Reading logs") as progress:
        corpus = read_corpus(logs, options, progress)
    name_unread(corpus.skipped, corpus.failed)
    return corpus
