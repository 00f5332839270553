"""One hash of the installed code, for the store of results and for the workers of a cluster."""

import hashlib
import os
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent


@cache
def code_digest(package: Path = PACKAGE) -> str:
    """Changes with any module or data file of the package, but not with the system's line ends."""
    digest = hashlib.blake2b(digest_size=12)
    for folder, below, files in os.walk(package):
        below[:] = sorted(set(below) - {"__pycache__"})
        within = Path(folder).relative_to(package).as_posix()
        for name in sorted(name for name in files if name.find(".") > 0):
            content = Path(folder, name).read_bytes().replace(b"\r\n", b"\n")
            digest.update(f"{within}/{name}\0".encode() + content)
    return digest.hexdigest()
