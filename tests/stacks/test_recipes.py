"""The recipes of docs/architecture.md, followed in a copy of the project.

That copy compiles anew, so it also gives the generated tests their pass with bounds checks on.
"""

import os
import re
import shutil

from helpers import ROOT, python

EXACT = """
import numba, numpy as np, pytest
from krig_env import Rules, simple_policy, simulate, solve
from krig_env.engine import Games
from krig_env.engine.compiler import Kernel

def test_the_new_policy_is_solved_exactly():
    '''It must equal its twin in Python, and the simulator within five standard errors.'''
    @simple_policy
    def twin(view):
        high, probabilities = view.last_up[1] < max(view.hand), [0.0] * len(view.hand)
        probabilities[view.highest] += 0.75 * high
        probabilities[view.lowest] += 1 - 0.75 * high
        return probabilities

    rules = Rules(variant="choose", ranks=3, suits=2, refill="each", pickup="low_first")
    exact, other = (solve(rules, policies=[one, "random"]) for one in ("gambler", twin))
    assert (*exact.wins, exact.mean_rounds) == pytest.approx((*other.wins, other.mean_rounds))
    sample = simulate(rules, games=40_000, seed=0, policies=["gambler", "random"])
    assert sample.mean_rounds == pytest.approx(exact.mean_rounds, abs=5 * sample.sd_rounds / 200)

def test_self_play_trains_and_is_scored(tmp_path, krig):
    flags = "--ranks", 3, "--suits", 2, "--n-envs", 32, "--eval-games", 2, "--steps", 1
    code, out, _ = krig("train", "--opponent", "self", "--out", tmp_path, *flags)
    assert (code, "score, the mean of those seven" in out) == (0, True)

def test_bounds_are_checked():
    with pytest.raises(IndexError):
        Kernel(lambda games, i: games[0].top[i])(Games(Rules()).state, 2)
"""
GENERATED = (
    "trains or exactly or bounds_are or gambler or low_first or look_alike or keeps_every_card"
)


def test_a_new_pickup_and_a_new_policy_are_right_and_covered_without_editing_a_test(tmp_path):
    for name in ("krig_env", "tests"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    pickup, script = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    with (tmp_path / "krig_env" / "core" / "pickups.py").open("a", encoding="utf-8") as file:
        file.write(f"\n\n{pickup}")
    scripts = tmp_path / "krig_env" / "engine" / "scripted" / "policies.py"
    source = scripts.read_text(encoding="utf-8")
    scripts.write_text(source.replace("# New policies", f"{script}\n\n# New policies"), "utf-8")
    (tmp_path / "tests" / "test_new.py").write_text(EXACT)
    files = ["tests/test_new.py", "tests/engine/test_rules.py", "tests/engine/test_beliefs.py"]
    variables = {"PYTHONPATH": str(tmp_path), "NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1"}
    place = {"cwd": tmp_path, "env": os.environ | variables | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    out = python("-m", "pytest", "-v", "-k", GENERATED, *files, **place).stdout
    for covered in (
        "agrees_with_the_plain_rules[gambler-low_first] PASSED",
        "no_pickup_leaks_a_hidden_card[low_first] PASSED",
        "pickup_reads_cards[low_first] PASSED",  # the test for leaks can fail on it
        "solved_exactly PASSED",
        "is_scored PASSED",
    ):
        assert covered in out
