"""One hash of the installed code, for the store of results and for the workers of a cluster."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent


@cache
def code_digest(package: Path = PACKAGE) -> str:
    """Changes with any module or data file of the package, but not with the system's line ends."""
    digest = hashlib.blake2b(digest_size=12)
    files = {path.relative_to(package).as_posix(): path for path in package.rglob("[!.]*.*")}
    for name, path in sorted(files.items()):
        if "__pycache__" not in name and path.is_file():
            digest.update(name.encode() + b"\0" + path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()
