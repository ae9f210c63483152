"""Train a plain PPO on `krig_env.torch_env`, and score it on deals that it has never seen.

    python experiments/ppo.py --id KrigChoose-v1
    python experiments/ppo.py --id KrigChoose-v1 --device cuda --envs 16384 --steps 5e7

The folder `--out` gets the weights (policy.safetensors), the learning curve (curve.csv), and a
checkpoint for `--resume`.
"""

import argparse
import math
import warnings
from collections.abc import Callable
from typing import Any

import gymnasium
import torch
from torch import Tensor, nn

import krig_env
from krig_env.cli import (
    ScriptRun,
    TrainingParser,
    check_int,
    env_keywords,
    env_seed,
    number,
    opponent_of,
    quick_torch,
    run_main,
)

MODEL_FILE = "policy.safetensors"
ROLLOUT_STEPS = 16
MINIBATCHES = 8  # each is two steps of all the games, and is learned from once
WIDTH = 32
GAMMA = 0.99
GAE_LAMBDA = 0.8
CLIP_RANGE = 0.2
VALUE_WEIGHT = 0.25
ENTROPY_WEIGHT = 0.02
LEARNING_RATE = 1e-2
ADAM_BETAS = 0.9, 0.99
MAX_GRAD_NORM = 0.5


def parse_args(words: list[str] | None = None) -> argparse.Namespace:
    """Read and check the flags."""
    parser = TrainingParser(__doc__, "plain-ppo", "KrigChoose-v1", LEARNING_RATE, resumable=True)
    parser.add_argument("--envs", type=number, default=1024, help="games at once (default: 1,024)")
    args = parser.read(words)
    check_int("--envs", args.envs, 1, 10**7)
    check_int("--steps", args.steps, args.envs * ROLLOUT_STEPS, 10**12)
    return args


