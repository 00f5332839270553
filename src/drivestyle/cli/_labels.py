"""What the commands that learn from labels share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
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


def sample_of(read: "Callable[..., Corpus]") -> "Corpus":
    """Call ``read`` with a ``progress`` bar, and say what it has left out."""
    from drivestyle.cli._summary import name_unread
    from drivestyle.cli._terminal import progress_bar, warn

    with progress_bar("Reading logs") as progress:
        corpus = read(progress=progress)
    name_unread(corpus.skipped, corpus.failed)
    if corpus.unsampled_windows:
        warn(f"Unlabelled trips were sampled: {corpus.unsampled_windows:,} windows are left out.")
    return corpus
