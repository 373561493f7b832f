"""The four losses of Xie and Park: reply, next-sentence choice, emotion, valence and arousal.

A fifth predicts the person's own words, which doubles the text that there is to learn from.
"""

import torch
from torch import Tensor
from torch.nn import functional

from dialogue_server.agent.appraisal import POINTS
from dialogue_server.agent.network import AgentNetwork
from dialogue_server.training.agent.sequences import Batch

_CIRCUMPLEX_TARGETS = torch.tensor(POINTS, dtype=torch.float32)


def term_counts(batch: Batch) -> dict[str, int]:
    return {
        "reply": len(batch.replies),
        "speaker": len(batch.spoken),
        "next_sentence": len(batch.choices),
        "emotion": len(batch.probes),
        "circumplex": len(batch.probes),
    }


def hidden_states(network: AgentNetwork, batch: Batch) -> Tensor:
    dtype = network.model.dtype
    mask = torch.where(batch.visible, 0.0, torch.finfo(dtype).min).to(dtype)[:, None]
    output = network.model(
        batch.tokens, attention_mask=mask, position_ids=batch.positions, use_cache=False
    )
    states: Tensor = output.last_hidden_state.flatten(0, 1)
    return states


def summed_losses(network: AgentNetwork, batch: Batch) -> dict[str, Tensor]:
    """Each loss summed over its terms, so that batches of unlike shape can share a step."""
    states = hidden_states(network, batch)

    def nll(pairs: Tensor) -> Tensor:
        loss: Tensor = network.token_loss(network.lm_head(states[pairs[:, 0]]), pairs[:, 1])
        return loss

    probes, emotions = states[batch.probes[:, 0]].float(), batch.probes[:, 1]
    scores = network.heads["next_sentence"](states[batch.choices].float()).squeeze(-1)
    # tanh, where the paper has a ReLU that cannot reach the negative half of its own table.
    points = network.heads["circumplex"](probes).tanh()
    return {
        "reply": nll(batch.replies),
        "speaker": nll(batch.spoken),
        "next_sentence": -scores.log_softmax(-1)[:, 0].sum(),
        "emotion": functional.cross_entropy(
            network.heads["emotion"](probes), emotions, reduction="sum"
        ),
        "circumplex": (points - _CIRCUMPLEX_TARGETS.to(points.device)[emotions]).square().sum(),
    }
