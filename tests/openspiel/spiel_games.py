"""What the tests of the OpenSpiel game share. Importing it skips them if OpenSpiel is missing."""

import importlib
from dataclasses import asdict

import pytest

from krig_env import Rules

pyspiel = pytest.importorskip("pyspiel")
openspiel = importlib.import_module("krig_env.openspiel")  # registers the game

SMALL = Rules(ranks=3, suits=2, variant="choose", max_rounds=3)


def load(rules):
    return pyspiel.load_game("python_krig", asdict(rules))


def load_turn_based(rules):
    return pyspiel.load_game_as_turn_based("python_krig", asdict(rules))


def dealt(game, piles):
    """Return the state in which chance has dealt these piles."""
    state = game.new_initial_state()
    for pile in piles:
        for card in pile:
            state.apply_action(card)
    return state


def dealt_at_random(game, rng):
    state = game.new_initial_state()
    while state.is_chance_node():
        state.apply_action(rng.choice(state.legal_actions()))
    return state
