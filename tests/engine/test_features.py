"""A kernel holds what its env needs, and no more."""

import json
import os
import threading

import gymnasium as gym
import numpy as np
import pytest
from helpers import python

from krig_env import Rules
from krig_env.engine import Games, Stepper
from krig_env.engine.game.state import FROM_PYTHON
from krig_env.engine.step import step_games
from krig_env.policies.players import player_for
from krig_env.policies.seating import Seating

LIST_COMPILED = """
import json, gymnasium
from krig_env.engine.compiler import parts

compiled, compile_function = [], parts.compile_function

def noting(function, *arguments, **options):
    compiled.append(function.__name__)
    return compile_function(function, *arguments, **options)

parts.compile_function = noting
stages = []
classic = gymnasium.make("krig_env:Krig-v0")
classic.reset(seed=0)
classic.step(0)
stages.append(list(compiled))
env = gymnasium.make("KrigChoose-v0", pickup="seat", opponent="highest")
env.reset(seed=0)
env.step(0)
env.set_opponent("saver")
env.step(0)
stages.append(list(compiled))
print(json.dumps(stages))
"""
NEVER_NEEDED = {
    "plan",
    "striker",
    "write_odds",
    "write_full",
    "track_layer",
    "high_first",
    "potential",
}


def test_a_first_step_compiles_only_what_its_env_uses(tmp_path):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "KRIG_QUIET": ""}
    done = python("-W", "ignore", "-c", LIST_COMPILED, env=variables)
    classic, both = map(set, json.loads(done.stdout))
    used_by_the_second = {"take_from_hand", "seat", "highest", "saver"}
    assert {"lay", "judge", "write_table"} <= classic
    assert not classic & used_by_the_second
    assert used_by_the_second <= both
    assert not both & NEVER_NEEDED
    assert "compiling step_games (observation table)" in done.stderr


def test_other_numbers_in_the_rules_compile_nothing_more():
    counts = []
    for numbers in ({}, {"face_down": 3, "hand": 5, "ranks": 7, "max_rounds": 9}):
        games = Games(Rules(variant="choose", **numbers), agents=range(2))
        games.start(0, 0)
        Stepper(games).step(np.zeros((1, 2), int))
        counts.append(len(step_games.results))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("name", ["Krig-v0", "KrigChoose-v0", "KrigMemoryEasy-v0"])
def test_an_env_that_shows_no_memory_keeps_none(name):
    env = gym.make(name)
    env.reset(seed=0)
    env.step(env.suggest("striker"))
    assert env.core.games.beliefs is None


def test_a_policy_is_not_seated_while_a_kernel_without_it_is_running():
    games = Games(Rules(variant="choose"), 4, agents=range(1))
    seating = Seating(games)
    other_thread = threading.Thread(target=seating.assign, args=([player_for("striker")],))
    with games.lock:  # as in a step
        other_thread.start()
        other_thread.join(0.2)
        assert (games.state["policy"] == FROM_PYTHON).all()
    other_thread.join()
    assert (games.state["policy"][:, 1] != FROM_PYTHON).all()
