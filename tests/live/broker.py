"""A real Mosquitto on loopback, and a client for it."""

import getpass
import json
import os
import queue
import shutil
import socket
import subprocess
import threading

from paho.mqtt import client as paho

PROGRAM = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
PATIENCE_S = 60


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


class Mosquitto:
    def __init__(self, folder, settings="allow_anonymous true"):
        self._config, self._settings = folder / "mosquitto.conf", settings
        self.port = free_port()

    def __enter__(self):
        # Another program may have taken the port since it was free.
        for _ in range(5):
            if self.start():
                return self
            self.port = free_port()
        raise RuntimeError("mosquitto does not start")

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        """Mosquitto misses a SIGTERM that comes just as it has started."""
        self._process.kill()
        self._process.communicate()

    def start(self):
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1", self._settings]
        self._config.write_text("\n".join(lines) + "\n")
        words = [PROGRAM, "-c", self._config]
        self._process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True)
        return any(line.rstrip().endswith("running") for line in self._process.stderr)

    def stop(self):
        self._process.terminate()
        self._process.communicate()

    @property
    def address(self):
        return f"mqtt://127.0.0.1:{self.port}"


class Client:
    """Sends samples, and has each verdict in ``verdicts`` with its topic."""

    def __init__(self, port, topic="drivestyle/verdicts/#"):
        self.verdicts, ready = queue.Queue(), threading.Event()
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.on_subscribe = lambda *_: ready.set()
        client.on_message = lambda *got: self.verdicts.put(
            (got[2].topic, json.loads(got[2].payload))
        )
        client.connect("127.0.0.1", port)
        client.subscribe(topic, 1)
        client.loop_start()
        assert ready.wait(PATIENCE_S)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def send(self, topic, payload, **options):
        text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        return self._client.publish(topic, text, qos=1, **options)

    def take(self, count):
        return [self.verdicts.get(timeout=PATIENCE_S) for _ in range(count)]
