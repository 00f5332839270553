"""The libraries that only an extra installs."""

from importlib import import_module
from typing import Any

from drivestyle.errors import LogError, MissingExtraError


def library(name: str, extra: str) -> Any:
    """One of the libraries of an extra. Without it, only the log that needs it fails."""
    try:
        return import_module(name)
    except ImportError as error:
        raise LogError(str(MissingExtraError("Reading it", extra))) from error
