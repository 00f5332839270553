"""What a command says once it has read logs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from drivestyle.cli._terminal import printable, show_table, warn
from drivestyle.files import Place
from drivestyle.report import REPORT

if TYPE_CHECKING:
    import polars as pl

    from drivestyle.fleet import Analysis

MAX_ROWS = 10


def name_unread(skipped: Mapping[str, str], failed: Mapping[str, str]) -> None:
    """Name each file that gave no trip, with the cause."""
    for label, cause in skipped.items():
        warn(f"Skipped {label}: {cause}")
    for label, cause in failed.items():
        warn(f"Error: {label}: {cause}")


def show_scores(table: "pl.DataFrame") -> None:
    """Print the highest scores of a table of trips or drivers."""
    import polars as pl

    names = ["driver", "rank"] if "rank" in table.columns else ["trip"]
    if "rank" in names and table["vehicle_type"].count():
        names.insert(1, "vehicle_type")
    shown = table.sort("score", descending=True, nulls_last=True, maintain_order=True).head(
        MAX_ROWS
    )
    # A half goes up, as on the pages.
    ends = (pl.col(end).round(mode="half_away_from_zero") for end in ("score_low", "score_high"))
    span = pl.format("{}-{}", *(end.cast(int) for end in ends))
    show_table(
        shown.select(
            *names,
            "style",
            "score",
            interval=span,
            **{"miles": "distance_mi"} if "distance_mi" in table.columns else {"km": "distance_km"},
            why=pl.concat_str("why", "note", separator=" ", ignore_nulls=True),
        ),
        digits=1,
    )
    if len(table) > MAX_ROWS:
        print(f"The {MAX_ROWS} highest scores of {table[names[0]].n_unique():,} {names[0]}s.")


def show_actions(result: "Analysis") -> None:
    """Print whom to coach, who changed, and what coaching did."""
    ranking, lines = result.ranking.sort("score", descending=True, maintain_order=True), []
    for title, rows in (
        ("To coach", ranking.filter("coach")),
        ("Improved", ranking.filter(trend="improved")),
        ("Slipped", ranking.filter(trend="slipped")),
    ):
        if names := rows["driver"].unique(maintain_order=True).to_list():
            more = f" and {len(names) - MAX_ROWS:,} more" if len(names) > MAX_ROWS else ""
            lines.append(f"{title}: {', '.join(names[:MAX_ROWS])}{more}.")
    if result.changes is not None:
        *drivers, whole = result.changes.rows(named=True)
        for row in [row for row in drivers if row["note"]][:MAX_ROWS]:
            warn(f"No change can be given for {row['driver']}: {row['note']}.")
        found = "{verdict}, {change:+.1f} points ({change_low:+.1f} to {change_high:+.1f}), {note}"
        lines.append(f"Coaching: {found.format(**whole) if whole['verdict'] else whole['note']}.")
    if lines:
        print(printable("\n" + "\n".join(lines)))


def show_outcome(result: "Analysis", out: Place) -> None:
    """Print how many trips have each style, and where the results are."""
    counts = result.trips["style"].value_counts().sort("style").rows()
    print(printable(f"\nTrips: {', '.join(f'{count:,} {style}' for style, count in counts)}."))
    print(f"Report: {out / REPORT}" if result.settings.report else f"Tables: {out}")
