"""Replies: policies that are made to beat one policy, by a search or by a training."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from krig_env.core.rules import Rules
from krig_env.engine import WORTH_POWER, ObservationSpec, PythonPolicy, width
from krig_env.engine.observations.global_state import global_state_width
from krig_env.networks.logit_policy import Setting
from krig_env.networks.network import Network
from krig_env.policies.contract import Policy, player_for
from krig_env.policies.names import champion_for
from krig_env.policies.search import Search
from krig_env.trainers.config import CHOOSE, TrainConfig
from krig_env.trainers.learner import Learner

WORLDS = 128
WARM_UP = 0.5  # steps of self-play for each step of a reply that cannot start as the champion
LOOKAHEAD = TrainConfig(
    lookahead=True, learning_rate=0.001, ent_coef=0, magnet=0.002, magnet_lag=50
)
PPO = TrainConfig(steps=12_000_000, n_envs=1024, batch_size=2048, n_epochs=1, learning_rate=0.0005)
Progress = Callable[[str, int, int], None]


def why_no_search(player: str | PythonPolicy, rules: Rules) -> str:
    if rules.players > 2:
        return "it takes two seats"
    if rules.slots == 1:
        return "there is nothing to choose without variant choose and hand over 1"
    return "a world holds no policy's state" if getattr(player, "state_size", 0) else ""


def critic_for(player: str | PythonPolicy, rules: Rules) -> Network:
    """The champion; or else the policy, if it has a critic; or else one that counts high cards."""
    own = getattr(player, "function", None)
    own = getattr(own, "network", own)
    if best := champion_for(rules) or (isinstance(own, Network) and own.seeing_critic and own):
        return best
    ranks, weights = rules.all_ranks, np.zeros((1, global_state_width(rules)))
    worths = np.arange(1, ranks + 1.0) ** WORTH_POWER
    weights[0, :ranks], weights[0, 2 * ranks : 3 * ranks] = np.outer(
        [1, 0.5], worths / worths.sum()
    )
    idle, setting = (
        np.zeros((rules.slots, width(rules, "table"))),
        Setting(rules, ObservationSpec("table", True)),
    )
    return Network([(idle, None)], "relu", setting, seeing_critic=[(weights, None)])


def searching(critic: Network, policy: Policy) -> Search:
    """The champion's critic has learned both seats' sides, and the mean of the two errs less."""
    both = critic.source == "champion"
    return Search(critic, against=policy, worlds=WORLDS // (1 + both), both_sides=both)


def reply_config(policy: Policy, rules: Rules) -> TrainConfig:
    """Lookahead beats PPO in the champion's game, and elsewhere as the critic of a search."""
    start, searches = champion_for(rules), not why_no_search(player_for(policy, rules), rules)
    ahead = searches or (start and rules.players == 2)
    how = replace(LOOKAHEAD if ahead else PPO, opponent=policy, rules=rules)
    if how.lookahead:  # in a small deck a step decides more, and the actor would settle too soon
        scale = max(CHOOSE.deck_size / rules.deck_size, 1)
        how = replace(how, learning_rate=how.learning_rate * scale, magnet=how.magnet * scale**1.5)
    return replace(how, start=start, observation=start.observation) if start else how


def train_reply(config: TrainConfig, progress: Progress) -> Network:
    """A reply must start with a trained actor and critic, or it would call a policy unbeatable."""

    def learned(config: TrainConfig) -> Network:
        training = Learner(config)
        training.learn(lambda _: progress("step", min(training.steps, config.steps), config.steps))
        return training.policy

    if config.start is None:
        same = {name: getattr(config, name) for name in ("rules", "seed", "lookahead")}
        same |= {"ent_coef": config.magnet} if config.lookahead else {}
        warm = TrainConfig(opponent="self", steps=max(1, int(WARM_UP * config.steps)), **same)
        config = replace(config, start=learned(warm))
    return learned(config)
