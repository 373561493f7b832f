"""Dialogues as token trees (see `agent.prompt`), and trees as padded batches."""

import random
from dataclasses import dataclass, field

import torch
from torch import Tensor

from dialogue_server.affect.circumplex import EMOTIONS, NEUTRAL, SERVING_TABLE
from dialogue_server.agent.prompt import PromptFormat, Style
from dialogue_server.training.corpora import Dialogue
from model_kit.tensors import Tokens

ROBOT_NAME = "Pepper"
_OTHER_NAMES = ("Nao", "Robin", "Ada", "Milo", "Furhat", "Reachy", "Kiki", "Buddy", "Juno", "Otto")
_DISTRACTOR_RATE = 0.35
# Live, the slot holds an estimate, which is often a neighbour of the right emotion.
_SLOT_NOISE = 0.4
_MAX_LINE_WORDS = 80


@dataclass
class TokenTree:
    """One training sequence. A token attends to its ancestors only."""

    tokens: Tokens = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    predicted: list[int] = field(default_factory=list)  # tokens under the reply loss
    spoken: list[int] = field(default_factory=list)  # the person's tokens
    probes: list[tuple[int, int]] = field(default_factory=list)  # (token, emotion)
    choices: list[tuple[int, int]] = field(default_factory=list)  # ends of (true, false) replies

    def grow(self, parent: int, tokens: Tokens) -> int:
        """Hang `tokens` under `parent` and return the index of the last."""
        for token in tokens:
            self.tokens.append(token)
            self.parents.append(parent)
            parent = len(self.tokens) - 1
        return parent


def build_tree(
    dialogue: Dialogue, prompt: PromptFormat, distractors: list[str], rng: random.Random
) -> TokenTree:
    name = ROBOT_NAME if rng.random() < 0.6 else rng.choice(_OTHER_NAMES)

    def prepared(text: str) -> str:
        return " ".join(text.replace("{name}", name).split()[:_MAX_LINE_WORDS])

    def learn(colon: int, reply: str) -> int:
        end = tree.grow(colon, prompt.body(prepared(reply)))
        tree.predicted += range(colon + 1, end + 1)
        return end

    tree = TokenTree()
    prefix = tree.grow(-1, prompt.header(name, dialogue.situation))
    for number, exchange in enumerate(dialogue.exchanges, 1):
        first = len(tree.tokens)
        prefix = tree.grow(prefix, prompt.user_line(prepared(exchange.said)))
        tree.spoken += range(first + 2, prefix + 1)  # after "User:"
        probe = tree.grow(prefix, prompt.probe)
        tree.probes.append((probe, EMOTIONS.index(exchange.emotion)))
        if exchange.reply or exchange.own_reply:
            slot = tree.grow(probe, prompt.slot(_slot_emotion(exchange.emotion, rng)))
        if exchange.own_reply:
            learn(tree.grow(slot, prompt.opening(Style.SAYS)), exchange.own_reply)
        if exchange.reply and exchange.reply != exchange.own_reply:
            colon = tree.grow(slot, prompt.opening(Style.CHATS))
            end = learn(colon, exchange.reply)
            if rng.random() < _DISTRACTOR_RATE / len(dialogue.exchanges):
                other = rng.choice(distractors)
                if other != exchange.reply:
                    tree.choices.append((end, tree.grow(colon, prompt.body(prepared(other)))))
        if exchange.reply and number < len(dialogue.exchanges):
            prefix = tree.grow(prefix, prompt.robot_line(prepared(exchange.reply)))
    return tree


def _slot_emotion(emotion: str, rng: random.Random) -> str:
    if emotion == NEUTRAL or rng.random() >= _SLOT_NOISE:
        return emotion
    position = complex(*SERVING_TABLE[emotion])
    nearest = sorted(EMOTIONS, key=lambda other: abs(complex(*SERVING_TABLE[other]) - position))
    return rng.choice(nearest[1:5])


def group_by_length(
    trees: list[TokenTree], batch_tokens: int, rng: random.Random
) -> list[list[TokenTree]]:
    """Shuffled batches of trees of like length, so that little is spent on padding."""
    batches: list[list[TokenTree]] = [[]]
    for tree in sorted(trees, key=lambda tree: len(tree.tokens)):
        if batches[-1] and (len(batches[-1]) + 1) * len(tree.tokens) > batch_tokens:
            batches.append([])
        batches[-1].append(tree)
    rng.shuffle(batches)
    return batches


@dataclass(frozen=True)
class Batch:
    """Indices count through the flattened [tree, token] grid."""

    tokens: Tensor  # [tree, token]
    positions: Tensor  # [tree, token]
    visible: Tensor  # [tree, token, token]
    replies: Tensor  # [predicted token, (its parent's index, the token)]
    spoken: Tensor  # likewise
    probes: Tensor  # [probe, (index, emotion)]
    choices: Tensor  # [choice, (true, false)]


def collate(trees: list[TokenTree], device: torch.device) -> Batch:
    length = max(len(tree.tokens) for tree in trees)
    visible = torch.eye(length, dtype=torch.bool).repeat(len(trees), 1, 1)
    grid = visible.numpy()
    replies, spoken, probes, choices = [], [], [], []
    for row, tree in enumerate(trees):
        for index, parent in enumerate(tree.parents[1:], 1):
            grid[row, index] |= grid[row, parent]
        start = row * length
        replies += [(start + tree.parents[index], tree.tokens[index]) for index in tree.predicted]
        spoken += [(start + tree.parents[index], tree.tokens[index]) for index in tree.spoken]
        probes += [(start + index, emotion) for index, emotion in tree.probes]
        choices += [(start + true, start + false) for true, false in tree.choices]

    def indices(values: object) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=device)

    return Batch(
        tokens=indices([tree.tokens + [0] * (length - len(tree.tokens)) for tree in trees]),
        positions=(visible.sum(-1) - 1).to(device),
        visible=visible.to(device),
        replies=indices(replies).view(-1, 2),
        spoken=indices(spoken).view(-1, 2),
        probes=indices(probes).view(-1, 2),
        choices=indices(choices).view(-1, 2),
    )
