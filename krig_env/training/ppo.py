"""Learning by Stable-Baselines3's PPO, set up to be quick with a small network."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import torch
from stable_baselines3.common.callbacks import BaseCallback
from torch import Tensor, nn

from krig_env.training.league import League
from krig_env.training.model import Model
from krig_env.training.torch_setup import HAS_BFLOAT16, seeded_torch


class PPOTrainer:
    """Trains a model by its own `learn`.

    Args:
        model: The model, whose env is the league.
        league: The games that it learns from.

    Attributes:
        seeing_critic: Empty, since PPO has no privileged critic.
    """

    def __init__(self, model: Model, league: League) -> None:
        self.model = model
        self.league = league
        self.seeing_critic: list[nn.Linear] = []

    def learn(self, steps: int, before_rollout: Callable[[], None]) -> None:
        """Train for at least so many more steps, and call a function before each rollout."""
        callback = _Callback(self.league, before_rollout)
        hidden_layers = self.model.policy.mlp_extractor
        with seeded_torch(self.league.first_seed), _in_bfloat16(hidden_layers):
            self.model.learn(steps, callback, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]


class _Callback(BaseCallback):
    """Calls a function before each rollout, and tells the buffer which steps had a choice."""

    def __init__(self, league: League, before_rollout: Callable[[], None]) -> None:
        super().__init__()
        self.league = league
        self.before_rollout = before_rollout

    def _on_rollout_start(self) -> None:
        self.before_rollout()

    def _on_step(self) -> bool:
        buffer = self.locals["rollout_buffer"]
        buffer.choices[buffer.pos] = self.league.choices
        return True


@contextmanager
def _in_bfloat16(networks: nn.Module) -> Iterator[None]:
    """Run a module's children in 16 bits where the processor can, which is about twice as fast."""
    with ExitStack() as hooks, ExitStack() as autocast:

        def before_forward(*_: object) -> None:
            autocast.enter_context(torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16))

        def after_forward(_module: nn.Module, _inputs: object, outputs: Tensor) -> Tensor:
            autocast.close()
            return outputs.float()

        for network in networks.children():
            hooks.enter_context(network.register_forward_pre_hook(before_forward))
            hooks.enter_context(network.register_forward_hook(after_forward))
        yield
