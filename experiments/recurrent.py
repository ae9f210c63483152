"""Train a recurrent PPO on a Krig task, and score it on deals that it has never seen.

    python experiments/recurrent.py --id KrigMemoryEasy-v0

The agent is a GRU. Besides PPO's loss it has an auxiliary one: from its state it forecasts the
opponent's next face-up cards. The labels are its own later observations, so it is shown nothing
hidden. `--forecast-weight 0` gives the plain recurrent PPO.

The folder `--out` gets the learning curve (curve.csv), and the agent as a policy that every `krig`
command takes (policy.onnx). Writing that needs the extra `onnx`.
"""

import argparse
import csv
import sys
import time
from collections import deque
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

import krig_env
from krig_env.cli import Parser, check_int, guarded, number

MODEL_FILE = "policy.onnx"
NUM_ENVS = 256
ROLLOUT_STEPS = 32  # also how far back a gradient reaches
BATCH_SIZE = NUM_ENVS * ROLLOUT_STEPS
EPOCHS = 2
MINIBATCHES = 4
WIDTH = 128
GAMMA = 0.99
GAE_LAMBDA = 0.8
CLIP_RANGE = 0.2
VALUE_WEIGHT = 0.5
ENTROPY_WEIGHT = 0.01
LEARNING_RATE = 5e-3
MAX_GRAD_NORM = 0.5
FORECAST_STEPS = 6
NO_CARD = -1  # the label of a card that went face down, or that lies beyond the game or rollout


def parse_args(words: list[str] | None = None) -> argparse.Namespace:
    """Read and check the flags."""
    ids = [name for name in gymnasium.registry if name.startswith("Krig")]
    parser = Parser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--id", choices=ids, default="KrigMemoryEasy-v0", help="(default: %(default)s)")
    add("--observation", help="such as odds or full (default: the id's own)")
    add("--forecast-weight", type=float, default=1.0, help="of the auxiliary loss (default: 1)")
    add("--seed", type=number, default=0, help="(default: 0)")
    add("--steps", type=number, default=3_000_000, help="the budget (default: 3,000,000)")
    add("--games", type=number, default=4000, help="games to score (default: 4,000)")
    add("--out", type=Path, default="runs/recurrent", help="a new folder (default: %(default)s)")
    args = parser.parse_args(words)
    if not 0 <= args.forecast_weight <= 100:
        parser.error(f"--forecast-weight must be from 0 to 100, not {args.forecast_weight}")
    if find_spec("onnxscript") is None:  # said now, and not when the training is over
        parser.error('saving the agent needs the extra onnx: run pip install ".[train,onnx]"')
    check_int("--seed", args.seed, 0, 10**6)
    check_int("--steps", args.steps, BATCH_SIZE, 10**12)
    check_int("--games", args.games, 2, 10**7)
    return args


def make_env(args: argparse.Namespace, **keywords: Any) -> VecEnv:
    """Return a batch of games. The keywords go to `sb3_env`."""
    return krig_env.sb3_env(NUM_ENVS, id=args.id, observation=args.observation, **keywords)


