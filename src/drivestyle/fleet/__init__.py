"""Many logs to tables."""

from drivestyle.fleet.analysis import Analysis
from drivestyle.fleet.method import Method
from drivestyle.fleet.running import analysis_in, analyze, run_analysis

__all__ = ["Analysis", "Method", "analysis_in", "analyze", "run_analysis"]
