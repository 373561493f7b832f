"""Realtime's tools, directions and replayed items, in the orders that real clients send them."""

import json
import uuid

import pytest
from fakes import CLAUSES
from openai_rig import Call, reply_item, result_item, tool, typed_item
from talk import silence, vowel

REPLY = " ".join(CLAUSES)


@pytest.fixture
def call():
    call = Call()
    call.update(instructions="Be brief.", tools=[tool("wave"), tool("bow")])
    yield call
    assert "error" not in call.kinds()  # which Pipecat takes as fatal


def turns(call):
    return call.engine.records.session.turns


def speak(call):
    call.play(vowel(0.4), silence(0.4))


def system_item(text):
    return typed_item(text) | {"role": "system"}


def test_a_call_goes_out_and_its_result_is_spoken(call):
    call.ask("wave and bow")
    wave, bow = call.reply().output
    assert call.engine.writer.requests[0].script.persona.instructions == "Be brief."
    assert call.kinds()[-7:] == [
        "response.output_item.added",
        "conversation.item.added",
        "response.function_call_arguments.delta",
        "response.function_call_arguments.done",
        "response.output_item.done",
        "conversation.item.done",
        "response.done",
    ]
    assert (wave.name, wave.arguments, call.reply().usage.input_tokens) == ("wave", '{"n": 1}', 3)
    for made in wave, bow, bow:
        call.create(result_item(made.call_id, made.name))
    assert call.events[-1].empathos["ignored"] == ["item"]
    call.send("response.create")
    assert call.history() == [("wave and bow", ""), ("", "It gave wave. It gave bow.")]


def test_a_result_that_no_response_was_asked_for_is_on_record_before_the_next_words(call):
    call.ask("wave")
    call.create(result_item(call.reply().output[0].call_id, "done"))
    speak(call)
    assert call.history() == [("wave", ""), ("", ""), ("I'm fine.", REPLY)]
    assert turns(call)[1].tool_results[0].content == "done"
    assert call.kinds().count("response.created") == 2


@pytest.mark.parametrize(
    ("options", "offered"),
    [
        ({"tool_choice": "none"}, []),
        ({"tool_choice": {"type": "function", "name": "bow"}}, ["bow"]),
        ({"tools": [tool("spin")]}, ["spin"]),
    ],
)
def test_a_responses_tools_are_for_it_alone(call, options, offered):
    call.create(typed_item("Hello"))
    call.send("response.create", response=options)
    call.ask("Again")
    names = [[t.function.name for t in request.tools] for request in call.engine.writer.requests]
    assert names == [offered, ["wave", "bow"]]


def test_directions_are_never_the_persons_words(call):
    call.send("response.create", response={"instructions": "Be brief.\nGreet them."})
    call.create(system_item("They have gone quiet."))
    call.send("response.create")
    assert [(turn.heard, turn.direction, turn.reply) for turn in turns(call)] == [
        ("", "Greet them.", REPLY),
        ("", "They have gone quiet.", REPLY),
    ]


def test_a_writer_that_can_follow_no_direction_opens_with_the_usual_words(call):
    call.engine.writer.clauses = []
    call.send("response.create", response={"instructions": "Greet them."})
    assert call.history() == [("", "Hello. How are you today?")]


def test_a_disclosure_in_a_direction_gets_the_safety_words(call):
    call.send("response.create", response={"instructions": "Be brief.\ncrisis"})
    assert (turns(call)[0].safety, turns(call)[0].author) == ("crisis", "fixed")
    assert "116 123" in call.reply().output[0].content[0].transcript


def test_a_system_item_is_the_system_prompt_if_there_is_no_other():
    call = Call()
    call.create(system_item("Be a pirate."))
    call.ask("Hello")
    assert call.engine.writer.requests[0].script.persona.instructions == "Be a pirate."
    assert turns(call)[0].direction is None


def test_a_replayed_history_is_recorded_unspoken_with_calls_that_we_never_made(call):
    foreign = {"type": "function_call", "call_id": "theirs", "name": "wave", "arguments": "?"}
    for item in typed_item("I'm Ann."), reply_item("Hello, Ann."), typed_item("Wave!"), foreign:
        call.create(item)
    call.create(result_item("theirs", "ok"))
    call.send("response.create")
    assert call.history() == [("I'm Ann.", "Hello, Ann."), ("Wave!", ""), ("", "It gave ok.")]
    assert [turn.author for turn in turns(call)] == ["caller", "caller", "agent"]
    assert call.kinds().count("response.created") == 1


