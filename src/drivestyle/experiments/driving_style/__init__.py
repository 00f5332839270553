"""The experiment of Li, Zhang, Song, Cao and Yi, on our simulation of their study."""

from drivestyle.experiments.driving_style.page import build_page
from drivestyle.experiments.driving_style.study import Results, run_study
from drivestyle.files import Place, publishing, write_csv

__all__ = ["PAGE", "Results", "run_study", "write_results"]

PAGE = "driving-style.html"


def write_results(results: Results, out: Place) -> None:
    """Write the tables and the page."""
    with publishing(out, ".drivestyle-driving-style.json") as folder:
        for name in ("components", "clusters", "accuracy", "comparison"):
            write_csv(getattr(results, name), folder / f"{name}.csv")
        build_page(results).write(folder / PAGE)
