"""The memory of a policy with `state_size` that takes its seat in the middle of a game."""

import numpy as np

from krig_env.core.errors import KrigRuntimeError
from krig_env.engine import PLAYING, Floats, Games, Ints, Replay
from krig_env.policies import asking
from krig_env.policies.player import Player
from krig_env.policies.turn import Turn


def caught_up_state(player: Player, games: Games, seat: int, rows: Ints) -> Floats:
    """Return the state that a policy has after following some games from their deals.

    The games are played again in a batch of their own. The policy is asked in each layer, and then
    the slots that were really laid are laid, whatever it answers.

    Args:
        player: The policy.
        games: The real games, which stay as they are.
        seat: The seat that it takes.
        rows: The games that it takes it in.

    Returns:
        Its state for each of `rows`. That is zero in a world, which has no past.

    Raises:
        KrigRuntimeError: If a game has outgrown its log of slots, and cannot be played again.
    """
    state = np.zeros((len(rows), player.state_size), np.float32)
    if not player.state_size:
        return state
    is_under_way = (games.read("layers", rows) > 0) & (games.read("end", rows) == PLAYING)
    if any(games.history.has_outgrown_log(row) for row in rows[is_under_way]):
        raise KrigRuntimeError(
            "a policy with state_size must follow a game from its deal, but this game is too long "
            "to be played again: seat the policy just after a reset"
        )
    has_past = is_under_way & np.array([games.history.is_logged(row) for row in rows], bool)
    if has_past.any():
        state[has_past] = _state_after_replay(player, games, seat, rows[has_past])
    return state


def _state_after_replay(player: Player, games: Games, seat: int, rows: Ints) -> Floats:
    copies = Games(games.rules, len(games), deal=games.deal, shuffle=games.shuffle, keeps_log=False)
    asking.prepare(copies, player, seat)
    state = np.zeros((len(games), player.state_size), np.float32)
    for still_behind in Replay(games.history, rows, copies.arrays).layer_by_layer():
        their_state = state[still_behind]  # a copy, which the policy writes into
        asking.ask(player, Turn(copies, seat, still_behind, player.obs_spec), their_state)
        state[still_behind] = their_state
    return state[rows]