def test_a_long_replay_goes_before_the_first_speech_and_its_disclosure_counts(call):
    for said in [*map(str, range(20)), "crisis"]:
        call.create(typed_item(said))
        call.create(reply_item("I see."))
    speak(call)
    assert [turn.heard for turn in turns(call)] == [*map(str, range(15, 20)), "crisis", "I'm fine."]
    assert "what you told me matters" in turns(call)[-1].reply


def pipecats_context(call, text, update=True):
    call.create(typed_item(text) | {"id": uuid.uuid4().hex})
    if update:
        call.update(instructions="Be brief.")
    call.send("response.create")


@pytest.mark.parametrize(("update", "heard"), [(True, ""), (False, "Say hello.")])
def test_pipecats_opening_prompt_is_known_by_the_update_that_follows_it(call, update, heard):
    pipecats_context(call, "Say hello.", update)
    assert call.history() == [(heard, REPLY)]


def test_pipecats_saved_conversation_is_unpacked(call):
    said = [("user", "I'm Ann. " * 200), ("assistant", "Hello."), ("user", "Welcome them back.")]
    messages = [{"role": role, "content": content} for role, content in said]
    pipecats_context(call, f"Some words.\n\n{json.dumps(messages, indent=2)}\n\nMore words.")
    assert call.history() == [(said[0][1].strip(), "Hello."), ("", REPLY)]
    assert turns(call)[1].direction == "Welcome them back."


def test_pipecats_late_context_does_not_repeat_what_was_heard(call):
    speak(call)
    pipecats_context(call, "I'm fine.")
    assert (call.history(), call.reply().output) == ([("I'm fine.", REPLY)], [])


def test_items_are_retrieved_as_they_now_stand():
    speak(call := Call())
    said, reply = call.last("input_audio_buffer.committed").item_id, call.reply().output[0].id
    call.send("conversation.item.truncate", item_id=reply, content_index=0, audio_end_ms=500)
    for item_id, transcript in (said, "I'm fine."), (reply, "First."):
        call.send("conversation.item.retrieve", item_id=item_id)
        assert call.events[-1].item.content[0].transcript == transcript
    call.send("conversation.item.delete", item_id=said)
    call.send("conversation.item.retrieve", item_id=said, event_id="mine")
    error = call.events[-1].error
    assert (error.code, error.event_id) == ("item_retrieve_invalid_item_id", "mine")
    assert call.history() == [("I'm fine.", "First.")]


@pytest.mark.parametrize(("seconds", "kept"), [(0, ""), (4, REPLY)])
def test_deleting_a_reply_unsays_it_only_before_it_can_have_been_played(call, seconds, kept):
    call.ask("Hello")
    call.engine.clock.now += seconds
    call.send("conversation.item.delete", item_id=call.reply().output[0].id)
    assert call.history() == [("Hello", kept)]


def test_an_item_that_is_deleted_and_created_again_is_no_new_turn(call):
    call.update(output_modalities=["text"])
    call.create(asked := typed_item("Hello") | {"id": "asked"})
    call.send("response.create")
    reply = reply_item("First.") | {"id": call.reply().output[0].id}
    for item, after in (asked, "root"), (reply, "asked"):
        call.send("conversation.item.delete", item_id=item["id"])
        call.create(item, previous_item_id=after)
    assert call.events[-1].previous_item_id == "asked"
    call.send("conversation.item.delete", item_id="asked")
    call.create(typed_item("Other words") | {"id": "asked"})
    call.send("response.create")
    assert call.history() == [("Hello", "First."), ("Other words", REPLY)]


def test_what_is_past_a_limit_is_left_out_and_named(call):
    many = [{"type": "mcp"}, tool("a space"), *(tool(f"t{n}") for n in range(70))]
    call.update(instructions="a" * 30_000, tools=many)
    ignored = ["instructions[20000:]", "tools.0", "tools.1", "tools[66:]"]
    assert call.events[-1].empathos["ignored"] == ignored
    call.send("response.create", response={"instructions": "a" * 30_000 + "\nt0"})
    assert (turns(call)[0].direction, call.reply().output[0].name) == ("t0", "t0")
