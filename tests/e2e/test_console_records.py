"""The console with two operators, a slip of the hand and a bad day. With stand-in models."""

import re
from contextlib import closing
from datetime import UTC, datetime

import pytest
from console_rig import CHROMIUM, PATIENCE_MS, Console, button, chromium, confirm, shown
from lab import tone
from playwright.sync_api import expect
from serving import wait_until

from dialogue_server.api.live.roster import Alarm
from dialogue_server.store.archive import Scope
from dialogue_server.store.database import StorageError
from dialogue_server.store.reviews import Alert, Review

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on the PATH")
expect.set_options(timeout=PATIENCE_MS)
DRAFT = "First. Second. Third."


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def console(browser, store):
    with closing(Console(browser, store)) as opened:
        yield opened


def agreed(console, person):
    return [part for part, given in console.store.studies.participant(person).consent if given]


def reviews(console, talk):
    return [turn.review for turn in console.store.archive.turns(talk)]


def latest(console):
    return console.store.load(console.store.archive.sessions(Scope())[0].id)


def type_in_talk(page, text):
    page.get_by_label("Your words").fill(text)
    page.keyboard.press("Enter")


def double_click(page, target, **options):
    """On a slow link: nothing is answered until both clicks are over."""
    page.evaluate(
        """() => {
          const [real, gate] = [fetch, new Promise((open) => (window.release = open))];
          window.fetch = (...asked) => gate.then(() => real(...asked));
        }"""
    )
    target.dblclick(**options)
    page.evaluate("release()")


def test_a_stale_page_neither_undoes_a_withdrawal_nor_erases_recordings(console, tmp_path):
    person, other = console.lab.enrol(), console.lab.enrol(audio=True)
    current, stale = console.open("studies/pilot"), console.open("studies/pilot", stale=True)
    expect(stale.get_by_label(f"Takes part, {person}")).to_be_checked()
    console.store.studies.change_consent(person, {"audio": True})  # as a command would
    console.lab.talk(person, "Hello", samples=tone(0.1))
    expect(current.get_by_label(f"Audio, {person}")).to_be_checked()
    current.get_by_label(f"Takes part, {person}").uncheck()
    expect(current.locator("#toast")).to_contain_text("Recorded")
    stale.get_by_label(f"Memory, {person}").click()
    expect(stale.locator("#toast")).to_contain_text("has changed meanwhile")
    expect(stale.get_by_label(f"Takes part, {person}")).not_to_be_checked()
    assert (agreed(console, person), len(list(tmp_path.rglob("*.wav")))) == (["audio"], 1)

    current.route("**/v1/**", lambda asked: asked.abort())
    current.get_by_label(f"Audio, {other}").click()
    confirm(current, "Withdraw")
    expect(current.locator("#toast")).to_contain_text("Not recorded")
    expect(current.get_by_label(f"Audio, {other}")).to_be_checked()


def test_leaving_a_study_asks_first_about_all_that_it_erases_even_from_a_stale_page(console):
    person, page = console.lab.enrol(), console.open("studies/pilot", stale=True)
    expect(box := page.get_by_label(f"Takes part, {person}")).to_be_checked()
    console.store.studies.change_consent(person, {"memory": True, "training": True})
    memory = console.store.memories.add(person, "Has a dog.")
    box.click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("remembers.*switched agent"))
    confirm(page, "Cancel")
    expect(box).to_be_checked()
    assert console.store.memories.of(person) == [memory]


