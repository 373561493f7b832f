"""Make docs/console.png from the real console, with the real models. It needs `chromium`."""

import json
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright
from websockets.sync.client import ClientConnection, connect

from dialogue_server.settings import Settings
from empathos.local_server import local_server

PICTURE = Path(__file__).parents[1] / "console.png"
ANSWERED = ["My granddaughter came to visit and I was so happy.", "We baked scones together."]
WAITING = "She has moved to Canada now, and I miss her terribly."


def say(stream: ClientConnection, text: str, until: str) -> None:
    stream.send(json.dumps({"type": "text", "text": text}))
    while json.loads(stream.recv(120))["type"] != until:
        pass


def main() -> None:
    with local_server(Settings()) as server, sync_playwright() as playwright:
        session = server.post("/v1/sessions").json()["id"]
        address = f"ws://{server.base_url.netloc.decode()}/v1/sessions/{session}/stream"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 860}, reduced_motion="reduce")
        page.set_default_timeout(120_000)
        with connect(address, proxy=None) as stream:
            page.goto(f"{server.base_url}/console/#/watch/{session}")
            for text in ANSWERED:
                say(stream, text, "turn")
            with page.expect_response("**/wizard"):
                page.get_by_label("Approve first").check()
            say(stream, WAITING, "affect")
            page.get_by_label("Proposed reply").wait_for()
            page.wait_for_timeout(1500)  # for the charts to settle
            page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
