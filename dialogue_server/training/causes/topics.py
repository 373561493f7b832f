"""Which tokens answer which concepts, learned from far more replies than the agent could read."""

import numpy as np
import torch
from torch.nn import functional

from dialogue_server.agent.prompt import PromptFormat
from dialogue_server.causality import equations
from dialogue_server.causality.concepts import content_words
from dialogue_server.causality.vectors import WordVectors
from dialogue_server.training.corpora import Dialogue
from model_kit.layers import Layers
from model_kit.tensors import Tensors

_WIDTH, _EPOCHS, _BATCH, _DROPOUT = 96, 8, 128, 0.15


def fit_topics(
    corpus: list[Dialogue], form: PromptFormat, vectors: WordVectors, common: np.ndarray
) -> Tensors:
    """A turn's content words stand in for its causes, which spares running the extractor."""
    answered = [(e.said, e.emotion, e.reply) for d in corpus for e in d.exchanges if e.reply]
    named = ([*dict.fromkeys([*content_words(said), felt])] for said, felt, _ in answered)
    topics = torch.tensor(np.array([vectors.of(words).sum(0) for words in named]))
    replies = torch.tensor(np.array([np.isin(common, form.body(reply)) for *_, reply in answered]))
    texts, usual = form.token_texts(), replies.sum(0).log1p()
    words = torch.tensor(vectors.of([texts[token] for token in common]))

    torch.manual_seed(0)
    inward = (0.025 * torch.randn(words.shape[1], _WIDTH)).requires_grad_()
    # Tokens of like meaning share most of what is learned, and each has a little of its own.
    shared, own = (torch.zeros(_WIDTH, size, requires_grad=True) for size in words.shape[::-1])
    optimiser = torch.optim.AdamW(
        [
            {"params": [inward], "lr": 5e-4, "weight_decay": 1.0},
            {"params": [shared], "lr": 5e-3, "weight_decay": 0.1},
            {"params": [own], "lr": 2e-3, "weight_decay": 0.5},
        ]
    )
    orders = [torch.randperm(len(topics)) for _ in range(_EPOCHS)]
    batches = [rows for order in orders for rows in torch.split(order, _BATCH)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    for rows in batches:
        net = Layers({"topic_in": inward, "topic_out": own + shared @ words.T}, torch)
        lifts = equations.expected_tokens(net, functional.dropout(topics[rows], _DROPOUT))
        torch.autograd.backward(-(usual + lifts).log_softmax(1)[replies[rows]].mean())
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return {name: tensor.detach().numpy() for name, tensor in net.tensors.items()}
