"""`resample`: determinizations for OpenSpiel's ISMCTS."""

import inspect
import random

import pyspiel
from open_spiel.python.algorithms.ismcts import ISMCTSBot

from krig_env.openspiel.state import Sampler


def resample(state: pyspiel.State, player: int, sampler: Sampler | None = None) -> pyspiel.State:
    """Draw a state that a seat cannot tell from this one, in the turn-based form of the game.

    Give this function to `ISMCTSBot.set_resampler`, since OpenSpiel's turn-based wrapper does not
    pass `resample_from_infostate` on.

    Args:
        state: A state of "python_krig" inside `turn_based_simultaneous_game`.
        player: The seat.
        sampler: Returns a random number from 0 up to 1. By default it draws from the `random_state`
            of the bot that calls, so that the bot's seed fixes its whole search. Without a bot it
            is Python's `random.random`.

    Returns:
        A new state of the same game. The slots that other seats have chosen in secret in this layer
        are drawn anew too.

    Examples:
        >>> import numpy as np
        >>> bot = ISMCTSBot(game, evaluator, 2, 100, random_state=np.random.RandomState(0))
        >>> bot.set_resampler(resample)
    """
    sampler = sampler or _callers_sampler()
    real = state.simultaneous_game_state()
    history = state.history()
    settled = len(real.history())  # the rest are choices in the layer that is not yet laid
    world = state.get_game().new_initial_state()
    for action in history[:settled]:
        world.apply_action(action)
    world.simultaneous_game_state().go_on_as(real.resample_from_infostate(player, sampler))
    for seat, slot in enumerate(history[settled:]):
        if seat == player:
            world.apply_action(slot)
        else:
            legal = world.legal_actions()
            world.apply_action(legal[int(sampler() * len(legal))])
    return world


def _callers_sampler() -> Sampler:
    """Return the generator of the nearest `ISMCTSBot` on the call stack.

    The bot hands its resampler a state and a seat, and no generator. One of our own would not know
    where a search begins, so two bots with one seed would get different worlds.
    """
    frame = inspect.currentframe()
    while frame is not None:
        caller = frame.f_locals.get("self")
        if isinstance(caller, ISMCTSBot):
            return caller.random_number
        frame = frame.f_back
    return random.random
