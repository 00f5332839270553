"""Tables of results as people read them. The files keep the short names that programs use."""

import polars as pl

_HEADINGS = {
    "mean_f1": "Mean F1",
    "f1": "F1",
    "one_error": "Likeliest tag wrong",
    "share_of_folds": "Share of folds that chose it",
    "alone": "Accuracy alone",
    "with_speed": "With the speed",
    "all_but_it": "With all but it",
}


def in_words(table: pl.DataFrame) -> pl.DataFrame:
    """A table with plain headings, and yes or no for its flags."""
    answers = pl.col(pl.Boolean).replace_strict({True: "yes", False: "no"}, return_dtype=pl.String)
    return table.with_columns(answers).rename(
        lambda name: _HEADINGS.get(name, name.replace("_", " ").capitalize())
    )


def listed(names: list[str]) -> str:
    """Names in a sentence: "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
