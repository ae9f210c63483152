"""Learning with lookahead: a privileged critic values every pair of slots in each step.

PPO must guess a slot's value from the one pair that was laid, and near an equilibrium that noise is
larger than what is left to learn. Here the actor gets each slot's value against the other seat's
probabilities. docs/training.md has the method.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from krig_env.engine import Floats, Ints
from krig_env.formats.weights import Layer
from krig_env.training.actor_critic import ActorCritic, Choices, Targets
from krig_env.training.league import Division, League
from krig_env.training.model import Model
from krig_env.training.torch_setup import FLOAT, seeded_torch

PLAIN_ROWS = slice(None, None, 4)  # the plain critic learns from every fourth sample
PROBE_ROWS = 1024  # on which an update's KL divergence and entropy are measured, for the log

Samples = TypeVar("Samples", Choices, Targets)


class Rollout(NamedTuple):
    """The samples of one rollout, for each of the three networks."""

    choices: Choices
    seeing: Targets
    plain: Targets


class ValuedStep(NamedTuple):
    """One step of the games in which there was a choice, from seat 0's side."""

    rows: Ints  # of the league
    global_states: Tensor
    observations: Tensor  # of the `PLAIN_ROWS`
    potentials: Floats  # of the shaped reward
    expected: Floats  # the step's value, over both seats' probabilities
    reached: Floats  # the value of the pair that was laid, or NaN if it ended the game


class LookaheadTrainer:
    """Trains a model's actor from the values of all slots.

    Args:
        model: Holds the actor, the step count and the logger.
        league: The games that it learns from, which have two seats.
        seeing_critic: The layers that the privileged critic begins with. If empty, it is new.

    Attributes:
        seeing_critic: The privileged critic's layers, as they learn.
    """

    def __init__(self, model: Model, league: League, seeing_critic: Sequence[Layer]) -> None:
        self.model = model
        self.league = league
        self.config = league.config
        with seeded_torch(league.first_seed):
            self.networks = ActorCritic(model, self.config, seeing_critic)
            self._torch_state = torch.get_rng_state()  # the minibatches are drawn from here on
        self.seeing_critic = self.networks.seeing_critic

    def learn(self, steps: int, before_rollout: Callable[[], None]) -> None:
        """Train for at least so many more steps, and call a function before each rollout."""
        end = self.model.num_timesteps + steps
        with seeded_torch(self.league.first_seed):
            torch.set_rng_state(self._torch_state)
            collector = _Collector(self.networks, self.league)
            while self.model.num_timesteps < end:
                before_rollout()
                self._learn_from(collector.rollout())
                self.model.num_timesteps += self.league.num_envs * self.config.n_steps

    def _learn_from(self, rollout: Rollout) -> None:
        count = len(rollout.choices.values)
        batches = max(1, round(count / self.config.batch_size))
        probe = _select(rollout.choices, torch.randperm(count)[:PROBE_ROWS])
        before = self.networks.log_probabilities(probe)
        for _ in range(self.config.n_epochs):
            orders = [torch.randperm(len(part.values)).tensor_split(batches) for part in rollout]
            for actor_rows, seeing_rows, plain_rows in zip(*orders, strict=True):
                self.networks.update(
                    _select(rollout.choices, actor_rows),
                    _select(rollout.seeing, seeing_rows),
                    _select(rollout.plain, plain_rows),
                )
        after = self.networks.log_probabilities(probe)
        rows = max(1, len(probe.values))
        divergence = (before.exp() * (before - after)).sum()
        self.model.logger.record("train/approx_kl", float(divergence) / rows)
        self.model.logger.record("train/entropy_loss", float((after.exp() * after).sum()) / rows)


