"""A selection as tables and a page."""

import polars as pl

from drivestyle.features.catalogue import plain_name
from drivestyle.files import Place, publishing, write_csv
from drivestyle.report.page import Page
from drivestyle.training.feature_sets import FILE
from drivestyle.training.selection.study import Selection
from drivestyle.training.selection.task import SelectionTask
from drivestyle.training.wording import in_words

PAGE = "selection.html"


def write_selection(selection: Selection, out: Place) -> None:
    """Write the chosen features, the tables behind them, and the page."""
    with publishing(out, ".drivestyle-select.json") as folder:
        write_csv(
            selection.chosen.with_columns(target=pl.lit(selection.task.target)), folder / FILE
        )
        for name in ("sizes", "signals", "left_out"):
            write_csv(getattr(selection, name), folder / f"selection_{name}.csv")
        _page(selection).write(folder / PAGE)


def shown(rows: pl.DataFrame, task: SelectionTask) -> pl.DataFrame:
    """A table with plain headings, and each window feature in words beside its name."""
    if task.signals and "feature" in rows.columns:
        words = pl.Series([plain_name(name) for name in rows["feature"]], dtype=pl.String)
        rows = rows.select(words.alias("feature"), pl.exclude("feature"), name="feature")
    return in_words(rows)


def _page(selection: Selection) -> Page:
    task = selection.task
    page = Page("Which features are worth having")

    def table(rows: pl.DataFrame) -> None:
        page.table(shown(rows, task), digits=2)

    def signals() -> None:
        page.text(
            f"Each balanced accuracy is on held-out {selection.held_out}, with no search among "
            "features. Of two that say the same, either can be spared, but not both."
        )
        table(selection.signals)

    if task.signals:
        page.text(selection.sensors())
        signals()
        page.heading("Features")
    for paragraph in (selection.summary(), *selection.notes):
        page.text(paragraph)
    table(selection.chosen)
    if len(selection.rivals):
        page.text("Some folds chose these instead:")
        table(selection.rivals)

    page.heading("Accuracy against the number of features")
    _draw_curve(page, selection)
    cases = "windows" if task.signals else "rows"
    page.text(
        f"A {selection.method}, on {len(task.y):,} labelled {cases}. Each fold searched anew, "
        f"without the held-out {selection.held_out}. Bars are one standard error. The size chosen "
        "is the smallest within one standard error of the best, so its own figure is a little "
        "optimistic. Stability is 1 if the folds chose alike, and 0 at chance."
    )
    table(selection.sizes)

    if not task.signals:
        page.heading("Columns")
        signals()

    page.heading("Left out")
    if selection.left_out.is_empty():
        page.text("Nothing was left out.")
    else:
        table(selection.left_out)
    return page


def _draw_curve(page: Page, selection: Selection) -> None:
    sizes = selection.sizes
    searched = sizes.filter(pl.col("features") <= len(sizes))
    ends = [1, len(searched)]
    levels = {"all features": selection.accuracy_of_all, "chance": selection.chance}
    accuracy, error = searched["balanced_accuracy"], searched["standard_error"]
    page.chart(
        [
            {
                "name": "selected",
                "x": searched["features"],
                "y": accuracy,
                "low": accuracy - error,
                "high": accuracy + error,
                "marker": "circle",
            },
            {
                "name": "size chosen",
                "x": [len(selection.chosen)],
                "y": [selection.accuracy],
                "line": 0,
                "marker": "circle",
                "size": 18,
                "fill": "none",
            },
            *({"name": name, "x": ends, "y": [y, y], "dash": "dot"} for name, y in levels.items()),
        ],
        x={"title": "Features", "whole": True},
        y={"title": "Balanced accuracy"},
    )
