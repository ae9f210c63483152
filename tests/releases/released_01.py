"""What release 0.1.0 gave for a spread of seeds, rules, observations, opponents and adapters.

Running these cases on commit 1c07b77 wrote `stored/released-0.1.npz`. It must never be written
again from later code. Its cases "-resample" and "vector-later" are not run, as they have changed on
purpose: opponents that are redealt, or seated in mid-game, now remember the game so far.
"""

from functools import partial

import gymnasium as gym
import numpy as np
from pinning import CHOOSE, RULES, SCRIPTED, STORED, attributes, store_digests

import krig_env
from krig_env import Rules


def last_slot(_, masks):
    return masks.sum(axis=1) - 1


def by_matchups(observations, masks):
    return np.rint(observations[:, -9:-6].sum(axis=1) * 7.3).astype(int) % masks.sum(axis=1)


by_matchups.observation = "memory"


def single(steps=240, **keywords):
    env = gym.make("Krig-v0", **keywords).unwrapped
    rng = np.random.default_rng(0)
    yield env.reset(seed=5)
    for _ in range(steps):
        mask = env.action_masks()  # the release suggested an empty slot for `counter` out of a war
        yield [slot * int(mask[slot]) for slot in map(env.suggest, SCRIPTED)], mask
        result = env.step(rng.integers(env.action_space.n))
        yield result
        if result[2] or result[3]:
            yield env.reset()


def vector(name, size, steps, later=None, **keywords):
    envs = gym.make_vec(name, size, **keywords)
    rng = np.random.default_rng(1)
    yield envs.reset(seed=2**40)
    for step in range(steps):
        if later and step == 30:
            envs.set_opponent(later, range(size // 2))
        actions = rng.integers(envs.single_action_space.n, size=size)
        observations, rewards, *flags_and_info = envs.step(actions)
        yield observations[:2], rewards[:2], np.rint(rewards).astype(int), *flags_and_info


def sb3(**keywords):
    envs = krig_env.sb3_env(3, seed=9, **keywords)
    rng = np.random.default_rng(2)
    yield envs.reset()
    for _ in range(150):
        result = envs.step(rng.integers(3, size=3))
        for info in result[3]:
            info.get("episode", {}).pop("t", None)
        yield result, envs.reset_infos


def parallel(**keywords):
    env = krig_env.parallel_env(**keywords)
    rng = np.random.default_rng(3)
    for step in range(120):
        if not env.agents:
            yield env.reset(seed=None if step else 2**64 - 1)
        yield env.step({a: rng.integers(env.action_space(a).n) for a in env.agents})
    yield env.state()


def simulated(rules, games=150, **keywords):
    names = "games wins draws cycles capped mean_rounds mean_wars sd_rounds sd_wars ran_out "
    names += "lengths longest_game longest_rounds endless_game seed partial"
    yield attributes(krig_env.simulate(Rules(**rules), games=games, seed=3, **keywords), names)
    result = krig_env.play(Rules(**rules), seed=4, game=7, **keywords)
    yield attributes(result, "end winner rounds wars cycle_length piles")


def solved(rules, **keywords):
    yield attributes(krig_env.solve(Rules(**rules), **keywords), "wins draws endless mean_rounds")


def standings():
    entrants = ["top", "counter", last_slot]
    result = krig_env.tournament(Rules(**RULES["three"]), entrants, games=60, seed=1)
    yield attributes(result, "names games seed win_rates intervals wins losses draws capped")


def cases():
    for i, (name, rules) in enumerate(RULES.items()):
        others = [SCRIPTED[-1 - (i + seat) % 7] for seat in range(rules.get("players", 2) - 1)]
        yield f"{name}-table", partial(single, opponent=others, **rules)
        keywords = {"observation": "memory", "reward": "shaped", "opponent": "counter"}
        yield f"{name}-memory", partial(single, **keywords, **rules)
        yield f"{name}-full", partial(single, 60, observation="full", opponent="random", **rules)
        yield f"{name}-simulate", partial(simulated, rules, 40, policies=["counter", *others])
    small = RULES["shuffled"] | {"ranks": 3, "max_rounds": 12}
    shaped = {"observation": "memory", "reward": "shaped", "gamma": 0.9}
    yield "vector-classic", partial(vector, "Krig-v0", 256, 300)
    yield "vector-choose", partial(vector, "KrigChoose-v0", 256, 300)
    yield "vector-memory", partial(vector, "KrigChoose-v0", 256, 200, "counter", **shaped)
    yield "vector-function", partial(vector, "KrigChoose-v0", 8, 200, opponent=by_matchups)
    for mode in ("NextStep", "SameStep"):
        keywords = {"autoreset_mode": mode, "max_episode_steps": 11, "opponent": last_slot}
        yield f"vector-{mode}", partial(vector, "Krig-v0", 4, 90, **keywords, **small)
    yield "sb3", partial(sb3, opponent="striker", max_episode_steps=13, **shaped, **small)
    for name in ("choose", "three", "eight"):
        yield f"parallel-{name}", partial(parallel, **shaped, **RULES[name])
    deal = [[9, 9, 2, 100, 4, 1], [9, 3, 5, 127, 2]]
    yield "given", partial(simulated, CHOOSE, deal=deal, shuffle=True, policies="counter")
    yield "cycles", partial(simulated, {"pickup": "winner_first", "ranks": 7, "suits": 1})
    yield "counter", partial(simulated, CHOOSE, 300, policies=["counter", "striker"])
    yield "function", partial(simulated, CHOOSE, policies=[by_matchups, "random"])
    yield "run", partial(simulated, CHOOSE, policies=[STORED / "run-1-ppo", "top"])
    masked = CHOOSE | {"ranks": 4, "suits": 2, "max_rounds": 60}
    yield "masked-run", partial(simulated, masked, policies=["random", STORED / "run-1-selfplay"])
    yield "solve", partial(solved, {"ranks": 3, "suits": 2, "pickup": "winner_first"})
    yield "solve-best", partial(solved, small | {"suits": 2}, policies=["best", "random"])
    yield "tournament", standings


if __name__ == "__main__":
    assert krig_env.__version__ == "0.1.0"
    store_digests(cases(), STORED / "released-0.1.npz")
