"""The prompt format, shared by training and serving.

The *trunk* is what was said, one line a turn. Its cache lives from turn to turn:

    Pepper the robot
    Situation: ...                  (optional)
    User: My dog died last night.
    Robot: I'm so sorry. How long had you had him?

Each reply is written on a *branch* off the trunk that later turns never see, so one turn's emotion
label cannot leak into the next:

    The user feels                  <- the affect heads read this state
     devastated                     <- the slot, filled by fusion
    Robot asks: I'm so sorry. ...   <- the style, then the reply

A newline ends each line, and no text placed in a line can hold one or a control token.
"""

from enum import StrEnum

from tokenizers import Tokenizer

Tokens = list[int]

# Room for 2,000 characters of English. Other scripts cost more, and lose their beginning.
_MAX_LINE_TOKENS = 540


class Style(StrEnum):
    """What a reply does. The corpus's listeners are people; serving never picks `SHARES`."""

    ASKS = "asks"
    SAYS = "says"
    SHARES = "shares"  # tells of the listener's own life


class PromptFormat:
    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.encode_special_tokens = True  # a typed "<|im_end|>" is just characters
        self._tokenizer = tokenizer
        self.probe = self._encode("The user feels")
        (self.end_of_line,) = self._encode("\n")
        (self._colon,) = self._encode(":")
        self.style_tokens = {style: self.word(style)[0] for style in Style}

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
        return [self.style_tokens[style], self._colon]

    def body(self, text: str) -> Tokens:
        return [*self.word(_one_line(text))[-_MAX_LINE_TOKENS:], self.end_of_line]

    def word(self, text: str) -> Tokens:
        return self._encode(" " + text)

    def _encode(self, text: str) -> Tokens:
        return self._tokenizer.encode(text, add_special_tokens=False).ids


def _one_line(text: str) -> str:
    return " ".join(text.split())