class _Collector:
    """Plays the league's games with the actor, and turns them into samples."""

    def __init__(self, networks: ActorCritic, league: League) -> None:
        self.networks = networks
        self.league = league
        self.config = league.config
        self.rng = np.random.default_rng(league.first_seed)
        self.observations = torch.from_numpy(league.reset()).to(FLOAT)

    @torch.no_grad()
    def rollout(self) -> Rollout:
        league = self.league
        choices = []
        valued_steps = []
        for _ in range(self.config.n_steps):
            values = np.zeros(league.masks.shape, np.float32)  # `_value` fills them in
            now = Choices(
                self.observations, torch.from_numpy(league.masks), torch.from_numpy(values)
            )
            probabilities = self._probabilities(now)
            observations, *_ = league.step(self._sample(probabilities))
            for division in league.divisions:
                valued_steps.append(self._value(division, probabilities, values))
            choices.append(_select(now, np.flatnonzero(league.choices > 1)))
            self.observations = torch.from_numpy(observations).to(FLOAT)
        seeing, plain = self._targets(valued_steps)
        return Rollout(_join(choices), seeing, plain)

    def _probabilities(self, now: Choices) -> Floats:
        """Ask the actor in the rows that hold two cards or more. The others lay slot 0."""
        rows = np.flatnonzero(self.league.masks[:, 1] & self.league.active)
        probabilities = np.zeros(self.league.masks.shape, np.float32)
        probabilities[:, 0] = 1
        probabilities[rows] = self.networks.probabilities(_select(now, rows)).T
        return probabilities

    def _sample(self, probabilities: Floats) -> Ints:
        drawn = self.rng.random((len(probabilities), 1), np.float32)
        passed = probabilities[:, :-1].cumsum(axis=1) <= drawn
        return np.einsum("ij->i", passed, dtype=np.int64)

    def _value(self, division: Division, probabilities: Floats, values: Floats) -> ValuedStep:
        """Value the step that a division has just taken, and write its rows of `values`."""
        assert division.lookahead is not None
        asked, branches = division.lookahead
        rows = division.rows.start + asked.games * division.seats
        after = self.networks.value(torch.from_numpy(branches.after)).numpy()
        payoffs = branches.table(after)  # (games, own slots, the other's), for seat 0
        flat_payoffs = payoffs.reshape(-1)
        flat_payoffs[branches.places] *= self.config.gamma

        own = probabilities[rows]
        if division.seats == 2:
            values[rows] = np.einsum("nab,nb->na", payoffs, probabilities[rows + 1])
            values[rows + 1] = -np.einsum("nab,na->nb", payoffs, own)
        else:
            values[rows] = np.einsum("nab,nb->na", payoffs, asked.probabilities)
        reached = np.full_like(flat_payoffs, np.nan)
        reached[branches.places] = flat_payoffs[branches.places]
        return ValuedStep(
            rows=rows,
            global_states=torch.from_numpy(asked.before).to(FLOAT),
            observations=self.observations[rows[PLAIN_ROWS]],
            potentials=asked.potentials,
            expected=np.einsum("na,na->n", values[rows], own),
            reached=reached[asked.taken],
        )

    def _targets(self, steps: Sequence[ValuedStep]) -> tuple[Targets, Targets]:
        """Make both critics' targets by TD(lambda), without the noise of which slots were drawn."""
        seeing = []
        plain = []
        next_targets = np.full(self.league.num_envs, np.nan, np.float32)
        for step in reversed(steps):
            surprise = np.nan_to_num(self.config.gamma * next_targets[step.rows] - step.reached)
            targets = step.expected + self.config.gae_lambda * surprise
            next_targets[step.rows] = targets
            seeing.append(Targets(step.global_states, torch.from_numpy(targets)))
            shaped = torch.from_numpy(targets - step.potentials)
            plain.append(Targets(step.observations, shaped[PLAIN_ROWS]))
        return _join(seeing[::-1]), _join(plain[::-1])


def _select(samples: Samples, rows: Ints | Tensor) -> Samples:
    index = torch.as_tensor(rows)
    return type(samples)(*(column.index_select(0, index) for column in samples))


def _join(parts: Sequence[Samples]) -> Samples:
    return type(parts[0])(*(torch.cat(columns) for columns in zip(*parts, strict=True)))
