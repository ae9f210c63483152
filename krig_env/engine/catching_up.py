"""The memory of a policy with `state_size` that takes its seat in the middle of a game."""

import numpy as np

from krig_env.core.errors import KrigRuntimeError
from krig_env.engine import asking
from krig_env.engine.asking import PositionMaker, Turn
from krig_env.engine.compiler import Floats, Ints
from krig_env.engine.game.state import PLAYING
from krig_env.engine.games import Games
from krig_env.engine.python_policy import PythonPolicy


def caught_up_state(
    policy: PythonPolicy, games: Games, seat: int, rows: Ints, make_position: PositionMaker | None
) -> Floats:
    """Return the state that a policy has after following some games from their deals.

    The games are played again in a batch of their own. The policy is asked in each layer, and then
    the slots that were really laid are laid, whatever it answers.

    Args:
        policy: The policy.
        games: The real games, which stay as they are.
        seat: The seat that it takes.
        rows: The games that it takes it in.
        make_position: Needed if it searches.

    Returns:
        Its state for each of `rows`. That is zero in a world, which has no past.

    Raises:
        KrigRuntimeError: If a game has outgrown its log of slots, and cannot be played again.
    """
    state = np.zeros((len(rows), policy.state_size), np.float32)
    if not policy.state_size:
        return state
    is_under_way = (games.read("layers", rows) > 0) & (games.read("end", rows) == PLAYING)
    if any(games.has_outgrown_log(row) for row in rows[is_under_way]):
        raise KrigRuntimeError(
            "a policy with state_size must follow a game from its deal, but this game is too long "
            "to be played again: seat the policy just after a reset"
        )
    has_past = is_under_way & np.array([games.is_logged(row) for row in rows], bool)
    if has_past.any():
        state[has_past] = _state_after_replay(policy, games, seat, rows[has_past], make_position)
    return state


def _state_after_replay(
    policy: PythonPolicy, games: Games, seat: int, rows: Ints, make_position: PositionMaker | None
) -> Floats:
    """Ask a policy in each layer of a replay, whose row i is the game in `rows[i]`."""
    replay = Games(games.rules, len(rows), deal=games.deal, shuffle=games.shuffle, keeps_log=False)
    asking.prepare(replay, policy, seat)
    for replay_row, row in enumerate(rows):
        seed, number, deal, shuffle = games.origin(row)
        replay.start(seed, number, np.array([replay_row]), deal, shuffle)

    slots = [games.slots_laid(row) for row in rows]
    layers = games.read("layers", rows)
    state = np.zeros((len(rows), policy.state_size), np.float32)
    for layer in range(layers.max()):
        still_behind = np.flatnonzero(layers > layer)
        turn = Turn(replay, seat, still_behind, policy.obs_spec)
        their_state = state[still_behind]  # a copy, which the policy writes into
        asking.ask(policy, turn, make_position, their_state)
        state[still_behind] = their_state
        for replay_row in still_behind.tolist():
            replay.lay_slots(slots[replay_row][layer : layer + 1], replay_row)
    return state
