"""Replies: approximate best responses to one policy, made by a search or by a training."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from krig_env.core.checks import check_int, require, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import WORTH_POWER, ObservationSpec, PythonPolicy, width
from krig_env.engine.observations.global_state import global_state_width
from krig_env.evaluation.match import Match, matches
from krig_env.policies.contract import Policy
from krig_env.policies.names import Search, champion_for
from krig_env.policies.networks.logit_policy import Setting
from krig_env.policies.networks.network import Network
from krig_env.policies.players import player_for
from krig_env.training.config import CHOOSE, MAX_SEED, TrainConfig
from krig_env.training.learner import Learner

WORLDS = 128  # that a search values for each choice
TRIAL_SHARE = 0.25  # of a search's games are played on other deals first, to choose its critic
WARM_UP = 0.5  # steps of self-play for each step of a reply that cannot start as the champion
MAX_STEPS = 10**12
LOOKAHEAD = TrainConfig(
    steps=5_000_000, lookahead=True, learning_rate=0.001, ent_coef=0, magnet=0.002, magnet_lag=50
)
PPO = TrainConfig(steps=12_000_000, n_envs=1024, batch_size=2048, n_epochs=1, learning_rate=0.0005)

Exploit: TypeAlias = bool | Literal["search"] | None
Progress: TypeAlias = Callable[[str, int, int], None]
"""Gets a unit ("game" or "step"), how many are done, and how many there are in all."""


def wanted_replies(exploit: object, steps: int | None) -> tuple[str, ...]:
    """Read the arguments of `evaluate` that ask for replies.

    Args:
        exploit: True, False, "search" or None.
        steps: The length of a reply's training. Giving it asks for one, unless `exploit` is False.

    Returns:
        The names of the replies: none, "search", or "search" and "trained".
    """
    if steps is not None:
        check_int("exploit_steps", steps, 1, MAX_STEPS)
    if isinstance(exploit, bool | np.bool_):
        return ("search", "trained") if exploit else ()
    if exploit not in (None, "search"):
        raise KrigTypeError(f'exploit must be True, False or "search", not {short_repr(exploit)}')
    if steps is not None:
        return "search", "trained"
    return () if exploit is None else ("search",)


@dataclass(frozen=True)
class ReplyPlan:
    """The replies to make against one policy. `plan_replies` builds it.

    Attributes:
        policy: The policy that is to be beaten.
        rules: The rules of the games.
        seed: Names the deals on which the replies are scored.
        searches: Whether one reply searches.
        training: The settings of the reply that is trained, if there is one.
    """

    policy: Policy
    rules: Rules
    seed: int
    searches: bool
    training: TrainConfig | None

    def play(
        self,
        *,
        games: int,
        search_games: int,
        workers: int | None,
        executor: Executor | None,
        progress: Progress,
    ) -> dict[str, Match]:
        """Make the replies, and play each against the policy.

        Args:
            games: The games of the trained reply.
            search_games: The games of the reply that searches.
            workers: As in `simulate`.
            executor: As in `simulate`.
            progress: Follows both the training and the games.

        Returns:
            The match of each reply, by its name.
        """

        def against_policy(reply: Policy, games: int, seed: int) -> Match:
            pairs = [(reply, self.policy)]
            games_done = partial(progress, "game")
            [played] = matches(self.rules, pairs, games, seed, workers, executor, games_done)
            return played.match

        def trial_score(reply: Policy) -> float:
            trial_games = math.ceil(TRIAL_SHARE * search_games)
            return against_policy(reply, trial_games, _other_seed(self.seed)).score

        trained = None if self.training is None else train_reply(self.training, progress)
        results = {}
        if self.searches:
            search = self.first_search()
            if trained is not None:
                search = max(search, search_with(trained, self.policy), key=trial_score)
            results["search"] = against_policy(search, search_games, self.seed)
        if trained is not None:
            results["trained"] = against_policy(trained, games, self.seed)
        return results

    def first_search(self) -> Search:
        """Return the reply that searches, with the best critic that needs no training."""
        critic = critic_for(player_for(self.policy, self.rules), self.rules)
        return search_with(critic, self.policy)


def plan_replies(
    policy: Policy, rules: Rules, seed: int, exploit: Exploit, steps: int | None
) -> ReplyPlan:
    """Decide which replies to make, and refuse what cannot be done before any game is played.

    Args:
        policy: The policy that is to be beaten.
        rules: The rules of the games.
        seed: Names the deals on which the replies will be scored.
        exploit: As in `evaluate`.
        steps: The `exploit_steps` of `evaluate`.

    Returns:
        The plan, which is empty if no reply was asked for.

    Raises:
        KrigValueError: If a search alone is asked for where none applies.
    """
    wanted = wanted_replies(exploit, steps)
    obstacle = why_no_search(player_for(policy, rules), rules)
    if obstacle and wanted == ("search",):
        raise KrigValueError(f"no reply can search here, as {obstacle}: --exploit trains one")

    training = None
    if "trained" in wanted:
        training = reply_config(policy, rules)
        training = replace(training, seed=_other_seed(seed), steps=steps or training.steps)
        require("stable_baselines3", "train")
    searches = "search" in wanted and not obstacle
    return ReplyPlan(policy, rules, seed, searches, training)


def _other_seed(seed: int) -> int:
    """Return a seed for making a reply, so that it is scored on deals that it has not seen."""
    return (seed + 1) % (MAX_SEED + 1)


def why_no_search(player: str | PythonPolicy, rules: Rules) -> str | None:
    """Say what keeps a reply from searching.

    Args:
        player: The checked policy that is to be beaten.
        rules: The rules of the games.

    Returns:
        The reason, or None if a search applies.
    """
    if rules.players > 2:
        return "it takes two seats"
    if rules.slots == 1:
        return "there is nothing to choose without variant choose and hand over 1"
    if isinstance(player, PythonPolicy) and player.state_size:
        return "a world holds no policy's state"
    return None


def critic_for(player: str | PythonPolicy, rules: Rules) -> Network:
    """Choose the network whose privileged critic values the worlds of a search.

    Args:
        player: The checked policy that is to be beaten.
        rules: The rules of the games.

    Returns:
        The champion of these rules; or else the policy's own network, if it has such a critic; or
        else a network whose critic counts high cards.
    """
    champion = champion_for(rules)
    if champion is not None:
        return champion
    own = player.function if isinstance(player, PythonPolicy) else None
    if isinstance(own, Search):
        own = own.network
    if isinstance(own, Network) and own.seeing_critic:
        return own
    return _high_card_counter(rules)


def _high_card_counter(rules: Rules) -> Network:
    """Return a network with no skill as an actor, whose linear critic adds up the cards' worth."""
    ranks = rules.all_ranks
    worths = np.arange(1, ranks + 1.0) ** WORTH_POWER
    worths /= worths.sum()
    critic = np.zeros((1, global_state_width(rules)))
    critic[0, :ranks] = worths
    critic[0, 2 * ranks : 3 * ranks] = 0.5 * worths

    actor = np.zeros((rules.slots, width(rules, "table")))
    setting = Setting(rules, ObservationSpec("table", sort_hand=True))
    return Network([(actor, None)], "relu", setting, seeing_critic=[(critic, None)])


