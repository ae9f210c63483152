"""Compiles the kernels that many tests share, so that no two of pytest's workers compile the same.

Each of the engine's three layouts has its own machine code. Most of that work is on the parts,
which a process compiles once for all its kernels, so each layout goes to one worker.
"""

import gymnasium as gym

import krig_env
from krig_env import Rules

TWO_SEATS = Rules(variant="choose")
MORE_SEATS = Rules(variant="choose", players=3)
LARGE_DECK = Rules(variant="choose", suits=8)


def compile_share_of(worker):
    if worker == "gw0":
        play(TWO_SEATS)
        look_ahead(TWO_SEATS)
        play(LARGE_DECK)
    elif worker == "gw1":
        play(MORE_SEATS)
        look_ahead(MORE_SEATS)


def play(rules):
    for opponent in ("top", "counter"):  # without beliefs, and with them
        env = gym.make("KrigChoose-v0", rules=rules, opponent=opponent).unwrapped
        env.reset(seed=0)
        env.step(0)
        env.suggest("counter")
        krig_env.simulate(rules, games=1, seed=0, policies=opponent)


def look_ahead(rules):
    env = gym.make("KrigChoose-v1", rules=rules).unwrapped
    env.reset(seed=0)
    env.advise("champion")