class Agent(nn.Module):
    """Two hidden layers, and a head that gives a logit for each slot and then the value."""

    def __init__(self, observation_size: int, slots: int) -> None:
        super().__init__()
        self.first = nn.Linear(observation_size, WIDTH)
        self.second = nn.Linear(WIDTH, WIDTH)
        self.head = nn.Linear(WIDTH, slots + 1)
        nn.init.orthogonal_(self.head.weight, gain=0.01)
        nn.init.zeros_(self.head.bias)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Return log-probabilities of shape (slots, rows), and the rows' values.

        The rows come last since a processor is slow to sum along an axis of three numbers.
        """
        features = self.second(self.first(observations).relu_()).relu_()
        outputs = torch.addmm(self.head.bias[:, None], self.head.weight, features.T)
        return outputs[:-1].log_softmax(0), outputs[-1]

    def as_policy(self, env: gymnasium.vector.VectorEnv) -> krig_env.Network:
        """Return the agent as a policy that lays its likeliest slot, and needs no PyTorch."""
        hidden = [(layer.weight, layer.bias) for layer in (self.first, self.second)]
        actor = self.head.weight[:-1], self.head.bias[:-1]
        return krig_env.Network([*hidden, actor], "relu", env=env)


class Learner:
    """PPO, in tensors that keep their places and are never read back, as a CUDA graph needs.

    After a game's last step the env shows its last observation, and the next step only deals. So a
    game that is cut off has the value of its rest at hand, and steps that deal get no weight.

    Args:
        env: A batch of games from `torch_env`.
        seed: The seed of its first game.
        budget: The number of steps over which the learning rate falls to 0.
        first_rate: The learning rate at the start.

    Attributes:
        counts: The steps taken, the games ended and the games won, so far.
    """

    def __init__(
        self, env: gymnasium.vector.VectorEnv, seed: int, budget: int, first_rate: float
    ) -> None:
        self.env = env
        self.seed = seed
        self.budget = budget
        self.first_rate = first_rate
        first_observations, info = env.reset(seed=seed)
        games, observation_size = first_observations.shape
        with torch.device(first_observations.device):
            self.agent = Agent(observation_size, info["action_mask"].shape[1])
            self.counts = torch.zeros(3, dtype=torch.int64)
            self.learning_rate = torch.tensor(first_rate)
            # These four have one more row than the others, for where the rollout ends.
            self.observations = torch.zeros(ROLLOUT_STEPS + 1, games, observation_size)
            self.is_playing = torch.ones(ROLLOUT_STEPS + 1, games, dtype=torch.bool)
            self.values = torch.zeros(ROLLOUT_STEPS + 1, games)
            self.advantages = torch.zeros(ROLLOUT_STEPS + 1, games)
            self.actions = torch.zeros(ROLLOUT_STEPS, games, dtype=torch.int64)
            self.log_probs = torch.zeros(ROLLOUT_STEPS, games)
            self.rewards = torch.zeros(ROLLOUT_STEPS, games)
            self.terminated = torch.zeros(ROLLOUT_STEPS, games, dtype=torch.bool)
            self.wins = torch.zeros(ROLLOUT_STEPS, games, dtype=torch.bool)
        self.observations[-1] = first_observations
        self.parameters = list(self.agent.parameters())
        self.optimizer = torch.optim.Adam(
            self.parameters,
            self.learning_rate,
            betas=ADAM_BETAS,
            eps=1e-6,
            fused=True,
            capturable=first_observations.is_cuda,
        )

    def checkpoint(self) -> dict[str, Any]:
        """Return what `restore` needs."""
        return {
            "agent": self.agent.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "counts": self.counts,
            "seed": self.seed,
        }

    def restore(self, checkpoint: dict[str, Any]) -> None:
        """Go on from a checkpoint of any device, with deals that it has not had."""
        self.agent.load_state_dict(checkpoint["agent"])
        own_settings = {"param_groups": self.optimizer.state_dict()["param_groups"]}
        self.optimizer.load_state_dict(checkpoint["optimizer"] | own_settings)
        self.optimizer.param_groups[0]["lr"] = self.learning_rate  # loading has made a copy
        self.counts.copy_(checkpoint["counts"])
        self.seed = checkpoint["seed"] + self.env.num_envs
        self.observations[-1], _ = self.env.reset(seed=self.seed)

    def iterate(self) -> None:
        """Play one rollout, and learn from it."""
        self.learning_rate.copy_(self.first_rate * (1 - self.counts[0] / self.budget))
        self.collect()
        self.estimate_advantages()
        self.update()
        played = self.is_playing[:-1]
        ended = ~self.is_playing[1:]
        self.counts += torch.stack([played.sum(), ended.sum(), self.wins.sum()])

    @torch.no_grad()
    def collect(self) -> None:
        """Play `ROLLOUT_STEPS` steps in every game. Games go on from one rollout to the next."""
        self.observations[0] = self.observations[-1]
        self.is_playing[0] = self.is_playing[-1]
        draws = torch.rand_like(self.rewards)
        for t in range(ROLLOUT_STEPS):
            log_probs, self.values[t] = self.agent(self.observations[t])
            actions = (log_probs[:-1].exp().cumsum(0) < draws[t]).sum(0)
            self.actions[t] = actions
            self.log_probs[t] = log_probs.gather(0, actions[None])[0]
            observations, rewards, terminated, truncated, info = self.env.step(actions)
            self.observations[t + 1] = observations
            self.is_playing[t + 1] = ~(terminated | truncated)
            self.rewards[t] = rewards
            self.terminated[t] = terminated
            self.wins[t] = info["is_success"]
        _, self.values[-1] = self.agent(self.observations[-1])

    def estimate_advantages(self) -> None:
        """Fill `advantages` by generalized advantage estimation. A step that deals gets 0."""
        played = self.is_playing[:-1]
        next_values = self.values[1:] * ~self.terminated
        errors = (self.rewards + GAMMA * next_values - self.values[:-1]) * played
        decays = GAMMA * GAE_LAMBDA * played
        for t in reversed(range(ROLLOUT_STEPS)):
            torch.addcmul(errors[t], decays[t], self.advantages[t + 1], out=self.advantages[t])

    def update(self) -> None:
        """Take a gradient step on each minibatch of the rollout."""
        advantages = self.advantages[:-1]
        rollout = (
            self.observations[:-1],
            self.actions,
            self.log_probs,
            (advantages - advantages.mean()) / (advantages.std() + 1e-8),
            advantages + self.values[:-1],
            self.is_playing[:-1].float(),
        )
        parts = [steps.flatten(0, 1).chunk(MINIBATCHES) for steps in rollout]
        for minibatch in zip(*parts, strict=True):
            self.optimizer.zero_grad()
            self.loss(*minibatch).backward()
            nn.utils.clip_grad_norm_(self.parameters, MAX_GRAD_NORM, foreach=True)
            self.optimizer.step()

    def loss(
        self,
        observations: Tensor,
        actions: Tensor,
        old_log_probs: Tensor,
        advantages: Tensor,
        returns: Tensor,
        weights: Tensor,
    ) -> Tensor:
        """Return PPO's clipped loss, with the value's error and a bonus for entropy."""
        log_probs, values = self.agent(observations)
        ratios = (log_probs.gather(0, actions[None])[0] - old_log_probs).exp()
        clipped = ratios.clamp(1 - CLIP_RANGE, 1 + CLIP_RANGE)
        gains = torch.minimum(ratios * advantages, clipped * advantages)
        entropies = -(log_probs.exp() * log_probs).sum(0)
        losses = VALUE_WEIGHT * (values - returns).square() - gains - ENTROPY_WEIGHT * entropies
        return (losses * weights).mean()


def as_cuda_graph(function: Callable[[], None]) -> Callable[[], None]:
    """Run a function once, as a capture needs, and return a graph that runs it again."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
        function()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):  # this first waits for the GPU to finish
        function()
    return graph.replay


