"""What release 0.1.0 gave for a spread of seeds, rules, observations, opponents and adapters.

Each case uses the public interface alone, and yields what it gets. `stored/released-0.1.npz` was
written by running this file on commit 1c07b77, and must never be written again from later code.
"""

import hashlib
import json
import sys
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np

import krig_env
from krig_env import Rules

STORED = Path(__file__).parents[1] / "stored"
SCRIPTS = "top", "random", "highest", "lowest", "striker", "saver", "counter"
PICKUPS = "shuffled winner_first loser_first newest_first seat high_first side_pile"
CHOOSE = {"variant": "choose"}
RULES = {
    "classic": {},
    "choose": CHOOSE,
    "three": CHOOSE | {"players": 3, "war": "tied", "short": "last_card", "ranks": 5},
    "eight": CHOOSE | {"players": 8, "face_down": 3, "hand": 8, "ranks": 6, "suits": 8},
    "each": CHOOSE | {"refill": "each", "hand": 4, "face_down": 0, "max_rounds": 40},
    "full-ring": CHOOSE | {"ranks": 8, "suits": 8, "short": "draw", "face_down": 2, "hand": 2},
    "large": CHOOSE | {"ranks": 20, "suits": 5, "players": 4, "pickup": "side_pile"},
    "classic-high": {"ranks": 4, "pickup": "high_first", "max_rounds": 50},
} | {name: CHOOSE | {"ranks": 5, "pickup": name, "max_rounds": 90} for name in PICKUPS.split()}


def last_slot(_, masks):
    return masks.sum(axis=1) - 1


def by_matchups(observations, masks):
    return np.rint(observations[:, -9:-6].sum(axis=1) * 7.3).astype(int) % masks.sum(axis=1)


by_matchups.observation = "memory"


def single(steps=240, resample=False, **keywords):
    env, dice = gym.make("Krig-v0", **keywords).unwrapped, np.random.default_rng(0)
    yield env.reset(seed=5)
    for step in range(steps):
        if resample and step % 9 == 8:
            env.resample(step)
        mask = env.action_masks()  # the release suggested an empty slot for `counter` out of a war
        yield [slot * int(mask[slot]) for slot in map(env.suggest, SCRIPTS)], mask
        yield (result := env.step(dice.integers(env.action_space.n)))
        if result[2] or result[3]:
            yield env.reset()


def vector(name, size, steps, later=None, **keywords):
    envs, dice = gym.make_vec(name, size, **keywords), np.random.default_rng(1)
    yield envs.reset(seed=2**40)
    for step in range(steps):
        if later and step == 30:
            envs.set_opponent(later, range(size // 2))
        result = envs.step(dice.integers(envs.single_action_space.n, size=size))
        yield result[0][:2], result[1][:2], np.rint(result[1]).astype(int), *result[2:]


def sb3(**keywords):
    envs, dice = krig_env.sb3_env(3, seed=9, **keywords), np.random.default_rng(2)
    yield envs.reset()
    for _ in range(150):
        result = envs.step(dice.integers(3, size=3))
        for info in result[3]:
            info.get("episode", {}).pop("t", None)
        yield result, envs.reset_infos


def parallel(**keywords):
    env, dice = krig_env.parallel_env(**keywords), np.random.default_rng(3)
    for step in range(120):
        if not env.agents:
            yield env.reset(seed=None if step else 2**64 - 1)
        yield env.step({a: dice.integers(env.action_space(a).n) for a in env.agents})
    yield env.state()


def fields(result, names):
    return {name: getattr(result, name) for name in names.split()}


def simulated(rules, games=150, **keywords):
    names = "games wins draws cycles capped mean_rounds mean_wars sd_rounds sd_wars ran_out "
    names += "lengths longest_game longest_rounds endless_game seed partial"
    yield fields(krig_env.simulate(Rules(**rules), games=games, seed=3, **keywords), names)
    result = krig_env.play(Rules(**rules), seed=4, game=7, **keywords)
    yield fields(result, "end winner rounds wars cycle_length piles")


def solved(rules, **keywords):
    yield fields(krig_env.solve(Rules(**rules), **keywords), "wins draws endless mean_rounds")


def standings():
    entrants = ["top", "counter", last_slot]
    result = krig_env.tournament(Rules(**RULES["three"]), entrants, games=60, seed=1)
    yield fields(result, "names games seed win_rates intervals wins losses draws capped")


def cases():
    for i, (name, rules) in enumerate(RULES.items()):
        others = [SCRIPTS[-1 - (i + seat) % 7] for seat in range(rules.get("players", 2) - 1)]
        yield f"{name}-table", partial(single, opponent=others, **rules)
        more = {"observation": "memory", "reward": "shaped", "opponent": "counter"}
        yield f"{name}-memory", partial(single, **more, **rules)
        yield f"{name}-full", partial(single, 60, observation="full", opponent="random", **rules)
        yield f"{name}-simulate", partial(simulated, rules, 40, policies=["counter", *others])
        if rules.get("pickup") != "high_first":  # where the release broke the pickup's order
            yield f"{name}-resample", partial(single, 60, True, **more, **rules)
    small = RULES["shuffled"] | {"ranks": 3, "max_rounds": 12}
    shaped = {"observation": "memory", "reward": "shaped", "gamma": 0.9}
    yield "vector-classic", partial(vector, "Krig-v0", 256, 300)
    yield "vector-choose", partial(vector, "KrigChoose-v0", 256, 300)
    yield "vector-later", partial(vector, "KrigChoose-v0", 8, 200, "counter")
    yield "vector-memory", partial(vector, "KrigChoose-v0", 256, 200, "counter", **shaped)
    yield "vector-function", partial(vector, "KrigChoose-v0", 8, 200, opponent=by_matchups)
    for mode in ("NextStep", "SameStep"):
        more = {"autoreset_mode": mode, "max_episode_steps": 11, "opponent": last_slot}
        yield f"vector-{mode}", partial(vector, "Krig-v0", 4, 90, **more, **small)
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


def digest(results):
    """A hash of all that must be exact, and the floats. Of long rows, every fifth is kept."""
    exact, floats, rows = hashlib.sha256(), [], [0]

    def add(value):
        if isinstance(value, dict):
            add(sorted(value.items()))
        elif isinstance(value, list | tuple):
            for part in value:
                add(part)
        elif isinstance(value, np.ndarray) and value.dtype == object:
            add(value.tolist())
        elif (array := np.asarray(value)).dtype.kind == "f":
            exact.update(f"{array.dtype}{array.shape}".encode())
            rows[0] += array.size > 9
            if array.size <= 9 or rows[0] % 5 == 1:
                floats.append(array.ravel())
        else:
            kind = array.dtype.name if isinstance(value, np.ndarray) else ""
            exact.update(json.dumps([kind, array.tolist()]).encode())

    for result in results:
        add(result)
    return exact.hexdigest(), np.concatenate([[], *floats])


if __name__ == "__main__":
    arrays = {}
    for name, case in cases():
        arrays[name], arrays[f"{name} floats"] = digest(case())
    np.savez_compressed(sys.argv[1], **arrays)
