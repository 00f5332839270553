"""The comparison as a page."""

import polars as pl

from drivestyle.experiments.selection.sets import TableSet
from drivestyle.experiments.selection.study import DRAWS
from drivestyle.learn.selection import CLASSIFIERS
from drivestyle.report.page import Page


def for_reading(table: pl.DataFrame) -> pl.DataFrame:
    """A summary with whole milliseconds, and with no column for a time limit that was never met."""
    table = table.with_columns(
        pl.col("milliseconds").ceil().cast(int), pl.col("size").round(1).cast(pl.Decimal(scale=1))
    )
    return table if table["out_of_time"].sum() else table.drop("out_of_time")


def make_page(sets: list[TableSet], tables: dict[str, pl.DataFrame], folds: int) -> Page:
    """Lay out the findings, each computed from the tables below it."""
    page = Page("Feature selection: searches and criteria compared")
    page.text(
        "A selection method is a search, a criterion, a stopping rule and a validation (Dash and "
        "Liu 1997). The searches and criteria here are the textbook ones, and the protocol is "
        f"ours. Each search runs inside each of {folds} folds. Accuracy is balanced, on the rows "
        f"held out, and averaged over the sets and {len(CLASSIFIERS)} classifiers. Stability is 1 "
        "when the folds choose alike and 0 at chance. Times are for one search."
    )
    _criteria(page, tables["criteria"])
    _carry_over(page, tables["carry_over"])
    _searches(page, tables["searches"], len(sets))
    page.heading("Sets")
    rows = [(table.name, *table.X.shape, table.about) for table in sets]
    page.table(pl.DataFrame(rows, ["set", "rows", "features", "about"], orient="row"))
    page.text(
        "Each criterion's accuracy set by set, since one set can decide a mean. runs.csv has every "
        "result."
    )
    page.table(tables["by_set"])
    return page


def _criteria(page: Page, table: pl.DataFrame) -> None:
    full, chosen = table.row(0, named=True), table[1:]
    ranked = chosen.sort("accuracy", descending=True, maintain_order=True)
    wraps = pl.col("family") == "wrapper"
    best = [ranked.filter(side).row(0, named=True) for side in (~wraps, wraps)]
    page.heading("Criteria: accuracy and time")
    page.text(
        f"All features score {full['accuracy']:.3f}. "
        + " ".join(
            f"The best {kind} is {row['criterion']}: {row['accuracy']:.3f} with {row['size']:.1f} "
            f"of {full['size']:.1f} features, in {row['milliseconds']:,.0f} ms."
            for kind, row in zip(("filter", "wrapper"), best, strict=True)
        )
        + " The search is best-first. Distances between classes are asked for half the features."
    )
    series = [
        {
            "name": family,
            "x": part["milliseconds"],
            "y": part["accuracy"],
            "text": [
                f"{name}: {accuracy:.3f} in {ms:,.0f} ms"
                for name, accuracy, ms in part["criterion", "accuracy", "milliseconds"].rows()
            ],
            "line": 0,
            "marker": "circle",
            "size": 11,
        }
        for (family,), part in chosen.group_by("family", maintain_order=True)
    ]
    ends = chosen["milliseconds"].sort()[[0, -1]]
    level = {"name": "all features", "x": ends, "y": [full["accuracy"]] * 2, "text": False}
    page.chart(
        [*series, level | {"dash": "dot", "colour": "#1c2530"}],
        x={"type": "log", "title": "milliseconds a search"},
        y={"title": "held-out balanced accuracy"},
    )
    page.table(for_reading(table))


def _carry_over(page: Page, table: pl.DataFrame) -> None:
    gains = table.select(CLASSIFIERS).to_numpy()
    wrappers = table.filter(family="wrapper").select(CLASSIFIERS).to_numpy()
    own = wrappers.diagonal()
    others = (wrappers.sum() - own.sum()) / (wrappers.size - own.size)
    page.heading("How well a subset carries over")
    page.text(
        "Points of accuracy that each classifier gains over using all features. A wrapper's subset "
        f"gives its own classifier {own.mean():+.1f} on average, and the others {others:+.1f}. "
        f"A filter's subset gives {gains[: -len(own)].mean():+.1f}."
    )
    chosen_by = "chosen by", table["criterion"].to_list()
    largest = float(abs(gains).max())
    page.heatmap(gains, chosen_by, ("used by", CLASSIFIERS), form="+.1f", full=largest)


def _searches(page: Page, table: pl.DataFrame, n_sets: int) -> None:
    # Families differ in how many of their searches take each criterion, so criteria weigh equally.
    measures = pl.col("subsets", "sets_at_best", "accuracy").mean()
    families = table.group_by("family", "criterion", maintain_order=True).agg(measures)
    families = families.group_by("family", maintain_order=True).agg(measures)
    page.heading("Searches")
    page.text(
        "The usual advice is complete search for few features, heuristic for speed, and random "
        "where quality matters more than time. "
        + " ".join(
            f"{family.capitalize()} searches score {subsets:,.0f} subsets on average, reach the "
            f"best criterion score on {at_best / n_sets:.0%} of sets, and give {accuracy:.3f}."
            for family, subsets, at_best, accuracy in families.iter_rows()
        )
        + f" Random searches get {DRAWS} draws."
    )
    page.table(for_reading(table))
