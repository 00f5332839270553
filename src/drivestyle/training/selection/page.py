"""A selection as tables and a page."""

import polars as pl

from drivestyle.files import Place, publishing, write_csv
from drivestyle.report.page import Page
from drivestyle.training.feature_sets import FILE
from drivestyle.training.selection.study import Selection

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


def _page(selection: Selection) -> Page:
    page, task = Page("Which features are worth having"), selection.task

    def table(rows: pl.DataFrame) -> None:
        page.table(rows.rename(lambda name: name.replace("_", " ").capitalize()), digits=2)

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

    page.heading("Signals" if task.signals else "Columns")
    page.text(
        "The share of folds whose subset needed each, then held-out accuracy with no search. One "
        f"can be spared if all but it come near {selection.accuracy_of_all:.2f}; of two that say "
        "the same, either can, but not both."
    )
    table(selection.signals)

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
    page.figure(
        [
            {
                "name": "selected",
                "x": searched["features"].to_list(),
                "y": searched["balanced_accuracy"].to_list(),
                "error_y": {"array": searched["standard_error"].to_list()},
            },
            {
                "name": "size chosen",
                "x": [len(selection.chosen)],
                "y": [selection.accuracy],
                "mode": "markers",
                "marker": {"size": 18, "symbol": "circle-open", "line": {"width": 3}},
            },
            *(
                {"name": name, "x": ends, "y": [y, y], "mode": "lines", "line": {"dash": "dot"}}
                for name, y in levels.items()
            ),
        ],
        {
            "xaxis": {"title": {"text": "Features"}, "dtick": 1},
            "yaxis": {"title": {"text": "Balanced accuracy"}},
            "legend": {"orientation": "h", "y": -0.25},
            "height": 420,
        },
    )
