"""The real command in a process of its own, and its page in Chromium."""

import json
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from drivestyle import load_model
from drivestyle.labelling.server import listen
from drivestyle.labelling.stretches import Stretch, Trace
from drivestyle.style.verdicts import STYLES
from tests.drives import log_of, stop_and_go, trip_of, with_positions


@contextmanager
def running(logs, labels):
    """Yield the page's address, and then kill the server without warning."""
    arguments = ["label", logs, "--labels", labels, "--no-browser"]
    with subprocess.Popen(
        [sys.executable, "-m", "drivestyle", *arguments],
        cwd=labels.parent,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()


@pytest.fixture
def tab(browser):
    context, faults = browser.new_context(), []
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda r: urlsplit(r.url).hostname == "127.0.0.1" or faults.append(r.url))

    def opened(address):
        page = context.new_page()
        page.goto(address)
        page.wait_for_selector("#charts svg")
        return page

    yield opened
    context.close()
    assert not faults


def press(page, key):
    """Press a key that moves on, and return the stretch that was on show."""
    shown = page.inner_text("#where")
    page.keyboard.press(key)
    expect(page.locator("#where")).not_to_have_text(shown)
    return shown


def rows(labels):
    def clock(seconds):
        return f"{seconds // 60}:{seconds % 60:02}"

    return [
        (f"{trip}, {clock(start)} to {clock(end)}", style, tags)
        for trip, _, start, end, style, tags in pl.read_csv(labels).rows()
    ]


def test_label_undo_kill_restart_and_save(tab, logs, labels, truth):
    def truthfully(tags=None):
        style = truth[page.inner_text("#where").split(",")[0]]
        given.append((press(page, str(STYLES.index(style) + 1)), style, tags))
        assert rows(labels) == given

    given = []
    with running(logs, labels) as address:
        page = tab(address)
        truthfully()
        page.keyboard.type("aLate braking 1\n")
        expect(page.locator("[aria-pressed=true]")).to_have_text("Qlate braking 1")
        truthfully("late braking 1")
        page.keyboard.type("qn")
        truthfully("none")
        given.append((press(page, "s"), "unknown", None))

        page.keyboard.press("q")
        mistaken = press(page, "1")
        expect(page.locator("#last")).to_contain_text("The model")
        page.reload()
        page.wait_for_selector("#charts svg")
        press(page, "z")
        assert (page.inner_text("#where"), rows(labels)) == (mistaken, given)
        truthfully("late braking 1")
        truthfully()
        waiting = page.inner_text("#where")

    page.keyboard.press("2")
    expect(page.locator("#notice")).to_contain_text("has stopped")
    assert (page.inner_text("#where"), rows(labels)) == (waiting, given)

    with running(logs, labels) as address:
        page = tab(address)
        assert page.inner_text("#where") == waiting
        assert sum(map(int, page.locator("#counts .number").all_inner_texts())) == 5
        truthfully()
        with page.expect_popup() as report:
            page.click("#save")
        expect(report.value.locator("h1")).to_have_text("Driving style report", timeout=60_000)
    model = load_model(labels.parent / "drivestyle-labelled" / "model.json")
    assert sum(model.training["label_rows"].values()) == 6


