"""``drivestyle compare``."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from drivestyle.cli._options import out_option
from drivestyle.errors import UsageError
from drivestyle.files import Place

if TYPE_CHECKING:
    from drivestyle.experiments.compare.report import Study
    from drivestyle.learn.comparison import Protocol

_USUAL = (
    "BinaryRelevance",
    "MLkNN",
    "IMLLA",
    "FFMLLA",
    "KernelELM=KernelELM(C=auto)",
    "RankSVM",
    "LIFT",
)

DATASETS_HELP = "MULAN or MEKA ARFF files, folders or globs. x-train and x-test are one set."
Out = Annotated[Place, out_option("Folder for the results. Run again to resume.")]
Folds = Annotated[int, typer.Option(min=2, help="Folds of stratified cross-validation.")]
Repeats = Annotated[int, typer.Option(min=1, help="How many times, each with the next seed.")]
Standard = Annotated[
    bool, typer.Option("--standard-split", help="Fit x-train and test on x-test instead.")
]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the folds and the learners.")]
Jobs = Annotated[int, typer.Option(min=1, help="How many fits to run at once.")]


def run(
    datasets: Annotated[list[str], typer.Argument(help=DATASETS_HELP)],
    out: Out,
    learner: Annotated[
        list[str] | None,
        typer.Option(
            help='Such as MLkNN, "near=MLkNN(n_neighbors=5)" or all. Repeat it for each learner. '
            f"By default: {', '.join(text.partition('=')[0] for text in _USUAL)}."
        ),
    ] = None,
    folds: Folds = 5,
    repeats: Repeats = 1,
    standard_split: Standard = False,
    scale: Annotated[
        str,
        typer.Option(help="none, minmax, standard, or auto: minmax where ranges differ widely."),
    ] = "auto",
    seed: Seed = 0,
    jobs: Jobs = 1,
) -> None:
    """Rank multi-label learners across data sets, and test the differences."""
    from drivestyle.cli._terminal import progress_bar
    from drivestyle.experiments.compare.datasets import find_datasets
    from drivestyle.experiments.compare.report import Study
    from drivestyle.learn.comparison import parse_learners

    protocol = checked_protocol(folds, repeats, standard_split, scale, seed)
    learners = parse_learners(learner or _USUAL)
    found = find_datasets(datasets, protocol)
    with progress_bar("Fitting") as progress:
        study = Study.run(found, learners, protocol, out, n_jobs=jobs, progress=progress)
    study.write(out, study.start_page("Multi-label learners compared"))
    finish(study, out)


def checked_protocol(*settings: Any) -> "Protocol":
    """Build a protocol from options, of which a wrong one is a usage error."""
    from drivestyle.learn.comparison import Protocol

    try:
        return Protocol(*settings)
    except ValueError as error:
        raise UsageError(f"--{error}") from error


def finish(study: "Study", out: Place) -> None:
    """Print what a comparison found, and exit with 1 if part of it is missing."""
    from drivestyle.cli._terminal import printable, show_table, warn

    folds = study.comparison.folds
    if reused := folds["reused"].sum():
        warn(f"Resumed: {reused} of {len(folds)} fits were already done.")
    for remark in study.remarks():
        warn(remark)
    print(printable(study.caption()))
    show_table(study.overview(), digits=2 if len(study.found.tasks) > 1 else 4)
    print(printable("\n".join([*study.verdicts().values(), f"Wrote {out / 'report.html'}"])))
    raise typer.Exit(0 if study.complete else 1)
