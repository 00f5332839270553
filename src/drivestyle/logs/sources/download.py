"""Fetching the bytes of sources ahead of reading them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from drivestyle.errors import LogError
from drivestyle.logs.formats import UNREAD_SUFFIXES, suffix_of
from drivestyle.logs.sources.file import BLOCK_BYTES, File
from drivestyle.logs.sources.find import Source
from drivestyle.tables.limits import MAX_BYTES

DOWNLOADS_AT_ONCE = 8
_NEVER_READ = (".dbc", *UNREAD_SUFFIXES.split())


def will_be_read(source: Source) -> bool:
    """Whether the names of a source's files leave it open that it is a log."""
    for file in source.files:
        name = (file.member or file.address).lower()
        ending = suffix_of(name)
        if ending == ".zip" or not (ending or source.asked_for) or name.endswith(_NEVER_READ):
            return False
    return True


def loaded(source: Source) -> Source | None:
    """The source with its bytes in it; None if they cannot be had, which reading it explains."""
    if sum(file.stored_bytes() for file in source.files) <= MAX_BYTES:
        with suppress(OSError, LogError):
            if isinstance(source.content, File):
                return replace(source, content=source.content.loaded())
            return replace(source, content={k: v.loaded() for k, v in source.content.items()})
    return None


def downloaded(sources: Sequence[Source]) -> Iterator[Source]:
    """Each source in turn. Small remote files come several at a time, to hide the waiting."""
    for first in range(0, len(sources), 2 * DOWNLOADS_AT_ONCE):
        some = sources[first : first + 2 * DOWNLOADS_AT_ONCE]
        if any(map(_is_small_download, some)):
            with ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as threads:
                some = list(threads.map(lambda s: (_is_small_download(s) and loaded(s)) or s, some))
        yield from some


def _is_small_download(source: Source) -> bool:
    file = source.content
    if not isinstance(file, File) or file.is_local or file.member or file.content is not None:
        return False
    return 0 < file.stored_bytes() < BLOCK_BYTES and will_be_read(source)
