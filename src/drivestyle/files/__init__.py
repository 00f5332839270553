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
from drivestyle.files.data_file import DataFile
from drivestyle.files.places import Address, Place
from drivestyle.files.results import EDITED, keep_copy, publishing, refuse_foreign
from drivestyle.files.scratch import scratch_folder
from drivestyle.files.staging import check_writable, staged, writing_to
from drivestyle.files.tables import FORMULA_START, outline, write_csv

__all__ = [
    "EDITED",
    "FORMULA_START",
    "Address",
    "DataFile",
    "Place",
    "check_writable",
    "file_system",
    "is_remote",
    "keep_copy",
    "outline",
    "plain_address",
    "publishing",
    "refuse_foreign",
    "remote_errors",
    "scratch_folder",
    "staged",
    "without_secrets",
    "write_csv",
    "writing_to",
]
