"""The files that the commands, the Python functions and the pages are timed on."""

import tempfile
from datetime import timedelta
from functools import cache, partial
from threading import RLock

import arff
import numpy as np
import polars as pl
from sklearn.datasets import make_multilabel_classification

from benchmarks import fleets
from benchmarks.everything.case import LARGE, SMALL, USUAL
from drivestyle import analyze, build_reference, train
from drivestyle.trip import STYLES

HOURS = {SMALL: 6, USUAL: 30, LARGE: 300}
ROWS = {SMALL: 100, USUAL: 500, LARGE: 5000}
STREETS, BLOCK_DEGREES = 100, 0.003


def _holding(lock, function, *arguments):
    with lock:
        return function(*arguments)


class Files:
    """Simulated logs and generated tables, each written when first asked for."""

    def __init__(self, scratch):
        self.scratch, lock = scratch, RLock()
        for name in set(vars(Files)) - {"out", "copied_labels"}:
            if not name.startswith("_"):
                setattr(self, name, partial(_holding, lock, cache(getattr(self, name))))

    def logs(self, size):
        return fleets.write_logs(self.scratch / f"logs-{size}", HOURS[size])

    def one_log(self, size):
        """A thirtieth of the hours, as one unbroken drive."""
        fleets.unbroken(HOURS[size] * 120).write_csv(path := self.scratch / f"drive-{size}.csv")
        return path

    def located_logs(self, size):
        """The same trips, each to and fro along one street of the map."""
        (folder := self.scratch / f"located-{size}").mkdir()
        length = (STREETS - 1) * BLOCK_DEGREES
        for number in range(2 * HOURS[size]):
            log, latitude = fleets.trip(number), 50 + number % STREETS * BLOCK_DEGREES
            east = log["speed_kmh"].cum_sum().to_numpy() / 3.6 / 111_195
            east = length - np.abs(east / np.cos(np.radians(latitude)) % (2 * length) - length)
            log = log.with_columns(latitude=latitude, longitude=np.round(5 + east, 6))
            log.write_csv(folder / f"{number:06}.csv", datetime_format="%F %T")
        return folder

    def map(self):
        from benchmarks.maps import write_grid

        write_grid(path := self.scratch / "grid.osm.pbf", STREETS, 2, BLOCK_DEGREES)
        return path

    def reference(self):
        build_reference(self.located_logs(USUAL)).save(path := self.scratch / "reference.json")
        return path

    def quarter(self, size):
        """The same trips with a fuel rate, as a tenth of the vehicles' over three months."""
        (folder := self.scratch / f"quarter-{size}").mkdir()
        for number in range(count := 2 * HOURS[size]):
            log, mps = fleets.trip(number), pl.col("speed_kmh") / 3.6
            power_kw = (1.4 * mps.diff().fill_null(0) + 0.15 + 4e-4 * mps**2) * mps
            log.with_columns(
                pl.col("timestamp") + timedelta(days=number * 84 // count),
                vehicle=pl.lit(f"V{number % min(count // 3, fleets.VEHICLES // 10):03}"),
                fuel_rate_lph=(0.7 + 0.35 * power_kw.clip(0)).round(2),
            ).write_csv(folder / f"{number:06}.csv", datetime_format="%F %T")
        return folder

    def coached(self):
        coached = {"driver": ["V000", "V001"], "date": "2026-02-15"}
        pl.DataFrame(coached).write_csv(path := self.scratch / "coached.csv")
        return path

    def results(self, size):
        analyze(self.quarter(size), folder := self.scratch / f"results-{size}")
        return folder

    def phone_log(self, size):
        """The unbroken drive as a phone's accelerometer would feel it at 100 Hz, with no speed."""
        mps = pl.read_csv(self.one_log(size))["speed_kmh"].to_numpy() / 3.6
        time = np.arange(100 * len(mps)) / 100
        x, y, z = np.random.default_rng(404).normal(0, 0.3, (3, len(time)))
        x += np.interp(time, np.arange(len(mps)), np.gradient(mps).clip(-4, 4))
        log = pl.DataFrame({"time_s": time, "accel_x": x, "accel_y": y, "accel_z": z + 9.81})
        log.write_csv(path := self.scratch / f"phone-{size}.csv", float_precision=4)
        return path

    def can_log(self, size):
        """The unbroken drive as candump logs it."""
        speeds = pl.read_csv(self.one_log(size))["speed_kmh"]
        fleets.write_candump(path := self.scratch / f"candump-{size}.log", speeds)
        return path

    def labels(self):
        labels = {"trip": [f"{n:06}" for n in range(12)], "style": STYLES * 4}
        pl.DataFrame(labels).write_csv(path := self.scratch / "labels.csv")
        return path

    def model(self):
        train(self.logs(SMALL), self.labels()).save(path := self.scratch / "model.json")
        return path

    def table(self, size):
        X, Y = make_multilabel_classification(ROWS[size], 30, n_classes=6, random_state=404)
        columns = [(f"y{n}", ["0", "1"]) for n in range(6)] + [(f"x{n}", "REAL") for n in range(30)]
        rows = [[*map(str, y), *x] for x, y in zip(X.tolist(), Y.tolist(), strict=True)]
        path = self.scratch / f"table-{size}.arff"
        path.write_text(arff.dumps({"relation": "t: -C 6", "attributes": columns, "data": rows}))
        return path

    def out(self):
        """A new folder, so that no run is a rerun."""
        return tempfile.mkdtemp(dir=self.scratch)

    def copied_labels(self):
        pl.read_csv(self.labels(), infer_schema=False).write_csv(path := f"{self.out()}/labels.csv")
        return path
