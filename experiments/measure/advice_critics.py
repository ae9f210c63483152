"""Fit the critic that advice uses for three or four seats, to the champion's play against itself.

The champion's own critic learned mostly against scripted policies, and expects to win too often.
This starts from it, and regresses it on TD(lambda) returns without a discount.
"""

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import trange

import krig_env
from krig_env.cli import Parser, guarded, number
from krig_env.policies.advice.critics import save_critic

GAMES = 256  # played side by side
LAYERS = 256  # of each game, between two updates
STRIDE = 8  # one layer in so many is learned from, as neighbouring layers are much alike
LAMBDA = 0.9  # for each stride
BATCH_SIZE = 512
LEARNING_RATE = 0.001


class Stride(NamedTuple):
    """Some layers of all games. Each array has the axes (games, seats) first.

    Attributes:
        observations: At its start.
        is_active: Whether the seat's game was running at its start.
        rewards: Their sum, up to the end of the seat's game.
        goes_on: Whether that same game is still running at its end.
    """

    observations: np.ndarray
    is_active: np.ndarray
    rewards: np.ndarray
    goes_on: np.ndarray


class SelfPlay:
    """An endless stream of games with the champion in every seat, and the shaped reward."""

    def __init__(self, champion: krig_env.Network, seed: int) -> None:
        self.champion = champion
        self.env = krig_env.seats_env(
            GAMES,
            rules=champion.rules,
            observation=champion.observation,
            sort_hand=champion.sort_hand,
            reward="shaped",
            gamma=1.0,
        )
        self.observations, self.info = self.env.reset(seed=seed)
        self.rng = np.random.default_rng(seed)

    def stride(self) -> Stride:
        """Play `STRIDE` layers."""
        observations = self.observations
        is_active = self.info["active"]
        goes_on = is_active.copy()
        total = np.zeros(is_active.shape)
        for _ in range(STRIDE):
            self.observations, rewards, _, _, self.info = self.env.step(self.sample_slots())
            total += np.where(goes_on, rewards, 0)
            goes_on &= self.info["active"]
        return Stride(observations, is_active, total, goes_on)

    def sample_slots(self) -> np.ndarray:
        """Return the champion's slot for every seat. It is asked only where there is a choice."""
        masks = self.info["action_mask"].astype(bool)
        has_choice = masks[:, :, 1]
        probabilities = self.champion(self.observations[has_choice], masks[has_choice])
        slots = np.zeros(has_choice.shape, int)
        draws = self.rng.random((len(probabilities), 1))
        slots[has_choice] = (probabilities.cumsum(axis=1)[:, :-1] < draws).sum(axis=1)
        return slots


def torch_critic(champion: krig_env.Network) -> torch.nn.Sequential:
    """Return a copy of the champion's own critic that PyTorch can train."""
    modules: list[torch.nn.Module] = []
    for weight, bias in champion.critic:
        linear = torch.nn.Linear(weight.shape[1], weight.shape[0])
        linear.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
        modules += [linear, torch.nn.ReLU()]
    return torch.nn.Sequential(*modules[:-1])


@torch.no_grad()
def examples(critic: torch.nn.Module, games: SelfPlay) -> tuple[torch.Tensor, torch.Tensor]:
    """Play on, and return the observations of running games with their TD(lambda) returns."""

    def value(observations: np.ndarray) -> np.ndarray:
        return critic(torch.from_numpy(observations)).numpy()[..., 0]

    strides = [games.stride() for _ in range(LAYERS // STRIDE)]
    inputs = []
    targets = []
    future = value(games.observations)
    for stride in reversed(strides):
        returns = stride.rewards + np.where(stride.goes_on, future, 0)
        inputs.append(stride.observations[stride.is_active])
        targets.append(returns[stride.is_active])
        future = LAMBDA * returns + (1 - LAMBDA) * value(stride.observations)
    return torch.from_numpy(np.concatenate(inputs)), torch.tensor(np.concatenate(targets)).float()


def fit(players: int, updates: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the layers of the fitted critic."""
    champion = krig_env.load_policy("champion", players=players)
    games = SelfPlay(champion, seed)
    critic = torch_critic(champion)
    optimizer = torch.optim.Adam(critic.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, total_iters=updates)
    generator = torch.Generator().manual_seed(seed)
    for _ in trange(updates, unit="update", disable=None):
        inputs, targets = examples(critic, games)
        for batch in torch.randperm(len(inputs), generator=generator).split(BATCH_SIZE):
            loss = torch.nn.functional.mse_loss(critic(inputs[batch])[:, 0], targets[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        schedule.step()
    linears = [module for module in critic if isinstance(module, torch.nn.Linear)]
    return [(one.weight.detach().numpy(), one.bias.detach().numpy()) for one in linears]


def parse_flags() -> argparse.Namespace:
    """Read the command line."""
    parser = Parser(description=__doc__)
    parser.add_argument("out", type=Path, help="the file to write")
    parser.add_argument("--players", type=number, choices=(3, 4), required=True)
    parser.add_argument("--updates", type=number, default=160, help="(default: 160)")
    parser.add_argument("--seed", type=number, default=0, help="(default: 0)")
    return parser.parse_args()


def main() -> None:
    """Fit one critic, and save it."""
    flags = parse_flags()
    torch.set_num_threads(1)
    save_critic(flags.out, fit(flags.players, flags.updates, flags.seed))


if __name__ == "__main__":
    sys.exit(guarded("advice_critics.py", main))