def test_a_double_click_acts_once(console):
    page = console.open("studies/pilot")
    page.get_by_label("Take part, and").check()
    button(page, "Enrol").dblclick(delay=150)
    with console.context.expect_page():
        page.get_by_role("button", name="Talk as").first.dblclick(delay=150)
    (person,) = console.store.studies.participants("pilot")
    expect(shown(page, "[role=status]")).to_contain_text(person.id)
    assert len(console.store.archive.sessions(Scope())) == 1

    page.goto(f"/console/#/watch/{(robot := console.robot()).id}")
    page.get_by_label("Words for the robot").fill("Once.")
    double_click(page, button(page, "Say"))
    assert robot.said() == "Once."
    expect(shown(page, ".robot")).to_contain_text(["Once."])
    robot.hear("Hello")
    assert robot.said() == DRAFT

    page.goto("/console/#/studies/+")
    page.get_by_label("Name", exact=True).fill("other")
    page.get_by_label("Conditions of your own").fill("still:gesture=off")
    button(page, "Create study").click()
    expect(page.locator("#toast")).to_contain_text("gesture")
    expect(page.locator("#toast")).not_to_contain_text("body.")


def test_enrol_after_a_lost_answer_enrols_nobody_else(console):
    page = console.open("studies/pilot")
    page.get_by_label("Take part, and").check()
    page.route(
        "**/participants",
        lambda asked: (
            (asked.fetch(), asked.abort()) if asked.request.method == "POST" else asked.continue_()
        ),
    )
    button(page, "Enrol").click()
    expect(page.locator("#toast")).to_contain_text("cannot be reached")
    page.unroute("**/participants")
    (person,) = console.store.studies.participants("pilot")
    button(page, "Enrol").click()
    expect(outcome := shown(page, "[role=status]")).to_contain_text(person.id)
    page.get_by_label("Take part, and").check()
    button(page, "Enrol").click()
    expect(outcome).not_to_contain_text(person.id)
    assert len(console.store.studies.participants("pilot")) == 2


def test_two_reviewers_keep_each_others_work(console):
    talk = console.lab.talk(None, "Hello")
    first, stale = console.open(f"review/{talk}"), console.open(f"review/{talk}", stale=True)
    expect(stale.get_by_label("Better reply")).to_be_visible()
    first.get_by_role("combobox", name="Emotion").select_option("sad")
    expect(shown(first, ".transcript")).to_contain_text("Reviewed: sad")
    stale.get_by_label("Note", exact=True).fill("Shy")
    button(stale, "Save review").click()
    expect(first.get_by_label("Note", exact=True)).to_have_value("Shy")
    expect(shown(stale, ".transcript")).to_contain_text("Note: Shy")
    console.store.reviews.change(talk, 1, {"reply": "Oh dear."})
    stale.get_by_label("Better reply").fill("There, there.")
    button(stale, "Save review").click()
    expect(shown(stale, ".correction")).to_contain_text("Someone else has saved: Oh dear.")
    assert reviews(console, talk) == [Review(emotion="sad", reply="Oh dear.", note="Shy")]
    button(stale, "Replace with mine").click()
    expect(first.get_by_label("Better reply")).to_have_value("There, there.")


def test_a_correction_stays_with_its_turn_through_play_a_failure_and_a_reload(console):
    talk = console.lab.talk(None, "A first turn, long enough", "Two", "Three")
    page = console.open(f"review/{talk}")
    reply = page.get_by_label("Better reply")
    button(page, "▶ Play").click()
    reply.press_sequentially("Slowly typed", delay=150)
    shown(page, ".turn").nth(2).click(delay=300)
    expect(shown(page, ".correction")).to_contain_text("Correct turn 3")
    expect(shown(page, ".transcript")).to_contain_text("Better reply: Slowly typed")
    page.route("**/review", lambda asked: asked.abort())
    reply.fill("Nearly lost")
    button(page, "Previous").click()
    expect(shown(page, ".correction")).to_contain_text("Not saved yet: turn 3")
    page.reload()
    expect(reply).to_have_value("Nearly lost")
    page.unroute("**/review")
    button(page, "Save review").click()
    expect(shown(page, ".transcript")).to_contain_text("Better reply: Nearly lost")
    assert reviews(console, talk) == [
        Review(reply="Slowly typed"),
        None,
        Review(reply="Nearly lost"),
    ]


