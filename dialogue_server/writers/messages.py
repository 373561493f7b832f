"""A request as the body of a Chat Completion, for an outside writer."""

from dataclasses import replace
from typing import Any

from dialogue_server.persona.tools import ToolCall
from dialogue_server.text import plain
from dialogue_server.writers.briefing import NO_ASIDE, Aside
from dialogue_server.writers.examples import EXAMPLES, ON_NOTES
from dialogue_server.writers.instructions import (
    INSTRUCTIONS,
    about_the_person,
    about_the_robot,
    listed_facts,
)
from dialogue_server.writers.notes import notes_for
from dialogue_server.writers.protocol import Request

Message = dict[str, Any]


def body_for(request: Request) -> dict[str, Any]:
    script, talk = request.script, list[Message]()
    calls = {
        call.id: call
        for number, aside in script.asides.items()
        for call in aside.calls
        if number not in script.private
    }
    for number, (said, reply) in enumerate(script.exchanges, script.forgotten):
        if number not in script.private:
            aside = script.asides.get(number, NO_ASIDE)
            notes = _notes(script.notes.get(number, ""), aside)
            talk += _results(aside, calls)
            _add(talk, "user", plain(said) + notes)
            _add(talk, "assistant", plain(reply))
    talk += _results(request.aside, calls)
    _add(talk, "user", plain(request.said) + _notes(request.note, request.aside, request))
    on_notes = ON_NOTES if script.persona.facts and not listed_facts(script) else ()
    known = "\n".join(
        [INSTRUCTIONS, EXAMPLES, *on_notes, *about_the_robot(script), *about_the_person(script)]
    )
    tools = [tool.model_dump(exclude_none=True) for tool in request.tools]
    messages = [{"role": "system", "content": known}, *talk]
    return {"messages": messages} | ({"tools": tools} if tools else {})


def _notes(note: str, aside: Aside, request: Request | None = None) -> str:
    return notes_for(note, replace(aside, results=()), {}, request.knowledge if request else ())


def _add(talk: list[Message], role: str, text: str) -> None:
    """Some chat templates insist that the user begins, and that the roles alternate."""
    if not text or (role == "assistant" and not talk):
        return
    if talk and talk[-1]["role"] == role:
        talk[-1]["content"] += f" {text.strip()}"
    else:
        talk.append({"role": role, "content": text.strip()})


def _results(aside: Aside, calls: dict[str, ToolCall]) -> list[Message]:
    """Each straight after its call, which is shown nowhere else."""
    messages: list[Message] = []
    for result in aside.results:
        if call := calls.get(result.id):
            function = {"name": call.name, "arguments": call.arguments}
            made = {"id": call.id, "type": "function", "function": function}
            content = plain("error" if result.content is None else result.content)
            messages += [
                {"role": "assistant", "content": "", "tool_calls": [made]},
                {"role": "tool", "tool_call_id": call.id, "content": content},
            ]
    return messages
