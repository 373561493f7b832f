"""Personas, memories and activities in the console. With stand-in models."""

from contextlib import closing

import pytest
from console_rig import CHROMIUM, PATIENCE_MS, Console, button, chromium, confirm, shown
from lab import tone
from playwright.sync_api import expect

from dialogue_server.persona.files import read_persona
from dialogue_server.persona.persona import Persona
from dialogue_server.persona.tools import ToolCall

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on the PATH")
expect.set_options(timeout=PATIENCE_MS)
ROSIE = "name: Rosie\ngreeting: Hello from Rosie.\nfacts:\n  - Lunch: <b>noon</b>\n"


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def console(browser, store):
    with closing(Console(browser, store)) as opened:
        yield opened


def test_a_persona_is_checked_tried_downloaded_and_saved_over_nobodys_work(console, tmp_path):
    page, studies = console.open("personas/pilot"), console.store.studies
    text = page.get_by_role("textbox", name="Persona")
    text.fill("name: Rosie\ngreting: Hello")
    expect(shown(page, ".verdict")).to_contain_text("Line 2 (greting): unknown key")
    (path := tmp_path / "rosie.yaml").write_text(ROSIE, "utf-16")
    with page.expect_file_chooser() as chooser:
        button(page, "Open file…").click()
    chooser.value.set_files(path)
    confirm(page, "Open")
    expect(shown(page, ".verdict")).to_contain_text("Rosie, 1 fact")
    button(page, "Try in Talk").click()
    expect(shown(page, ".transcript")).to_contain_text("Hello from Rosie.")

    studies.set_persona("pilot", Persona(name="Max"))
    page.go_back()
    expect(shown(page, ".conflict")).to_contain_text("name: Max")
    button(page, "Save").click()
    expect(page.locator("#toast")).to_contain_text("changed this persona meanwhile")
    assert (text.input_value(), studies.get("pilot").persona.name) == (ROSIE, "Max")
    button(page, "Replace with mine").click()
    expect(shown(page, ".roster")).to_contain_text("Rosie, 1 fact")
    with page.expect_download() as download:
        button(page, "Download").click()
    assert studies.get("pilot").persona == read_persona(download.value.path()) == read_persona(path)

    page.get_by_role("link", name="Draft").click()
    expect(shown(page, "h1")).to_have_text("Draft")
    text.fill("name: Sam")
    button(page, "Save to a study…").click()
    page.get_by_label("Study or condition").select_option(label="pilot · neutral")
    confirm(page, "Save")
    expect(shown(page, "h1")).to_have_text("pilot · neutral")
    expect(text).to_have_value("name: Sam\n")


def test_staff_keep_a_participants_details_and_memories(console):
    page, store = console.open("studies/pilot"), console.store
    for label in ("Take part, and", "Be remembered"):
        page.get_by_label(label).check()
    page.get_by_label("Consent given by").select_option("guardian")
    page.get_by_label("Your code").fill("W7")
    button(page, "Enrol").click()
    page.get_by_role("link", name="Memories, pace and history").click()
    expect(page.get_by_label("New memory")).to_be_visible()  # the study's page has gone
    expect(shown(page, "table")).to_contain_text("A guardian")
    page.get_by_label("Speech rate").fill("0.7")
    page.get_by_label("New memory").fill("Has a <i>dog</i>.")
    button(page, "Add").dblclick(delay=100)
    first = shown(page, ".memories input").first
    expect(first).to_have_value("Has a <i>dog</i>.")
    (person,) = store.studies.participants("pilot")
    (dog,) = store.memories.of(person.id)
    assert (person.code, person.rate) == ("W7", 0.7)

    first.fill("Has a cat.")
    store.memories.correct(person.id, dog.id, "Has two dogs.")
    store.memories.add(person.id, "Likes tea.")
    expect(shown(page, ".memories")).to_contain_text("Someone else has saved: Has two dogs.")
    expect(first).to_be_focused()
    button(page, "Replace with mine").click()
    expect(page.locator("#toast")).to_contain_text("Corrected")
    button(page, "Delete").last.click()
    confirm(page, "Delete")
    expect(shown(page, ".memories input")).to_have_count(1)
    assert [memory.text for memory in store.memories.of(person.id)] == ["Has a cat."]
    store.studies.change_consent(person.id, {"memory": False})
    expect(shown(page, ".memories input")).to_have_count(0)
    expect(page.get_by_label("New memory")).to_be_disabled()


def test_a_deleted_memory_leaves_every_screen_that_quoted_it(console):
    memory = console.store.memories.add(person := console.lab.enrol(memory=True), "Has a gerbil.")
    console.lab.quote(talk := console.lab.begin(person), memory)
    pages = [console.open(f"{view}/{talk}") for view in ("watch", "review", "participant")]
    for page in pages:
        expect(shown(page, ".transcript")).to_contain_text("gerbil")
    console.store.memories.delete(person, memory.id)  # as a command would
    for page in pages:
        expect(shown(page, ".transcript")).to_contain_text("Welcome back.")
        expect(page.locator("body")).not_to_contain_text("gerbil")


def test_an_operator_starts_an_activity_and_is_told_of_a_request_to_stop(console, tmp_path):
    talk = console.lab.begin(console.lab.enrol(audio=True))
    turn = console.lab.say(talk, "Hm", tone(0.1))
    called = {"misheard": "unsure", "tool_calls": [ToolCall(name="ring", arguments='{"room": 4}')]}
    console.store.save_turn(talk, turn.model_copy(update=called))
    console.lab.say(talk, "Hello")
    robot, page = console.robot(talk), console.open(f"watch/{talk}")
    for words in ("Not heard clearly", 'Calls ring {"room": 4}'):
        expect(shown(page, ".transcript")).to_contain_text(words)
    (path := tmp_path / "sleep.yaml").write_text("steps:\n- {id: slept, ask: Well, scale: [0, 9]}")
    button(page, "Activity…").click()
    page.get_by_role("dialog").get_by_label("Activity").select_option("+")
    with page.expect_file_chooser() as chooser:
        confirm(page, "Start")
    chooser.value.set_files(path)
    assert robot.said().startswith("Well")
    robot.hear("7")
    expect(shown(page, ".transcript")).to_contain_text("Slept: 7")

    console.store.stop_recording(talk)
    page.get_by_role("link", name="Earlier recordings").click()
    expect(page).to_have_title("Empathos")
    button(page, "Erase recordings").click()
    confirm(page, "Erase")
    expect(button(page, "Erase recordings")).to_be_hidden()
    button(page, "Acknowledge").click()
    expect(page.locator("#alerts")).to_contain_text("Acknowledged")
    assert (console.store.stop_requests.unseen(), list(tmp_path.rglob("*.wav"))) == ([], [])

    page.goto("/console/#/talk")
    button(page, "Activity…").click()
    page.get_by_role("dialog").get_by_label("Activity").select_option(label="Mood check")
    confirm(page, "Start")
    expect(shown(page, ".transcript")).to_contain_text("Mood check: step")
