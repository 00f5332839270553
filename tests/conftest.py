"""Fixtures that the whole suite shares."""

import gc
import os
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from drivestyle.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

os.environ["MPLBACKEND"] = "agg"

DATA = Path(os.environ.get("DRIVESTYLE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_collection_finish():
    """Spare every later sweep for garbage the libraries and the thousands of collected tests."""
    gc.freeze()


def require(found, what):
    """Skip a test whose outside need is not met, except in CI, where that is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the project may not redistribute."""
    require(DATA.is_dir(), "the public data folder (set DRIVESTYLE_DATA)")
    return DATA


@pytest.fixture(scope="session")
def map_matcher():
    require(find_spec("fastmm"), "fastmm")


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    require(chromium, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def window(browser):
    """A browser window that stays open, since a tab in it costs much less than a new window."""
    context = browser.new_context()
    context.new_page()
    return context


@pytest.fixture
def page(window):
    with window.new_page() as tab:
        yield tab


@dataclass
class Finished:
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys):
    """Run ``drivestyle`` in this process: ``command("analyze", path, "--out", folder)``."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code, *capsys.readouterr())

    return run
