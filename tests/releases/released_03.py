"""What release 0.3.0 added: worlds, search, the champions, contests and games left half-way.

Running this file on commit 32329c4 wrote `stored/released-0.3.npz`, and the run and the record that
the last cases open. They must never be written again from later code.
"""

import contextlib
import io
import json
import shutil
import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path
from unittest import mock

import gymnasium as gym
from pinning import CHOOSE, RULES, STORED, attributes, store_digests
from released_01 import vector

import krig_env
from krig_env import Rules
from krig_env.cli import main

RUN = STORED / "run-2-pool"
RECORD = STORED / "record-1-unfinished.json"
SMALL = CHOOSE | {"ranks": 4, "suits": 2, "max_rounds": 30}
SMALL_FLAGS = ["--ranks", 4, "--suits", 2, "--max-rounds", 30]
RESULT = "end winner rounds wars piles"


def command(*words, keys=""):
    """Run `krig` in this process with `keys` as its input, and return its output."""
    output = io.StringIO()
    with contextlib.redirect_stdout(output), mock.patch("sys.stdin", io.StringIO(keys)):
        assert main([str(word) for word in words]) == 0
    return output.getvalue()


def looked_into(worlds, observations, info):
    """Return what some worlds show at once, and over their next layers."""
    results = [observations, info]
    for _ in range(3):
        results.append(worlds.step(worlds.suggest("counter")))
    return results


def position_worlds(rules, public):
    results = []

    def searcher(observations, masks, *, position):
        forked = position.fork(2, seed=5, public=public, observation="outlook", reward="shaped")
        results.append(looked_into(*forked))
        return masks.sum(axis=1) - 1

    searcher.searches = True
    rules = Rules(**rules | {"max_rounds": 10})
    policies = ["random"] * (rules.players - 1) + [searcher]
    krig_env.play(rules, seed=6, policies=policies)
    assert results
    return results


def view_worlds():
    results = []

    @krig_env.simple_policy(searches=True)
    def searcher(view):
        results.append(looked_into(*view.fork(2, observation="outlook", reward="shaped")))
        return view.highest

    krig_env.play(Rules(**SMALL), seed=7, policies=[searcher, "counter"])
    assert results
    return results


def game_against_counter(make_policy, rounds):
    rules = Rules(**CHOOSE, max_rounds=rounds)
    result = krig_env.play(rules, seed=8, policies=[make_policy(), "counter"])
    yield attributes(result, RESULT)


def probabilities(name, **keywords):
    policy = krig_env.load_policy(name, deterministic=False, **keywords)
    envs = gym.make_vec("KrigChoose-v1", 2, observation=policy.observation, **asdict(policy.rules))
    observations, info = envs.reset(seed=1)
    for _ in range(40):
        yield policy(observations, info["action_mask"]) / 10  # BLAS may round by more than 1e-6
        observations, *_, info = envs.step(envs.suggest("counter"))


def champion_game(players):
    rules = Rules(**CHOOSE, players=players, max_rounds=40)
    yield attributes(krig_env.play(rules, seed=9, policies="champion-v0"), RESULT)


def contest():
    entrants = [STORED / "entries", "counter", "random", RUN]
    output = command("tournament", *entrants, *SMALL_FLAGS, "--games", 10, "--seed", 2, "--json")
    standings = json.loads(output)
    yield [name.replace(str(RUN), RUN.name) for name in standings["names"]]
    yield sorted(standings["forfeits"])
    yield [standings[matrix] for matrix in ("wins", "losses", "draws", "capped")]
    for entrant in standings["ranking"]:
        yield entrant["name"].replace(str(RUN), RUN.name), entrant["score"], entrant["games"]


def run_score():
    report = krig_env.evaluate(RUN, games=40, seed=3)
    yield attributes(report, "games seed score scores")


def unfinished_game():
    """Take up the stored record, in an env and at the terminal."""
    env = krig_env.env_at(RECORD, layer=5, seat=1, opponent="counter")
    yield env.observe(), env.suggest("counter")
    yield env.step(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(RECORD, folder))
        command("play", "--resume", path, keys="1\n" * 1000)
        record = json.loads(path.read_text(encoding="utf-8"))
    yield record["layers"], record["slots"], record["final"]


def cases():
    for name in ("choose", "three", "each", "winner_first", "high_first", "side_pile"):
        yield f"{name}-worlds", partial(position_worlds, RULES[name], public=False)
        yield f"{name}-public-worlds", partial(position_worlds, RULES[name], public=True)
    yield "view-worlds", view_worlds
    search = partial(krig_env.Search, "champion-v0", worlds=8)
    yield "search", partial(game_against_counter, search, 25)
    yield "search-reply", partial(game_against_counter, partial(search, against="counter"), 25)
    both_sides = partial(search, against="champion-v0", both_sides=True)
    yield "search-both-sides", partial(game_against_counter, both_sides, 25)
    yield "master", partial(game_against_counter, lambda: "master-v0", 40)
    for players in (2, 3, 4):
        yield f"champion-{players}", partial(probabilities, "champion-v0", players=players)
        yield f"champion-{players}-game", partial(champion_game, players)
    yield "vector-later", partial(vector, "KrigChoose-v0", 8, 200, later="striker")
    yield "run", partial(probabilities, RUN)
    yield "score-run", run_score
    yield "contest", contest
    yield "unfinished-game", unfinished_game


def store_files():
    config = krig_env.TrainConfig(
        opponent="pool",
        rules=Rules(**SMALL),
        steps=3000,
        n_envs=32,
        batch_size=256,
        eval_games=20,
        width=8,
    )
    with contextlib.chdir(STORED):  # the report names its folder
        krig_env.train(config, RUN.name)
    (RUN / "learning_curve.png").unlink()
    game = ["--opponent", "counter", "--ranks", 5, "--seed", 4, "--max-rounds", 60]
    command("play", *game, "--record", RECORD, keys="1\n" * 8 + "q\n")


if __name__ == "__main__":
    assert krig_env.__version__ == "0.3.0"
    shutil.rmtree(RUN, ignore_errors=True)
    store_files()
    store_digests(cases(), STORED / "released-0.3.npz")