def test_two_tabs_and_an_editor_lose_nothing(tab, logs, labels):
    with running(logs, labels) as address:
        one, other = tab(address), tab(address)
        given = [(press(one, "1"), "cautious", None)]
        older = labels.read_text()
        given += [(press(other, "3"), "aggressive", None), (press(one, "2"), "normal", None)]
        assert rows(labels) == given
        press(other, "z")
        assert rows(labels) == [given[0], given[2]]

        labels.write_text(older + "d8-1,d8,1,2,aggressive,\n")
        last = press(one, "s")
        one.click("#restore")
        expect(one.locator("#missing")).to_be_hidden()
        typed = ("d8-1, 0:01 to 0:02", "aggressive", None)
        assert rows(labels) == [given[0], typed, (last, "unknown", None), given[2]]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One trip with a route, a pedal, a gap and a name that looks like markup."""
    folder, speed = tmp_path_factory.mktemp("served"), stop_and_go(1)
    pedal = (10 * np.gradient(speed) + speed / 4).clip(0)
    log = with_positions(log_of(speed, trip="<img src=x>", pedal_pct=pedal), 3000)
    log.filter(~pl.col("time_s").is_between(290, 320)).write_csv(folder / "log.csv")
    with running(folder / "log.csv", folder / "labels.csv") as address:
        yield urlsplit(address), folder / "labels.csv"


def post(address, action, body, **headers):
    headers = {"Content-Type": "application/json", "Origin": f"http://{address.netloc}"} | headers
    with closing(HTTPConnection(address.netloc, timeout=30)) as connection:
        sent = {name: value for name, value in headers.items() if value}
        connection.request("POST", address.path + action, json.dumps({"tab": "t"} | body), sent)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def test_the_page_draws_the_signals_and_names_stay_text(tab, served):
    page = tab(served[0].geturl())
    assert page.inner_text("#where").startswith("<img src=x>")
    names = page.locator("#charts .name").all_text_contents()
    assert names[:3] == ["Speed, km/h", "Acceleration, m/s²", "Pedal, %"]
    expect(page.locator("#route .road")).to_be_visible()


def test_a_simulators_brake_and_steering_are_drawn():
    speed = stop_and_go(1)
    brake = np.where(np.gradient(speed) < -0.5, 0.4, 0.0)
    log = log_of(speed, brake=brake, steering_deg=np.full(len(speed), 30.0) + speed / 100)
    signals = Trace.of(trip_of(log)).view(Stretch("trip", None, 0, 120))["signals"]
    assert len(signals["brake"]) == len(signals["steering_deg"]) == len(signals["speed"])
    assert max(signals["brake"]) == pytest.approx(40)
    assert signals["steering_deg"][20] == pytest.approx(30, abs=1)


def test_a_stretch_comes_with_its_true_speeds_and_no_guess_or_place(served):
    _, text = post(served[0], "look", {})
    stretch = json.loads(text)["stretch"]
    first = (stretch["start_s"] - stretch["from_s"]) * stretch["rate_hz"]
    logged = stop_and_go(1)[stretch["start_s"] :][:5]
    assert stretch["signals"]["speed"][first::2][:5] == pytest.approx(logged, abs=0.1)
    assert stretch["route"]["east_m"][0] is stretch["route"]["east_m"][-1] is None
    assert not any(word in text for word in ("guess", "latitude", "corner"))


def test_only_the_page_itself_may_write(served):
    address, labels = served
    body = {"answer": {"stretch": 0, "style": "normal"}}
    other = f"other.invalid:{address.port}"
    assert post(address, "answer", body, Origin="http://other.invalid")[0] == 403
    assert post(address, "answer", body, Origin=None)[0] == 403
    assert post(address, "answer", body, Host=other, Origin=f"http://{other}")[0] == 400
    assert post(address._replace(path="/"), "answer", body)[0] == 404
    assert post(address, "answer", body | {"more": "x" * 20_000})[0] == 413
    assert post(address, "answer", {"answer": {"stretch": -1, "style": "normal"}})[0] == 400
    assert post(address, "answer", {"answer": {"stretch": 0, "style": "=1"}})[0] == 400
    assert not labels.exists()
    assert post(address, "answer", body)[0] == 200
    assert len(rows(labels)) == 1


def test_it_listens_on_loopback_and_names_a_port_in_use(command, logs, labels):
    with listen(0) as taken:
        host, port = taken.getsockname()
        finished = command("label", logs, "--labels", labels, "--port", port)
    assert (host, finished.status, "another --port" in finished.err) == ("127.0.0.1", 2, True)