def test_a_deleted_participants_words_leave_every_screen(console):
    talk = console.lab.talk(person := console.lab.enrol(), "aardvark")
    console.robot(talk).socket.close()
    pages = [console.open(f"{view}/{talk}") for view in ("review", "watch", "participant")]
    away = console.open(f"review/{talk}")
    for page in (*pages, away):
        expect(shown(page, ".person")).to_contain_text("aardvark")
    expect(listed := shown(pages[1], ".roster")).to_contain_text(person)
    away.get_by_role("link", name="Studies").click()
    console.store.erase.participant(person)  # as a command would, telling no server
    away.go_back()
    for page in (*pages, away):
        expect(shown(page, "h2:text('has been deleted')")).to_be_visible()
        assert not re.search("aardvark|POST", page.content())
    expect(listed).not_to_contain_text(person)


@pytest.mark.parametrize("way", ["signing out elsewhere", "revoked while the link is down"])
def test_records_leave_the_screen_with_the_right_to_see_them(browser, store, way):
    key = store.keys.create("ada", "operator")
    with closing(Console(browser, store, keyless_loopback=False)) as console:
        talk, first = console.lab.talk(None, "aardvark"), console.open("review")
        first.get_by_label("Key").fill(key)
        button(first, "Sign in").click()
        expect(first.locator("#server")).to_contain_text("connected")
        second = console.context.new_page()
        if way.startswith("revoked"):
            second.add_init_script("WebSocket = class { close() {} }")
        second.goto(f"/console/#/watch/{talk}")
        expect(shown(second, ".person")).to_contain_text("aardvark")
        store.keys.revoke("ada") if way.startswith("revoked") else button(
            first, "Sign out ada"
        ).click()
        expect(second.get_by_label("Key")).to_be_visible()
        assert "aardvark" not in second.content()


def test_watch_never_takes_the_operators_words_to_another_person(console):
    other, mine = console.robot(), console.robot()
    page = console.open("watch")
    words = page.get_by_label("Words for the robot")
    words.fill("This is for you")
    expect(page).to_have_url(re.compile(mine.id))
    mine.socket.close()
    expect(shown(page, ".conversation .heading")).to_contain_text("Disconnected")
    page.keyboard.type(" alone.")
    page.keyboard.press("Enter")
    mine = console.robot(mine.id)
    button(page, "Say").dblclick(delay=150)
    assert mine.said() == "This is for you alone."
    other.socket.close()
    expect(shown(page, ".roster li")).to_contain_text([mine.id[:6], other.id[:6]])
    assert [len(console.store.load(each.id).turns) for each in (other, mine)] == [0, 1]
    page.goto("/console/#/watch/unknown")
    expect(shown(page, "h2:text('has been deleted')")).to_be_visible()
    expect(words).to_have_count(0)
    expect(page.locator("body")).not_to_contain_text("POST")


def test_an_edit_outlasts_a_new_draft_and_is_what_automatic_says(console):
    console.order((robot := console.robot()).id, "mode", mode="approval")
    page = console.open(f"watch/{robot.id}")
    draft = page.get_by_label("Proposed reply")
    robot.hear("Hello")
    expect(draft).to_have_value(DRAFT)
    draft.fill("My own")
    robot.socket.send('{"type": "interrupt"}')
    assert robot.said() == ""
    robot.hear("And another thing")
    expect(shown(page, ".proposal")).to_contain_text(f"The new one is: {DRAFT}")
    page.keyboard.type(" words.")
    page.keyboard.press("Enter")
    assert robot.said() == "My own words."
    robot.hear("Once more")
    expect(draft).to_have_value(DRAFT)
    draft.fill("Edited.")
    page.get_by_label("Automatic").click()
    confirm(page, "Say it")
    assert robot.said() == "Edited."
    wait_until(lambda: page.evaluate("1") and console.store.load(robot.id).mode == "automatic")


