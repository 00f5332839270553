"""What the commands that learn from labels share."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from drivestyle.logs import ReadOptions
    from drivestyle.training.corpus import Corpus
    from drivestyle.trip import Trip
    from drivestyle.workers import Workers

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


def sample_of(
    logs: list[str],
    options: "ReadOptions",
    labels: Path | None,
    order: list[str] | None,
    workers: "Workers",
    seed: int,
    also: Collection[str] | None = None,
    attach: "Callable[[Trip], Any] | None" = None,
) -> "Corpus":
    """Read the trips that ``train`` would, and name the files that gave nothing."""
    from drivestyle.cli._summary import name_unread
    from drivestyle.cli._terminal import progress_bar, warn
    from drivestyle.training import read_for_labels

    with progress_bar("Reading logs") as progress:
        corpus = read_for_labels(
            logs, options, labels, order, workers, seed, progress, also, attach
        )
    name_unread(corpus.skipped, corpus.failed)
    if corpus.unsampled_windows:
        warn(f"Unlabelled trips were sampled: {corpus.unsampled_windows:,} windows are left out.")
    return corpus
