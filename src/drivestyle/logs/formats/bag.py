"""The messages of ROS bags and MCAP files by topic.

A file is passed through once, and only the topics that may be of use are kept.
"""

import bz2
import io
import re
import sqlite3
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

from drivestyle.errors import LogError
from drivestyle.logs.formats import sqlite
from drivestyle.logs.formats.libraries import library
from drivestyle.logs.formats.topic import Topic
from drivestyle.tables.limits import MAX_BYTES
from drivestyle.tables.text import damage_explained, read_whole, refuse_expansion

ZSTD = b"\x28\xb5\x2f\xfd"
ROS1 = b"#ROSBAG V2.0\n"
ROS1_MESSAGE, ROS1_CHUNK, ROS1_CONNECTION = b"\2", b"\5", b"\7"
MAX_MESSAGE_BYTES = 16_384
"""A larger message is an image, a map or a list of objects, and no reading of the vehicle."""
MAX_DEFINITION_BYTES = 200_000
MAX_RECORD_BYTES = 1_000_000_000
MAX_TOPICS = 10_000
OVERHEAD_BYTES = 80
DEFINED = ("ros2msg", "ros1msg", "protobuf")


class Bag:
    """Gathers the topics of a recording's files. Only the ``wanted`` ones keep their messages."""

    def __init__(self, wanted: Callable[[Topic], bool]) -> None:
        self.topics: dict[str, Topic] = {}
        self.is_cut = False
        self._wanted, self._kept_bytes = wanted, 0
        self._zstd = library("zstandard", "ros")

    def add(self, stream: IO[bytes], size: int, path: Path | None = None) -> None:
        """Take a file of some stored size. A database is read in place if it has a ``path``."""
        with damage_explained(Exception):
            if stream.read(4) == ZSTD:
                stream.seek(0)
                stream, path = self._zstd.ZstdDecompressor().stream_reader(stream), None
            else:
                stream.seek(0)
            limited: io.BufferedReader = io.BufferedReader(_Limited(stream, size))
            if (start := limited.peek(len(ROS1))).startswith(ROS1):
                with self._to_the_cut(limited):
                    self._add_ros1(limited, size)
            elif not start.startswith(b"SQLite"):
                with self._to_the_cut(limited):
                    self._add_mcap(limited, size)
            elif path:
                self._add_database(path)
            else:
                self._add_database(read_whole(io.BytesIO(limited.read(MAX_BYTES + 1)), size))

    @contextmanager
    def _to_the_cut(self, stream: io.BufferedReader) -> Iterator[None]:
        """Files are read in order, with no use of their index, which a crash leaves unwritten."""
        try:
            yield
        except LogError:
            raise
        except Exception:
            if stream.peek(1):
                raise
            self.is_cut = True

    def _topic(self, name: str, kind: str, encoding: str, definition: bytes) -> Topic | None:
        if len(self.topics) >= MAX_TOPICS:
            raise LogError(f"it has over {MAX_TOPICS:,} topics.")
        kind = re.sub(r"(/|::)msg(/|::)", "/", kind)
        text = definition if len(definition) <= MAX_DEFINITION_BYTES else b""
        topic = self.topics.setdefault(name, Topic(name, kind, encoding, text))
        return topic if topic.kind == kind and self._wanted(topic) else None

    def _keep(self, topic: Topic, time_ns: int, payload: bytes) -> None:
        if payload.startswith(ZSTD):
            payload = self._zstd.ZstdDecompressor().stream_reader(payload).read(MAX_MESSAGE_BYTES)
        if len(payload) < MAX_MESSAGE_BYTES:
            topic.times_s.append(time_ns / 1e9)
            topic.payloads.append(payload)
            self._kept_bytes += len(payload) + OVERHEAD_BYTES
            if self._kept_bytes > MAX_BYTES:
                raise LogError(f"its topics of motion hold over {MAX_BYTES / 1e9:g} GB. Split it.")

    def _add_database(self, content: bytes | Path) -> None:
        with closing(sqlite.opened(content)) as database:
            stored = sqlite.stored_tables(database)

            def rows(table: str, columns: str, where: str = "") -> Iterable[Any]:
                if not set(columns.split(", ")) <= set(stored.get(table, ())):
                    raise sqlite3.DatabaseError(f"it is no ROS 2 bag, as it has no {table}")
                return database.execute(f"SELECT {columns} FROM {table} NOT INDEXED {where}")

            texts = {}
            if "message_definitions" in stored:
                found = rows(
                    "message_definitions", "topic_type, encoding, encoded_message_definition"
                )
                texts = {kind: text for kind, encoding, text in found if encoding in DEFINED}
            topics = {
                int(number): topic
                for number, name, kind, how in rows(
                    "topics", "id, name, type, serialization_format"
                )
                if (topic := self._topic(name, kind, how, texts.get(kind, "").encode()))
            }
            where = f"WHERE topic_id IN ({', '.join(map(str, topics))})"
            for number, time_ns, payload in rows("messages", "topic_id, timestamp, data", where):
                self._keep(topics[number], time_ns, payload)

    def _add_mcap(self, stream: io.BufferedReader, size: int) -> None:
        records = library("mcap.records", "ros")
        schemas: dict[int, tuple[str, bytes]] = {}
        topics: dict[int, Topic | None] = {}
        for one in self._mcap_records(stream, size):
            if type(one) is records.Message:
                if topic := topics.get(one.channel_id):
                    self._keep(topic, one.log_time, one.data)
            elif type(one) is records.Schema:
                schemas[one.id] = one.name, one.data if one.encoding in DEFINED else b""
            elif type(one) is records.Channel:
                kind, text = schemas.get(one.schema_id, ("", b""))
                topics[one.id] = self._topic(one.topic, kind, one.message_encoding, text)

    def _mcap_records(self, stream: io.BufferedReader, size: int) -> Iterator[Any]:
        mcap, records = library("mcap.stream_reader", "ros"), library("mcap.records", "ros")
        reader = mcap.StreamReader(stream, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
        expanded = 0
        for one in reader.records:
            if type(one) is records.DataEnd:
                return
            if type(one) is not records.Chunk:
                yield one
                continue
            stated = self._zstd.frame_content_size(one.data) if one.compression == "zstd" else 0
            expanded += (chunk_bytes := max(one.uncompressed_size, stated))
            _check_chunk(chunk_bytes, expanded, size)
            yield from mcap.breakup_chunk(one, validate_crc=True)

    def _add_ros1(self, stream: io.BufferedReader, size: int) -> None:
        topics: dict[bytes, Topic | None] = {}
        for header, data in _ros1_records(stream, size):
            if header[b"op"] == ROS1_MESSAGE:
                if topic := topics.get(header[b"conn"]):
                    seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                    self._keep(topic, seconds * 10**9 + nanoseconds, data)
            elif header[b"op"] == ROS1_CONNECTION:
                told = _ros1_fields(data)
                name, kind = header[b"topic"].decode(), told[b"type"].decode()
                topics[header[b"conn"]] = self._topic(
                    name, kind, "ros1", told[b"message_definition"]
                )


def _ros1_records(stream: IO[bytes], size: int) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    """Each record's header and data. The reader of rosbags would need the file's index."""
    stream.read(len(ROS1))
    packers = {b"bz2": bz2.open, b"lz4": library("lz4.frame", "ros").open}
    expanded = 0
    for packed, data in _pairs(stream):
        if (header := _ros1_fields(packed))[b"op"] != ROS1_CHUNK:
            yield header, data
            continue
        expanded += (chunk_bytes := int.from_bytes(header[b"size"], "little"))
        _check_chunk(chunk_bytes, expanded, size)
        if header[b"compression"] != b"none":
            data = packers[header[b"compression"]](io.BytesIO(data)).read(chunk_bytes)
        yield from ((_ros1_fields(own), part) for own, part in _pairs(io.BytesIO(data)))


def _ros1_fields(header: bytes) -> dict[bytes, bytes]:
    return dict(part.partition(b"=")[::2] for part in _parts(io.BytesIO(header)))


def _pairs(stream: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    return zip(parts := _parts(stream), parts, strict=True)


def _parts(stream: IO[bytes]) -> Iterator[bytes]:
    """All of a ROS 1 bag is made of parts that begin with their length."""
    while start := stream.read(4):
        (length,) = struct.unpack("<I", start)
        if length > MAX_RECORD_BYTES or len(part := stream.read(length)) < length:
            raise EOFError("a record is longer than what holds it")
        yield part


def _check_chunk(chunk_bytes: int, expanded: int, size: int) -> None:
    refuse_expansion(expanded, size)
    if chunk_bytes > MAX_RECORD_BYTES:
        raise LogError(f"a chunk of it expands to over {MAX_RECORD_BYTES / 1e9:g} GB.")


class _Limited(io.RawIOBase):
    """A stream that may have been packed, which ends in an error if it expands too far."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._stream, self._size, self._read = stream, size, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        found = self._stream.read(min(len(buffer), 1 << 20))
        self._read += len(found)
        refuse_expansion(self._read, self._size)
        buffer[: len(found)] = found
        return len(found)
