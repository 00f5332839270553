"""How well does `train` learn from few labels, on drivers that it has not seen?

usage: python benchmarks/few_labels.py DRIVES_FOLDER

The default was designed on SUMO's drivers d00 to d17 and on simulator seeds 1, 2 and 11 to 15.
Here only d18 to d35 are tested, six at a time, and the simulator's seeds are others.
"""

import sys
import warnings
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
import polars as pl

from drivestyle import analyze, train
from drivestyle.features.catalogue import PAPER, TRAIT_NAMES
from drivestyle.logs import ReadOptions
from drivestyle.simulate import STYLES, simulate_study, simulate_style_change
from drivestyle.training.corpus import read_corpus
from drivestyle.training.evaluation.contenders import LABELS_ONLY, NO_LABELS, OURS, contenders
from drivestyle.training.evaluation.plan import draw_labels, one_row_a_window
from drivestyle.training.folds import assign_folds, balanced_accuracy, confusion
from drivestyle.training.targets import place_labels

FIRST_TEST_DRIVER = 18
DRAWS = 10


def sumo_examples(drives, step_s=1):
    logs = pl.read_parquet(drives / "sumo" / "fleet.parquet").filter(pl.col("time_s") % step_s == 0)
    examples, _ = place_labels(read_corpus(logs, ReadOptions()), drives / "sumo" / "labels.csv")
    return examples.only([*TRAIT_NAMES, *PAPER])


def held_out_accuracy(examples, method, counts, *, single_windows):
    """Balanced accuracy per moving window of each draw, on the styles that have labels."""
    rng, styles = np.random.default_rng(0), int(np.count_nonzero(counts))
    testable = examples.keep_labels(examples.driver >= FIRST_TEST_DRIVER)
    accuracies = []
    for _ in range(DRAWS):
        folds, matrix = assign_folds(testable, testable.driver, 3, rng), 0
        for fold in range(3):
            pool = examples.take(folds != fold)
            drawn = draw_labels(one_row_a_window(pool) if single_windows else pool, counts, rng)
            test = examples.take((folds == fold) & (examples.style < styles))
            named = partial(replace, styles=examples.styles[:styles])
            matrix += confusion(test.style, method(named(drawn), named(test)), None, styles)
        accuracies.append(balanced_accuracy(matrix))
    return np.array(accuracies)


def following(model, first, second, seed):
    """Seconds from the change until the verdict has left the style that it had 60 s before it."""
    log, change_s = simulate_style_change(first, second, seed=seed)
    windows = analyze(log, model=model, report=False).windows.filter(pl.col("style") != "unknown")
    time, style = windows["start_s"].to_numpy() - change_s, windows["style"].to_numpy()
    before, after = style[time <= -60], style[time >= 60]
    moved = STYLES.index(after[0]) - STYLES.index(before[-1])
    right = np.concatenate([before == first, after == second]).mean()
    return moved * (STYLES.index(second) - STYLES.index(first)) > 0, after[0] == second, right


def spliced(drives):
    """Join held-out cautious and aggressive SUMO trips on one road, and judge them 60 s later."""
    fleet, labels = (
        pl.read_parquet(drives / "sumo" / "fleet.parquet"),
        pl.read_csv(drives / "sumo" / "labels.csv"),
    )
    seen = pl.col("driver") < f"d{FIRST_TEST_DRIVER}"
    model, unseen = train(fleet.filter(seen), labels.filter(seen)), labels.filter(~seen)
    right = Counter()
    for pair in zip(*(unseen.filter(style=style).rows() for style in STYLES[::2]), strict=False):
        for (_, first, _), (_, second, style) in permutations(pair):
            before, after = (
                fleet.filter(trip=trip)["speed_kmh"].to_numpy() for trip in (first, second)
            )
            kmh = np.concatenate([before, np.linspace(before[-1], after[0], 25), after])
            log = pl.DataFrame({"time_s": np.arange(len(kmh)), "speed_kmh": kmh})
            windows = analyze(log, model=model, report=False).windows
            later = windows.filter(
                pl.col("start_s") >= len(before) + 25 + 60, pl.col("speed_kmh") > 5
            )
            right[first.partition("-")[2], later["style"][0] == style] += 1
    return {
        road: f"{right[road, True]} of {right[road, True] + right[road, False]}"
        for road, _ in right
    }


def main(drives):
    examples = sumo_examples(drives)
    methods = contenders(examples.styles, ["imlcu", "svm", "logistic", "tsvm"], quick=True)
    for name, method in methods.items():
        found = [held_out_accuracy(examples, method, [n] * 3, single_windows=True) for n in (4, 20)]
        print(
            f"{name}: 4 and 20 windows a style",
            *(f"{a.mean():.3f} (sd {a.std():.3f})" for a in found),
        )
    coarse = held_out_accuracy(
        sumo_examples(drives, 5), methods[OURS], [4] * 3, single_windows=True
    )
    print(f"{OURS} at 5 s steps: 4 windows a style {coarse.mean():.3f}")
    for counts in [6, 3, 1], [1, 3, 6], [5, 5, 0]:
        found = {
            n: held_out_accuracy(examples, methods[n], counts, single_windows=False)
            for n in (OURS, LABELS_ONLY, NO_LABELS)
        }
        print(f"{counts} trips:", *(f"{name} {a.mean():.3f};" for name, a in found.items()))

    print("SUMO splices with the new style after 60 s:", spliced(drives))
    study = simulate_study(runs=3, seed=0)
    model = train(study.logs, study.labels.gather_every(7))
    for steps in 1, 2:
        pairs = [
            p
            for p in permutations(STYLES, 2)
            if abs(STYLES.index(p[0]) - STYLES.index(p[1])) == steps
        ]
        moved, arrived, right = np.array(
            [following(model, *p, seed) for p in pairs for seed in range(100, 105)]
        ).T
        print(
            f"{len(moved)} changes by {steps} of style: within 60 s {moved.sum():.0f} follow and "
            f"{arrived.sum():.0f} have the new style; windows right beyond that, {right.mean():.2f}"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
