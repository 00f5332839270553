"""XML from anyone, in which no entity is ever expanded."""

from collections.abc import Iterator
from xml.parsers import expat

BLOCK_BYTES = 1024


class DoctypeError(ValueError):
    """The XML has a DOCTYPE, the only place where entities are declared. It names the ``root``."""

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self.root = root


def start_tags(content: bytes) -> Iterator[tuple[str, dict[str, str]]]:
    """Each element's name, without its prefix, and its attributes. It parses only as far as asked.

    Raises ``DoctypeError`` before the first element, or ``ExpatError`` at damage.

    Examples
    --------
    >>> list(start_tags(b'<m:labels><label name="a"/></m:labels>'))
    [('labels', {}), ('label', {'name': 'a'})]
    """
    found: list[tuple[str, dict[str, str]]] = []

    def refuse(root: str, *_: object) -> None:
        raise DoctypeError(root)

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = lambda tag, own: found.append((tag.rpartition(":")[2], own))
    start = 0
    while start < len(content):
        # Blocks double, since expat reads an unfinished tag again with each one.
        parser.Parse(content[start : (start := 2 * start + BLOCK_BYTES)])
        yield from found
        found.clear()
    parser.Parse(b"", True)
    yield from found
