"""Paths and remote addresses, and writing so that a killed run leaves earlier results whole.

``--help`` imports this, so heavy libraries are imported where they are used.
"""

from drivestyle.files.addresses import (
    file_system,
    is_remote,
    plain_address,
    remote_errors,
    without_secrets,
)
from drivestyle.files.places import Address, Place
from drivestyle.files.scratch import scratch_folder
from drivestyle.files.staging import WRITTEN, check_writable, refuse_unlike, staged, writing_to
from drivestyle.files.tables import FORMULA_START, outline, write_csv

__all__ = [
    "FORMULA_START",
    "WRITTEN",
    "Address",
    "Place",
    "check_writable",
    "file_system",
    "is_remote",
    "outline",
    "plain_address",
    "refuse_unlike",
    "remote_errors",
    "scratch_folder",
    "staged",
    "without_secrets",
    "write_csv",
    "writing_to",
]
