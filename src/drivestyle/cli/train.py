"""``drivestyle train``."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drivestyle.cli._labels import LABELS, OrderOption, listed, sample_of
from drivestyle.cli._options import (
    ColumnOption,
    DateOrderOption,
    DbcOption,
    JobsOption,
    LogsArgument,
    MapOption,
    RateOption,
    ReferenceOption,
    RosterOption,
    SchedulerOption,
    TimeZoneOption,
    UnitOption,
    as_options,
    out_option,
    read_options,
)
from drivestyle.files import Place, check_writable

if TYPE_CHECKING:
    from drivestyle.style.model import StyleModel


def run(
    logs: LogsArgument,
    out: Annotated[Place, out_option("The model file to write.", "MODEL")],
    labels: Annotated[Path | None, LABELS] = None,
    recipe: Annotated[str, typer.Option(metavar="NAME", help="default or paper.")] = "default",
    learner: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="discriminant (the default), imlcu, svm, tsvm, auto..."),
    ] = None,
    behaviour_learner: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For behaviours: logistic, mlknn, ffmlla, imlcu..."),
    ] = None,
    features: Annotated[
        str | None, typer.Option(metavar="DIR", help="Use the features that `select` chose.")
    ] = None,
    order: OrderOption = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Draws the unlabelled trips of a large fleet.")
    ] = 0,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    roster: RosterOption = None,
    time_zone: TimeZoneOption = None,
    map_file: MapOption = None,
    reference: ReferenceOption = None,
    column: ColumnOption = None,
    unit: UnitOption = None,
    rate: RateOption = None,
    dbc: DbcOption = None,
    date_order: DateOrderOption = None,
) -> None:
    """Learn your own styles and behaviours from a few labels."""
    from drivestyle.cli._terminal import printable, warn
    from drivestyle.style.model_file import check_replaceable
    from drivestyle.training import Trainer
    from drivestyle.training.feature_sets import read_chosen
    from drivestyle.training.rosters import with_roster
    from drivestyle.workers import Workers

    chosen = read_chosen(features)
    trainer = Trainer(labels, listed(order), recipe, learner, behaviour_learner, chosen)
    check_replaceable(out)
    check_writable(out.parent)
    options = read_options(column, unit, rate, dbc, date_order, map_file, reference)
    options = with_roster(options, roster, time_zone)
    corpus = sample_of(partial(trainer.read, logs, options, Workers(jobs, scheduler), seed))
    model, unused = trainer.fit(corpus)
    for warning in unused:
        warn(warning)
    model.save(out)
    print(printable("\n".join(_account(model))))
    given = as_options(
        model=out, roster=roster, time_zone=time_zone, map=map_file, reference=reference
    )
    print(f"Model: {out}. Use it with: drivestyle analyze LOGS {given} --out DIR")
    raise typer.Exit(1 if corpus.failed else 0)


def _account(model: "StyleModel") -> Iterator[str]:
    from drivestyle.features.catalogue import CONTEXT_WORDS, plain_name, signal_of, without_context

    def signals(features: Sequence[str]) -> str:
        return ", ".join(dict.fromkeys(map(signal_of, features)))

    facts = model.training
    yield model.summary
    if model.classifiers:
        settings = ", ".join(f"{name}={value}" for name, value in facts["settings"].items())
        how = "by cross-validation" if facts["tuned"] else "fixed"
        yield "Windows: {labelled_windows:,} labelled, {unlabelled_windows:,} not.".format(**facts)
        yield f"Learner: {facts['learner']}" + (f" ({settings}; {how})." if settings else ".")
        features = model.classifiers[0].features
        yield f"Signals: {signals(features)}."
        if "context_s" in facts:
            what = (
                f"{plain_name(without_context(features[0]))} alone"
                if len(features) == 1
                else "all traits"
            )
            yield f"It goes by {what}, over about {CONTEXT_WORDS[facts['context_s']]} of driving."
        if (left_out := facts.get("left_out")) and left_out["rows"]:
            yield "With each label left out, it gets {right:,} of {rows:,} right.".format(
                **left_out
            )
    if model.taggers:
        learner = facts["behaviours"]["learner"]
        yield f"Behaviours: by {learner}, from {signals(model.taggers[0].features)}."
