"""Replies: approximate best responses to one policy, made by a search or by a training."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from krig_env.core.checks import check_int, require, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import WORTH_POWER, ObservationSpec, width
from krig_env.engine.observations.global_state import global_state_width
from krig_env.evaluation.match import Match, matches
from krig_env.policies.contract import Policy, name_of
from krig_env.policies.names import Search, champion_names, resolve
from krig_env.policies.networks.logit_policy import Setting
from krig_env.policies.networks.network import Network
from krig_env.policies.player import Player
from krig_env.policies.players import player_for

WORLDS = 128  # that a search values for each choice
TRIAL_SHARE = 0.25  # of a search's games are played on other deals first, to choose its critic
MAX_STEPS = 10**12
OWN_CRITIC = "the policy's own"
TRAINING_SEEDS = 2**31  # how many a training can have

Exploit: TypeAlias = bool | Literal["search"] | None
Progress: TypeAlias = Callable[[str, int, int], None]
"""Gets a unit ("game" or "step"), how many are done, and how many there are in all."""


def wanted_replies(exploit: object, steps: int | None, critic: object) -> tuple[str, ...]:
    """Read the arguments of `evaluate` that ask for replies.

    Args:
        exploit: True, False, "search" or None.
        steps: The length of a reply's training. Giving it asks for one, unless `exploit` is False.
        critic: A critic to search with. Giving it asks for a search, likewise.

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
    return () if exploit is None and critic is None else ("search",)


class Replies(NamedTuple):
    """What came of the replies to a policy.

    Attributes:
        matches: The match of each reply, by its name.
        critic: Whose critic the reply that searches has asked, or None if none searched.
    """

    matches: dict[str, Match]
    critic: str | None


@dataclass(frozen=True)
class ReplyPlan:
    """The replies to make against one policy. `plan_replies` builds it.

    Attributes:
        player: The policy that is to be beaten.
        seed: Names the deals on which the replies are scored.
        searches: The searches to choose one from, besides that with a trained reply's critic.
        trains: Whether a reply is trained.
        steps: The length of its training, or None for the default.
    """

    player: Player
    seed: int
    searches: list[Search]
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
    ) -> Replies:
        """Make the replies, and play each against the policy.

        Args:
            games: The games of the trained reply.
            search_games: The games of the reply that searches.
            workers: As in `simulate`.
            executor: As in `simulate`.
            progress: Follows both the training and the games.

        Returns:
            Their matches. Of several searches, the one that does best on other deals is played.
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
            trained.source = "the trained reply"
        results = {}
        critic = None
        if self.searches:
            searches = self.searches.copy()
            if trained is not None:
                searches.append(search_with(trained, self.player, both_sides=False))
            search = max(searches, key=trial_score) if len(searches) > 1 else searches[0]
            results["search"] = against_policy(search, search_games, self.seed)
            critic = _whose_critic(search.network, self.player)
        if trained is not None:
            results["trained"] = against_policy(trained, games, self.seed)
        return Replies(results, critic)


def plan_replies(
    player: Player, seed: int, exploit: Exploit, steps: int | None, critic: Policy | None
) -> ReplyPlan:
    """Decide which replies to make, and refuse what cannot be done before any game is played.

    Args:
        player: The policy that is to be beaten.
        seed: Names the deals on which the replies will be scored.
        exploit: As in `evaluate`.
        steps: The `exploit_steps` of `evaluate`.
        critic: As in `evaluate`.

    Returns:
        The plan, which is empty if no reply was asked for.

    Raises:
        KrigValueError: If a search alone is asked for where none applies.
    """
    wanted = wanted_replies(exploit, steps, critic)
    obstacle = why_no_search(player)
    if obstacle and wanted and (critic is not None or "trained" not in wanted):
        advice = "--exploit trains one" if critic is None else "leave out --critic"
        raise KrigValueError(f"no reply can search here, as {obstacle}: {advice}")

    trains = "trained" in wanted
    if trains:
        if player.rules.slots == 1:
            raise KrigValueError("there is nothing to learn without variant choose and hand over 1")
        require("stable_baselines3", "train")
    searches = _searches(player, critic) if "search" in wanted and not obstacle else []
    return ReplyPlan(player, seed, searches, trains, steps)


def _searches(player: Player, critic: Policy | None) -> list[Search]:
    """Return the replies that search without any training.

    They ask the critic of each champion of these rules. Without one they ask the policy's own, or
    else one that counts high cards.

    A critic from self-play, as a champion's is, errs less when it is asked from both seats' sides.
    A file does not say how its critic was trained, so a user's is tried in both ways.
    """
    champions = [resolve(name, player.rules) for name in champion_names(player.rules)]
    searches = [search_with(champion, player, both_sides=True) for champion in champions]
    if not champions:
        usual = _own_critic(player) or _high_card_counter(player.rules)
        searches.append(search_with(usual, player, both_sides=False))
    if critic is not None:
        given = resolve(critic, player.rules)
        searches += [search_with(given, player, both_sides) for both_sides in (False, True)]
        given.check_rules(player.rules)
    return searches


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


def _own_critic(player: Player) -> Network | None:
    """Return a policy's own network, or the one that it searches with, if that has a critic."""
    own = player.function
    if isinstance(own, Search):
        own = own.network
    return own if isinstance(own, Network) and own.seeing_critic else None


def _whose_critic(network: Network, player: Player) -> str:
    own = _own_critic(player)
    if own is not None and len(own.seeing_critic) == len(network.seeing_critic):
        layers = zip(own.seeing_critic, network.seeing_critic, strict=True)
        if all(np.array_equal(first, second) for (first, _), (second, _) in layers):
            return OWN_CRITIC
    return f"that of {name_of(network)}"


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
    network = Network([(actor, None)], "relu", setting, seeing_critic=[(critic, None)])
    network.source = "a count of high cards"
    return network


def search_with(critic: Network, player: Player, both_sides: bool) -> Search:
    """Build a reply that searches.

    Args:
        critic: The network whose privileged critic values the worlds.
        player: The policy that is to be beaten.
        both_sides: Whether it values half as many worlds, each from both seats' sides.

    Returns:
        The search.
    """
    worlds = WORLDS // 2 if both_sides else WORLDS
    return Search(critic, against=player, worlds=worlds, both_sides=both_sides)
