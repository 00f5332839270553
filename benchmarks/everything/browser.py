"""Uses a page in a new headless Chromium, and prints the seconds of each use as JSON.

usage: python -m benchmarks.everything.browser {empty | report FILE | driver FILE}
       python -m benchmarks.everything.browser {labelling | answers} LOGS LABELS
"""

import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

OPENINGS, ANSWERS = 4, 10
LOOKING_MS = 500
"""While a stretch is looked at, the server trains the model again."""
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
# From the key going down to the frame after the next stretch is drawn.
TIMED_KEY = f"""key => new Promise(done => {{
  const start = performance.now(), title = document.getElementById("where");
  new MutationObserver((_, observer) => {{
    observer.disconnect();
    {PAINTED}.then(() => done(performance.now() - start));
  }}).observe(title, {{childList: true}});
  document.dispatchEvent(new KeyboardEvent("keydown", {{key}}));
}})"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def served(logs, labels):
    """The address of the real command's labelling page."""
    command = [sys.executable, "-m", "drivestyle", "label", logs, "--labels", labels]
    with subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def openings(address, drawn="body"):
    """Each in a new tab, until the page has painted what the selector ``drawn`` finds."""
    with chromium() as browser:
        for _ in range(OPENINGS):
            page, start = browser.new_page(), time.perf_counter()
            page.goto(address)
            page.wait_for_function("drawn => !!document.querySelector(drawn)", arg=drawn)
            page.evaluate(PAINTED)
            yield time.perf_counter() - start
            page.close()


def empty():
    return openings("about:blank")


def report(path):
    return openings(Path(path).resolve().as_uri(), "#trace .plot .line")


def driver(path):
    return openings(Path(path).resolve().as_uri())


def labelling(logs, labels):
    with served(logs, labels) as address:
        yield from openings(address, "#charts svg")


def answers(logs, labels):
    with served(logs, labels) as address, chromium() as browser:
        page = browser.new_page()
        page.goto(address)
        page.wait_for_selector("#charts svg")
        for number in range(ANSWERS):
            page.wait_for_timeout(LOOKING_MS)
            yield page.evaluate(TIMED_KEY, "123"[number % 3]) / 1000


if __name__ == "__main__":
    uses = {use.__name__: use for use in (empty, report, driver, labelling, answers)}
    print(json.dumps(list(uses[sys.argv[1]](*sys.argv[2:]))))
