"""Driving style from vehicle logs, with no labels or a handful."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drivestyle.export import export_scorer
    from drivestyle.fleet import analyze
    from drivestyle.fleet.reference import build_reference
    from drivestyle.live import Watcher
    from drivestyle.logs import read_trips
    from drivestyle.roads.reference import load_reference
    from drivestyle.style.model import load_model
    from drivestyle.training import train
    from drivestyle.training.transformer import WindowFeatures
    from drivestyle.training.window_table import window_table

__version__ = "0.3.0"

# Names are imported on first use, so that the command starts quickly.
_HOMES = {
    "Watcher": "live",
    "WindowFeatures": "training.transformer",
    "analyze": "fleet",
    "build_reference": "fleet.reference",
    "export_scorer": "export",
    "load_model": "style.model",
    "load_reference": "roads.reference",
    "read_trips": "logs",
    "train": "training",
    "window_table": "training.window_table",
}

__all__ = [
    "Watcher",
    "WindowFeatures",
    "analyze",
    "build_reference",
    "export_scorer",
    "load_model",
    "load_reference",
    "read_trips",
    "train",
    "window_table",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
