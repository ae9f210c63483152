"""The Python side of `finish.py`: whole games between scripts, and how games have ended."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from krig_env.engine import finish
from krig_env.engine.finish import OUTCOME
from krig_env.engine.games import Games
from krig_env.engine.setup import WORDS, is_usual
from krig_env.engine.state import Bools, Records
from krig_env.rules import Rules

__all__ = ["OUTCOME", "outcomes_of", "play_orders", "play_series"]


def play_series(
    games: Games, seed: int, first: int, count: int, stop: Bools, *, long: bool = False
) -> Records:
    """The outcomes of `count` games from number `first`, or of those done when `stop[0]` is set.

    `games` has three games, and the last one played stays in row 0. In a `long` series it pays to
    compile any rules as constants.
    """
    outcomes = np.empty(count, OUTCOME)
    games._state["seed"], games._state["number"] = seed, first
    fixed = WORDS if long or is_usual(games.rules) else ()
    return outcomes[: finish.play_games(*games._arrays, outcomes, stop, fixed=fixed)]


def play_orders(rules: Rules, deal: Sequence[Sequence[int]]) -> Records:
    """The outcomes of every order of a deal's cards, in piles of those sizes."""
    games, stop = Games(rules, 3, deal=[[*pile] for pile in deal]), np.zeros(1, bool)
    orders = [*permutations(card for pile in deal for card in pile)]
    outcomes, dealt = np.empty((len(orders), 1), OUTCOME), games._setup["deal"][0, : len(orders[0])]
    play = finish.play_games.unchecked(*games._arrays, outcomes[0], stop)
    for outcome, dealt[:] in zip(outcomes, orders, strict=True):
        play(*games._arrays, outcome, stop)
    return outcomes[:, 0]


def outcomes_of(games: Games) -> Records:
    """How each game stands."""
    finish.report(games._state, games._setup, None, outcomes := np.empty(len(games), OUTCOME))
    return outcomes
