"""Words as they are compared, whatever their case, accents and joining."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from pathlib import Path

WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
_NOT_WORDS = re.compile(r"[\W_]+")


def entries(text: str) -> list[str]:
    """The entries of one of the table's lists."""
    return [entry.strip() for entry in text.split(",") if entry.strip()]


@lru_cache(maxsize=4096)
def squash(text: str) -> str:
    """Reduce text to its letters and digits, so that case and joining do not matter."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return _NOT_WORDS.sub("", text.replace("%", "pct").replace("°", "deg"))


def plain(text: str) -> str:
    """Squashed text without its accents."""
    return _NOT_WORDS.sub("", unicodedata.normalize("NFD", squash(text)))


@lru_cache(maxsize=1024)
def words_of(header: str) -> tuple[str, ...]:
    """A header's words in lower case, however they are joined."""
    return tuple(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold()))
