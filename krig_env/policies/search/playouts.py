"""Playouts, or rollouts: worlds that one player plays to the end from every seat.

Each seat samples with its world's own random numbers. So the copies of a world that begin with
different slots share their luck for as long as they can, and no result depends on the batch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from krig_env.engine import PLAYING, Games, stepping_variant
from krig_env.engine.compiler import Bools, Floats, Ints, Kernel, Records
from krig_env.engine.flow import advance
from krig_env.engine.game.state import FROM_PYTHON, AllBeliefs, Game, has, players, read_params
from krig_env.engine.scripted.policies import SCRIPTED_POLICIES, choose
from krig_env.policies import asking
from krig_env.policies.player import Player
from krig_env.policies.seating import Seating


class Playouts(NamedTuple):
    """How some worlds ended.

    Attributes:
        scores: (worlds, slots): the seat's share of the game's one point after each first slot.
        layers: How many layers were laid in all, as a measure of the work.
    """

    scores: Floats
    layers: int


def play_out(worlds: Games, player: Player, seat: int, slots: int, horizon: int) -> Playouts:
    """Lay each of a seat's slots in a copy of each world, and let one player finish the games.

    Args:
        worlds: Worlds of one position, which do not change.
        player: It plays every seat. It must neither search nor have state.
        seat: The seat whose first card is given, and whose score counts.
        slots: How many of its slots to try. They are in the order that the player is shown.
        horizon: A game that has not ended after so many layers is scored as if it were capped.

    Returns:
        The scores, and the work.
    """
    games = _copies(worlds, slots)
    rows = np.arange(len(games))
    renumber_layers(games)
    first_layers = games.read("layers")
    last_layers = first_layers + horizon
    if player.scripted:
        number = SCRIPTED_POLICIES[player.scripted].number
        seating = Seating(games)
        seating.assign([None if one == seat else player for one in range(games.rules.players)])
    else:
        number = FROM_PYTHON
        let_others_choose(games, player, seat)
    asking.set_answer(games, seat, rows, rows % slots, player.obs_spec.sort_hand)

    variant = stepping_variant(games)
    while len(rows):
        is_choosing = np.zeros((len(rows), games.rules.players), bool)
        play_to_choice(*games.arrays, rows, seat, number, last_layers, is_choosing, variant=variant)
        goes_on = is_choosing.any(axis=1)
        rows = rows[goes_on]
        if not player.scripted:
            _let_choose(games, player, rows, is_choosing[goes_on])
    layers = int((games.read("layers") - first_layers).sum())
    return Playouts(scores_of(games)[:, seat].reshape(-1, slots), layers)


def renumber_layers(games: Games) -> None:
    """Let each game count its layers on from a number of its own, drawn from its policy key.

    `counter` draws its guesses from the layer's number. Where no shuffle is left to come, all
    worlds would so take one course, and promise its end for certain. But the real game leaves that
    course as soon as an opponent remembers a card that it has forgotten in the worlds.
    """
    games.state["layers"] += (games.state["policy_key"] >> 40).astype(np.int64)


def scores_of(games: Games) -> Floats:
    """Return each seat's score, (games, seats): the seats that are still in share one point."""
    is_in = (games.read("alive")[:, None] >> np.arange(games.rules.players)) & 1
    return is_in / is_in.sum(axis=1, keepdims=True)


def let_others_choose(games: Games, policy: Player, seat: int) -> None:
    """Set the slots of every seat but one, in all games, as a policy chooses them."""
    seats = np.arange(games.rules.players)
    lays = (games.state["laying"][:, None] >> seats) & 1 == 1
    is_choosing = lays & (games.state["hand"][:, seats] > 1) & (seats != seat)
    _let_choose(games, policy, np.arange(len(games)), is_choosing)


def _copies(worlds: Games, each: int) -> Games:
    """Return `each` copies of every world, in which no spectator takes time to remember."""
    contents = worlds.contents(np.arange(len(worlds)).repeat(each))
    every_seat = 2**worlds.rules.players - 1
    return Games(worlds.rules, contents=contents._replace(remembering=every_seat))


def _let_choose(games: Games, policy: Player, rows: Ints, is_choosing: Bools) -> None:
    """Set the slots of the seats that `is_choosing` marks in `rows`, by one call of a policy."""
    rows_of = {seat: rows[marks] for seat, marks in enumerate(is_choosing.T) if marks.any()}
    if not rows_of:
        return
    answers = asking.ask_seats(games, policy, rows_of)
    for (seat, seats_rows), answer in zip(rows_of.items(), answers, strict=True):
        asking.set_answer(games, seat, seats_rows, answer, policy.obs_spec.sort_hand)


@Kernel
def play_to_choice(
    games: Sequence[Game],
    packed: Records,
    beliefs: AllBeliefs,
    rows: Ints,
    seat: int,
    policy: int,
    last_layers: Ints,
    is_choosing: Bools,
) -> None:
    """Lay a layer in each of `rows`, and play on with `policy` in every seat.

    A game stops when it is over for `seat`, at its last layer, or when Python must choose for
    the seats that are then marked in `is_choosing`.
    """
    params = read_params(packed)
    for k in range(len(rows)):
        game = games[rows[k]]
        waits = False
        while not waits:
            choose(game, params, beliefs[rows[k]])
            advance(game, params, beliefs[rows[k]])
            is_over = game.end != PLAYING or not has(game.alive, seat)
            if is_over or game.layers >= last_layers[rows[k]]:
                break
            for one in range(players(game, params)):
                game.policy[one] = policy
                if policy == FROM_PYTHON and has(game.laying, one) and game.hand[one] > 1:
                    is_choosing[k, one] = True
                    waits = True
