"""Remote addresses, and keeping their credentials out of all that is shown."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from drivestyle.errors import DrivestyleError, MissingExtraError, UsageError

_S3 = ("s3://", "s3a://")
_REMOTE = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://")
# In Azure's and Oracle's addresses, a lone name before "@" is the container.
_WITH_CONTAINER = ("abfs", "abfss", "az", "wasb", "wasbs", "oci")
_NO_CONTAINER = "".join(rf"(?<!\b{protocol}://)" for protocol in _WITH_CONTAINER)
# A secret may hold "/" and "@". A colon before digits is a port, and no secret.
_LOGIN = re.compile(
    rf"(?<=://)(?:[^/@:\s]*:(?!\d+/|//)(?:[^@\s]*@)(?:[^/@\s]*@)*|{_NO_CONTAINER}[^/\s]*@)"
)
_QUERY = re.compile(r"""(?i)(https?://[^?\s]*)\?[^\s'"]*""")


def is_remote(address: str | os.PathLike[str]) -> bool:
    """Whether an address is one for fsspec, such as ``s3://bucket/logs``, and not a path."""
    return bool(_REMOTE.match(os.fspath(address)))


def plain_address(address: str | os.PathLike[str]) -> str:
    """An address as text. One with ``file://`` becomes the path that it means."""
    text = os.fspath(address)
    if not (found := re.match(r"(?i)(?:file|local)://(?:localhost(?=/)|/(?=[a-z]:))?(.+)", text)):
        return text
    # fsspec takes "%20" as it stands, while ``Path.as_uri`` and browsers mean a space by it.
    return found[1] if os.path.lexists(found[1]) else unquote(found[1])


def without_secrets(text: str | os.PathLike[str]) -> str:
    """An address, or a message that quotes one, without its login or signed query.

    Examples
    --------
    >>> without_secrets("ftp://ann:se/cret@depot:21/logs"), without_secrets("https://x/a?sig=1")
    ('ftp://depot:21/logs', 'https://x/a')
    """
    return _QUERY.sub(r"\1", _LOGIN.sub("", os.fspath(text)))


def _login(address: str) -> tuple[str, str]:
    found = _LOGIN.search(address)
    user, _, secret = (found[0][:-1] if found else "").partition(":")
    return unquote(user), unquote(secret)


@contextmanager
def remote_errors(address: str) -> Iterator[None]:
    """Turn whatever a store's library raises into an ``OSError`` that holds no credentials."""
    try:
        yield
    except DrivestyleError:
        raise
    except Exception as error:
        cause = without_secrets(str(error).partition("\n")[0]) or type(error).__name__
        for secret in _login(address)[1], address.partition("?")[2]:
            cause = cause.replace(secret, "...") if len(secret) > 3 else cause
        if isinstance(error, FileNotFoundError):
            raise FileNotFoundError(errno.ENOENT, "No such file, folder or bucket") from None
        raise OSError(cause[:200]) from None


def file_system(address: str) -> tuple[Any, str]:
    """The fsspec file system of a remote address, and the path within it."""
    shown, login = without_secrets(address), {}
    try:
        import fsspec
    except ImportError:
        raise MissingExtraError(f"The address {shown}", "cluster") from None
    if address.startswith(_S3) and (found := _login(address))[1]:
        address, login = shown, {"key": found[0], "secret": found[1]}
    try:
        for protocol in address.partition("://")[0].split("::"):
            fsspec.get_filesystem_class(protocol)
    except (ImportError, ValueError) as error:
        raise UsageError(f"{shown}: {error}.") from None
    with remote_errors(address):
        store, path = fsspec.url_to_fs(address, use_listings_cache=False, **login)
        if address.startswith(_S3) and _lacks_credentials(store):
            return fsspec.url_to_fs(address, use_listings_cache=False, anon=True)
        return store, path


@lru_cache(maxsize=32)
def _lacks_credentials(s3: Any) -> bool:
    """Whether requests must go unsigned, as a public bucket allows. Signing one sends nothing."""
    from botocore.exceptions import NoCredentialsError

    try:
        s3.sign("bucket/key")
    except NoCredentialsError:
        return True
    return False
