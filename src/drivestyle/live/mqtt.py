"""A connection to an MQTT broker, which brings samples and takes verdicts."""

import os
import queue
import secrets
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import unquote, urlsplit

from drivestyle.errors import InputError, MissingExtraError, UsageError
from drivestyle.live.tally import Tally
from drivestyle.live.vehicles import MAX_MESSAGE_BYTES, Message, as_level
from drivestyle.live.verdict import Verdict

PORTS = {"mqtt": 1883, "tcp": 1883, "mqtts": 8883, "ssl": 8883, "ws": 80, "wss": 443}
SECURE = ("mqtts", "ssl", "wss")
USER, PASSWORD = "DRIVESTYLE_MQTT_USERNAME", "DRIVESTYLE_MQTT_PASSWORD"
SAMPLES, VERDICTS = "drivestyle/samples/#", "drivestyle/verdicts"
KEEPALIVE_S = 30
CONNECT_S = 15
MIN_RETRY_S, MAX_RETRY_S = 1, 5
SESSION_S = 600
"""For so long a broker keeps the samples that come while the connection is down."""
MAX_PACKET_BYTES = 4 * MAX_MESSAGE_BYTES
"""A broker drops larger ones unseen. Up to here, the user can be told of one that is too large."""
MAX_WAITING_BYTES = 100_000_000
MESSAGE_OVERHEAD_BYTES = 250
IN_FLIGHT = 20
"""So many verdicts may be on their way at once, unless the broker takes fewer."""
MAX_UNSENT_VERDICTS = 20_000
PATIENCE_S = 5
POLL_S = 0.2
WRONG_VERSION = 132
FULL = f"{MAX_UNSENT_VERDICTS:,} verdicts wait for the broker. Later ones are only printed."


@dataclass(frozen=True)
class Broker:
    """Where a broker is, and what it is shown. As text, it has no login."""

    scheme: str
    host: str
    port: int
    path: str = field(repr=False)
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)
    ca_file: Path | None
    cert_file: Path | None
    key_file: Path | None
    client_id: str

    @classmethod
    def at(
        cls,
        address: str,
        ca_file: Path | None = None,
        cert_file: Path | None = None,
        key_file: Path | None = None,
        client_id: str | None = None,
    ) -> Self:
        """The broker at an address. No error quotes that, since it may hold a password."""
        scheme, _, rest = address.partition("://") if "://" in address else ("mqtt", "", address)
        login, _, place = rest.rpartition("@")
        scheme, (user, _, password) = scheme.lower(), login.partition(":")
        try:
            parts = urlsplit(f"//{place}")
            host, port = parts.hostname, parts.port or PORTS[scheme]
        except (ValueError, KeyError):
            host = None
        if not host or scheme not in PORTS:
            raise UsageError("--mqtt takes mqtt://HOST[:PORT], or mqtts://, ws:// or wss://.")
        path = place[len(parts.netloc) :]
        if path.strip("/") and not scheme.startswith("ws"):
            raise UsageError("--mqtt takes only the broker's address. Give topics with --topic.")
        files = {"--ca-file": ca_file, "--cert-file": cert_file, "--key-file": key_file}
        for option, file in files.items():
            if file and scheme not in SECURE:
                raise UsageError(f"{option} needs an address that begins with mqtts:// or wss://.")
            if file and not file.is_file():
                raise UsageError(f"{option} {file}: no such file.")
        if key_file and not cert_file:
            raise UsageError("--key-file needs --cert-file.")
        name = unquote(user) or os.environ.get(USER) or None
        secret = unquote(password) or os.environ.get(PASSWORD) or None
        if secret and not name:
            raise UsageError(f"A password needs a user: mqtt://USER@HOST, or set {USER}.")
        client_id = client_id or f"drivestyle{secrets.token_hex(6)}"
        return cls(scheme, host, port, path, name, secret, ca_file, cert_file, key_file, client_id)

    def __str__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


class Topics(NamedTuple):
    """The filters under which samples come, and the topic below which verdicts go."""

    samples: tuple[str, ...]
    verdicts: str

    @classmethod
    def of(cls, samples: Sequence[str] | None, verdicts: str | None, *, subscribes: bool) -> Self:
        """The user's topics, or the usual ones."""
        verdicts = (VERDICTS if verdicts is None else verdicts).rstrip("/")
        if not (verdicts and verdicts.isprintable()) or set("+#") & set(verdicts):
            raise UsageError(f'--publish takes a topic with no + or #; got "{verdicts}".')
        for one in samples or ():
            levels = one.split("/")
            mixed = any(len(level) > 1 and set("+#") & set(level) for level in levels)
            if mixed or "#" in levels[:-1] or not (one and one.isprintable()):
                raise UsageError(f'--topic "{one}": + stands for one level, and # for the last.')
            if f"{one}/".startswith(f"{verdicts}/"):
                raise UsageError(f'--topic "{one}" lies under --publish "{verdicts}".')
        return cls(tuple(samples or [SAMPLES]) if subscribes else (), verdicts)

    def sender(self, topic: str) -> str | None:
        """The levels of a topic that a filter's wildcards stand for; None if it is no sample's.

        >>> Topics(("fleet/+/gps",), "out").sender("fleet/van7/gps")
        'van7'
        """
        if f"{topic}/".startswith(f"{self.verdicts}/"):
            return None
        levels = topic.split("/")
        for one in self.samples:
            wanted = one.split("/")[2 if one.startswith("$share/") else 0 :]
            if wanted[-1] == "#":
                wanted[-1:] = ["+"] * (len(levels) - len(wanted) + 1)
            pairs = list(zip(wanted, levels, strict=False))
            if len(wanted) == len(levels) and all(own in ("+", level) for own, level in pairs):
                return "/".join(level for own, level in pairs if own == "+")
        return None


