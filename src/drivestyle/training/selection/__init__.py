"""Which features and which signals are worth having for some labels, on held-out rows."""

from drivestyle.training.selection.page import write_selection
from drivestyle.training.selection.study import Selection, select_features
from drivestyle.training.selection.table import table_task
from drivestyle.training.selection.task import SelectionTask
from drivestyle.training.selection.windows import window_task

__all__ = [
    "Selection",
    "SelectionTask",
    "select_features",
    "table_task",
    "window_task",
    "write_selection",
]
