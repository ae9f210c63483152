"""`krig verify` can fail. That it passes whole is checked by .ci/run, on the built wheel."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, python

from krig_env import Rules, simulate
from krig_env.engine import games
from krig_env.verification import verify


def red(check):
    return [row.claim for row in check(0) if not row.ok]


@pytest.mark.parametrize(
    ("wrong", "check", "claim"),
    [
        ({"face_down": 2}, verify.four_aces, "four aces beat the rest, 1 down"),
        ({"pickup": "newest_first"}, verify.endless_deals, "endless deals of 3 cards, loser_first"),
    ],
)
def test_wrong_rules_turn_a_row_red(wrong, check, claim, monkeypatch):
    assert red(check) == []
    right = games.make_params
    monkeypatch.setattr(
        games, "make_setup", lambda rules, *more: right(replace(rules, **wrong), *more)
    )
    assert claim in red(check)


def test_a_biased_shuffle_turns_rows_red_although_the_right_one_is_cached(tmp_path):
    """The change is in a file that no kernel lives in, which Numba's own cache would miss."""
    shutil.copytree(
        ROOT / "krig_env", tmp_path / "krig_env", ignore=shutil.ignore_patterns("*.nb?")
    )
    code = (
        "from krig_env.verification.verify import *; print(*[row.ok for row in uniform_chance(0)])"
    )
    place = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    assert python("-c", code, **place).stdout.split() == ["True"] * 4
    source = tmp_path / "krig_env" / "engine" / "game" / "chance.py"
    source.write_text(source.read_text().replace("i + 1)\n", "i)\n"))  # no card stays in place
    assert python("-c", code, **place).stdout.split() == ["False", "False", "True", "False"]


def test_the_command_prints_rows_and_exits_with_1_on_a_red_one(krig, monkeypatch):
    monkeypatch.setattr(verify, "CHECKS", [verify.uniform_chance])
    code, out, _ = krig("verify", "--json")
    assert (code, [row["ok"] for row in json.loads(out)]) == (0, [True] * 4)
    monkeypatch.setattr(verify, "CHECKS", [lambda _: [verify._row("so", "us", 1, 3, 1.5)]])
    code, out, _ = krig("verify")
    assert (code, out.splitlines()[1].split()) == (1, ["so", "us", "1", "3", "1.5", "FAIL"])


def test_the_whole_distribution_of_lengths_is_the_published_one(published):
    """Kolmogorov and Smirnov's bound at a level of 1e-4, which is cautious for whole numbers."""
    rounds, counts = np.loadtxt(published / "lengths.csv", int, delimiter=",", skiprows=1).T
    ours, theirs = np.zeros((2, 20_000))
    lengths = simulate(Rules(pickup="loser_first"), games=500_000, seed=0).lengths
    ours[: len(lengths)], theirs[rounds] = lengths, counts
    distance = np.abs(ours.cumsum() / ours.sum() - theirs.cumsum() / theirs.sum()).max()
    assert distance < np.sqrt(np.log(2 / 1e-4) / 2 * (1 / ours.sum() + 1 / theirs.sum()))
