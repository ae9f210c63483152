"""Train a recurrent PPO on a Krig task, and score it on deals that it has never seen.

    python experiments/recurrent.py --id KrigMemoryEasy-v0

The agent's memory is a GRU, or another model from memory_models.py, which belongs beside this file.
Besides PPO's loss it has an auxiliary one: from its memory it forecasts the opponent's next face-up
cards. The labels are its own later observations, so it is shown nothing hidden.
`--forecast-weight 0` gives the plain recurrent PPO, whose learning rate is 0.002 by default.

The folder `--out` gets the learning curve (curve.csv), a checkpoint for `--resume`, and the agent
as a policy that every `krig` command takes (policy.onnx). Writing that needs the extra `onnx`.
"""

import argparse
from collections import deque
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import torch
from memory_models import INPUT_SIZE, MEMORIES, Memory
from torch import Tensor, nn
from torch.nn import functional

import krig_env
from krig_env.cli import (
    ScriptRun,
    TrainingParser,
    check_int,
    env_keywords,
    env_seed,
    mixed_precision,
    opponent_of,
    quick_torch,
    run_main,
)

MODEL_FILE = "policy.onnx"
NUM_ENVS = 256
ROLLOUT_STEPS = 32  # also how far back a gradient reaches
BATCH_SIZE = NUM_ENVS * ROLLOUT_STEPS
EPOCHS = 2
MINIBATCHES = 4
GAMMA = 0.99
GAE_LAMBDA = 0.8
CLIP_RANGE = 0.2
VALUE_WEIGHT = 0.5
ENTROPY_WEIGHT = 0.01
LEARNING_RATE = 5e-3
PLAIN_LEARNING_RATE = 2e-3  # without the forecast, where minGRU learns nothing at the other
MAX_GRAD_NORM = 0.5
FORECAST_STEPS = 6
NO_CARD = -1  # the label of a card that went face down, or that lies beyond the game or rollout


def parse_args(words: list[str] | None = None) -> argparse.Namespace:
    """Read and check the flags."""
    parser = TrainingParser(
        __doc__, "recurrent", "KrigMemoryEasy-v0", LEARNING_RATE, resumable=True
    )
    add = parser.add_argument
    add("--memory", choices=MEMORIES, default="gru", help="(default: %(default)s)")
    add("--forecast-weight", type=float, default=1.0, help="of the auxiliary loss (default: 1)")
    if parser.read(words).forecast_weight == 0:
        parser.set_defaults(learning_rate=PLAIN_LEARNING_RATE)
    args = parser.read(words)
    if not 0 <= args.forecast_weight <= 100:
        parser.error(f"--forecast-weight must be from 0 to 100, not {args.forecast_weight}")
    if find_spec("onnxscript") is None:  # said now, and not when the training is over
        parser.error('saving the agent needs the extra onnx: run pip install ".[train,onnx]"')
    check_int("--steps", args.steps, BATCH_SIZE, 10**12)
    return args


