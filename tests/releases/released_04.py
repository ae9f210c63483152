"""What release 0.4.0 added: the memory tasks, `get_state`, the short champion and own envs.

Running this file on commit 2e3d124 wrote `stored/released-0.4.npz`, and the run that the last cases
open. They must never be written again from later code.
"""

import contextlib
import shutil
from dataclasses import asdict
from functools import partial

import gymnasium as gym
import numpy as np
from pinning import CHOOSE, RULES, STORED, attributes, store_digests
from released_01 import vector
from released_03 import RESULT, SMALL, probabilities

import krig_env
from krig_env import Rules

RUN = STORED / "run-3-lookahead"
SHORT = CHOOSE | {"ranks": 6}
MEMORY_TASKS = ("KrigMemoryEasy-v0", "KrigMemoryMedium-v0", "KrigMemoryHard-v0")


def memory_task(env_id):
    env = gym.make(env_id, reward="shaped")
    rng = np.random.default_rng(0)
    yield env.spec.reward_threshold, asdict(env.unwrapped.rules), env.unwrapped.opponent
    yield env.reset(seed=3)
    for _ in range(300):
        result = env.step(rng.integers(3))
        yield result
        if result[2] or result[3]:
            yield env.reset()


def states(rules):
    env = gym.make("KrigChoose-v1", rules=Rules(**rules), opponent="counter").unwrapped
    env.reset(seed=4)
    for _ in range(60):
        yield asdict(env.get_state())
        _, _, terminated, truncated, _ = env.step(env.suggest("striker"))
        if terminated or truncated:
            env.reset()


def short_game(policy):
    result = krig_env.play(Rules(**SHORT, max_rounds=60), seed=10, policies=[policy, "counter"])
    yield attributes(result, RESULT)


def in_turn(_, masks, state):
    state += 1
    return state[:, 0].astype(int) % masks.sum(axis=1)


in_turn.observation = "table"
in_turn.state_size = 1


def taking_over():
    """Seat a policy with a state in games that are under way."""
    envs = gym.make_vec("KrigChoose-v0", 4, ranks=6)
    envs.reset(seed=5)
    for step in range(60):
        if step == 17:
            envs.unwrapped.set_opponent(in_turn, [1, 3])
        yield envs.step(np.full(4, step % 3))


def highest(observations):
    return observations[..., :3].argmax(axis=-1)


def own_score(make, **rules):
    def make_env(**keywords):
        return make(ranks=4, max_rounds=100, **rules, **keywords)

    report = krig_env.evaluate(highest, make_env=make_env, opponent="saver", games=60, seed=3)
    yield attributes(report, "games seed score interval"), asdict(report.matches["opponent"])
    yield report.deal_scores()


def run_score():
    report = krig_env.evaluate(RUN, games=40, seed=3)
    yield attributes(report, "games seed score scores")


def cases():
    for env_id in MEMORY_TASKS:
        yield env_id, partial(memory_task, env_id)
        yield f"{env_id}-vector", partial(vector, env_id, 8, 200)
    for name in ("choose", "three", "side_pile"):
        yield f"{name}-states", partial(states, RULES[name])
    yield "short-champion", partial(probabilities, "champion-v0", rules=Rules(**SHORT))
    yield "short-champion-game", partial(short_game, "champion-v0")
    yield "short-master-game", partial(short_game, "master-v0")
    yield "taking-over", taking_over
    yield "own-single", partial(own_score, partial(gym.make, "KrigChoose-v0"))
    yield "own-vector", partial(own_score, partial(gym.make_vec, "KrigChoose-v0", 7), players=3)
    yield "own-sb3", partial(own_score, partial(krig_env.sb3_env, 7, id="KrigChoose-v0"))
    yield "run", partial(probabilities, RUN)
    yield "score-run", run_score


def store_files():
    config = krig_env.TrainConfig(
        opponent="self",
        lookahead=True,
        rules=Rules(**SMALL),
        steps=2000,
        n_envs=32,
        batch_size=256,
        eval_games=20,
        width=8,
    )
    with contextlib.chdir(STORED):  # the report names its folder
        krig_env.train(config, RUN.name)
    (RUN / "learning_curve.png").unlink()


if __name__ == "__main__":
    assert krig_env.__version__ == "0.4.0"
    shutil.rmtree(RUN, ignore_errors=True)
    store_files()
    store_digests(cases(), STORED / "released-0.4.npz")
