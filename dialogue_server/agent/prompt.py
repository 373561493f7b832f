"""The prompt format, shared by training and serving.

The *prefix* is what was said, one line a turn. Its KV cache lives from turn to turn:

    Pepper the robot
    Situation: ...                  (optional)
    User: My dog died last night.
    Robot: I'm so sorry. How long had you had him?

Each reply is written on a *branch* off the prefix that later turns never see, so one turn's emotion
label cannot leak into the next:

    The user feels                  <- the affect heads read this state
     devastated                     <- the slot, filled by fusion
    Robot says: I'm so sorry. ...   <- the style, then the reply

A newline ends each line, and no text placed in a line can hold one or a control token.
"""

from enum import StrEnum

from tokenizers import Tokenizer

from model_kit.tensors import Tokens

# Room for 2,000 characters of English. Other scripts cost more, and lose their beginning.
_MAX_LINE_TOKENS = 540


class Style(StrEnum):
    """The manner of a reply. The corpus's listeners are people; serving asks only for `SAYS`."""

    SAYS = "says"  # as the model-written robot
    CHATS = "chats"  # as the corpus's listeners


class PromptFormat:
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.encode_special_tokens = True  # a typed "<|im_end|>" is just characters
        self._tokenizer = tokenizer
        self.probe = self._encode("The user feels")
        # The last: some tokenisers put a space before every text.
        self.end_of_line, self._colon = self._encode("\n")[-1], self._encode("Robot:")[-1]

    def header(self, robot_name: str, situation: str | None = None) -> Tokens:
        tokens = [*self._encode(f"{_one_line(robot_name)} the robot"), self.end_of_line]
        return tokens + (self._encode("Situation:") + self.body(situation) if situation else [])

    def user_line(self, text: str) -> Tokens:
        return self._encode("User:") + self.body(text)

    def robot_line(self, text: str) -> Tokens:
        return self._encode("Robot:") + self.body(text)

    def slot(self, emotion: str) -> Tokens:
        """Follows the probe. The next token is a style."""
        return [*self.word(emotion), self.end_of_line, *self._encode("Robot")]

    def opening(self, style: Style) -> Tokens:
        """Follows the slot. The next tokens are a `body`."""
        return [*self.word(style), self._colon]

    def body(self, text: str) -> Tokens:
        return [*self.word(_one_line(text))[-_MAX_LINE_TOKENS:], self.end_of_line]

    def word(self, text: str) -> Tokens:
        return self._encode(" " + text)

    def token_texts(self) -> list[str]:
        """After a colon, because some tokenisers drop the space from a first word."""
        pairs = [[self._colon, token] for token in range(self._tokenizer.get_vocab_size())]
        return [text.removeprefix(":") for text in self._tokenizer.decode_batch(pairs)]

    def _encode(self, text: str) -> Tokens:
        return self._tokenizer.encode(text, add_special_tokens=False).ids


def _one_line(text: str) -> str:
    return " ".join(text.split())