class Agent(nn.Module):
    """An encoder, a memory, and a head that sees both the encoded observation and the memory.

    Args:
        env: The env that gives the sizes of the input and the outputs.
        memory: The memory model.
    """

    def __init__(self, env: Any, memory: Memory) -> None:
        super().__init__()
        [observation_size] = env.single_observation_space.shape
        self.encoder = nn.Sequential(
            nn.Linear(observation_size, INPUT_SIZE), nn.LayerNorm(INPUT_SIZE), nn.ReLU()
        )
        self.memory = memory
        self.head = nn.Sequential(nn.Linear(INPUT_SIZE + memory.output_size, 64), nn.ReLU())
        self.actor = nn.Linear(64, env.rules.slots)
        self.critic = nn.Linear(64, 1)
        self.forecaster = nn.Linear(memory.output_size, FORECAST_STEPS * env.rules.all_ranks)
        nn.init.orthogonal_(self.actor.weight, gain=0.01)
        nn.init.zeros_(self.actor.bias)

    def forward(
        self, observations: Tensor, starts: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Run through a sequence of steps.

        Args:
            observations: Of shape (steps, envs, size).
            starts: Of shape (steps, envs): 1 where a game begins, which clears the state.
            state: The memory's state before the first step.

        Returns:
            For each step and env: the actions' log-probabilities, the value and what is recalled.
        """
        features = self.encoder(observations)
        recalled, _ = self.memory(features, starts, state)
        return *self._decide(features, recalled), recalled

    def step(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return one step's log-probabilities and values, and the next state."""
        features = self.encoder(observations)
        recalled, state = self.memory.step(features, state)
        return *self._decide(features, recalled), state

    def _decide(self, features: Tensor, recalled: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.head(torch.cat([features, recalled], dim=-1))
        return self.actor(hidden).float().log_softmax(-1), self.critic(hidden).float().squeeze(-1)


class OneStep(nn.Module):
    """An agent in the form that `export_policy` takes, which clears the state at each deal itself.

    Args:
        agent: The agent.
    """

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent

    def forward(
        self, observations: Tensor, state: Tensor | None = None
    ) -> Tensor | tuple[Tensor, Tensor]:
        """Return each game's log-probabilities, and its next state if the agent has one."""
        if state is None:
            return self.agent.step(observations, observations[:, :0])[0]
        log_probs, _, state = self.agent.step(observations, state)
        return log_probs, state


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
        env: A batch of games that deals anew in the step in which a game ends.
        agent: The agent that plays them.
        seed: The seed of the first game.
    """

    def __init__(self, env: Any, agent: Agent, seed: int) -> None:
        self.env = env
        self.agent = agent
        self.observation, _ = env.reset(seed=seed)
        self.start = self.observation.new_ones(env.num_envs)
        self.state = self.observation.new_zeros(env.num_envs, agent.memory.state_size)
        self.wins: deque[bool] = deque(maxlen=1000)  # of the latest games

    @torch.no_grad()
    def collect(self) -> Rollout:
        """Play `ROLLOUT_STEPS` steps in every env."""
        first_state = self.state
        num_envs = self.env.num_envs
        with torch.device(self.env.device):
            # These three get one more row than the others, for where the rollout ends.
            observations = torch.zeros(ROLLOUT_STEPS + 1, *self.observation.shape)
            starts = torch.zeros(ROLLOUT_STEPS + 1, num_envs)
            values = torch.zeros(ROLLOUT_STEPS + 1, num_envs)
            actions = torch.zeros(ROLLOUT_STEPS, num_envs, 1, dtype=torch.int64)
            log_probs = torch.zeros(ROLLOUT_STEPS, num_envs, 1)
            rewards = torch.zeros(ROLLOUT_STEPS, num_envs)
        for t in range(ROLLOUT_STEPS):
            observations[t] = self.observation
            starts[t] = self.start
            policy, values[t], self.state = self.agent.step(self.observation, self.state)
            actions[t] = torch.multinomial(policy.exp(), 1)
            log_probs[t] = policy.gather(-1, actions[t])
            rewards[t] = self._step_env(actions[t].squeeze(-1))
        observations[-1] = self.observation
        starts[-1] = self.start
        _, values[-1], _ = self.agent.step(self.observation, self.state)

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

    def _step_env(self, actions: Tensor) -> Tensor:
        """Return a step's rewards. A game that is cut off gets the value of its rest too."""
        self.observation, rewards, terminated, truncated, info = self.env.step(actions)
        if truncated.any():
            _, values, _ = self.agent.step(info["final_obs"][truncated], self.state[truncated])
            rewards[truncated] += GAMMA * values
        ended = terminated | truncated
        self.wins.extend(info["final_info"]["is_success"][ended].tolist())
        self.start = ended.float()
        self.state[ended.nonzero()] = 0
        return rewards


def estimate_advantages(rewards: Tensor, values: Tensor, starts: Tensor) -> Tensor:
    """Return the generalized advantage estimates. `values` and `starts` have one more step."""
    advantages = torch.zeros_like(values)
    for t in reversed(range(len(rewards))):
        future = values[t + 1] + GAE_LAMBDA * advantages[t + 1]
        advantages[t] = rewards[t] + GAMMA * (1 - starts[t + 1]) * future - values[t]
    return advantages[:-1]


def label_coming_cards(env: Any, observations: Tensor, starts: Tensor) -> Tensor:
    """Return the ranks that the opponent turned up in the `FORECAST_STEPS` from each step on."""
    fields = env.observation_fields
    num_ranks = env.rules.all_ranks
    # An observation shows rank r as (r + 1) / num_ranks. The opponent is second in `last_up`.
    shown = observations[1:, :, fields["last_up"].start + 1]
    ranks = (shown * num_ranks).round().long() - 1
    face_down = observations[:-1, :, fields["face_down"].start] == 1
    ranks[face_down] = NO_CARD

    labels = torch.full((*starts.shape, FORECAST_STEPS), NO_CARD, device=starts.device)
    for t in reversed(range(len(ranks))):
        labels[t, :, 0] = ranks[t]
        labels[t, :, 1:] = labels[t + 1, :, :-1]
        labels[t, starts[t + 1] == 1] = NO_CARD
    return labels[:-1]


def compute_loss(agent: Agent, batch: Rollout, forecast_weight: float) -> Tensor:
    """Return PPO's clipped loss, plus that of the forecast."""
    log_probs, values, recalled = agent(batch.observations, batch.starts, batch.first_state[0])
    advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
    ratios = (log_probs.gather(-1, batch.actions) - batch.log_probs).exp().squeeze(-1)
    clipped = ratios.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
    policy_loss = -torch.min(ratios * advantages, clipped * advantages).mean()
    value_loss = functional.mse_loss(values, batch.returns)
    entropy = -(log_probs.exp() * log_probs).sum(-1).mean()
    loss = policy_loss + VALUE_WEIGHT * value_loss - ENTROPY_WEIGHT * entropy
    if forecast_weight == 0:
        return loss

    # With the samples last, a softmax over so few ranks is several times as quick.
    labels = batch.coming_cards.flatten(0, 1).T
    logits = agent.forecaster(recalled).flatten(0, 1).T.unflatten(0, (FORECAST_STEPS, -1))
    errors = functional.cross_entropy(logits, labels, ignore_index=NO_CARD, reduction="sum")
    return loss + forecast_weight * errors / (labels != NO_CARD).sum().clamp(min=1)


def update(
    agent: Agent, optimizer: torch.optim.Optimizer, rollout: Rollout, forecast_weight: float
) -> None:
    """Learn from a rollout. A minibatch has all the steps of some envs."""
    for _ in range(EPOCHS):
        for envs in torch.randperm(NUM_ENVS).chunk(MINIBATCHES):
            batch = Rollout._make(part[:, envs] for part in rollout)
            with mixed_precision():
                loss = compute_loss(agent, batch, forecast_weight)
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(agent.parameters(), MAX_GRAD_NORM)
            optimizer.step()


def learn(args: argparse.Namespace, env: Any) -> Agent:
    """Train an agent, from its checkpoint if the run is resumed."""
    agent = Agent(env, MEMORIES[args.memory]()).to(env.device)
    optimizer = torch.optim.Adam(agent.parameters(), args.learning_rate, eps=1e-5, fused=True)
    budget = args.steps - args.steps % BATCH_SIZE
    with ScriptRun(args, budget) as run:
        steps = 0
        seed = env_seed(args)
        if run.checkpoint is not None:
            agent.load_state_dict(run.checkpoint["agent"])
            optimizer.load_state_dict(run.checkpoint["optimizer"])
            steps = run.checkpoint["steps"]
            seed = run.checkpoint["seed"] + NUM_ENVS  # deals that it has not had
            torch.manual_seed(args.seed + steps)
        collector = Collector(env, agent, seed)
        while steps < budget:
            optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - steps / budget)
            with mixed_precision():
                rollout = collector.collect()
            update(agent, optimizer, rollout, args.forecast_weight)
            steps += BATCH_SIZE
            run.log(steps, float(np.mean(collector.wins)) if collector.wins else np.nan)
            if run.checkpoint_is_due or steps == budget:
                learned = {"agent": agent.state_dict(), "optimizer": optimizer.state_dict()}
                run.save_checkpoint({**learned, "steps": steps, "seed": seed})
    return agent


def make_env(args: argparse.Namespace) -> Any:
    """Return the batch of games to learn in. It spends no step on dealing."""
    return krig_env.torch_env(
        NUM_ENVS,
        device=args.device,
        autoreset_mode="SameStep",
        reward="shaped",
        gamma=GAMMA,
        **env_keywords(args),
    )


def train(args: argparse.Namespace) -> None:
    """Train an agent, and save it with its learning curve."""
    env = make_env(args)
    with quick_torch(args.seed):
        agent = learn(args, env)
    state_size = agent.memory.state_size
    krig_env.export_policy(OneStep(agent), args.out / MODEL_FILE, env, state_size=state_size)


def score(args: argparse.Namespace, **keywords: Any) -> krig_env.Report:
    """Play the saved agent against the task's opponent. The keywords go to `evaluate`."""
    policy = args.out / MODEL_FILE
    return krig_env.evaluate(policy, opponent=opponent_of(args), games=args.games, **keywords)


def main() -> None:
    """Train, save and score."""
    args = parse_args()
    train(args)
    print(score(args))
    print(f"The policy and its learning curve are in {args.out}")


if __name__ == "__main__":
    run_main("recurrent.py", main)
