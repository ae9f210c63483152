"""Replies: approximate best responses to one policy, made by a search or by a training."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from krig_env.core.checks import check_int, require, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import WORTH_POWER, ObservationSpec, width
from krig_env.engine.observations.global_state import global_state_width
from krig_env.evaluation.match import Match, matches
from krig_env.policies.names import Search, champion_for
from krig_env.policies.networks.logit_policy import Setting
from krig_env.policies.networks.network import Network
from krig_env.policies.player import Player
from krig_env.policies.players import player_for

WORLDS = 128  # that a search values for each choice
TRIAL_SHARE = 0.25  # of a search's games are played on other deals first, to choose its critic
MAX_STEPS = 10**12
TRAINING_SEEDS = 2**31  # how many a training can have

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
        player: The policy that is to be beaten.
        seed: Names the deals on which the replies are scored.
        searches: Whether one reply searches.
        trains: Whether one is trained.
        steps: The length of its training, or None for the default.
    """

    player: Player
    seed: int
    searches: bool
    trains: bool
    steps: int | None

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

        def against_policy(reply: Search | Network, games: int, seed: int) -> Match:
            rules = self.player.rules
            pairs = [(player_for(reply, rules), self.player)]
            games_done = partial(progress, "game")
            [played] = matches(rules, pairs, games, seed, workers, executor, games_done)
            return played.match

        def trial_score(reply: Search | Network) -> float:
            trial_games = math.ceil(TRIAL_SHARE * search_games)
            return against_policy(reply, trial_games, _other_seed(self.seed)).score

        trained = None
        if self.trains:
            from krig_env.training.replies import train_reply  # late, since a training is scored

            trained = train_reply(self.player, _other_seed(self.seed), self.steps, progress)
        results = {}
        if self.searches:
            search = self.first_search()
            if trained is not None:
                search = max(search, search_with(trained, self.player), key=trial_score)
            results["search"] = against_policy(search, search_games, self.seed)
        if trained is not None:
            results["trained"] = against_policy(trained, games, self.seed)
        return results

    def first_search(self) -> Search:
        """Return the reply that searches, with the best critic that needs no training."""
        critic = critic_for(self.player)
        return search_with(critic, self.player)


def plan_replies(player: Player, seed: int, exploit: Exploit, steps: int | None) -> ReplyPlan:
    """Decide which replies to make, and refuse what cannot be done before any game is played.

    Args:
        player: The policy that is to be beaten.
        seed: Names the deals on which the replies will be scored.
        exploit: As in `evaluate`.
        steps: The `exploit_steps` of `evaluate`.

    Returns:
        The plan, which is empty if no reply was asked for.

    Raises:
        KrigValueError: If a search alone is asked for where none applies.
    """
    wanted = wanted_replies(exploit, steps)
    obstacle = why_no_search(player)
    if obstacle and wanted == ("search",):
        raise KrigValueError(f"no reply can search here, as {obstacle}: --exploit trains one")

    trains = "trained" in wanted
    if trains:
        if player.rules.slots == 1:
            raise KrigValueError("there is nothing to learn without variant choose and hand over 1")
        require("stable_baselines3", "train")
    return ReplyPlan(player, seed, "search" in wanted and not obstacle, trains, steps)


def _other_seed(seed: int) -> int:
    """Return a seed for making a reply, so that it is scored on deals that it has not seen."""
    return (seed + 1) % TRAINING_SEEDS


def why_no_search(player: Player) -> str | None:
    """Say what keeps a reply from searching.

    Args:
        player: The policy that is to be beaten.

    Returns:
        The reason, or None if a search applies.
    """
    if player.rules.players > 2:
        return "it takes two seats"
    if player.rules.slots == 1:
        return "there is nothing to choose without variant choose and hand over 1"
    if player.state_size:
        return "a world holds no policy's state"
    return None


def critic_for(player: Player) -> Network:
    """Choose the network whose privileged critic values the worlds of a search.

    Args:
        player: The policy that is to be beaten.

    Returns:
        The champion of these rules; or else the policy's own network, if it has such a critic; or
        else a network whose critic counts high cards.
    """
    champion = champion_for(player.rules)
    if champion is not None:
        return champion
    own = player.function
    if isinstance(own, Search):
        own = own.network
    if isinstance(own, Network) and own.seeing_critic:
        return own
    return _high_card_counter(player.rules)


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


def search_with(critic: Network, player: Player) -> Search:
    """Build a reply that searches.

    Args:
        critic: The network whose privileged critic values the worlds.
        player: The policy that is to be beaten.

    Returns:
        The search. A champion's critic has learned both seats' sides, and the mean of the two errs
        less, so with that one it values half as many worlds from both sides.
    """
    if critic.source == "champion":
        return Search(critic, against=player, worlds=WORLDS // 2, both_sides=True)
    return Search(critic, against=player, worlds=WORLDS)
