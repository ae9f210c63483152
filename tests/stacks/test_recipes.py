"""The recipes of docs/extending.md, followed in a copy of the project.

That copy compiles anew, so it also gives the generated tests their pass with bounds checks on.
"""

import os
import re
import shutil

from helpers import ROOT, python

EXACT = """
import gymnasium as gym, numba, numpy as np, pytest
from krig_env import Rules, play, simple_policy, simulate, solve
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

def test_the_new_keyword_rule_and_observation_take_effect(krig):
    deal = [[2, 3, 4, 5, 6, 7], [8, 9]]
    envs = gym.make_vec("KrigChoose-v0", 8, deal=deal, shuffle_piles=True, observation="surplus")
    observations, _ = envs.reset(seed=0)
    assert envs.shuffle_piles and len({state.hands[0] for state in envs.get_state()}) > 1
    assert observations[:, envs.observation_fields["surplus"]] == pytest.approx(6 / 52 - 1 / 2)

    tie = [[9, 2, 14], [9, 3, 5]]
    assert (play(Rules(), deal=tie).end, play(Rules(draw_card=9), deal=tie).end) == ("won", "draw")
    assert gym.make("Krig-v0", draw_card=9).rules == Rules(draw_card=9)
    _, out, _ = krig("play", "--watch", "--json", "--deal", "9 2 A / 9 3 5", "--draw-card", 9)
    assert '"draw"' in out

def test_bounds_are_checked():
    with pytest.raises(IndexError):
        Kernel(lambda games, i: games[0].top[i])(Games(Rules()).state, 2)
"""
SELECTED = (
    "test_new or gambler or low_first or look_alike or keeps_every_card or declared_keywords "
    "or surplus"
)


def follow(page, package):
    """Apply each change in a page's `diff` blocks. One without context goes at the file's end."""
    changes = "".join(re.findall(r"```diff\n(.*?)```", page, re.DOTALL))
    for name, lines in re.findall(r"^--- (.*)\n((?:(?!--- ).*\n)*)", changes, re.M):
        before = "".join(re.findall(r"^[ -](.*\n)", lines, re.M))
        after = "".join(re.findall(r"^[ +](.*\n)", lines, re.M))
        source = (package / name).read_text(encoding="utf-8")
        if before:
            assert source.count(f"\n{before}") == 1, (name, before)
            source = source.replace(f"\n{before}", f"\n{after}")
        else:
            source += f"\n\n{after}"
        (package / name).write_text(source, encoding="utf-8")


def test_what_the_recipes_add_is_right_and_covered_without_editing_a_test(tmp_path):
    for name in ("krig_env", "tests"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    follow((ROOT / "docs" / "extending.md").read_text(encoding="utf-8"), tmp_path / "krig_env")
    (tmp_path / "tests" / "test_new.py").write_text(EXACT)
    files = ["tests/test_new.py", "tests/engine/test_rules.py", "tests/engine/test_beliefs.py"]
    files += ["tests/envs/test_env_keywords.py", "tests/engine/test_every_number_is_written.py"]
    variables = {"PYTHONPATH": str(tmp_path), "NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1"}
    place = {"cwd": tmp_path, "env": os.environ | variables | {"NUMBA_CACHE_DIR": str(tmp_path)}}
    out = python("-m", "pytest", "-v", "-k", SELECTED, *files, **place).stdout
    for covered in (
        "agrees_with_the_plain_rules[gambler-low_first] PASSED",
        "no_pickup_leaks_a_hidden_card[low_first] PASSED",
        "pickup_reads_cards[low_first] PASSED",  # the test for leaks can fail on it
        "solved_exactly PASSED",
        "is_scored PASSED",
        "take_effect PASSED",
        "observation_is_written[surplus] PASSED",
        "explains_the_declared_keywords PASSED",
    ):
        assert covered in out
