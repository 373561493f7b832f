"""The console in real Chromium, with the real server and models."""

import re
import shutil
import wave
from contextlib import closing, contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from serving import fake_app, serving

from audio_affect.sound import RATE, to_pcm
from dialogue_server.api.middleware import sockets
from dialogue_server.store.recordings import WAV_FORMAT
from robot_bridge.simulator.pepper import qi_is_installed
from robot_bridge.simulator.rig import Rig, Venue
from robot_bridge.simulator.scenario import SCENARIOS, Scenario

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on the PATH")
PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)
MARKUP = "<script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'>"


@pytest.fixture(scope="module")
def browser(tmp_path_factory, speech):
    """Its microphone says one sentence each time that it is opened."""
    sound = tmp_path_factory.mktemp("microphone") / "speech.wav"
    with wave.open(str(sound), "wb") as wav:
        wav.setparams(WAV_FORMAT)
        wav.writeframes(to_pcm(np.pad(speech("My dog died last night."), 2 * RATE)))
    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={sound}%noloop",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def page(browser, server):
    """It fails the test on any script error, or any request to another host."""
    origin, faults = str(server.base_url), []
    context = browser.new_context(base_url=origin, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    context.on("request", lambda asked: asked.url.startswith(origin) or faults.append(asked.url))
    with closing(context):
        yield context.new_page()
    assert faults == []


def shown(page, selector):
    return page.locator(f"main > section:not([hidden]) {selector}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


@contextmanager
def simulated_pepper(server):
    patient = str(SCENARIOS / "profiles/patient.yaml")
    scenario = Scenario.model_validate({"profile": patient, "steps": [{"say": "Hello"}]})
    with closing(Rig(Venue(server), scenario)) as rig:
        rig.start_bridge()
        yield rig
        assert rig.pepper.journal("violation") == []


def test_a_spoken_conversation_through_the_microphone(page, server):
    page.goto("/")
    press(page, "Start microphone")
    expect(shown(page, ".person")).to_contain_text("dog died")
    speaking = shown(page, ".pepper.speaking[data-gesture=comfort]")
    expect(speaking).to_have_css("--eyes", "#6496ff")
    expect(shown(page, ".person mark").first).to_contain_text("dog died")
    expect(shown(page, ".graph")).to_contain_text("died")
    expect(speaking).to_have_count(0)
    press(page, "Stop microphone")
    page.get_by_label("Your words").fill("He was twelve.")
    page.keyboard.press("Enter")
    expect(shown(page, ".chip:text-is('Agent')")).to_have_count(2)
    latest = server.get("/v1/sessions").json()["sessions"][0]["id"]
    spoken, typed = server.get(f"/v1/sessions/{latest}").json()["turns"]
    assert (bool(spoken["affect"]["voice"]), typed["affect"]["voice"]) == (True, None)
    expect(shown(page, ".robot").first).to_contain_text(spoken["reply"])


@pytest.mark.skipif(not qi_is_installed(), reason="qi has no wheel for this platform")
def test_an_operator_watches_a_simulated_pepper_and_overrides_its_reply(page, server, speech):
    with simulated_pepper(server) as rig:
        page.goto(f"/console/#/watch/{rig.sessions[0]}")
        expect(shown(page, ".conversation .heading")).to_contain_text("Hearing audio")
        with page.expect_response("**/wizard"):
            page.get_by_label("Approve first").check()
        rig.pepper.hear(speech("I failed my driving test today."))
        expect(shown(page, ".person")).to_contain_text("driving test")
        expect(page.get_by_label("Proposed reply")).to_be_focused()
        expect(shown(page, ".circumplex")).to_have_attribute(
            "aria-label", re.compile("valence \u2212")
        )
        assert rig.pepper.journal("say") == []
        page.get_by_label("Words for the robot").fill("Many people do.")
        page.keyboard.press("Enter")
        assert rig.pepper.wait_for("say", 0)["words"] == "Many people do."
        expect(shown(page, ".chip:text-is('Operator')")).to_be_visible()
        rig.pepper.wait_for("said", 0)

        page.get_by_label("Words for the robot").fill("Shall we sit down?")
        press(page, "Say")
        assert rig.pepper.wait_for("say", 1)["words"] == "Shall we sit down?"
        rig.pepper.wait_for("said", 1)
        page.get_by_role("heading", name="Wizard of Oz").click()
        rig.type("I feel so stupid.")
        expect(page.get_by_label("Proposed reply")).to_be_focused()
        page.keyboard.press("Enter")
        expect(shown(page, ".chip:text-is('Agent, approved')")).to_be_visible()
        press(page, "■ Stop")
        gestures = len(rig.pepper.journal("gesture"))
        press(page, "Joyful")
        rig.pepper.wait_for("gesture", gestures)

        press(page, "End")
        page.get_by_role("dialog").get_by_role("button", name="End").click()
        expect(shown(page, ".conversation .heading")).to_contain_text("Over")
        rig.bridge.wait_for(lambda: rig.sessions[1:] or None, "begin another conversation", 60)
        answer, unprompted, *_ = rig.turns()
    assert (answer["author"], bool(answer["draft"])) == ("operator", True)
    assert (unprompted["heard"], unprompted["author"]) == ("", "operator")


def test_a_label_is_corrected_by_keyboard_and_markup_stays_text(page, server, session):
    server.post(f"{session}/turns", json={"text": MARKUP})
    page.goto("/console/#/review")
    row = page.get_by_role("row").filter(has_text=MARKUP)
    row.get_by_role("link").press("Enter")
    expect(shown(page, ".person")).to_have_text(f"Person: {MARKUP}")
    page.get_by_role("combobox", name="Emotion").press_sequentially("jeal")
    page.get_by_label("Better reply").fill(MARKUP)
    press(page, "Save review")
    expect(shown(page, ".transcript")).to_contain_text(f"Better reply: {MARKUP}")
    (turn,) = server.get(f"{session}/turns").json()["turns"]
    assert turn["review"] == {"emotion": "jealous", "reply": MARKUP, "note": None}
    assert page.evaluate("window.hacked") is None
    expect(page.locator("main script, main img")).to_have_count(0)


def test_a_crisis_is_shown_in_every_view_until_it_is_acknowledged(page, server, session):
    for alert in server.get("/v1/alerts").json():
        server.delete(f"/v1/alerts/{alert['session']}/{alert['turn']}")
    page.goto("/console/#/studies")
    expect(page.get_by_text("Server connected")).to_be_visible()
    server.post(f"{session}/turns", json={"text": "I don't want to be alive any more."})
    expect(page.get_by_role("alert")).to_contain_text("Possible crisis")
    page.reload()
    page.get_by_role("link", name="Open conversation").click()
    expect(shown(page, ".transcript")).to_contain_text("0800 1111")
    press(page, "Acknowledge")
    expect(page.get_by_role("alert")).to_contain_text("Acknowledged")
    page.mouse.move(0, 0)  # its row stays while the pointer is on it
    expect(page.get_by_role("alert")).to_be_empty()
    assert server.get("/v1/alerts").json() == []


def test_a_study_is_made_and_its_participant_sees_only_the_talk(page, server):
    page.goto("/console/#/studies/+")
    page.get_by_label("Name", exact=True).fill("browser")
    page.get_by_label("A control").check()
    press(page, "Create study")
    page.get_by_label("Take part, and").check()
    press(page, "Enrol")
    with page.context.expect_page() as opened:
        page.get_by_role("button", name="Talk as").click()
    booth = opened.value
    press(booth, "Begin")
    booth.get_by_label("Your words").fill("My cat ran away.")
    press(booth, "Send")
    expect(shown(booth, ".robot")).to_contain_text("I see. Please go on.")
    expect(booth.locator("nav:visible, .chip, .insight")).to_have_count(0)
    page.get_by_role("button", name="Delete P-").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Nobody yet")).to_be_visible()
    assert server.get("/v1/sessions?study=browser").json()["sessions"] == []


def test_an_operator_signs_in_and_is_shown_out_when_the_key_is_revoked(browser, store, monkeypatch):
    monkeypatch.setattr(sockets, "CHECK_SECONDS", 0.1)
    robot, operator = store.keys.create("nao", "robot"), store.keys.create("ada", "operator")
    app = fake_app(store, keyless_loopback=False, idle_seconds=0.5)
    with serving(app) as server, closing(browser.new_page(base_url=str(server.base_url))) as page:
        page.goto("/")
        for key, complaint in [("emp_0", "does not know"), (robot, "needs an operator's")]:
            page.get_by_label("Key").fill(key)
            press(page, "Sign in")
            expect(page.locator(".sign-in")).to_contain_text(complaint)
        page.get_by_label("Key").fill(operator)
        press(page, "Sign in")
        expect(page.locator("#server")).to_contain_text("connected")
        assert page.evaluate("document.cookie") == ""
        page.get_by_label("Speak aloud").uncheck()
        for count in (1, 2):  # the second opens a stream that was closed as idle
            page.get_by_label("Your words").fill(f"Hello {count}")
            with page.expect_websocket() as opened:
                page.keyboard.press("Enter")
            expect(shown(page, ".chip:text-is('Agent')")).to_have_count(count)
            if not opened.value.is_closed():
                opened.value.wait_for_event("close")
        store.keys.revoke("ada")
        expect(page.get_by_label("Key")).to_be_visible()
