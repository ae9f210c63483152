"""Plays seeded games in many rules, and prints a trace of them. `test_plain_python.py` runs it."""

import json
import random
import sys
from dataclasses import asdict

import gymnasium as gym

import krig_env
from krig_env.core.pickups import PICKUPS
from krig_env.core.rules import REFILLS, SHORTS, WARS
from krig_env.engine import OBSERVATIONS, SCRIPTED_POLICIES

CASES = 36  # which meet every pickup, observation and scripted policy several times


def generated_rules(case, rng):
    return krig_env.Rules(
        players=rng.choice([2, 2, 3, 4]),
        ranks=rng.randint(2, 5),
        suits=rng.randint(2, 4),
        jokers=rng.choice([0, 0, 1]),
        face_down=rng.randint(0, 2),
        pickup=list(PICKUPS)[case % len(PICKUPS)],
        short=rng.choice(SHORTS),
        war=rng.choice(WARS),
        variant="classic" if case % 5 == 4 else "choose",
        hand=rng.randint(1, 4),
        refill=rng.choice(REFILLS),
        max_rounds=rng.choice([6, 30]),
    )


def trace(case):
    """Return all that an env and a whole game give: what must be exact, and the floats."""
    rng = random.Random(case)
    rules = generated_rules(case, rng)
    opponent = list(SCRIPTED_POLICIES)[case % len(SCRIPTED_POLICIES)]
    env = gym.make(
        "Krig-v0",
        **asdict(rules),
        opponent=opponent,
        observation=OBSERVATIONS[case % len(OBSERVATIONS)],
        sort_hand=rng.random() < 0.5,
        reward=rng.choice(["win", "shaped"]),
    )
    env.reset(seed=rng.getrandbits(64))
    exact = []
    floats = []
    for layer in range(25):
        if layer == 12:
            exact.append(env.suggest("counter"))
        if layer == 20:
            env.resample(case)
        observation, reward, terminated, truncated, info = env.step(rng.randrange(rules.slots))
        exact.append([repr(env.get_state()), terminated, truncated, info["action_mask"].tolist()])
        floats.append([observation.tolist(), reward])
        if terminated or truncated:
            env.reset()
    exact.append(asdict(krig_env.play(rules, seed=case, policies="saver")))
    return exact, floats


if __name__ == "__main__":
    json.dump([trace(case) for case in range(CASES)], sys.stdout)
