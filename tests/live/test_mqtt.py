"""``watch`` and a real broker."""

import json
import queue
import shutil
import signal
import socket
import subprocess
import sys
import threading
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.client import topic_matches_sub

from drivestyle.errors import InputError
from drivestyle.live import Verdict, mqtt
from drivestyle.live.mqtt import PASSWORD, Broker, Connection, Topics
from tests.conftest import require
from tests.live.broker import PROGRAM, Client, Mosquitto
from tests.live.streams import fed, lively

SECRET = "s3cr/et@#pw"
ODD = "../Mü 1/#+\0\n%2F"


@pytest.fixture
def broker(tmp_path):
    require(PROGRAM, "mosquitto")
    settings = f"allow_anonymous true\npersistence true\npersistence_location {tmp_path}/"
    with Mosquitto(tmp_path, settings) as running:
        yield running


def test_many_vehicles_go_on_after_bad_messages_and_a_restart(broker, start):
    logs = {"van7": lively(72), "bus": lively(72, seed=1)}
    rows = {name: log.to_dicts() for name, log in logs.items()}

    def drive(client, part):
        for van, bus in zip(rows["van7"][part], rows["bus"][part], strict=True):
            client.send("drivestyle/samples/van7", van | {"altitude": 48.123456})
            last = client.send("drivestyle/samples/gateway", bus | {"vehicle": ODD})
        return last

    with Client(broker.port) as client:
        stale = {"time_s": 0, "speed_kmh": 200}
        client.send("drivestyle/samples/van7", stale, retain=True).wait_for_publish()
        process = start("--mqtt", broker.address)
        assert "Listening" in process.stderr.readline()
        for junk in b"\xff{", "[" * 9999, "x" * 300_000, "x" * 2_000_000, {"time_s": "noon"}:
            client.send("drivestyle/samples/junk", junk)
        drive(client, slice(37))
        found = client.take(12)
    printed = [json.loads(process.stdout.readline()) for _ in found]
    assert printed == [verdict for _, verdict in found]
    broker.stop()
    assert any("is lost" in line for line in process.stderr)
    # It is held up, so that the broker has to keep the next samples for it.
    process.send_signal(signal.SIGSTOP)
    assert broker.start()
    with Client(broker.port) as client:
        client.send("drivestyle/samples/van7", [rows["van7"][36]])
        drive(client, slice(37, None)).wait_for_publish()
        process.send_signal(signal.SIGCONT)
        # A verdict that was not acknowledged before the restart may come again.
        while len(found) < 24:
            found += [one for one in client.take(1) if one not in found]
    process.terminate()
    assert process.wait() == 0
    assert "Traceback" not in process.stderr.read()

    (odd,) = {topic for topic, _ in found} - {"drivestyle/verdicts/van7"}
    *_, gateway, level = odd.split("/")
    name = unquote(level)
    assert (gateway, name) == ("gateway", "../Mü 1/#+ %2F")
    for topic, vehicle, log in ("drivestyle/verdicts/van7", "van7", "van7"), (odd, name, "bus"):
        alone = [v.as_dict() | {"vehicle": vehicle} for v in fed(logs[log], name=vehicle)]
        assert [verdict for own, verdict in found if own == topic] == alone


@pytest.mark.parametrize("is_open", [True, False])
def test_a_broker_that_is_down_at_the_start_is_waited_for(tmp_path, start, is_open):
    require(PROGRAM, "mosquitto")
    lively(30).write_csv(path := tmp_path / "a.csv")
    with Mosquitto(tmp_path, f"allow_anonymous {str(is_open).lower()}") as broker:
        broker.kill()
        process = (
            start(path, "--mqtt", broker.address) if is_open else start("--mqtt", broker.address)
        )
        assert "Trying again" in process.stderr.readline()
        printed = [json.loads(process.stdout.readline()) for _ in range(5 * is_open)]
        # It is held up, so that the verdicts come only once somebody listens.
        process.send_signal(signal.SIGSTOP)
        assert broker.start()
        if is_open:
            with Client(broker.port) as client:
                process.send_signal(signal.SIGCONT)
                assert [verdict for _, verdict in client.take(5)] == printed
            process.terminate()
        process.send_signal(signal.SIGCONT)
        assert (process.wait(), "refused (" in process.stderr.read()) == (not is_open, not is_open)


def test_a_flood_is_cut_off_and_a_slow_broker_gets_every_verdict(tmp_path, monkeypatch):
    require(PROGRAM, "mosquitto")
    monkeypatch.setattr(mqtt, "MAX_WAITING_BYTES", 3000)
    monkeypatch.setattr(mqtt, "MAX_UNSENT_VERDICTS", 4)
    monkeypatch.setattr(mqtt, "PATIENCE_S", 60)
    told = queue.Queue()
    with (
        Mosquitto(tmp_path, "allow_anonymous true\nmax_inflight_messages 2") as broker,
        Client(broker.port, "out/#") as client,
        Connection(Broker.at(broker.address), Topics(("in/#",), "out"), told.put) as connection,
    ):
        for _ in range(4):
            client.send("in/a", "x" * 1000)
        assert "Listening" in told.get()
        assert "too fast: 1." in told.get(timeout=60)
        for at in range(10):
            connection.publish(Verdict("a", None, None, at, at + 6))
        assert [verdict["start_s"] for _, verdict in client.take(10)] == list(range(10))


