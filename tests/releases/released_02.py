"""What release 0.2.0 added, pinned as `released_01.py` pins 0.1.

Running these cases on commit 2516fa9 wrote `stored/released-0.2.npz`, and the weights file, the
run and the record that the last cases open. They must never be written again from later code.
The cases "-fork" are not run, as they have changed on purpose: a copy's opponents now remember.
"""

import shutil
from contextlib import chdir
from functools import partial

import gymnasium as gym
import numpy as np
from pinning import CHOOSE, RULES, SCRIPTED, STORED, attributes, store_digests
from released_01 import simulated, single, vector

import krig_env
from krig_env import Network, Rules

WEIGHTS = STORED / "weights-1.safetensors"
RUN = STORED / "run-2-lookahead"
SMALL = {"ranks": 4, "suits": 2, "max_rounds": 60}
NEWER = {"jokers": CHOOSE | {"jokers": 2, "ranks": 6, "pickup": "loser_stack"}}


def seats(**keywords):
    tables = krig_env.seats_env(3, **keywords)
    rng = np.random.default_rng(4)
    yield tables.reset(seed=6)
    for step in range(100):
        yield tables.suggest(SCRIPTED[step % 7])
        yield tables.step(rng.integers(tables.rules.slots, size=(3, tables.rules.players)))


def tabular():
    env = krig_env.Tabular(gym.make("KrigChoose-v0", **SMALL))
    rng = np.random.default_rng(6)
    yield env.reset(seed=0)
    for _ in range(100):
        suggestion = env.suggest("saver")
        result = env.step(rng.integers(3))
        yield suggestion, result, env.decode(result[0])
        if result[2] or result[3]:
            yield env.reset()
    policy = env.policy(rng.random((env.observation_space.n, 3)))
    yield from simulated(CHOOSE | SMALL, policies=[policy, "random"])


def viewed(rules):
    names = "hand lowest highest face_down wars_in_round table_size pile_sizes last_up hand_sizes "
    names += "side_sizes in_fight downs_left known unseen next_cards habits matchups"
    views = []

    @krig_env.simple_policy(memory=True)
    def policy(view):
        views.append(attributes(view, names))
        return 1

    krig_env.play(Rules(**rules | {"max_rounds": 30}), seed=2, policies=policy)
    return views


def scored(policy, rules=None, games=40):
    """Not the intervals, which that release made too narrow."""
    report = krig_env.evaluate(policy, rules, games, seed=3)
    yield attributes(report, "games seed score scores champion exploiter")
    counts = "games wins losses draws capped score"
    yield [attributes(match, counts) for match in report.matches.values()]


def probabilities(name):
    policy = krig_env.load_policy(name, deterministic=False)
    envs = gym.make_vec("KrigChoose-v1", 3, observation=policy.observation, **vars(policy.rules))
    observations, info = envs.reset(seed=1)
    for _ in range(80):
        yield (
            policy(observations, info["action_mask"]) / 10
        )  # BLAS may round them by keywords than 1e-6
        observations, *_, info = envs.step(envs.suggest("counter"))
    yield [layer for part in (policy.critic, policy.seeing_critic) for layer in part[-1:]]


def cases():
    for name, rules in (RULES | NEWER).items():
        for kind, sort_hand in (("odds", True), ("outlook", name in ("choose", "eight"))):
            keywords = {"observation": kind, "sort_hand": sort_hand, "numeric_info": True}
            yield f"{name}-{kind}", partial(single, 100, opponent="counter", **keywords, **rules)
    for name in ("choose", "three", "eight", "high_first", "side_pile"):
        keywords = RULES[name] | {"observation": "outlook", "reward": "shaped"}
        yield f"{name}-seats", partial(seats, id="KrigChoose-v1", **keywords)
        yield f"{name}-view", partial(viewed, RULES[name])
    yield "vector-v1", partial(vector, "KrigChoose-v1", 256, 150, reward="shaped")
    keywords = {"observation": "outlook", "opponent": "champion-v0"}
    yield "vector-outlook", partial(vector, "KrigChoose-v1", 64, 100, **keywords)
    yield "tabular", tabular
    yield "score", partial(scored, "striker", Rules(**RULES["three"]), 60)
    yield "score-champion", partial(scored, "champion-v0", games=6)
    yield "champion", partial(probabilities, "champion-v0")
    for name, path in {"weights": WEIGHTS, "run": RUN}.items():
        yield name, partial(probabilities, path)
        yield f"score-{name}", partial(scored, path)


def store_files():
    flags = {"n_envs": 32, "eval_games": 20, "width": 8, "rules": Rules(**CHOOSE, **SMALL)}
    config = krig_env.TrainConfig(opponent="self", lookahead=True, steps=2000, **flags)
    with chdir(STORED):  # the report names its folder
        agent = krig_env.train(config, RUN.name).policy
    (RUN / "learning_curve.png").unlink()
    inputs = agent.layers[0][0].shape[1]
    rng = np.random.default_rng(0)
    Network(
        [(rng.normal(size=weight.shape), bias) for weight, bias in agent.layers],
        "elu",
        gym.make("KrigChoose-v1", observation="outlook", **SMALL),
        deterministic=False,
        masked=True,
        epsilon=0.25,
        normalization=(rng.random(inputs), 1 + rng.random(inputs), 0.5),
        critic=agent.critic,
        seeing_critic=agent.seeing_critic,
    ).save(WEIGHTS)
    rules = Rules(**NEWER["jokers"] | {"max_rounds": 40})
    deal = [[8, None, 3, ...], [2, ...]]
    keywords = {"deal": deal, "seed": 1, "policies": ["counter", "random"]}
    krig_env.play(rules, record=STORED / "record-2-jokers.json", **keywords)


if __name__ == "__main__":
    assert krig_env.__version__ == "0.2.0"
    shutil.rmtree(RUN, ignore_errors=True)
    store_files()
    store_digests(cases(), STORED / "released-0.2.npz")
