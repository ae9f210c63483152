"""A contest's entry that tries each slot in a few worlds."""

import numpy as np

import krig_env


@krig_env.simple_policy(searches=True)
def searcher(view):
    gains = []
    for slot in range(len(view.hand)):
        worlds, _, _ = view.fork(4, reward="shaped")
        slots = worlds.suggest("random")
        slots[:, view.seat] = slot
        rewards = worlds.step(slots)[1]
        gains.append(rewards[:, view.seat].mean().round(6))
    return int(np.argmax(gains))
