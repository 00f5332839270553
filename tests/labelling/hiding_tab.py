"""A Chromium tab that becomes hidden behind another. Playwright keeps all of its own visible."""

import json
import subprocess
import time
from contextlib import contextmanager
from itertools import count


class Tab:
    """One tab, driven over the DevTools protocol's pipe."""

    def __init__(self, process):
        self._process, self._ids, self._session = process, count(1), {}
        self._target = self.send("Target.createTarget", url="about:blank")
        attached = self.send("Target.attachToTarget", **self._target, flatten=True)
        self._session = {"sessionId": attached["sessionId"]}

    def send(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while True:
            reply = b""
            while (byte := self._process.stdout.read(1)) not in b"\0":
                reply += byte
            if (reply := json.loads(reply)).get("id") == request["id"]:
                return reply.get("result", {})

    def value(self, script):
        options = {"userGesture": True, "awaitPromise": True, "returnByValue": True}
        return (
            self.send("Runtime.evaluate", expression=script, **options)
            .get("result", {})
            .get("value")
        )

    def wait_for(self, script):
        deadline = time.monotonic() + 60
        while not self.value(f"Boolean({script})"):
            assert time.monotonic() < deadline, script
            time.sleep(0.03)


@contextmanager
def hiding_tab(profile):
    flags = ["--headless", "--no-sandbox", "--remote-debugging-pipe", f"--user-data-dir={profile}"]
    flags += [
        "--no-startup-window",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()
