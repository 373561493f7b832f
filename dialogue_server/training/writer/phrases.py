"""Counting the default writer's phrases. Run as a module to rewrite the shipped table."""

from dialogue_server.training.agent.phrases import count_phrases, save_phrases
from dialogue_server.training.writer.dialogues import writer_dialogues
from dialogue_server.writers.default.base import BASE_MODEL
from dialogue_server.writers.default.guessing import WRITER_PHRASES
from dialogue_server.writers.default.prompt import ChatFormat

_LEAST_SEEN = 3  # its examples are few, and it keeps close to them

if __name__ == "__main__":
    chat = ChatFormat(BASE_MODEL)
    texts = dict(zip(chat.writable.tolist(), chat.texts, strict=True))
    written = [
        turn.reply
        for each in writer_dialogues("*")
        for number, turn in enumerate(each.turns)
        if turn.reply and number not in each.untaught
    ]
    replies = [[texts[token] for token in chat.encode(reply)] for reply in written]
    save_phrases(count_phrases(replies, _LEAST_SEEN), WRITER_PHRASES)