def test_the_verdicts_of_a_log_are_published(broker, command, tmp_path):
    lively(30).write_csv(path := tmp_path / "a.csv")
    with Client(broker.port, "out/#") as client:
        options = "--mqtt", broker.address, "--publish", "out", "--name", "van 7"
        done = command("watch", path, "--no-follow", *options)
        printed = list(map(json.loads, done.out.splitlines()))
        assert len(printed) >= 5
        assert client.take(len(printed)) == [("out/van 7", verdict) for verdict in printed]


def test_tls_and_a_password_that_is_never_shown(tmp_path, command, monkeypatch):
    require(PROGRAM and shutil.which("openssl"), "mosquitto or openssl")
    cert, key, users = (tmp_path / name for name in ("cert.pem", "key.pem", "users"))
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=depot"
    names = "-addext", "subjectAltName=IP:127.0.0.1"
    words = ["openssl", *request.split(), *names, "-keyout", key, "-out", cert]
    subprocess.run(words, check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "ann", SECRET], check=True)
    settings = f"password_file {users}\ncafile {cert}\ncertfile {cert}\nkeyfile {key}"
    lively(12).write_csv(path := tmp_path / "a.csv")
    mine = "--ca-file", cert, "--cert-file", cert, "--key-file", key
    with Mosquitto(tmp_path, f"{settings}\nrequire_certificate true") as broker:
        place = f"127.0.0.1:{broker.port}"
        for address, options, password, status, cause in (
            (f"mqtts://ann:{SECRET}@{place}", mine, "", 0, ""),
            (f"mqtts://ann@{place}", mine, SECRET, 0, ""),
            (f"mqtts://ann:{SECRET}x@{place}", mine, "", 1, "refused"),
            (f"mqtts://ann:{SECRET}@{place}", (), "", 1, "certificates"),
            (f"mqtt://ann:{SECRET}@{place}", (), "", 1, "mqtts://"),
            (f"mqtt://ann:{SECRET}@{place}", mine, "", 2, "mqtts://"),
            (f"http://ann:{SECRET}@{place}", (), "", 2, "mqtt://HOST"),
        ):
            monkeypatch.setenv(PASSWORD, password)
            done = command("watch", path, "--no-follow", "--mqtt", address, *options)
            assert (done.status, cause in done.err) == (status, True), done.err
            assert "s3cr" not in done.out + done.err
    assert "s3cr" not in repr(Broker.at(f"mqtt://ann:{SECRET}@{place}"))
    done = command("watch", f"mqtt://ann:{SECRET}@{place}")
    assert (done.status, "s3cr" in done.err) == (2, False)


def test_an_older_broker_is_spoken_to_in_its_version():
    versions = []

    def serve(server):
        for answer in b"\x20\x02\0\x01", b"\x20\x02\0\0":
            with server.accept()[0] as peer:
                versions.append(peer.recv(1000).partition(b"MQTT")[2][0])
                peer.sendall(answer)
                peer.recv(1000)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=[server], daemon=True).start()
        broker = Broker.at(f"127.0.0.1:{server.getsockname()[1]}")
        with Connection(broker, Topics((), "out"), pytest.fail):
            assert versions == [5, 4]


def test_no_broker_and_no_extra(command, monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        broker = Broker.at(f"mqtt://127.0.0.1:{silent.getsockname()[1]}")
        told = []
        with (
            pytest.raises(InputError, match="Cannot reach"),
            Connection(broker, Topics((), "out"), told.append),
        ):
            assert "Trying again" in told[0]
        monkeypatch.setitem(sys.modules, "paho.mqtt", None)
        assert 'extra "mqtt"' in command("watch", "--mqtt", broker).err
        for wrong in (
            ("--topic", "a/#/b"),
            ("--topic", "a+"),
            ("--publish", "a/+"),
            ("--shard", "0/2"),
        ):
            assert command("watch", "--mqtt", broker, *wrong).status == 2


@given(st.lists(st.sampled_from("ab+"), max_size=3), st.booleans(), st.text("ab/", min_size=1))
def test_filters_match_as_in_paho(levels, is_open, topic):
    pattern = "/".join(levels + ["#"] * is_open) or "a"
    assert (Topics((pattern,), "o").sender(topic) is not None) == topic_matches_sub(pattern, topic)


def test_its_own_verdicts_are_no_samples():
    topics = Topics.of(["#"], None, subscribes=True)
    assert (topics.sender("drivestyle/verdicts/a"), topics.sender("a/b")) == (None, "a/b")