def _size(message: Message) -> int:
    return len(message.sender) + len(message.payload) + MESSAGE_OVERHEAD_BYTES


class UnreachableError(InputError):
    """Nothing answers at a broker's address, which may pass."""


class Connection:
    """Stays connected from its ``with`` on. A thread of paho-mqtt does the talking.

    A broker that is down at the start is waited for, as one that fails later is. If it has never
    come up, that is an error at the end.
    """

    def __init__(self, broker: Broker, topics: Topics, warn: Callable[[str], None]) -> None:
        try:
            from paho.mqtt import client
        except ImportError:
            raise MissingExtraError("--mqtt", "mqtt") from None
        self._paho, self._broker, self._topics, self._warn = client, broker, topics, warn
        self._waiting: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._answered = threading.Event()
        self._refusal: Any = None
        self._is_up = self._was_up = False
        self._leaving, self._lock = threading.Event(), threading.Lock()
        self._fault: InputError | None = None
        self._early: list[tuple[str, str]] | None = []
        self._told: set[str] = set()
        self._tally = Tally(warn)
        # Each of these counts is written by only one of the two threads.
        self._sent = self._taken = self._came_bytes = self._read_bytes = 0
        self._in_flight = IN_FLIGHT
        self._client: Any = None

    def __enter__(self) -> Self:
        try:
            self._open()
        except UnreachableError as error:
            self._fault = error
            self._warn(f"{error} Trying again until it answers.")
            threading.Thread(target=self._open_later, daemon=True).start()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        is_drained = self._has_drained(0)
        self._leaving.set()
        if not is_drained:
            self._warn(f"{self._broker} has not taken {self._sent - self._taken:,} verdicts.")
        if not self._fault:
            self._leave()
        elif not kind:
            raise self._fault

    def _open_later(self) -> None:
        """paho-mqtt would try again by itself, but only under the settings of its first try."""
        while isinstance(self._fault, UnreachableError) and not self._leaving.wait(MIN_RETRY_S):
            try:
                self._open()
            except InputError as error:
                self._fault = error.with_traceback(None)

    def _require_hope(self) -> None:
        if (fault := self._fault) and not isinstance(fault, UnreachableError):
            raise fault

    def _open(self) -> None:
        self._connect(self._paho.MQTTv5)
        if self._refusal is not None and self._refusal.value == WRONG_VERSION:
            self._connect(self._paho.MQTTv311)
        elif self._in_flight < IN_FLIGHT:
            self._connect(self._paho.MQTTv5)
        if not self._is_up:
            raise InputError(
                f"{self._broker} has refused ({self._refusal}). Check the user, {PASSWORD} and "
                "what the broker allows them."
                if self._refusal is not None
                else f"{self._broker} does not answer in MQTT. Check the port, whether it needs "
                "mqtts://, and whether it needs --cert-file."
            )
        was_down, self._fault = self._fault is not None, None
        if self._topics.samples:
            self._warn(f"Listening to {', '.join(self._topics.samples)} at {self._broker}.")
        elif was_down:
            self._warn(f"Connected to {self._broker}.")
        with self._lock:
            for topic, line in self._early or ():
                self._client.publish(topic, line, qos=1)
            self._early = None

    def messages(self, pause: Callable[[float], None]) -> Iterator[Message]:
        """Those that come, and empty ones in between. Only ``pause`` can end it, by raising."""
        while True:
            try:
                message = self._waiting.get(timeout=POLL_S)
                self._read_bytes += _size(message)
            except queue.Empty:
                pause(0)
                self._require_hope()
                message = Message(time.monotonic())
            yield message

    def publish(self, verdict: Verdict, levels: str | None = None) -> str:
        """Send a verdict below the levels that stand for its vehicle, and return its JSON."""
        self._require_hope()
        if levels is None:
            levels = as_level(verdict.vehicle or verdict.trip.partition("#")[0])
        topic, line = "/".join(filter(None, (self._topics.verdicts, levels))), verdict.as_json()
        is_full = self._sent - self._taken >= MAX_UNSENT_VERDICTS
        # A replay may be quicker than the broker. One that has stopped holds nothing up for long.
        if is_full and (FULL in self._told or not self._has_drained(MAX_UNSENT_VERDICTS // 2)):
            self._once(FULL)
            return line
        self._sent += 1
        with self._lock:
            if self._early is None:
                self._client.publish(topic, line, qos=1)
            else:
                self._early.append((topic, line))
        return line

    def _has_drained(self, left: int) -> bool:
        """Wait until only so many verdicts are unsent, for as long as the broker takes any."""
        taken, deadline = -1, 0.0
        while self._sent - self._taken > left:
            if taken != self._taken:
                taken, deadline = self._taken, time.monotonic() + PATIENCE_S
            elif time.monotonic() > deadline:
                return False
            time.sleep(0.01)
        return True

    def _connect(self, version: int) -> None:
        paho, broker = self._paho, self._broker
        transport = "websockets" if broker.scheme.startswith("ws") else "tcp"
        self._client = client = paho.Client(
            paho.CallbackAPIVersion.VERSION2,
            broker.client_id,
            protocol=version,
            transport=transport,
        )
        if transport == "websockets":
            client.ws_set_options(broker.path or "/mqtt")
        if broker.user:
            client.username_pw_set(broker.user, broker.password)
        client.max_inflight_messages = self._in_flight
        client.reconnect_delay_set(MIN_RETRY_S, MAX_RETRY_S)
        # An exception in a callback, as from a topic that is no text, would end the thread.
        client.suppress_exceptions = True
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message, client.on_publish = self._on_message, self._on_publish
        client.on_disconnect = self._on_disconnect
        properties = self._properties(
            "CONNECT",
            SessionExpiryInterval=SESSION_S,
            MaximumPacketSize=MAX_PACKET_BYTES,
            ReceiveMaximum=10_000,
        )
        self._answered.clear()
        self._refusal = None
        try:
            if broker.scheme in SECURE:
                files = broker.ca_file, broker.cert_file, broker.key_file
                client.tls_set(*(file and str(file) for file in files))
            # Mosquitto 2.0.11 would not keep a session that began clean across its restart.
            session: Any = {"properties": properties, "clean_start": False} if properties else {}
            client.connect(broker.host, broker.port, KEEPALIVE_S, **session)
        except (OSError, ValueError) as error:
            advice = "the certificates" if isinstance(error, ssl.SSLError) else "the address"
            lasts = isinstance(error, ssl.SSLError | PermissionError | ValueError)
            kind = InputError if lasts else UnreachableError
            raise kind(f"Cannot reach {broker} ({error}). Check {advice}.") from None
        client.loop_start()
        self._answered.wait(CONNECT_S)
        if not self._is_up:
            self._leave()

    def _leave(self) -> None:
        self._client.disconnect(properties=self._properties("DISCONNECT", SessionExpiryInterval=0))
        self._client.loop_stop()

    def _properties(self, packet: str, **values: int) -> Any:
        if self._client.protocol != self._paho.MQTTv5:
            return None
        properties = self._paho.Properties(getattr(self._paho.PacketTypes, packet))
        for name, value in values.items():
            setattr(properties, name, value)
        return properties

    def _on_connect(self, client: Any, _data: Any, _flags: Any, reason: Any, told: Any) -> None:
        if reason.is_failure:
            self._refused(reason)
        elif not self._was_up and getattr(told, "ReceiveMaximum", IN_FLIGHT) < self._in_flight:
            # paho-mqtt can heed this only on a new connection.
            self._in_flight = told.ReceiveMaximum
            self._answered.set()
        elif self._topics.samples:
            client.subscribe([(topic, 1) for topic in self._topics.samples])
        else:
            self._came_up()

    def _on_subscribe(self, _client: Any, _data: Any, _mid: int, reasons: Any, _: Any) -> None:
        if failures := [reason for reason in reasons if reason.is_failure]:
            self._refused(failures[0])
        else:
            self._came_up()

    def _refused(self, reason: Any) -> None:
        if self._was_up:
            self._once(f"{self._broker} has refused ({reason}).")
        self._refusal = reason
        self._answered.set()

    def _came_up(self) -> None:
        if self._was_up:
            self._warn(f"Connected to {self._broker} again.")
        self._is_up = self._was_up = True
        self._told.clear()
        self._answered.set()

    def _on_disconnect(self, *_: Any) -> None:
        if self._is_up and not self._leaving.is_set():
            self._warn(f"The connection to {self._broker} is lost. Trying again.")
        self._is_up = False
        self._answered.set()

    def _on_message(self, _client: Any, _data: Any, message: Any) -> None:
        # A retained sample may be days old.
        if message.retain or (sender := self._topics.sender(message.topic)) is None:
            return
        found = Message(time.monotonic(), sender, message.payload[: MAX_MESSAGE_BYTES + 1])
        # To wait for room here would also hold up the broker's acknowledgements and pings.
        if self._came_bytes - self._read_bytes < MAX_WAITING_BYTES:
            self._came_bytes += _size(found)
            self._waiting.put(found)
        else:
            self._tally("messages that came too fast", ". Share the vehicles with --shard.")

    def _on_publish(self, _client: Any, _data: Any, _mid: int, reason: Any, _: Any) -> None:
        self._taken += 1
        if reason.is_failure:
            self._once(f"{self._broker} does not take the verdicts ({reason}).")

    def _once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            self._warn(message)
