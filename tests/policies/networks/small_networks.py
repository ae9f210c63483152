"""A small game, and a random network for it."""

import gymnasium as gym
import numpy as np

from krig_env import Network, Rules

SMALL = {"ranks": 4, "suits": 2, "max_rounds": 60}
RULES = Rules(variant="choose", **SMALL)


def small_env(**keywords):
    return gym.make("KrigChoose-v1", **SMALL | keywords)


_rng = np.random.default_rng(0)
WIDTH = small_env().observation_space.shape[0]
LAYERS = [(_rng.normal(size=size), _rng.normal(size=size[0])) for size in ((8, WIDTH), (3, 8))]
OBSERVATIONS = _rng.random((300, WIDTH), np.float32)
MASKS = np.arange(3) < _rng.integers(1, 4, (300, 1))


def network(layers=LAYERS, activation="tanh", **keywords):
    return Network(layers, activation, small_env(), **keywords)
