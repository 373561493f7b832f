"""The console in real Chromium, on the real server and store, with stand-in models."""

import json
import shutil
from contextlib import ExitStack, contextmanager

from lab import Lab
from playwright.sync_api import sync_playwright
from serving import fake_app, serving
from websockets.sync.client import connect

CHROMIUM = shutil.which("chromium")
PATIENCE_MS = 30_000


@contextmanager
def chromium():
    flags = [
        "--disable-gpu",
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


def shown(page, selector):
    return page.locator(f"main > section:not([hidden]) {selector}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def confirm(page, verb):
    button(page.get_by_role("dialog"), verb).click()


class Robot:
    def __init__(self, session_id, socket):
        self.id, self.socket = session_id, socket

    def until(self, kind):
        while (event := json.loads(self.socket.recv(PATIENCE_MS / 1000)))["type"] != kind:
            pass
        return event

    def hear(self, text):
        self.socket.send(json.dumps({"type": "text", "text": text}))

    def said(self):
        return self.until("turn")["turn"]["reply"]


class Console:
    """Any script error fails the test."""

    def __init__(self, browser, store, **settings):
        self.store, self.lab, self._held, self._faults = store, Lab(store), ExitStack(), []
        app = fake_app(store, max_requests_per_minute=10**6, **settings)
        self.service, self.server = app.state.service, self._held.enter_context(serving(app))
        self.context = browser.new_context(
            base_url=str(self.server.base_url), reduced_motion="reduce"
        )
        self.context.set_default_timeout(PATIENCE_MS)
        self.context.on("weberror", lambda error: self._faults.append(error.error))

    def open(self, place, stale=False):
        """A `stale` page hears no news, and does not ask for any."""
        page = self.context.new_page()
        if stale:
            page.add_init_script("WebSocket = class { close() {} }; setInterval = () => {};")
        page.goto(f"/console/#/{place}")
        return page

    def robot(self, session_id=None):
        session_id = session_id or self.lab.begin()
        address = f"{self.server.ws_url}/v1/sessions/{session_id}/stream"
        robot = Robot(session_id, self._held.enter_context(connect(address, proxy=None)))
        robot.socket.send('{"type": "interrupt"}')
        robot.until("stop")
        return robot

    def order(self, session_id, action, **details):
        path = f"/v1/sessions/{session_id}/wizard"
        self.server.post(path, json={"action": action, **details}).raise_for_status()

    def close(self):
        self.context.close()
        self._held.close()
        assert self._faults == []
