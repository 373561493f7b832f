"""What a request for one reply asks, in Chat Completions or in Responses."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from dialogue_server.api.openai.chat.history import last_run
from dialogue_server.api.openai.chat.messages import Message
from dialogue_server.api.openai.errors import MistakeError
from dialogue_server.api.openai.prompting import UNSEEN, Directions, Prompt

# Open WebUI marks its requests for a title, tags or follow-ups in no other way, unless told to.
_HOUSEKEEPING = re.compile(r"### Task:\n.*?<chat_history>", re.DOTALL)


class Earlier(NamedTuple):
    """The turn that a request follows, when it does not repeat the history."""

    session_id: str
    turn: int


class Ask:
    def __init__(
        self,
        messages: list[Message],
        tools: Sequence[Any] | None,
        tool_choice: object,
        stream: bool,
        param: str,
        instructions: str = "",
        after: Earlier | None = None,
    ) -> None:
        """`param` names the option that holds the `messages`."""
        self.stream, self.after, self.param = stream, after, param
        self.dialogue = [message for message in messages if not message.is_system]
        self.prompt, self.directions = Prompt(), Directions()
        self.ignored = self.prompt.declare(tools) if tools else []

        system, later = ([], messages) if after else _system_prompt_in(messages)
        if text := "\n\n".join(filter(None, [instructions, *(m.text for m in system)])):
            self.ignored += self.prompt.instruct(text, "instructions")
        since_reply = later[last_run(later, "system", "developer", "user", "tool") :]
        self.directions.lines += [m.text for m in since_reply if m.is_system]
        if any(part.is_unseen for message in since_reply for part in message.content):
            self.directions.lines.append(UNSEEN)
            self.ignored.append(f"{param}.attachments")
        self.ignored += self.directions.choose(tool_choice, self.prompt.tools)

        ends_with_reply = self.dialogue[-1].role == "assistant" if self.dialogue else bool(after)
        if ends_with_reply and not self.directions.text:
            raise MistakeError(param, "there is nothing new, and a reply cannot be continued.")

    @property
    def is_housekeeping(self) -> bool:
        alone = len(self.dialogue) == 1 and not (self.stream or self.prompt.tools)
        return alone and bool(_HOUSEKEEPING.match(self.dialogue[0].text))


def _system_prompt_in(messages: list[Message]) -> tuple[list[Message], list[Message]]:
    """And the rest. If the robot speaks first, the last of several is what asked it to."""
    count = len(list(takewhile(lambda message: message.is_system, messages)))
    if count > 1 and (count == len(messages) or messages[count].role != "user"):
        count -= 1
    return messages[:count], messages[count:]
