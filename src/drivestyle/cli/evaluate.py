"""``drivestyle evaluate``."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from drivestyle.cli._labels import LABELS, OrderOption, listed, sample_of
from drivestyle.cli._options import (
    ColumnOption,
    DateOrderOption,
    DbcOption,
    JobsOption,
    LogsArgument,
    MapOption,
    OutFolder,
    RateOption,
    ReferenceOption,
    RosterOption,
    SchedulerOption,
    TimeZoneOption,
    UnitOption,
    read_options,
)


def run(
    logs: LogsArgument,
    labels: Annotated[Path, LABELS],
    out: OutFolder,
    learner: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Add one of `train`'s learners.")
    ] = None,
    behaviour_learner: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Add a learner of behaviours.")
    ] = None,
    single_windows: Annotated[
        bool,
        typer.Option("--single-windows", help="Draw single windows, not label rows, to train on."),
    ] = False,
    quick: Annotated[
        bool, typer.Option("--quick", help="Leave out the earlier-work learners.")
    ] = False,
    export_features: Annotated[
        bool, typer.Option("--export-features", help="Also write every window's features.")
    ] = False,
    repeats: Annotated[
        int, typer.Option(metavar="N", min=1, max=100, help="Rounds of cross-validation.")
    ] = 2,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seed of the folds and draws.")] = 0,
    order: OrderOption = None,
    roster: RosterOption = None,
    time_zone: TimeZoneOption = None,
    map_file: MapOption = None,
    reference: ReferenceOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    rate: RateOption = None,
    dbc: DbcOption = None,
    date_order: DateOrderOption = None,
) -> None:
    """Measure how well your labels are learnt, on held-out drivers."""
    from drivestyle.cli._terminal import progress_bar, show_table, warn
    from drivestyle.errors import InputError
    from drivestyle.features.catalogue import PAPER
    from drivestyle.training import read_for_labels
    from drivestyle.training.fit_behaviours import BEHAVIOUR_LEARNERS, find_behaviour_learner
    from drivestyle.training.learners import LEARNERS, find_learner
    from drivestyle.training.rosters import with_roster
    from drivestyle.training.targets import Examples, feature_table, find_targets
    from drivestyle.training.wording import in_words
    from drivestyle.workers import Workers

    for name in behaviour_learner or ():
        find_behaviour_learner(name)
    for name in set(learner or ()) - BEHAVIOUR_LEARNERS.keys():
        find_learner(name, LEARNERS)
    options = read_options(column, unit, rate, dbc, date_order, map_file, reference)
    options = with_roster(options, roster, time_zone)
    also = None if export_features else PAPER
    read = partial(read_for_labels, logs, options, labels, listed(order), Workers(jobs, scheduler))
    corpus = sample_of(partial(read, seed, also=also))
    examples, tagged, unused = find_targets(corpus, labels, listed(order))
    for warning in unused:
        warn(warning)
    # The learners take 150 MB, so they are loaded once the workers have gone.
    from drivestyle.training.evaluation import (
        evaluate_behaviours,
        evaluate_examples,
        write_evaluation,
    )
    from drivestyle.training.evaluation.page import PAGE, overview

    styles, behaviours, notes = None, None, []
    if examples:
        try:
            with progress_bar("Cross-validating") as progress:
                styles = evaluate_examples(
                    examples,
                    learners=learner or (),
                    repeats=repeats,
                    seed=seed,
                    single_windows=single_windows,
                    quick=quick,
                    jobs=jobs,
                    progress=progress,
                )
        except InputError as error:
            if not tagged:
                raise
            notes.append(f"Styles are not evaluated. {error}")
    if tagged:
        named = behaviour_learner or (None if examples else learner) or ()
        with progress_bar("Cross-validating behaviours") as progress:
            behaviours = evaluate_behaviours(tagged, learners=named, seed=seed, progress=progress)
    table = (
        feature_table(corpus, examples or Examples.unlabelled(corpus)) if export_features else None
    )
    write_evaluation(styles, out, table, behaviours)
    if styles:
        print(f"{styles.advice()}\n{styles.summary()}\n")
        print(f"Balanced accuracy on held-out {styles.unit}s, by the number of labels a style:")
        show_table(overview(styles.curves), digits=2)
        notes += styles.notes
    if behaviours:
        print(f"Behaviours of {behaviours.windows:,} windows, on held-out {behaviours.unit}s:")
        show_table(in_words(behaviours.metrics))
        notes += behaviours.notes
    for note in notes:
        warn(note)
    print(f"Page: {out / PAGE}")
    raise typer.Exit(1 if corpus.failed else 0)
