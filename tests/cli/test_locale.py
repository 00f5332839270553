"""Names in any script pass through a locale or a terminal that has only ASCII."""

import os
import subprocess
import sys

import polars as pl
import pytest

from tests.drives import drive

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize(
    ("settings", "shown"), [(ASCII_LOCALE, "Köln"), ({"PYTHONIOENCODING": "ascii"}, r"K\xf6ln")]
)
def test_names_in_any_script(tmp_path, settings, shown):
    (folder := tmp_path / "logs" / "李").mkdir(parents=True)
    log = drive(1.5, "2026-03-02 08:00:00", 300).rename({"speed_kmh": "Größe (km/h)"})
    log.write_csv(folder / "Köln.csv")
    arguments = "analyze", "logs", "--out", "März", "--column", "speed=Größe (km/h)"
    done = subprocess.run(
        [sys.executable, "-m", "drivestyle", *arguments],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        encoding="utf-8",
    )
    assert (done.returncode, done.stderr, shown in done.stdout) == (0, "", True)
    assert pl.read_csv(tmp_path / "März" / "trips.csv")["trip"].to_list() == ["李/Köln"]
    assert list(tmp_path.glob("März/drivers/李-*.html"))