def test_two_quick_clicks_acknowledge_one_alert_which_can_be_undone(console):
    page = console.open("watch")
    expect(page.locator("#server")).to_contain_text("connected")
    for robot in (console.robot(), console.robot()):
        robot.hear("crisis")
        robot.said()
    marks = shown(page, ".roster .chip.crisis")
    expect(marks).to_have_count(2)
    button(page, "Acknowledge").first.hover()
    place = button(page, "Acknowledge").first.bounding_box()
    for _ in range(2):
        page.mouse.click(place["x"] + 9, place["y"] + 9)
        expect(marks).to_have_count(1)
    assert len(console.store.reviews.alerts()) == 1
    button(page, "Undo").click()
    expect(marks).to_have_count(2)
    wait_until(lambda: page.evaluate("1") and len(console.store.reviews.alerts()) == 2)
    page.reload()
    expect(marks).to_have_count(2)
    for alert in console.store.reviews.alerts():  # another operator
        console.server.delete(f"/v1/alerts/{alert.session}/{alert.turn}")
    page.mouse.move(0, 0)
    expect(page.get_by_role("alert")).to_be_empty()


def test_an_alarm_alone_keeps_its_banner_while_the_database_is_down(console, monkeypatch):
    def down(*_arguments):
        raise StorageError("The database is down.")

    page = console.open("studies")
    expect(page.locator("#server")).to_contain_text("connected")
    for turn, kind in enumerate(("emergency", "assistance"), 1):
        alert = Alert(session="unstored", turn=turn, at=datetime.now(UTC), kind=kind)
        console.service.live.tell(Alarm(alert=alert))
    banners = page.locator(".alert:not(.settled) strong")
    expect(banners).to_have_text(["⚠ Possible emergency", "⚠ Asks for help"])
    with page.expect_response("**/alerts"):
        page.reload()
    for method in ("alerts", "acknowledge"):
        monkeypatch.setattr(console.store.reviews, method, down)
    button(page, "Acknowledge").last.click()
    expect(banners).to_have_text(["⚠ Possible emergency"])


def test_later_turns_are_moved_to_the_right_person_and_the_filter_says_what_it_shows(console):
    first, second = console.lab.enrol(), console.lab.enrol()
    page = console.open(f"review/{console.lab.talk(first, 'Mine', 'Not mine')}")
    button(page, "Move…").click()
    page.get_by_label("Who was speaking").select_option(second)
    page.get_by_label("What to move").select_option("2")
    confirm(page, "Move")
    expect(shown(page, "h1")).to_have_text(second)
    expect(shown(page, ".person")).to_have_text(["Person: Not mine"])
    page.goto(f"/console/#/review/participant/{first}")
    expect(shown(page, ".opening")).to_have_text(["Mine"])
    expect(shown(page, "option:checked")).to_have_text(f"Only {first}")
    page.get_by_role("link", name="Review").click()
    expect(shown(page, ".opening")).to_have_count(2)


def test_talk_outlasts_a_reload_and_tells_the_truth_about_the_voice(console):
    page = console.open("talk")
    page.add_init_script(
        "const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);"
        "navigator.mediaDevices.getUserMedia = async (what) => (window.media = await ask(what));"
    )
    page.get_by_label("Your words").fill("Hello")
    double_click(page, button(page, "Send"))
    expect(shown(page, ".robot")).to_contain_text([DRAFT])
    expect(shown(page, ".person")).to_have_count(1)
    console.order((talk := latest(console)).id, "mode", mode="muted")
    page.reload()
    type_in_talk(page, "Again")
    expect(shown(page, ".robot")).to_contain_text([DRAFT, "No reply"])
    assert (latest(console).id, latest(console).mode) == (talk.id, "muted")
    assert [turn.heard for turn in console.store.load(talk.id).turns] == ["Hello", "Again"]

    button(page, "New conversation").click()
    button(page, "Start microphone").click()
    expect(button(page, "Stop microphone")).to_be_visible()
    console.store.move(latest(console).id, console.lab.enrol(audio=True))
    expect(shown(page, ".conversation")).to_contain_text("kept only if you agreed")
    page.get_by_role("link", name="Review").click()
    expect(shown(page, "h1")).to_have_text("Conversations")
    assert page.evaluate("media.getTracks().map((track) => track.readyState)") == ["ended"]


