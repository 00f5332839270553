"""One topic of a bag, and the numbers in its messages: CDR, ROS 1, Protobuf or JSON."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from graphlib import TopologicalSorter
from operator import attrgetter
from typing import Any

import numpy as np

from drivestyle.errors import LogError
from drivestyle.logs.formats.json_tracks import cells_of
from drivestyle.logs.formats.libraries import library
from drivestyle.logs.vocabulary import TABLE
from drivestyle.tables.text import damage_explained
from drivestyle.trip import Floats, Provenance

MAX_FIELDS = 2000
MAX_LISTED = 256
"""Messages or strings in an array of fixed length. Their decoder grows with it."""
SAMPLE_MESSAGES = 50
TOO_WIDE = f"its type has over {MAX_FIELDS:,} fields"
OWN_FIELD = re.compile(r"(?m)^[ \t]*(?:float|u?int)\d+[ \t]+(\w+)\b(?![ \t]*=)")


@dataclass(eq=False)
class Topic:
    """A topic's messages as they were stored, each with the time at which it was recorded.

    ``kind`` is its type, as in ``nav_msgs/Odometry``, and ``definition`` that type's text, or
    Protobuf's descriptors.
    """

    name: str
    kind: str
    encoding: str
    definition: bytes = b""
    times_s: list[float] = field(default_factory=list)
    payloads: list[bytes] = field(default_factory=list)

    def own_fields(self) -> list[str]:
        """The fields of its type, as far as they show before any message is decoded."""
        if self.encoding == "protobuf":
            with suppress(LogError):
                return list(self.decoder.paths)
        return OWN_FIELD.findall(self.definition.partition(b"\n===")[0].decode(errors="replace"))

    @cached_property
    def decoder(self) -> "_Json | _Protobuf | _Ros":
        """What reads its messages.

        Raises
        ------
        LogError
            If their encoding or type is not known.
        """
        if self.encoding == "json":
            return _Json(self.payloads)
        if self.encoding not in ("cdr", "ros1", "protobuf"):
            raise LogError(f"its messages are encoded as {self.encoding[:20]}, which is not read")
        with damage_explained(Exception):
            return _Protobuf(self) if self.encoding == "protobuf" else _Ros(self)

    def read(self, paths: Iterable[str], record: Provenance) -> tuple[Floats, dict[str, list]]:
        """The recorded times of its sound messages, and some of their fields."""
        decoder, paths = self.decoder, list(paths)
        pick, times, rows = decoder.picker(paths), [], []
        for time_s, payload in zip(self.times_s, self.payloads, strict=True):
            with suppress(Exception):
                rows.append(pick(payload))
                times.append(time_s)
        if not rows:
            raise LogError(f"its messages do not decode as {self.kind}")
        record.repaired(len(self.payloads) - len(rows), f"damaged messages of {self.name} left out")
        return np.array(times), dict(zip(paths, map(list, zip(*rows, strict=True)), strict=True))


class _Json:
    def __init__(self, payloads: list[bytes]) -> None:
        self.paths: dict[str, None] = {}
        for payload in payloads[:: len(payloads) // SAMPLE_MESSAGES + 1]:
            with suppress(ValueError, RecursionError):
                self.paths |= dict.fromkeys(self._cells(payload))

    @staticmethod
    def _cells(payload: bytes) -> dict[str, Any]:
        found = json.loads(payload)
        return cells_of(found) if isinstance(found, dict) else {"data": found}

    def picker(self, paths: list[str]) -> Callable[[bytes], tuple]:
        return lambda payload: tuple(map(self._cells(payload).get, paths))


class _Protobuf:
    def __init__(self, topic: Topic) -> None:
        described = library("google.protobuf.descriptor_pb2", "ros").FileDescriptorSet
        files = {file.name: file for file in described.FromString(topic.definition).file}
        pool = library("google.protobuf.descriptor_pool", "ros").DescriptorPool()
        needs = {name: file.dependency for name, file in files.items()}
        for name in TopologicalSorter(needs).static_order():
            pool.Add(files[name])
        kind = pool.FindMessageTypeByName(topic.kind)
        self._kind = library("google.protobuf.message_factory", "ros").GetMessageClass(kind)
        self.paths: dict[str, tuple] = {}
        self._list_paths(kind, ())
        self.paths = {path: own for path, own in self.paths.items() if not own[-1].message_type}

    def _list_paths(self, kind: Any, above: tuple) -> None:
        for own in kind.fields:
            if not own.is_repeated and own not in above:
                self.paths[".".join(one.name for one in (*above, own))] = (*above, own)
                if len(self.paths) > MAX_FIELDS:
                    raise LogError(TOO_WIDE)
                if own.message_type:
                    self._list_paths(own.message_type, (*above, own))

    def _cell(self, found: Any, path: str) -> Any:
        """A field that was left out reads as zero, though it may be no reading at all."""
        for own in self.paths[path]:
            if own.has_presence and not found.HasField(own.name):
                return None
            found = getattr(found, own.name)
        return found

    def picker(self, paths: list[str]) -> Callable[[bytes], tuple]:
        parse = self._kind.FromString
        return lambda payload: tuple(map(partial(self._cell, parse(payload)), paths))


class _Ros:
    """rosbags writes Python for each type, and runs it. So that no text of a file gets into that,
    it is given the same types under numbers.
    """

    def __init__(self, topic: Topic) -> None:
        typesys = library("rosbags.typesys", "ros")
        self._nodes = library("rosbags.interfaces", "ros").Nodetype
        package, _, name = topic.kind.rpartition("/")
        kind, text = f"{package}/msg/{name}", topic.definition.decode(errors="replace")
        self._known = dict(_standard_types())
        if text := text or TABLE["ros"]["definitions"].get(name, ""):
            self._known |= typesys.get_types_from_msg(text, kind)
        if kind not in self._known:
            raise LogError(f"the file does not define its type, {topic.kind}")
        self.paths: dict[str, str] = {}
        self._numbered: dict[str, tuple[list, list]] = {}
        self._names: dict[str, str] = {}
        self._kind = self._number(kind)
        self._list_paths(kind, "", "")
        store = typesys.get_typestore(typesys.Stores.EMPTY)
        store.register(self._numbered)
        self._decode = store.deserialize_cdr if topic.encoding == "cdr" else store.deserialize_ros1

    def _number(self, kind: str) -> str:
        if kind not in self._names:
            fields = [(f"f{at}", self._safe(of)) for at, (_, of) in enumerate(self._known[kind][1])]
            self._names[kind] = f"bag/msg/T{len(self._names)}"
            self._numbered[self._names[kind]] = [], fields
        return self._names[kind]

    def _safe(self, described: tuple) -> tuple:
        node, of = described
        if node == self._nodes.NAME:
            return node, self._number(of)
        if node == self._nodes.BASE:
            return node, (re.fullmatch(r"[a-z]+\d*", of[0])[0], 0)  # type: ignore[index]
        item, count = self._safe(of[0]), int(of[1])
        is_plain = item[0] == self._nodes.BASE and "string" not in item[1][0]
        if node == self._nodes.ARRAY and count > MAX_LISTED and not is_plain:
            raise LogError(f"its type has an array of over {MAX_LISTED} messages")
        return node, (item, count)

    def _list_paths(self, kind: str, path: str, numbered: str) -> None:
        for at, (name, (node, of)) in enumerate(self._known[kind][1]):
            if node == self._nodes.NAME:
                self._list_paths(of, f"{path}{name}.", f"{numbered}f{at}.")
            else:
                self.paths[path + name] = f"{numbered}f{at}"
            if len(self.paths) > MAX_FIELDS:
                raise LogError(TOO_WIDE)

    def picker(self, paths: list[str]) -> Callable[[bytes], tuple]:
        # With a single name, attrgetter would give no tuple.
        get, count = attrgetter(*(self.paths[path] for path in [*paths, paths[0]])), len(paths)
        return lambda payload: get(self._decode(payload, self._kind))[:count]


@cache
def _standard_types() -> dict[str, Any]:
    typesys = library("rosbags.typesys", "ros")
    return typesys.get_typestore(typesys.Stores.ROS2_HUMBLE).fielddefs
