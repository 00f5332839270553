"""``drivestyle watch`` on files and pipes."""

import gzip
import json
import signal
from itertools import islice

import fsspec
import pytest

from drivestyle.live.follow import NEW_FILE, follow
from tests.live.streams import MODEL, fed, lively

LINES = lively(120).write_csv().splitlines(keepends=True)


def expected(name):
    return [verdict.as_dict() for verdict in fed(lively(120), name=name)]


def test_a_pipe_is_answered_at_once_and_may_close(start):
    process = start()
    process.stdin.write("".join(LINES[:62]))
    process.stdin.flush()
    assert [json.loads(line) for line in islice(process.stdout, 10)] == expected("stdin")[:10]
    process.stdout.close()
    process.stdin.write("".join(LINES[62:]))
    process.stdin.close()
    assert (process.wait(), process.stderr.read()) == (0, "")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_file_appears_grows_rotates_and_is_cut_back(start, tmp_path, stop):
    path, found = tmp_path / "car.csv", []
    process = start(path)
    assert "Waiting" in process.stderr.readline()

    def write(text, windows):
        with path.open("a") as file:
            file.write(text)
        found.extend(map(json.loads, islice(process.stdout, windows)))

    write("".join(LINES[:32]) + LINES[32][:-3], 5)
    write(LINES[32][-3:] + "".join(LINES[33:62]) + "61.0,1", 5)
    path.rename(tmp_path / "car.csv.1")
    write("".join(LINES[:1] + LINES[62:92]), 5)
    path.write_text("")
    write("".join(LINES[92:]), 5)
    assert found == expected("car")
    process.send_signal(stop)
    assert process.wait() == 0
    assert "Traceback" not in process.stderr.read()


def test_a_finished_file_is_explained_and_a_closed_pipe_ends_the_wait(start, tmp_path):
    (path := tmp_path / "car.csv").write_text("".join(LINES))
    process = start(path)
    assert "--no-follow" in process.stderr.readline()
    assert [json.loads(line) for line in islice(process.stdout, 20)] == expected("car")
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (0, "")


def test_a_followed_file_that_is_no_log_is_told_and_fails(start, tmp_path):
    (path := tmp_path / "car.csv").write_text("".join(LINES[:9]).replace("speed_kmh", "ch3"))
    process = start(path)
    assert "--column speed" in process.stderr.readline()
    process.terminate()
    assert process.wait() == 1


def test_a_packed_file_is_replayed_and_not_followed(command, tmp_path):
    (path := tmp_path / "car.csv.gz").write_bytes(gzip.compress("".join(LINES).encode()))
    done = command("watch", path)
    assert list(map(json.loads, done.out.splitlines()))[:20] == expected("car")


def test_a_file_that_is_rewritten_longer_is_read_anew(tmp_path):
    (path := tmp_path / "log").write_bytes(b"one\n")
    blocks = follow(path, pytest.fail)
    assert next(blocks) == b"one\n"
    path.write_bytes(b"two\nthree\n")
    assert list(islice(blocks, 2)) == [NEW_FILE, b"two\nthree\n"]


def test_it_can_stop_at_the_end_and_tells_of_late_events(command, tmp_path):
    (path := tmp_path / "car.csv").write_text("".join(LINES[:10]))
    done = command("watch", path, "--no-follow")
    first, last = map(json.loads, done.out.splitlines())
    assert (done.status, first) == (0, expected("car")[0])
    assert (last["end_s"], last["events"][0]["kind"]) == (8, "harsh_acceleration")


def test_a_model_may_be_at_an_address(command, tmp_path):
    (path := tmp_path / "car.csv").write_text("".join(LINES))
    fsspec.filesystem("memory").pipe("/watched/model.json", MODEL.read_bytes())
    far, near = (
        command("watch", path, "--no-follow", "--model", model)
        for model in ("memory://watched/model.json", MODEL)
    )
    assert (far.status, far.out) == (0, near.out)
    assert '"p_' in far.out


def test_wrong_usage_and_bad_input(command, tmp_path):
    (path := tmp_path / "car.csv").write_text("".join(LINES).replace("_kmh", ""))
    for arguments, status, cause in (
        ([path], 1, "--unit speed"),
        ([tmp_path / "none.csv"], 1, "no such file"),
        ([tmp_path], 2, "folder"),
        ([path, "--threshold", "x=1"], 2, "not a threshold"),
        ([path, "--vehicle-type", "lorrry"], 2, "car, van, truck, bus"),
        ([path, "--vehicle-type", "HGV"], 1, "--unit speed"),
        ([path, "--vehicle-type", "Tram", "--threshold", "tram.speeding=5"], 1, "--unit speed"),
    ):
        done = command("watch", *arguments, "--no-follow")
        assert (done.status, cause in done.err) == (status, True)