def test_a_participants_tab_reconnects_after_a_reload_but_not_after_the_end(console):
    talk = console.lab.begin(console.lab.enrol())
    page = console.open(f"participant/{talk}")
    with page.expect_websocket():
        button(page, "Begin").click()
    with page.expect_websocket() as again:
        page.reload()
    type_in_talk(page, "Hello")
    expect(shown(page, ".robot")).to_contain_text(DRAFT)
    assert not again.value.is_closed()
    console.order(talk, "end")
    for _ in range(2):
        expect(page.get_by_text("This conversation is over")).to_be_visible()
        expect(page.get_by_label("Your words")).to_be_hidden()
        page.reload()


def test_words_typed_to_a_full_server_come_back(browser, store):
    with closing(Console(browser, store, max_conversations=1)) as console:
        page = console.open(f"participant/{console.lab.begin(console.lab.enrol())}")
        console.robot()
        type_in_talk(page, "Do not lose this")
        expect(page.locator("#toast")).to_contain_text("full")
        expect(page.get_by_label("Your words")).to_have_value("Do not lose this")


def test_what_is_read_what_is_heard_and_what_is_recorded_agree(console):
    console.service.synthesiser.pcm = lambda text, *_: bytes(0 if text == "😀" else 3_000_000)
    page = console.open("talk")
    type_in_talk(page, "Hello")
    expect(shown(page, ".chip:text-is('Agent')")).to_be_visible()
    expect(shown(page, ".robot")).to_have_text("Pepper: First.")  # a minute long

    page.route("**/speech", lambda asked: asked.abort())
    type_in_talk(page, "Sorry to cut in")
    expect(shown(page, ".robot")).to_have_text(["Pepper: First.", f"Pepper: {DRAFT}"])
    talk = latest(console).id
    wait_until(lambda: page.evaluate("1") and console.store.archive.turns(talk)[1].spoken is False)
    assert [turn.reply for turn in latest(console).turns] == ["First.", DRAFT]

    page.unroute("**/speech")
    page.evaluate("document.getElementById('toast').replaceChildren()")
    for text in ("😀", "Which is played only after that."):
        with page.expect_response("**/speech"):
            console.order(talk, "say", text=text)
        expect(shown(page, ".robot").last).to_have_text(f"Pepper: {text}")
    expect(page.locator("#toast")).to_be_empty()


_CROSSINGS = """async () => {
  const { drawGraph } = await import("./graph.js");
  const concepts = { dog: "cause", died: "cause", pet: "between", loss: "between", sad: "emotion" };
  const pairs = "dog pet,died loss,loss sad,died sad,dog sad".split(",").map((p) => p.split(" "));
  const links = pairs.map(([source, target]) => ({ source, relation: "RelatedTo", target }));
  const graph = document.body.appendChild(drawGraph({ concepts, links }, []));
  const boxes = [...graph.querySelectorAll("rect")].map((rect) => rect.getBBox());
  const isInside = ({ x, y }) =>
    boxes.some((b) => x > b.x + 1 && x < b.x + b.width - 1 && y > b.y && y < b.y + b.height);
  const along = (edge, n) => edge.getPointAtLength((edge.getTotalLength() * n) / 50);
  const crosses = (edge) => [...Array(50).keys()].some((n) => isInside(along(edge, n)));
  return [...graph.querySelectorAll(".edge")].map(crosses);
}"""


def test_no_line_of_the_graph_passes_behind_a_node_and_the_theme_follows_the_system(console):
    page = console.open("talk")
    assert page.evaluate(_CROSSINGS) == [False] * 5
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 22, 29)")