class Agent(nn.Module):
    """An encoder, a GRU, and a head that sees both the encoded observation and the GRU's state.

    Args:
        env: The env that gives the sizes of the input and the outputs.
    """

    def __init__(self, env: VecEnv) -> None:
        super().__init__()
        rules = env.get_attr("rules")[0]
        observation_size = gymnasium.spaces.flatdim(env.observation_space)
        self.encoder = nn.Sequential(
            nn.Linear(observation_size, WIDTH), nn.LayerNorm(WIDTH), nn.ReLU()
        )
        self.gru = nn.GRUCell(WIDTH, WIDTH)
        self.head = nn.Sequential(nn.Linear(2 * WIDTH, 64), nn.ReLU())
        self.actor = nn.Linear(64, rules.slots)
        self.critic = nn.Linear(64, 1)
        self.forecaster = nn.Linear(WIDTH, FORECAST_STEPS * rules.all_ranks)
        nn.init.orthogonal_(self.actor.weight, gain=0.01)
        nn.init.zeros_(self.actor.bias)

    def forward(
        self, observations: Tensor, starts: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Run through a sequence of steps.

        Args:
            observations: Of shape (steps, envs, size).
            starts: Of shape (steps, envs): 1 where a game begins, which clears the state.
            state: The GRU's state before the first step, of shape (envs, WIDTH).

        Returns:
            For each step and env: the actions' log-probabilities, the value and the new state.
        """
        features = self.encoder(observations)
        history = []
        for feature, keep in zip(features, 1 - starts.unsqueeze(-1), strict=True):
            state = self.gru(feature, state * keep)
            history.append(state)
        states = torch.stack(history)
        hidden = self.head(torch.cat([features, states], dim=-1))
        return self.actor(hidden).log_softmax(-1), self.critic(hidden).squeeze(-1), states

    @torch.no_grad()
    def step(
        self, observation: np.ndarray, start: np.ndarray, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Run `forward` for one step of each env, from NumPy arrays."""
        observations = torch.as_tensor(observation).unsqueeze(0)
        starts = torch.as_tensor(start, dtype=torch.float32).unsqueeze(0)
        log_probs, values, states = self(observations, starts, state)
        return log_probs[0], values[0], states[0]


class OneStep(nn.Module):
    """An agent in the form that `export_policy` takes, which clears the state at each deal itself.

    Args:
        agent: The agent.
    """

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Return each game's log-probabilities, and its next state."""
        no_starts = torch.zeros(1, observations.shape[0])
        log_probs, _, states = self.agent(observations.unsqueeze(0), no_starts, state)
        return log_probs[0], states[0]


class Rollout(NamedTuple):
    """What the loss needs. Every part has the steps first and the envs second."""

    observations: Tensor
    starts: Tensor
    first_state: Tensor  # of one step
    actions: Tensor
    log_probs: Tensor  # of those actions
    advantages: Tensor
    returns: Tensor
    coming_cards: Tensor  # the labels of the forecast


class Collector:
    """Plays the agent in the env, one rollout at a time. Games go on from one to the next.

    Args:
        env: A batch of `NUM_ENVS` games.
        agent: The agent that plays them.
    """

    def __init__(self, env: VecEnv, agent: Agent) -> None:
        self.env = env
        self.agent = agent
        self.observation = np.asarray(env.reset())
        self.start = np.ones(NUM_ENVS, bool)
        self.state = torch.zeros(NUM_ENVS, WIDTH)
        self.wins: deque[bool] = deque(maxlen=1000)  # of the latest games

    def collect(self) -> Rollout:
        """Play `ROLLOUT_STEPS` steps in every env."""
        first_state = self.state
        # These three get one more row than the others, for where the rollout ends.
        observations = torch.zeros(ROLLOUT_STEPS + 1, *self.observation.shape)
        starts = torch.zeros(ROLLOUT_STEPS + 1, NUM_ENVS)
        values = torch.zeros(ROLLOUT_STEPS + 1, NUM_ENVS)
        actions = torch.zeros(ROLLOUT_STEPS, NUM_ENVS, 1, dtype=torch.int64)
        log_probs = torch.zeros(ROLLOUT_STEPS, NUM_ENVS, 1)
        rewards = torch.zeros(ROLLOUT_STEPS, NUM_ENVS)
        for t in range(ROLLOUT_STEPS):
            observations[t] = torch.as_tensor(self.observation)
            starts[t] = torch.as_tensor(self.start)
            policy, values[t], self.state = self.agent.step(
                self.observation, self.start, self.state
            )
            actions[t] = torch.multinomial(policy.exp(), 1)
            log_probs[t] = policy.gather(-1, actions[t])
            rewards[t] = self._step_env(actions[t].squeeze(-1).numpy())
        observations[-1] = torch.as_tensor(self.observation)
        starts[-1] = torch.as_tensor(self.start)
        _, values[-1], _ = self.agent.step(self.observation, self.start, self.state)

        advantages = estimate_advantages(rewards, values, starts)
        return Rollout(
            observations=observations[:-1],
            starts=starts[:-1],
            first_state=first_state.unsqueeze(0),
            actions=actions,
            log_probs=log_probs,
            advantages=advantages,
            returns=advantages + values[:-1],
            coming_cards=label_coming_cards(self.env, observations, starts),
        )

    def _step_env(self, actions: np.ndarray) -> Tensor:
        """Return a step's rewards. A game that is cut off gets the value of its rest too."""
        observation, rewards, dones, infos = self.env.step(actions)
        for row in np.flatnonzero(dones).tolist():
            self.wins.append(infos[row]["is_success"])
            if infos[row]["TimeLimit.truncated"]:
                last = infos[row]["terminal_observation"]
                _, value, _ = self.agent.step(last[None], np.zeros(1), self.state[[row]])
                rewards[row] += GAMMA * value.item()
        self.observation = np.asarray(observation)
        self.start = dones
        return torch.as_tensor(rewards)


def estimate_advantages(rewards: Tensor, values: Tensor, starts: Tensor) -> Tensor:
    """Return the generalized advantage estimates. `values` and `starts` have one more step."""
    advantages = torch.zeros_like(values)
    for t in reversed(range(len(rewards))):
        future = values[t + 1] + GAE_LAMBDA * advantages[t + 1]
        advantages[t] = rewards[t] + GAMMA * (1 - starts[t + 1]) * future - values[t]
    return advantages[:-1]


def label_coming_cards(env: VecEnv, observations: Tensor, starts: Tensor) -> Tensor:
    """Return the ranks that the opponent turned up in the `FORECAST_STEPS` from each step on."""
    fields = env.get_attr("observation_fields")[0]
    num_ranks = env.get_attr("rules")[0].all_ranks
    # An observation shows rank r as (r + 1) / num_ranks. The opponent is second in `last_up`.
    shown = observations[1:, :, fields["last_up"].start + 1]
    ranks = (shown * num_ranks).round().long() - 1
    face_down = observations[:-1, :, fields["face_down"].start] == 1
    ranks[face_down] = NO_CARD

    labels = torch.full((*starts.shape, FORECAST_STEPS), NO_CARD)
    for t in reversed(range(len(ranks))):
        labels[t, :, 0] = ranks[t]
        labels[t, :, 1:] = labels[t + 1, :, :-1]
        labels[t, starts[t + 1] == 1] = NO_CARD
    return labels[:-1]


def compute_loss(agent: Agent, batch: Rollout, forecast_weight: float) -> Tensor:
    """Return PPO's clipped loss, plus that of the forecast."""
    log_probs, values, states = agent(batch.observations, batch.starts, batch.first_state[0])
    advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
    ratios = (log_probs.gather(-1, batch.actions) - batch.log_probs).exp().squeeze(-1)
    clipped = ratios.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
    policy_loss = -torch.min(ratios * advantages, clipped * advantages).mean()
    value_loss = functional.mse_loss(values, batch.returns)
    entropy = -(log_probs.exp() * log_probs).sum(-1).mean()
    loss = policy_loss + VALUE_WEIGHT * value_loss - ENTROPY_WEIGHT * entropy
    if forecast_weight == 0:
        return loss

    labels = batch.coming_cards.flatten()
    logits = agent.forecaster(states).view(len(labels), -1)
    return loss + forecast_weight * functional.cross_entropy(logits, labels, ignore_index=NO_CARD)


def train(args: argparse.Namespace) -> None:
    """Train an agent, and save it with its learning curve."""
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.set_flush_denormal(True)
    # Env i is seeded with this plus i. So runs lie 1,000 apart.
    seed = 1000 * (args.seed + 1)
    torch.manual_seed(seed)
    env = make_env(args, seed=seed, reward="shaped", gamma=GAMMA, numeric_info=True)
    agent = Agent(env)
    optimizer = torch.optim.Adam(agent.parameters(), LEARNING_RATE, eps=1e-5, fused=True)
    collector = Collector(env, agent)
    args.out.mkdir(parents=True, exist_ok=True)

    curve = []
    started = time.process_time()
    budget = args.steps - args.steps % BATCH_SIZE
    with tqdm(total=budget, unit="step", unit_scale=True) as bar:
        for steps in range(0, budget, BATCH_SIZE):
            rollout = collector.collect()
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - steps / budget)
            for _ in range(EPOCHS):
                for envs in torch.randperm(NUM_ENVS).chunk(MINIBATCHES):
                    batch = Rollout._make(part[:, envs] for part in rollout)
                    optimizer.zero_grad()
                    compute_loss(agent, batch, args.forecast_weight).backward()
                    nn.utils.clip_grad_norm_(agent.parameters(), MAX_GRAD_NORM)
                    optimizer.step()
            win_rate = float(np.mean(collector.wins)) if collector.wins else np.nan
            curve.append((steps + BATCH_SIZE, time.process_time() - started, win_rate))
            bar.set_postfix_str(f"wins {win_rate:.1%}", refresh=False)
            bar.update(BATCH_SIZE)

    with open(args.out / "curve.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("steps", "cpu_seconds", "win_rate"), *curve])
    krig_env.export_policy(OneStep(agent), args.out / MODEL_FILE, env, state_size=WIDTH)


def score(args: argparse.Namespace) -> krig_env.Report:
    """Play the saved agent against the task's opponent."""
    opponent = make_env(args).get_attr("opponent")[0]
    return krig_env.evaluate(args.out / MODEL_FILE, opponent=opponent, games=args.games)


def main() -> None:
    """Train, save and score."""
    args = parse_args()
    if args.out.exists() and any(args.out.iterdir()):
        raise FileExistsError(f"{args.out} is not empty: give another --out")
    train(args)
    print(score(args))
    print(f"The model and its learning curve are in {args.out}")


if __name__ == "__main__":
    sys.exit(guarded("recurrent.py", main))
