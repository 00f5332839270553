"""Speeding against maps whose every sign is known."""

import json
import os

import numpy as np
import polars as pl
import pytest

from benchmarks.routes import Roads
from drivestyle import Watcher, analyze, window_table
from drivestyle.roads import maps
from tests.roads.osm import drive, road, write_map

pytestmark = pytest.mark.usefixtures("map_matcher")

TOWN, MOTORWAY, NIGHT, SIGNS = 0j, 2000j, 4000j, 6000j
LENGTH = np.array([0, 3000])


@pytest.fixture(scope="module")
def extract(tmp_path_factory):
    def at(origin, *points):
        return [origin + point for point in points]

    return write_map(
        tmp_path_factory.mktemp("map") / "region.osm.pbf",
        road(at(TOWN, -500, 0, 2000), "50", maxspeed_backward="80", maxspeed_hgv="30", name="Elm"),
        road(at(TOWN, 2000, 3000), highway="secondary"),
        road(at(MOTORWAY, 0, 1500, 3000), "120", "motorway"),
        road(at(MOTORWAY - 20j, 0, 3000), "30", "residential"),
        road(at(MOTORWAY, 1500, 1600 + 8j, 3000 + 14j), "40", "motorway_link", oneway="yes"),
        road(at(NIGHT, 0, 3000), "100", "motorway", maxspeed_conditional="130 @ (19:00-06:00)"),
        road(at(SIGNS, 0, 1000), "100"),
        road(at(SIGNS, 1000, 2000), "50"),
        road(at(SIGNS, 2000, 3000), "100"),
        missing=[TOWN - 500],
    )


def run(log, extract, **options):
    return analyze(log, map=extract, report=False, **options)


def test_speeding_has_time_distance_and_severity_and_counts_in_the_score(extract):
    log = drive(TOWN + LENGTH, 72)
    found = run(log, extract)
    trip, (event,) = found.trips.row(0, named=True), found.events.to_dicts()
    assert trip["limit_share"] == pytest.approx(2 / 3, abs=0.03)
    assert trip["over_limit_s"] == pytest.approx(100, abs=4)
    assert trip["over_limit_km"] == event["distance_km"] == pytest.approx(2, abs=0.08)
    assert trip["road_classes"].startswith("primary 6")
    assert (event["kind"], event["limit_kmh"], event["road_class"]) == ("speeding", 50, "primary")
    assert event["over_limit_kmh"] == pytest.approx(22, abs=0.5)
    plain = analyze(log, report=False).trips.row(0, named=True)
    assert (plain["limit_share"], plain["over_limit_s"]) == (0, None)
    assert trip["score"] > plain["score"] + 15


def test_the_limit_goes_by_direction_and_by_the_rosters_type(extract):
    assert run(drive(TOWN + LENGTH[::-1], 72), extract).trips["over_limit_s"][0] == 0
    log = drive(TOWN + LENGTH, 48).with_columns(vehicle=pl.lit("V1"))
    roster = pl.DataFrame({"vehicle": ["V1"], "type": ["HGV"]})
    assert run(log, extract).events.is_empty()
    assert run(log, extract, roster=roster).events["limit_kmh"].to_list() == [30]


def test_the_logs_own_limit_wins(extract):
    own = pl.when(pl.col("time_s") < 50).then(60)
    found = run(drive(TOWN + LENGTH, 65).with_columns(speed_limit_kmh=own), extract)
    assert found.events["start_s"].to_list() == pytest.approx([50], abs=2)


@pytest.mark.parametrize("aside_m", [0, -12, -20, 12])
def test_a_road_or_slip_road_alongside_makes_no_speeder(extract, aside_m):
    trip = run(drive(MOTORWAY + 1j * aside_m + LENGTH, 118), extract).trips
    assert not trip["over_limit_s"][0]
    assert trip["speed_points"][0] in (None, 0)


@pytest.mark.parametrize(
    ("driven", "beside", "speeding"),
    [
        ((None, "trunk"), ("80", "motorway_link"), False),
        ((None, "secondary"), ("50", "primary"), False),
        (("none", "primary"), ("80", "trunk"), False),
        ((None, "construction"), ("30", "residential"), False),
        ((None, "residential"), ("50", "primary"), True),
        ((None, "secondary"), ("80", "motorway"), True),
    ],
)
def test_a_road_with_no_sure_limit_may_be_the_one_driven(tmp_path, driven, beside, speeding):
    ways = road([0j, 3000 + 0j], *driven), road([-18j, 3000 - 18j], *beside)
    found = run(drive(LENGTH - 14j, 100), write_map(tmp_path / "map.osm.pbf", *ways))
    assert bool(found.trips["over_limit_s"][0]) == speeding


def test_above_every_limit_in_doubt_is_speeding(extract):
    events = run(drive(MOTORWAY - 20j + LENGTH, 150), extract).events
    assert events["limit_kmh"].to_list() == [120]


def test_a_limit_that_is_higher_at_times_is_not_used(extract):
    trip = run(drive(NIGHT + LENGTH, 128), extract).trips
    assert trip["limit_share"][0] == 0
    assert trip["road_classes"][0].startswith("motorway")


@pytest.mark.parametrize("columns", [(), ("speed_kmh",)])
def test_a_coarse_step_makes_no_speeder_and_still_finds_one(extract, columns):
    keeping = [(880, 100), (1000, 50), (2000, 50), (2200, 100)]
    logs = [drive(SIGNS + LENGTH, keeping, 15, first_s=s).drop(columns) for s in (0, 5, 10)]
    trips = run(logs, extract).trips
    assert trips["over_limit_s"].to_list() == [0, 0, 0]
    assert trips["limit_share"].min() > 0.6
    speeder = run(drive(TOWN + LENGTH, 75, 15).drop(columns), extract)
    assert speeder.events["limit_kmh"].to_list() == [50]