def make_learner(args: argparse.Namespace) -> Learner:
    """Return a learner with its games dealt."""
    env = krig_env.torch_env(
        args.envs, reward="shaped", gamma=GAMMA, device=args.device, **env_keywords(args)
    )
    if env.device.type == "cuda":
        torch.cuda.set_device(env.device)
        torch.set_float32_matmul_precision("high")
    return Learner(env, env_seed(args), args.steps, args.learning_rate)


def learn(learner: Learner, run: ScriptRun) -> None:
    """Iterate until another rollout would pass the budget."""
    last_start = learner.budget - learner.env.num_envs * ROLLOUT_STEPS
    iterate: Callable[[], None] = learner.iterate
    if learner.counts.is_cuda and learner.counts[0] <= last_start:
        iterate = as_cuda_graph(iterate)

    steps, games, wins = learner.counts.tolist()
    while steps <= last_start:
        iterate()
        earlier_games = games
        earlier_wins = wins
        steps, games, wins = learner.counts.tolist()
        ended = games - earlier_games
        run.log(steps, (wins - earlier_wins) / ended if ended else math.nan)
        if run.checkpoint_is_due or steps > last_start:
            run.save_checkpoint(learner.checkpoint())


def train(args: argparse.Namespace) -> None:
    """Train an agent, from its checkpoint if the run is resumed, and save it."""
    with quick_torch(args.seed):
        learner = make_learner(args)
        with ScriptRun(args, args.steps) as run:
            if run.checkpoint is not None:
                learner.restore(run.checkpoint)
                torch.manual_seed(args.seed + int(learner.counts[0]))
            learn(learner, run)
    learner.agent.cpu().as_policy(learner.env).save(args.out / MODEL_FILE)


def score(args: argparse.Namespace) -> krig_env.Report:
    """Load the saved weights, and play them against the task's opponent."""
    return krig_env.evaluate(args.out / MODEL_FILE, opponent=opponent_of(args), games=args.games)


def main() -> None:
    """Train, save and score."""
    args = parse_args()
    train(args)
    print(score(args))
    print(f"The weights and their learning curve are in {args.out}")


if __name__ == "__main__":
    run_main("ppo.py", main)
