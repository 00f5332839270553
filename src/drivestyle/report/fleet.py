"""The report of an analysis."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

import polars as pl
from plotly.offline import get_plotlyjs

from drivestyle.features.events import Thresholds
from drivestyle.report import REPORT, REPORT_TITLE
from drivestyle.report.rendering import render
from drivestyle.report.results import Results
from drivestyle.report.sketch import HIDDEN_RADIUS_M, Sketch
from drivestyle.style.model import StyleModel
from drivestyle.style.verdicts import CUT_OFFS, STYLES


def write_report(folder: Path, results: Results) -> None:
    """Write the report into a folder."""
    names = results.trips["trip"].to_list()
    sketches = results.sketches(names)
    page = fleet_report(
        results.trips.drop("week"),
        results.drivers,
        results.events,
        [sketches[name] for name in names],
        thresholds=next(iter(results.thresholds.values())),
        model=results.model,
        failed=results.failed,
        remark=results.remark,
    )
    (folder / REPORT).write_text(page, encoding="utf-8")


def fleet_report(
    trips: pl.DataFrame,
    drivers: pl.DataFrame,
    events: pl.DataFrame,
    sketches: Sequence[Sketch],
    *,
    thresholds: Thresholds,
    model: StyleModel | None,
    failed: Mapping[str, str],
    remark: str | None,
) -> str:
    """One HTML file. Its tables and charts are drawn from data as they are asked for."""
    by_trip = events.partition_by("trip", as_dict=True, include_key=False)
    learnt_styles = bool(model and model.classifiers)
    data = {
        "styles": model.styles if model else STYLES,
        "cutOffs": None if learnt_styles else CUT_OFFS,
        "tags": model.tags if model else [],
        "drivers": drivers.to_dicts(),
        "trips": [
            {name: value for name, value in row.items() if value is not None}
            | {"sketch": vars(sketch)}
            | {"events": by_trip[row["trip"],].rows() if (row["trip"],) in by_trip else []}
            for row, sketch in zip(trips.drop("source").to_dicts(), sketches, strict=True)
        ],
    }
    return render(
        "fleet.html",
        title=REPORT_TITLE,
        data=data,
        remark=remark,
        model=model and model.summary,
        learnt_styles=learnt_styles,
        thresholds=thresholds,
        cut_offs=CUT_OFFS,
        failed=[(PurePath(label).name, cause) for label, cause in failed.items()],
        located=any(sketch.route and "corner" in sketch.route for sketch in sketches),
        hidden_radius_m=HIDDEN_RADIUS_M,
        plotly=get_plotlyjs(),
    )