def test_a_leap_in_the_positions_breaks_the_match_and_no_more(extract):
    away = pl.col("time_s").is_between(40, 60).cast(float)
    log = drive(TOWN + LENGTH, 72).with_columns(pl.col("latitude") + 3 * away)
    assert run(log, extract).trips["over_limit_s"][0] == pytest.approx(75, abs=10)


def test_trips_off_the_map_are_scored_as_without_it(extract, command, tmp_path):
    logs = [drive(9000j + LENGTH, 72), drive(TOWN + LENGTH, 72).drop("latitude", "longitude")]
    found = run(logs, extract)
    assert found.trips.equals(analyze(logs, report=False).trips)
    assert "2 of 2" in found.notes[-1]
    logs[0].write_csv(tmp_path / "far.csv")
    assert "not on its roads" in command("inspect", tmp_path / "far.csv", "--map", extract).out


def test_watch_and_features_get_the_limit_and_the_engine_prints_nothing(extract, capfd):
    log, watcher = drive(TOWN + LENGTH, 72), Watcher(map=extract)
    verdicts = [verdict for row in log.to_dicts() for verdict in watcher.feed(row)]
    (event,) = [event for verdict in verdicts for event in verdict.events]
    assert (event.kind, event.ongoing) == ("speeding", True)
    assert window_table(log, map=extract)["over_limit"][5] == pytest.approx(np.log(72 / 50), 0.02)
    assert capfd.readouterr().out == ""


def test_what_the_program_prints_during_a_match_is_not_lost(extract, capfd, monkeypatch):
    import fastmm

    network = fastmm.Network
    monkeypatch.setattr(fastmm, "Network", lambda: os.write(1, b"[mine] kept\n") and network())
    analyze(drive(TOWN + LENGTH, 72), map=extract, report=False)
    assert capfd.readouterr().out == "[mine] kept\n"


def test_workers_share_the_prepared_map_and_a_new_map_is_noticed(tmp_path, command):
    for name in "ab":
        drive(TOWN + LENGTH, 72 + (name == "b")).write_csv(tmp_path / f"{name}.csv")
    for limit, jobs, events in ("50", 2, 2), ("80", 1, 0):
        path = tmp_path / "map.osm"
        path.unlink(missing_ok=True)
        write_map(path, road([0j, 3000 + 0j], limit, name="Elm Street"))
        logs, out = (tmp_path / "a.csv", tmp_path / "b.csv"), tmp_path / "out"
        done = command("analyze", *logs, "--map", path, "--out", out, "--jobs", jobs)
        assert done.status == 0
        assert pl.read_csv(out / "trips.csv")["speeding"].sum() == events
    page = (out / "report.html").read_text("utf-8")
    assert "© OpenStreetMap contributors" in page
    assert "Elm Street" not in page
    data = json.loads(page.partition('id="data">')[2].partition("</script>")[0])
    assert {limit for trip in data["trips"] for *_, limit in trip["sketch"]["limits"]} == {80}


def test_the_cache_is_used_and_mended(extract, monkeypatch):
    road_map, reads, read = maps.RoadMap.open(extract), [], maps._read
    monkeypatch.setattr(maps, "_read", lambda *given: reads.append(1) or read(*given))
    load = maps.network_of.__wrapped__
    count = len(load(road_map).first)
    assert not reads
    cache = os.environ["XDG_CACHE_HOME"]
    maps.network_of.cache_clear()
    (damaged,) = maps.Path(cache).glob(f"*/maps/{road_map.digest[:24]}*/first.npy")
    damaged.unlink()
    (outdated := damaged.parent.with_name(f"{road_map.digest[:24]}-older")).mkdir()
    assert (len(load(road_map).first), reads) == (count, [1])
    assert not outdated.exists()


def test_a_bad_map_is_refused_with_its_cause(extract, tmp_path, command, monkeypatch):
    drive(TOWN + LENGTH, 72).write_csv(log := tmp_path / "log.csv")
    (tmp_path / "cut.osm.pbf").write_bytes(extract.read_bytes()[:-40])
    (tmp_path / "page.osm.pbf").write_text("<html>Not found</html>")
    write_map(tmp_path / "paths.osm.pbf", road([0j, 9j], highway="footway"))
    for name, cause in [
        ("cut.osm.pbf", "cut short"),
        ("page.osm.pbf", "not an OpenStreetMap extract"),
        ("paths.osm.pbf", "no roads"),
        ("absent.osm.pbf", "No such file"),
        ("log.csv", "ends in .osm.pbf"),
    ]:
        done = command("analyze", log, "--map", tmp_path / name, "--out", tmp_path / "out")
        assert done.status
        assert cause in done.err
    monkeypatch.setattr("drivestyle.roads.maps.extract.MAX_ROAD_POINTS", 2)
    dense = write_map(tmp_path / "dense.osm.pbf", road([0j, 9j, 19j]))
    assert "too many to prepare" in command("inspect", log, "--map", dense).err
    monkeypatch.setattr(maps, "MAX_BYTES", 10)
    assert "osmium extract" in command("inspect", log, "--map", extract).err
    monkeypatch.setattr(maps, "find_spec", lambda name: None)
    assert '".[maps]"' in command("inspect", log, "--map", extract).err


def test_limits_are_right_on_a_real_map(data):
    from benchmarks.maps import judged  # It imports fastmm.

    path = data / "maps" / "columbus" / "map.osm.pbf"
    drives, road_map = Roads(path).drives(150), maps.RoadMap.open(path)
    for step_s, share in (1, 0.98), (15, 0.95):
        found = judged(drives, road_map, step_s)
        assert found["right"] >= share * max(found["true"], found["given"])
        assert found["events"] == 0
