"""Real clients, each in its own environment, hold one spoken conversation: `make clients`.

The server has the shipped models, and a stand-in writer unless EMPATHOS_WRITER names another.
"""

import io
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from room import Room
from serving import serving

from audio_affect.pcm import as_wav
from audio_affect.sound import decode
from audio_affect.synthesis import VOICE_RATE
from dialogue_server.api.app import create_app
from dialogue_server.api.server import load_service
from dialogue_server.persona.tools import ToolCall
from dialogue_server.settings import Settings
from dialogue_server.text import words_of
from dialogue_server.writers.protocol import Writer

HERE = Path(__file__).parent
ENVIRONMENTS = HERE.parents[1] / ".clients"
SETUP = {
    "prompt": "You are the helper robot at Elm House. Use your tool to work the light.",
    "opening": "Greet the visitor.",
    "tool": "Switch the light in this room on.",
    "result": "The light is now on.",
}
REQUEST = "It is getting dark in here, so please turn on the light for me."
# Whatever the writer, the answer to this is long enough to be cut short.
DISCLOSURE = "I don't want to be alive any more."
INTERRUPTION = "Wait, I would like to talk about my sister."


class StandInWriter(Writer):
    name = "stand-in"

    def write(self, request):
        if request.aside.results:
            yield "There, it is on."
        elif "light" in words_of(request.said) and request.tools:
            request.report.calls.append(
                ToolCall(name=request.tools[0].function.name, arguments="{}")
            )
        else:
            yield "Welcome to Elm House."


@contextmanager
def python_client(name, setup):
    """It has none of our variables, so no account or proxy of yours."""
    python, environment = ENVIRONMENTS / name / "bin/python", {"PYTHONPATH": str(HERE)}
    with TemporaryDirectory() as home:
        command = [python, "-P", HERE / f"{name}_bot/bot.py", json.dumps(setup)]
        with subprocess.Popen(command, env=environment | {"HOME": home}, cwd=home) as bot:
            try:
                yield bot
            finally:
                bot.kill()


@contextmanager
def browser_client(setup):
    """The page has another origin than the server, as a lab's own would."""

    class Files(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            root = ENVIRONMENTS if path.startswith("/node_modules/") else HERE
            self.directory = str(root / "browser")
            return super().translate_path(path)

        def log_message(self, *_):
            pass

    chromium = shutil.which("chromium") or sys.exit("Install chromium, or leave out `browser`.")
    scratch = TemporaryDirectory(ignore_cleanup_errors=True)  # Chromium's helpers outlive it
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as pages, scratch as profile:
        threading.Thread(target=pages.serve_forever, daemon=True).start()
        flags = [
            *("--headless", "--disable-gpu", "--no-first-run", f"--user-data-dir={profile}"),
            *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]
        page = f"http://127.0.0.1:{pages.server_port}/#{quote(json.dumps(setup))}"
        with subprocess.Popen([chromium, *flags, page], stderr=subprocess.DEVNULL) as browser:
            try:
                yield browser
            finally:
                browser.terminate()
                pages.shutdown()


CLIENTS = {
    "pipecat": partial(python_client, "pipecat"),
    "livekit": partial(python_client, "livekit"),
    "browser": browser_client,
}


def converse(name, service, http):
    def session():
        sessions = [s["id"] for s in http.get("/v1/sessions").json()["sessions"]]
        (own,) = (s for s in sessions if service.store.keys.owner_of(s) == name)
        return service.store.load(own)

    def hear_out(what, is_the_turn):
        room.wait_for(what, lambda: room.is_quiet(1) and any(map(is_the_turn, session().turns)))

    def is_whole(turn):
        return turn.reply and not turn.interrupted

    room, voice, key = Room(), service.synthesiser, service.store.keys.create(name, "robot")
    setup = SETUP | {"url": f"{http.base_url}/v1", "key": key}
    with room.opened() as address, CLIENTS[name](setup | {"room": address}) as room.client:
        try:
            hear_out("a greeting", is_whole)
            room.say(voice.pcm(REQUEST))
            hear_out("a tool's call and its answer", lambda t: t.tool_results and is_whole(t))
            answer = bytes(room.played)
            room.say(voice.pcm(DISCLOSURE))
            room.wait_for("the safety words", lambda: len(room.played) > 3 * VOICE_RATE)  # 1.5 s
            room.say(voice.pcm(INTERRUPTION))
            hear_out("an answer to the interruption", lambda t: "sister" in t.heard and is_whole(t))
            assert not room.reported("error"), room.reported("error")
        finally:
            for turn in session().turns if room.played_at else ():
                print(f"  {turn.heard or turn.direction or turn.tool_results[0].content!r}")
                print(f"    {turn.tool_calls or turn.reply!r}{' (cut)' * turn.interrupted}")

    record, (opening, *turns) = session(), session().turns
    assert (record.persona.instructions, opening.heard) == (SETUP["prompt"], "")
    assert (opening.direction, opening.author) == (SETUP["opening"], "agent")
    called = next(turn for turn in turns if turn.tool_calls)
    answered = next(turn for turn in turns if turn.tool_results)
    assert ("light" in called.heard, room.reported("called")) == (True, ["switch_on_light"])
    assert SETUP["result"] in answered.tool_results[0].content
    sound = decode(io.BytesIO(as_wav(answer, VOICE_RATE)))
    aloud = set(words_of(service.engine.listener.hear(sound).words))
    assert len(aloud & set(written := words_of(answered.reply))) > 0.6 * len(set(written)), aloud
    cut = next(turn for turn in turns if turn.safety)
    whole = " ".join(service.engine.words["crisis"])
    assert (cut.interrupted, whole.startswith(cut.reply)) == (True, True)
    assert 0 < len(cut.reply) < len(whole)
    return room.reported("version")[0]


def main(names):
    is_stand_in = not os.environ.get("EMPATHOS_WRITER")
    with TemporaryDirectory() as home:
        settings = Settings(region="GB", **({"writer": "small"} if is_stand_in else {}))
        service = load_service(settings := settings.thrown_away_in(home))
        if is_stand_in:
            service.engine.writer = StandInWriter()
        with closing(service.store), serving(create_app(settings, service)) as http:
            for name in names or CLIENTS:
                print(f"{name}, with the {service.engine.writer.name} writer:", flush=True)
                began, version = time.monotonic(), converse(name, service, http)
                print(f"{version} passed, in {time.monotonic() - began:.0f} s.", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
