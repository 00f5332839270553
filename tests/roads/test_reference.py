"""A fleet's own reference, on simulated roads whose difficulty and drivers are known."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import streets
from benchmarks.scoreboard.references import order_kept
from drivestyle import Watcher, analyze, build_reference, load_reference, read_trips, train
from drivestyle.errors import InputError, UsageError
from drivestyle.features.windows import Windows
from drivestyle.roads.grid import cell_centres, cell_keys, cells_around, moves_m
from drivestyle.roads.reference import fitting
from drivestyle.roads.reference.places import centres
from drivestyle.style.builtin import score_windows

STORED = Path(__file__).parent / "stored"
EAST_M = streets.METRES_PER_DEGREE * np.cos(np.radians(streets.LATITUDE))


def street(number, *spots):
    return {"north_m": 1000.0 * number, "length_m": 4000, "mps": 20, "spots": spots}


TRAP, PLAIN, HOME = street(0, (2000, 3, 4.0)), street(1, (2000, 3, 1.0)), street(2, (2000, 3, 1.0))


def trips(road, drivers, briskness=1.1, times=1, column="driver"):
    rng = np.random.default_rng([int(road["north_m"]), times, len(drivers)])
    return [
        streets.drive(road, briskness, rng, heed=1).with_columns(pl.lit(name).alias(column))
        for name in drivers
        for _ in range(times)
    ]


def scores(logs, reference=None, **options):
    return analyze(logs, reference=reference, report=False, **options).trips["score"].to_numpy()


@pytest.fixture(scope="module")
def logs():
    """All brake hard at the trap. On the plain street three drivers do, and often, by habit."""
    return [
        *trips(TRAP, "ABCDEF"),
        *trips(PLAIN, "ABCDEF"),
        *trips(PLAIN, "XYZ", briskness=4.4, times=3),
        *trips(HOME, "AB", times=3),
    ]


@pytest.fixture(scope="module")
def saved(logs, tmp_path_factory):
    build_reference(logs, path := tmp_path_factory.mktemp("reference") / "fleet.json")
    return path


def test_drivers_on_different_routes_keep_their_order():
    built_in, own = order_kept(seed=100, drivers=12, trips=10)
    assert own >= 0.9 > built_in


def test_a_hard_place_is_the_roads_doing_and_counts_less(saved):
    (place,) = load_reference(saved).hard_places.to_dicts()
    assert (place["kind"], place["drivers"], place["direction"]) == ("harsh_braking", 6, "east")
    assert place["latitude"] == pytest.approx(streets.LATITUDE, abs=0.0002)
    assert (place["longitude"] - 11) * EAST_M == pytest.approx(1970, abs=60)
    here = trips(TRAP, "N")[0]
    elsewhere = here.with_columns(pl.col("latitude") + 1)
    found = analyze([here, elsewhere], reference=saved, report=False)
    assert found.events["hard_place"].to_list() == [1, None]
    assert found.hard_places["events"].to_list() == [1]
    annotate, excess = load_reference(saved).annotate, []
    for (trip,) in map(read_trips, (here, elsewhere)):
        found = score_windows(annotate(trip), Windows.of(trip))
        excess.append(
            found.by_cause["braking"].value[np.nanargmax(found.measures.values["braking"])]
        )
    assert excess[0] < excess[1] / 2


def test_a_bend_that_all_take_hard_counts_less():
    def bend(log):
        east = (pl.col("longitude") - 11) * EAST_M
        return log.with_columns(
            lateral_acceleration_mps2=4.5 * (-(((east - 1200) / 80) ** 2)).exp()
        )

    logs = [bend(log) for log in trips(PLAIN, "ABCD")]
    reference = build_reference(logs)
    assert reference.hard_places["kind"].to_list() == ["harsh_cornering"]
    own, plain = (analyze(logs[0], reference=r).trips["bends_points"][0] for r in (reference, None))
    assert own < plain / 4


def test_a_smooth_driver_who_is_faster_than_all_others_stands_out():
    logs = streets.fast_and_smooth(np.random.default_rng(0), [1, 1, 1, 1, 1, 1.25], trips=2)
    found = analyze(logs, reference=build_reference(logs), report=False).trips["speed_points"]
    assert found[:10].max() < 3
    assert found[10:].min() > 10
    limited = logs.with_columns(speed_limit_kmh=120)
    assert analyze(limited, reference=build_reference(logs)).trips["speed_points"].max() == 0


@pytest.mark.parametrize(("length_m", "mps"), [(4000, 22), (14_000, 14)])
def test_a_slower_road_alongside_makes_no_speeder(length_m, mps):
    reference = build_reference(trips(street(0) | {"length_m": length_m, "mps": mps}, "ABC"))
    motorway = trips(street(0) | {"length_m": 16_000, "mps": 32}, "N")
    assert analyze(motorway, reference=reference, report=False).trips["speed_points"][0] < 0.5


def test_the_file_shows_no_ones_rounds_and_no_trips_ends(saved):
    position, _ = centres(load_reference(saved).places["place"].to_numpy())
    assert ((position.imag - streets.LATITUDE) * streets.METRES_PER_DEGREE).max() < 1200
    east = (position.real - 11) * EAST_M
    assert 400 < east.min() < east.max() < 3600
    assert not re.search(r'"[A-FXYZ]"', saved.read_text())


def test_only_three_different_people_make_a_place(tmp_path):
    assert len(build_reference(trips(HOME, "ABC")).places) > 15
    assert len(build_reference(trips(HOME, "ABC", column="vehicle")).places) > 15
    for month, log in enumerate(trips(HOME, "AAA"), 1):
        (folder := tmp_path / f"2026-0{month}").mkdir()
        log.drop("driver").write_csv(folder / "log.csv")
    for logs in (
        tmp_path,
        trips(HOME, ["Ann Lee", "ann lee", "Bo"]),
        trips(HOME, "AB") + trips(HOME, "V", column="vehicle"),
        [log.drop("driver") for log in trips(HOME, "ABC")],
    ):
        assert build_reference(logs).places.is_empty()


@pytest.mark.parametrize(
    ("folders", "vehicles", "copies", "kept"),
    [
        ("ann bo cy", "V1 V2 V3", False, True),
        ("ann bo cy", None, False, True),
        ("ann backup old", None, True, False),
        ("work home holiday", "V1 V1 V1", False, False),
        ("ann ann ann", "V1 V2 V3", False, False),
        ("ann bo March", None, False, False),
        ("ann bo trip_3", None, False, False),
        ("ann bo 03-14", None, False, False),
    ],
)
def test_one_persons_folders_make_no_place(tmp_path, folders, vehicles, copies, kept):
    logs = [log.drop("driver") for log in trips(HOME, "AAA")]
    for at, name in enumerate(folders.split()):
        log = logs[0 if copies else at]
        log = log.with_columns(vehicle=pl.lit(vehicles.split()[at])) if vehicles else log
        (tmp_path / name).mkdir(exist_ok=True)
        log.write_csv(tmp_path / name / f"{at}.csv")
    assert bool(len(build_reference(tmp_path, jobs=1).places)) == kept


def test_it_falls_back_to_the_built_in_reference_as_evidence_thins():
    probe = trips(street(5, (1000, 3, 1.0), (3000, 3, 1.0)), "N", briskness=2)
    road = street(6, (1000, 3, 1.0), (3000, 3, 1.0))
    references = [None, *(build_reference(trips(road, n, 2)) for n in ("A", "ABCDEFGHIJKL"))]
    built_in, thin, ample = (scores(probe, reference)[0] for reference in references)
    assert built_in - 2 > thin > ample + 2
    assert ample == pytest.approx(50, abs=3)
    truck = probe[0].with_columns(vehicle_type=pl.lit("truck"))
    assert scores(truck, references[-1]) == scores(truck)


def test_each_type_is_compared_with_its_own():
    def of(kind, drivers, briskness):
        road = street(len(kind), (1000, 3, 1.0), (3000, 3, 1.0))
        return [
            t.with_columns(vehicle_type=pl.lit(kind)) for t in trips(road, drivers, briskness, 2)
        ]

    logs = of("car", "ABCDEF", 2) + of("lorry", "GHIJKL", 0.4) + of("city bus", "MNOPQR", 0.4)
    reference = build_reference(logs)
    assert set(reference.types) == {"car", "truck", "bus"}
    own, built_in = (scores(logs, r).reshape(3, -1).mean(axis=1) for r in (reference, None))
    assert np.ptp(own) < 6 < np.ptp(built_in) / 2


def test_a_score_depends_only_on_its_trip_and_watch_agrees(logs, saved):
    alone = analyze(logs[0], reference=saved, report=False)
    assert alone.trips["score"][0] == scores(logs[:8], saved)[0]
    watcher, rows = Watcher(reference=saved), logs[0].to_dicts()
    verdicts = [verdict for row in rows for verdict in watcher.feed(row)]
    last = alone.windows.drop_nulls("score").row(-1, named=True)
    (same,) = [verdict for verdict in verdicts if verdict.start_s == last["start_s"]]
    assert same.score == pytest.approx(last["score"], abs=2)


def test_order_and_spilling_change_nothing(logs, saved, monkeypatch):
    monkeypatch.setattr(fitting, "MAX_BUFFERED", 150)
    assert build_reference(logs[::-1]).digest == load_reference(saved).digest


@pytest.mark.parametrize("located", [False, True])
def test_positions_are_written_only_if_asked_for(logs, saved, tmp_path, command, located):
    logs[0].write_csv(log := tmp_path / "log.csv")
    out, asked = tmp_path / "out", ["--show-locations"] * located
    assert command("analyze", log, "--reference", saved, "--out", out, *asked).status == 0
    page = (out / "report.html").read_text("utf-8")
    assert "reference fleet.json" in page
    assert "50 means" in page
    longitude = str(load_reference(saved).hard_places["longitude"][0]).encode()
    holding = {f.name for f in out.rglob("*") if f.is_file() and longitude in f.read_bytes()}
    expected = {"report.html", "hard_places.csv", "hard_places.geojson"}
    assert holding >= expected if located else not holding
    if located:
        (place,) = json.loads((out / "hard_places.geojson").read_text())["features"]
        assert place["geometry"]["coordinates"] == pytest.approx([11.026, 48], abs=0.002)
        command("analyze", log, "--reference", saved, "--out", out)
        assert not (out / "hard_places.geojson").exists()


def test_the_command_replaces_only_its_own_file(logs, tmp_path, command):
    logs[0].write_csv(log := tmp_path / "log.csv")
    before, out = log.read_bytes(), tmp_path / "fleet.json"
    assert "not a reference file" in command("reference", log, "--out", log).err
    assert log.read_bytes() == before
    assert "fewer than 3 drivers" in command("reference", log, "--out", out).err
    out.write_text(edited := out.read_text().replace('"drivers": 1', '"drivers": 2'))
    with pytest.raises(InputError, match="changed or damaged"):
        load_reference(out)
    assert command("reference", log, "--out", out).status == 0
    assert [path.read_text() for path in tmp_path.glob("fleet.edited-*")] == [edited]
    out.write_text(out.read_text().replace('"version": 1', '"version": 2'))
    assert "Upgrade drivestyle" in command("inspect", log, "--reference", out).err
    assert "not a reference file" in command("inspect", log, "--reference", log).err
    out.write_text("9" * 5000)
    assert "not a reference file" in command("inspect", log, "--reference", out).err


def test_a_model_meets_a_reference_only_if_it_was_trained_with_one(logs, saved):
    labels = pl.DataFrame({"driver": [*"ABXY"], "style": ["normal"] * 2 + ["aggressive"] * 2})
    plain, own = (train(logs[6:18], labels, reference=reference) for reference in (None, saved))
    assert scores(logs[0], saved, model=plain) == scores(logs[0], model=plain)
    styles = analyze([logs[8], logs[-7]], model=own, reference=saved, report=False).trips["style"]
    assert styles.to_list() == ["normal", "aggressive"]
    with pytest.raises(UsageError, match="--reference"):
        analyze(logs[0], model=own)


def test_a_file_of_format_1_opens_whole():
    """The stored file is never to be written again."""
    reference = load_reference(STORED / "v1.json")
    found = analyze(trips(TRAP, "N"), reference=reference, report=False)
    assert (reference.drivers, list(reference.types)) == (9, ["car"])
    stored = json.loads((STORED / "v1.json").read_text())["reference"]
    assert (
        reference.places.select(list(stored["places"])).to_dict(as_series=False) == stored["places"]
    )
    means = {name: values.tolist() for name, values in reference.types["car"].means.items()}
    assert means == stored["types"]["car"]["means"]
    assert found.events["hard_place"].to_list() == [1]


@given(st.floats(-179.9, 179.9), st.floats(-80, 80), st.complex_numbers(max_magnitude=140))
def test_cells_hold_their_points_and_border_on_those_nearby(east, north, move_m):
    point = np.array([complex(east, north)])
    off = moves_m(point, cell_centres(cell_keys(point, 150), 150))[0]
    assert max(abs(off.real), abs(off.imag)) < 76
    near = point + complex(move_m.real / np.cos(np.radians(north)), move_m.imag) / 111_195
    assert cell_keys(near, 150)[0] in cells_around(point, 150, 1)
