"""The part of a Stable-Baselines3 policy that chooses, as a module that PyTorch can export."""

from typing import Any

import torch
from torch import Tensor, nn


class Actor(nn.Module):
    """Computes what `TorchPolicy` does, without the branches and distributions of SB3's own code.

    Args:
        policy: The `policy` of an SB3 model.
    """

    def __init__(self, policy: nn.Module) -> None:
        super().__init__()
        self.policy: Any = policy

    def forward(
        self, observations: Tensor, state: Tensor | None = None
    ) -> Tensor | tuple[Tensor, Tensor]:
        """Return log-probabilities or action values, and with a state also the next one."""
        policy = self.policy
        if hasattr(policy, "q_net"):
            return policy.q_net(observations)
        if hasattr(policy, "quantile_net"):
            return policy.quantile_net(observations).mean(dim=1)
        features = policy.pi_features_extractor(observations)
        if state is None:
            return self._log_probabilities(features)
        lstm = policy.lstm_actor
        outputs, next_state = lstm(features.unsqueeze(0), split_state(state, lstm))
        return self._log_probabilities(outputs.squeeze(0)), join_state(next_state)

    def _log_probabilities(self, features: Tensor) -> Tensor:
        logits = self.policy.action_net(self.policy.mlp_extractor.forward_actor(features))
        return logits.log_softmax(dim=1)


def split_state(state: Tensor, lstm: nn.LSTM) -> tuple[Tensor, Tensor]:
    """Turn a row for each game into an LSTM's hidden and cell values, of (layers, rows, size)."""
    by_row = state.reshape(-1, 2, lstm.num_layers, lstm.hidden_size)
    hidden, cell = by_row.permute(1, 2, 0, 3).contiguous()
    return hidden, cell


def join_state(hidden_and_cell: tuple[Tensor, Tensor]) -> Tensor:
    """Undo `split_state`."""
    return torch.stack(hidden_and_cell).permute(2, 0, 1, 3).flatten(1)
