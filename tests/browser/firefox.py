"""A stock Firefox, driven over WebDriver BiDi, which it speaks without a driver program."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import count

from websockets.sync.client import connect

from tests.support import require

# It resolves no name, so it reaches only the address that a test gives it. The rest keeps it from
# trying. Remote control also turns off updates, safe browsing and the like, by itself.
_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.startup.page": 0,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.server": "",
}
_ENVIRONMENT = {"MOZ_CRASHREPORTER_DISABLE": "1", "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
_PATIENCE = 60  # seconds
TAB, ENTER = "\ue004", "\ue007"


class Refused(Exception):
    pass


class Tab:
    def __init__(self, socket):
        self._socket, self._numbers = socket, count()
        self._ask("session.new", capabilities={"alwaysMatch": {"acceptInsecureCerts": True}})
        self._context = self._ask("browsingContext.create", type="tab")["context"]

    def goto(self, url):
        self._ask("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def wait_for(self, expression):
        """Its value, once that is true or not empty. The page may be reloaded meanwhile."""
        target, deadline = {"context": self._context}, time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            with suppress(Refused):
                answer = self._ask(
                    "script.evaluate", expression=expression, target=target, awaitPromise=True
                )
                if value := answer.get("result", {}).get("value"):
                    return value
            time.sleep(0.05)
        raise TimeoutError(expression)

    def focus(self, selector):
        element = f"document.querySelector({json.dumps(selector)})"
        self.wait_for(f"{element}.focus(), {element} === document.activeElement")

    def type(self, text):
        strokes = [{"type": way, "value": key} for key in text for way in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": strokes}
        self._ask("input.performActions", context=self._context, actions=[keyboard])

    def _ask(self, method, **parameters):
        command = {"id": next(self._numbers), "method": method, "params": parameters}
        self._socket.send(json.dumps(command))
        answer = json.loads(self._socket.recv(_PATIENCE))
        if answer["type"] == "error":
            raise Refused(answer["message"])
        return answer["result"]


@contextmanager
def firefox(profile):
    """Yields a tab. `profile` is a new folder, which also serves as the browser's home."""
    require(program := shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    profile.mkdir()
    (profile / "user.js").write_text(
        "".join(f'user_pref("{name}", {json.dumps(to)});\n' for name, to in _PREFERENCES.items())
    )
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(profile), **_ENVIRONMENT}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **quiet) as browser:
        try:
            address = f"ws://127.0.0.1:{_port_of(browser, profile)}/session"
            with connect(address, proxy=None, open_timeout=_PATIENCE) as socket:
                yield Tab(socket)
        finally:
            browser.kill()


def _port_of(browser, profile):
    deadline = time.monotonic() + _PATIENCE
    while browser.poll() is None and time.monotonic() < deadline:
        with suppress(FileNotFoundError, ValueError):
            return json.loads((profile / "WebDriverBiDiServer.json").read_text())["ws_port"]
        time.sleep(0.05)
    raise TimeoutError("Firefox did not start")
