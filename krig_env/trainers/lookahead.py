"""Learning with lookahead: a critic that sees all cards rates every pair of slots in each step.

PPO must guess a slot's value from the one pair that was laid, and near an equilibrium that noise is
larger than what is left to learn. Here the actor gets each slot's value against the other seat's
probabilities. docs/agents.md has the method.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from krig_env.engine import Floats, Ints
from krig_env.trainers.actor_critic import FLOAT, ActorCritic, Choices, Targets
from krig_env.trainers.league import League
from krig_env.trainers.ppo import own_torch

Samples = TypeVar("Samples", Choices, Targets)
PLAIN = slice(None, None, 4)  # the rows that the plain critic learns from


class Rated(NamedTuple):
    """One step of the games in which there was a choice, from seat 0's side."""

    rows: Ints  # of the league
    overviews: Tensor
    observations: Tensor  # of the `PLAIN` rows
    potentials: Floats
    expected: Floats  # the step's value, over both seats' probabilities
    reached: Floats  # the value of the pair that was laid, or NaN if it ended the game


def learn(model: Any, league: League, steps: int, before_rollout: Callable[[], None]) -> None:
    """Train for at least so many more steps."""
    config, end = league.config, model.num_timesteps + steps
    with own_torch(league.first_seed):
        networks = ActorCritic(model, config)
        player = _Player(networks, league)
        while model.num_timesteps < end:
            before_rollout()
            choices, seeing, plain = samples = player.rollout()
            count = max(1, round(len(choices.values) / config.batch_size))
            watched = _part(choices, torch.randperm(len(choices.values))[:1024])
            before = networks.log_chances(watched)
            for _ in range(config.n_epochs):
                orders = [torch.randperm(len(one.values)).tensor_split(count) for one in samples]
                for i, j, k in zip(*orders, strict=True):
                    networks.update(_part(choices, i), _part(seeing, j), _part(plain, k))
            after, rows = networks.log_chances(watched), max(1, len(watched.values))
            model.logger.record(
                "train/approx_kl", float((before.exp() * (before - after)).sum()) / rows
            )
            model.logger.record("train/entropy_loss", float((after.exp() * after).sum()) / rows)
            model.num_timesteps += league.num_envs * config.n_steps


class _Player:
    """Plays the league's games with the actor, and turns them into samples."""

    def __init__(self, networks: ActorCritic, league: League) -> None:
        self.networks, self.league, self.config = networks, league, league.config
        self.dice = np.random.default_rng(league.first_seed)
        self.seen = torch.from_numpy(league.reset()).to(FLOAT)

    @torch.no_grad()
    def rollout(self) -> tuple[Choices, Targets, Targets]:
        """Samples for the actor, the all-seeing critic and the plain one."""
        league, choices, rated = self.league, [], []
        for _ in range(self.config.n_steps):
            chances, values = np.zeros((2, *league.masks.shape), np.float32)
            now = Choices(self.seen, *map(torch.from_numpy, (league.masks, values)))
            rows = np.flatnonzero(league.masks[:, 1] & league.active)
            chances[:, 0] = 1
            chances[rows] = self.networks.chances(*_part(now, rows)[:2]).T
            drawn = self.dice.random((len(chances), 1), np.float32)
            slots = np.einsum("ij->i", chances[:, :-1].cumsum(1) <= drawn, dtype=np.int64)
            seen = league.step(slots)[0]
            for part, first in zip(league.parts, (0, league.hosted), strict=False):
                rated.append(self._rate(part, first, chances, values))
            choices.append(_part(now, np.flatnonzero(league.choices > 1)))
            self.seen = torch.from_numpy(seen).to(FLOAT)
        return _joined(choices), *self._targets(rated)

    def _rate(self, part: Any, first: int, chances: Floats, values: Floats) -> Rated:
        """Write each slot's value into the rows of these games, which begin at `first`."""
        asked, branches = part.tried
        games = part._games
        rows, both = first + asked.games * games.num_agents, games.num_agents == 2
        after = self.networks.value(torch.from_numpy(branches.after)).numpy()
        table, own = branches.table(after), chances[rows]
        (flat := table.reshape(-1))[branches.places] *= self.config.gamma
        values[rows] = np.einsum(
            "nab,nb->na", table, chances[rows + 1] if both else asked.probabilities
        )
        if both:
            values[rows + 1] = -np.einsum("nab,na->nb", table, own)
        reached = np.full_like(flat, np.nan)
        reached[branches.places] = flat[branches.places]
        return Rated(
            rows,
            torch.from_numpy(asked.before).to(FLOAT),
            self.seen[rows[PLAIN]],
            asked.potentials,
            np.einsum("na,na->n", values[rows], own),
            reached[asked.taken],
        )

    def _targets(self, rated: Sequence[Rated]) -> tuple[Targets, Targets]:
        """TD(lambda), without the noise of which slots were drawn."""
        seeing, plain, later = [], [], np.full(self.league.num_envs, np.nan, np.float32)
        for one in reversed(rated):
            surprise = np.nan_to_num(self.config.gamma * later[one.rows] - one.reached)
            later[one.rows] = target = one.expected + self.config.gae_lambda * surprise
            seeing.append(Targets(one.overviews, torch.from_numpy(target)))
            shaped = torch.from_numpy(target - one.potentials)
            plain.append(Targets(one.observations, shaped[PLAIN]))
        return _joined(seeing[::-1]), _joined(plain[::-1])


def _part(samples: Samples, rows: Ints | Tensor) -> Samples:
    return type(samples)(*(column.index_select(0, torch.as_tensor(rows)) for column in samples))


def _joined(samples: Sequence[Samples]) -> Samples:
    return type(samples[0])(*map(torch.cat, zip(*samples, strict=True)))
