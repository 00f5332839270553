"""An export says what ``watch`` says, and fits a small controller."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from drivestyle import Watcher, analyze, export_scorer, load_model, read_trips, train
from drivestyle.errors import InputError, UsageError
from drivestyle.export import samples_of
from drivestyle.export.functions import trace
from drivestyle.export.models import exportable
from drivestyle.export.scorer import Scorer
from drivestyle.export.signals import INPUTS
from drivestyle.export.sources import c_files
from drivestyle.export.vectors import made_up_drive, trailing
from drivestyle.features.events import HARSH_KINDS, ThresholdRules
from drivestyle.simulate import STYLES, simulate_study
from drivestyle.style.classifier import Transformed
from drivestyle.style.model import STRANGE
from drivestyle.style.scaling import Domain
from drivestyle.style.verdicts import Cause
from tests.drives import cycle, log_of, stop_and_go
from tests.export.builds import (
    CORTEX_M4,
    SANITIZERS,
    SCORER,
    STRICT,
    by_c,
    by_onnx,
    compile_replay,
    run,
    session_of,
)

STORED = Path(__file__).parents[1] / "style" / "stored"
ODD_NAMES = ['"}; int x; /* ??/', "très %n\\\n*/ {{ 1 }}", "静か"]


def at_2_hz(kmh):
    return np.interp(np.arange(2 * len(kmh) - 1) / 2, np.arange(len(kmh)), kmh) / 3.6


def mixed_drive():
    """A slow start, a real cycle, brisk town driving, and a gap that is bridged."""
    kmh = np.concatenate([[8] * 6, cycle("us06")["speed_kmh"][11:], stop_and_go(3.3, 200)])
    kmh = kmh + 0.05 * np.sin(np.arange(len(kmh)))
    speed = at_2_hz(np.maximum(kmh, 0))
    speed[481:498] = np.nan
    return speed


def watched(speed, model=None, **options):
    watcher = Watcher(model, **options)
    rows = ({"time_s": at / 2, "speed_mps": value} for at, value in enumerate(speed))
    return [verdict for row in rows for verdict in watcher.feed(row)]


def scores_of(verdicts):
    return np.array([verdict.score for verdict in verdicts], float)


@pytest.fixture(scope="module")
def built_in(tmp_path_factory):
    export_scorer(folder := tmp_path_factory.mktemp("built-in"))
    return compile_replay(folder, *SANITIZERS)


@pytest.fixture(scope="module")
def study():
    return simulate_study(drivers=9, runs=1)


@pytest.fixture(scope="module")
def model(study):
    """Two labels of each style. The last three drivers are not seen."""
    seen = pl.col("driver") <= "d06"
    labels = study.labels.filter(seen, pl.col("trip").str.ends_with("bends"))
    return train(study.logs.filter(seen), labels, jobs=1)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, model):
    export_scorer(folder := tmp_path_factory.mktemp("trained"), model)
    return compile_replay(folder, *SANITIZERS)


def test_the_built_in_scorer_says_what_watch_says(built_in):
    speed = mixed_drive()
    verdicts, found = watched(speed), by_c(built_in, {"speed_mps": speed})
    np.testing.assert_allclose(found["score"], scores_of(verdicts), atol=0.06)
    names = [[*STYLES, "unknown"][int(style)] for style in found["style"]]
    assert names == [verdict.style for verdict in verdicts]
    causes = [Cause(int(cause)).name.lower().replace("_", " ") for cause in found["cause"]]
    notes = [(verdict.note or "none").partition(":")[0] for verdict in verdicts]
    assert causes == ["standing", *notes[1:]]  # The first window is at walking pace.
    assert {"none", "gap", "standing", "too short"} <= set(causes)


def test_harsh_events_are_those_of_watch(built_in):
    speed = np.pad(mixed_drive(), (0, 48), "edge")
    events = [event for verdict in watched(speed) for event in verdict.events]
    found = by_c(built_in, {"speed_mps": speed})
    for kind in HARSH_KINDS[:2]:
        told, own = [e for e in events if e.kind == kind], found.filter(pl.col(kind).is_not_nan())
        assert len(told) > 3
        np.testing.assert_allclose(own[kind], [event.peak for event in told], atol=0.006)
        assert (own["end_s"] - pl.Series([e.end_s for e in told])).is_between(2, 8).all()


def test_a_model_says_what_watch_says(trained, model):
    speed = mixed_drive()
    verdicts, found = watched(speed, model), by_c(trained, {"speed_mps": speed})
    np.testing.assert_allclose(found["score"], scores_of(verdicts), atol=0.06)
    chances = [verdict.extras.get("p_aggressive") for verdict in verdicts]
    np.testing.assert_allclose(found["probabilities[2]"], np.array(chances, float), atol=0.002)


def test_a_few_labels_to_c_that_drives_the_course(trained, study, model):
    unseen = study.labels.filter(pl.col("driver") > "d06", pl.col("trip").str.ends_with("bends"))
    scores = {}
    for name, style in unseen.select("trip", "style").rows():
        log = study.logs.filter(trip=name)
        scores[style] = by_c(trained, samples_of(*read_trips(log)))["score"].to_numpy()
    cautious, normal, aggressive = (np.nanmean(scores[style]) for style in STYLES)
    assert cautious < min(normal, 40) < max(normal, 60) < aggressive
    # The log is at 10 Hz, and the steering's quick movements must survive the way to 2 Hz.
    watcher = Watcher(model, context_s=600)
    watch = scores_of([v for row in log.iter_rows(named=True) for v in watcher.feed(row)])
    assert np.nanmedian(np.abs(scores[style] - watch)) < 0.5


@pytest.mark.parametrize("scorer", ["built_in", "trained"])
def test_the_vectors_hold_in_c_and_in_onnx(scorer, request):
    folder = request.getfixturevalue(scorer)
    text = (folder / "test_samples.csv").read_text()
    assert b"All 150" in run(folder, "./replay", "test_verdicts.csv", text=text).stdout
    samples = {c.name: c.to_numpy() for c in pl.read_csv(text.encode(), infer_schema_length=None)}
    expected = pl.read_csv(folder / "test_verdicts.csv", infer_schema_length=None).drop("end_s")
    assert all(expected[kind].count() for kind in HARSH_KINDS)
    found = by_onnx(session_of(folder / "scorer.onnx"), samples)
    np.testing.assert_allclose(found, expected.to_numpy(), atol=0.02)


def test_onnx_has_fixed_shapes_and_says_what_it_expects(built_in):
    session = session_of(built_in / "scorer.onnx")
    assert session.get_inputs()[0].name == "speed_mps"
    assert {tuple(each.shape) for each in session.get_inputs()} == {(1201,)}
    assert {each.name: each.shape for each in session.get_outputs()}["score"] == [1]
    assert json.loads(session.get_modelmeta().custom_metadata_map["styles"]) == list(STYLES)


def test_a_wrong_build_fails_the_vectors(built_in):
    samples = pl.read_csv(built_in / "test_samples.csv", infer_schema_length=None)
    for wrong, cause in (
        (samples.with_columns(pl.col("speed_mps") * 1.05), b"not the expected one"),
        (samples[:900], b"end before"),
        (samples.rename({"speed_mps": "speed_kmh"}), b"must name speed_mps"),
        (samples.with_columns(pedal=pl.lit("high")), b"line 2: a cell is not a number"),
    ):
        done = run(built_in, "./replay", "test_verdicts.csv", text=wrong.write_csv(), check=False)
        assert done.returncode == 1
        assert cause in done.stderr


def test_no_values_upset_the_c(trained):
    rng = np.random.default_rng(0)
    odd = [np.nan, np.inf, -np.inf, 3e38, -3e38, 0, -5, 1e-40]
    samples = {
        name: np.where(rng.random(len(row)) < np.linspace(0, 1, len(row)) ** 4, np.nan, row)
        for name, row in made_up_drive().items()
    }
    for row in samples.values():
        row[700::7] = rng.choice(odd, len(row[700::7]))
    found = by_c(trained, samples)
    assert ((found["style"] < 0) == found["score"].is_nan()).all()
    assert ((found["style"] < 0) == (found["cause"] > 0)).all()


def test_codes_for_a_fault_or_for_none_count_as_unknown(built_in):
    blank = {"speed_mps": mixed_drive()[:400]}
    zeros = dict.fromkeys(("headway_s", "speed_limit_mps", "step_s"), np.zeros(400))
    coded = zeros | {"speed_mps": blank["speed_mps"].copy(), "pedal": np.full(400, 255.0)}
    coded["speed_mps"][[200, 250, 300]] = -1, 655.35, np.inf
    blank["speed_mps"][[200, 250, 300]] = np.nan
    expected = by_c(built_in, blank).drop("end_s").to_numpy()
    assert np.isfinite(expected[-5:, 2]).all()
    np.testing.assert_array_equal(by_c(built_in, coded).drop("end_s").to_numpy(), expected)
    found = by_onnx(session_of(built_in / "scorer.onnx"), coded)
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_a_noisy_stretch_makes_no_events_as_in_watch(built_in):
    kmh = stop_and_go(3.3, 200)
    noise = np.random.default_rng(0).normal(0, 8, 40)
    kmh = np.concatenate([kmh, kmh[-1] + np.arange(20), kmh[-1] + 19 + np.arange(30)])
    kmh = np.concatenate([kmh, kmh[-1] + 1 + noise])
    speed = np.pad(at_2_hz(kmh), (0, 60), "edge")
    ends = [event.end_s for verdict in watched(speed) for event in verdict.events]
    found = by_c(built_in, {"speed_mps": speed})
    assert 0 < len(ends) == sum(found[kind].is_not_nan().sum() for kind in HARSH_KINDS)


def test_a_window_wholly_unlike_the_training_has_no_unordered_style():
    stored = load_model(STORED / "v2-unordered-signals.json")
    log = log_of(np.concatenate([cycle("udds")["speed_kmh"], stop_and_go(3.5, 420)]))

    def judged(reach):
        path = replace(stored.classifiers[-1], domain=replace(domain, reach=np.array(reach)))
        model = replace(stored, classifiers=[path])
        return model, analyze(log, model=model, report=False, jobs=1).windows

    # Driving is made the stranger, the harsher it is.
    one = np.ones(1)
    domain = Domain(["harshness_60s", "pooled_seconds"], -one, one[None], one, 0 * one, one)
    model, windows = judged([2.9, 3.0])
    tied = (pl.col(f"p_{model.styles[0]}") - 1 / len(model.styles)).abs() < 1e-9
    assert windows.filter(tied).select("style", "note").unique().rows() == [("unknown", STRANGE)]
    assert "unknown" not in windows.filter(~tied)["style"]
    assert windows["score"].equals(judged([99, 100])[1]["score"])

    speed = at_2_hz(log["speed_kmh"].to_numpy())[-1800:-600]
    last = watched(speed[:1189], model)[-1]
    assert (last.style, last.note) == ("unknown", f"not judged: {STRANGE}")
    scorer = Scorer(model, ThresholdRules().for_type(None), None, 594, ("speed_mps", "step_s"))
    found = scorer.verdict({"speed_mps": speed[:1189], "step_s": speed[:1189] * np.nan})
    assert (found["style"], found["cause"]) == (-1, Cause.UNFAMILIAR)


def test_a_model_of_all_signals_and_a_short_context_fits_in_memory():
    stored = load_model(STORED / "v2-unordered-signals.json")
    paths = [
        replace(c, features=[f"{name}_10s" for name in c.features]) for c in stored.classifiers
    ]
    scorer = Scorer(replace(stored, classifiers=paths), ThresholdRules().for_type(None), None, 600)
    program = trace(scorer.verdict, dict.fromkeys(INPUTS, scorer.length))
    assert c_files(program, scorer.styles)[1] < 63_000


def test_a_noisy_speed_has_no_style_and_no_events(built_in):
    kmh = 80 + np.random.default_rng(0).normal(0, 5, 240)
    last = by_c(built_in, {"speed_mps": at_2_hz(kmh)})[-10:]
    assert (last["cause"] == Cause.TOO_NOISY).all()
    assert last["harsh_braking"].is_nan().all()


def test_a_model_fits_a_cortex_m4(trained):
    (trained / "main.c").write_text(
        '#include "drivestyle.h"\nstatic drivestyle_state state;\n'
        "int main(void) { drivestyle_sample sample = drivestyle_blank();\n"
        "drivestyle_reset(&state); return drivestyle_push(&state, &sample); }\n"
    )
    linking = "-lm", "--specs=nano.specs", "--specs=nosys.specs", "-o", "m4"
    options = *STRICT, *CORTEX_M4, "-Os", "-Wdouble-promotion", "-Wstack-usage=1500"
    run(trained, "arm-none-eabi-gcc", *options, "main.c", *SCORER, *linking)
    code, data, zeros = map(int, run(trained, "arm-none-eabi-size", "m4").stdout.split()[6:9])
    assert code + data < 256_000
    assert data + zeros + 2000 < 64_000
    assert b"malloc" not in run(trained, "arm-none-eabi-nm", "m4").stdout


def test_unordered_styles_with_odd_names(tmp_path, command):
    stored = load_model(STORED / "v2-unordered-signals.json")
    model = replace(stored, styles=ODD_NAMES[: len(stored.styles)])
    model.save(tmp_path / "model.json")
    options = "--model", tmp_path / "model.json", "--context", 178, "--signal", "speed"
    refused = command("export", *options, "--vehicle-type", "truk", "--out", tmp_path / "out")
    assert (refused.status, "car, van, truck, bus" in refused.err) == (2, True)
    done = command("export", *options, "--out", folder := tmp_path / "out")
    assert done.status == 0
    assert "judges from the speed alone" in done.err
    assert "speed_mps, step_s\n" in done.out

    speed = mixed_drive()[:480]
    verdicts, found = (
        watched(speed, model, context_s=178),
        by_c(compile_replay(folder), {"speed_mps": speed}),
    )
    np.testing.assert_allclose(found["score"], scores_of(verdicts), atol=0.06)
    (folder / "names.c").write_text(
        '#include <stdio.h>\n#include "drivestyle.c"\n'
        "void drivestyle_judge(const drivestyle_past *p, float *w, drivestyle_verdict *v)\n"
        "{ (void)p; (void)w; (void)v; }\n"
        "int main(void) { for (int at = -1; at < DRIVESTYLE_STYLES; at++) {\n"
        'printf("%s|", drivestyle_style_name(at)); } return 0; }\n'
    )
    run(folder, "gcc", *STRICT, "names.c", "-lm", "-o", "names")
    assert run(folder, "./names").stdout.decode().split("|")[:-1] == ["unknown", *model.styles]


@pytest.mark.parametrize("kind", ["van", "truck"])
def test_a_vehicle_with_no_pedal_is_judged_as_watch_judges_it(kind):
    speed = mixed_drive()[:400]
    samples = {name: speed if name == "speed_mps" else speed * np.nan for name in INPUTS}
    scorer = Scorer(None, ThresholdRules().for_type(kind), kind, 600)
    found = [scorer.verdict(past)["score"][0] for past in trailing(samples, scorer.length)]
    np.testing.assert_allclose(found, scores_of(watched(speed, vehicle_type=kind)), atol=0.051)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("v1-default", ["acceleration_rank", "Train again"]),
        ("v1-paper", ["--recipe paper"]),
        ("v1-tsvm", ['"tsvm"', "discriminant (the default), imlcu, svm or logistic"]),
        ("v1-tags-mlknn", ["only behaviours", "leave out --model"]),
    ],
)
def test_a_refusal_says_what_to_train(name, words, tmp_path, command):
    done = command("export", "--model", STORED / f"{name}.json", "--out", tmp_path / "out")
    assert done.status == 1
    assert [word for word in words if word not in " ".join(done.err.split())] == []
    assert not (tmp_path / "out").exists()


def test_what_is_left_out_of_a_model_is_named(model):
    told, taggers = [], load_model(STORED / "v1-tags-mlknn.json").taggers
    turned = [
        replace(each, predictor=Transformed(np.eye(each.predictor.coef.shape[1]), each.predictor))
        for each in model.classifiers
    ]
    kept = exportable(replace(model, classifiers=turned, taggers=taggers), INPUTS, told.append)
    assert (len(kept.classifiers), kept.taggers) == (2, ())
    assert taggers[0].tags[0] in told[0]
    with pytest.raises(InputError, match="without --reference"):
        exportable(replace(model, training={"reference": "fleet.json"}), INPUTS, told.append)
    with pytest.raises(UsageError, match="--signal pedal"):
        exportable(replace(model, classifiers=turned[:1]), ["speed_mps"], told.append)


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--signal=wipers", "speed_mps"), ("--context=nan", "from 120"), ("--threshold=x=1", "harsh")],
)
def test_wrong_options_are_explained(option, cause, tmp_path, command):
    done = command("export", option, "--out", tmp_path)
    assert done.status == 2
    assert cause in done.err


def test_the_missing_extra_is_named(tmp_path, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "drivestyle.export.onnx_writer", None)
    assert 'the extra "export"' in command("export", "--out", tmp_path).err