def search_with(critic: Network, policy: Policy) -> Search:
    """Build a reply that searches.

    Args:
        critic: The network whose privileged critic values the worlds.
        policy: The policy that is to be beaten.

    Returns:
        The search. A champion's critic has learned both seats' sides, and the mean of the two errs
        less, so with that one it values half as many worlds from both sides.
    """
    if critic.source == "champion":
        return Search(critic, against=policy, worlds=WORLDS // 2, both_sides=True)
    return Search(critic, against=policy, worlds=WORLDS)


def reply_config(policy: Policy, rules: Rules) -> TrainConfig:
    """Choose the settings of a trained reply.

    Lookahead beats PPO in a two-seat champion's game, and elsewhere as the critic of a search.

    Args:
        policy: The policy that is to be beaten.
        rules: The rules of the games.

    Returns:
        The settings. They start from the champion if these rules have one.
    """
    champion = champion_for(rules)
    can_search = why_no_search(player_for(policy, rules), rules) is None
    if can_search or (champion is not None and rules.players == 2):
        # In a small deck a step decides more, and the actor would settle too soon.
        scale = max(CHOOSE.deck_size / rules.deck_size, 1)
        config = replace(
            LOOKAHEAD,
            learning_rate=LOOKAHEAD.learning_rate * scale,
            magnet=LOOKAHEAD.magnet * scale**1.5,
        )
    else:
        config = PPO
    config = replace(config, opponent=policy, rules=rules)
    if champion is None:
        return config
    return replace(config, start=champion, observation=champion.observation)


def train_reply(config: TrainConfig, progress: Progress) -> Network:
    """Train a reply.

    From random weights it would stay so weak that it called a good policy unbeatable. So one that
    cannot start as the champion first plays itself for a while.

    Args:
        config: The settings, from `reply_config`.
        progress: Is told the steps that are done.

    Returns:
        The trained network.
    """
    if config.start is None:
        warm_up = TrainConfig(
            opponent="self",
            rules=config.rules,
            seed=config.seed,
            lookahead=config.lookahead,
            steps=max(1, int(WARM_UP * config.steps)),
        )
        if config.lookahead:
            warm_up = replace(warm_up, ent_coef=config.magnet)
        config = replace(config, start=_train(warm_up, progress))
    return _train(config, progress)


def _train(config: TrainConfig, progress: Progress) -> Network:
    learner = Learner(config)
    learner.learn(lambda _: progress("step", min(learner.steps, config.steps), config.steps))
    return learner.policy
