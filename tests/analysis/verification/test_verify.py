"""The checks of `krig verify` can fail. That they all pass is checked by .ci/run, on the wheel."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, python

from krig_env import Rules, simulate
from krig_env.analysis.verification import published as against_others
from krig_env.analysis.verification.randomness import uniform_shuffles
from krig_env.engine import games

PRINT_VERDICTS = """
from krig_env.analysis.verification.randomness import uniform_shuffles
print(*[claim.ok for claim in uniform_shuffles(0)])
"""


def failed_claims(check):
    return [claim.claim for claim in check(0) if not claim.ok]


@pytest.mark.parametrize(
    ("wrong", "check", "claim"),
    [
        ({"face_down": 2}, against_others.four_aces, "four aces beat the rest, 1 down"),
        (
            {"pickup": "newest_first"},
            against_others.endless_deals,
            "endless deals of 3 cards, loser_first",
        ),
        (
            {"pickup": "shuffled"},
            against_others.side_pile,
            "mean finished rounds, 3 down, side_pile",
        ),
    ],
    ids=["two cards down", "another fixed pickup", "no side pile"],
)
def test_an_engine_with_wrong_rules_fails_a_claim(wrong, check, claim, monkeypatch):
    assert failed_claims(check) == []
    build = games.Games.__init__

    def build_with_wrong_rules(self, rules, *arguments, **keywords):
        build(self, replace(rules, **wrong), *arguments, **keywords)

    monkeypatch.setattr(games.Games, "__init__", build_with_wrong_rules)
    assert claim in failed_claims(check)


def test_a_biased_shuffle_fails_claims_although_the_right_one_is_cached(tmp_path):
    """The change is in a file that no kernel lives in, which Numba's own cache would miss.

    The copy finds the right machine code: in the cache that it is copied with, or in a shared one.
    """
    assert failed_claims(uniform_shuffles) == []
    shutil.copytree(ROOT / "krig_env", tmp_path / "krig_env")
    source = tmp_path / "krig_env" / "engine" / "game" / "rng.py"
    no_card_stays_in_place = source.read_text(encoding="utf-8").replace("i + 1)\n", "i)\n")
    source.write_text(no_card_stays_in_place, encoding="utf-8")

    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    verdicts = python("-c", PRINT_VERDICTS, cwd=tmp_path, env=environment).stdout.split()
    assert verdicts == ["False", "False", "True", "False"]  # two cards are swapped by other code


def test_the_whole_distribution_of_lengths_is_the_published_one(published):
    """Kolmogorov and Smirnov's bound at a level of 1e-4, which is cautious for whole numbers."""
    rounds, counts = np.loadtxt(published / "lengths.csv", int, delimiter=",", skiprows=1).T
    theirs = np.zeros(20_000)
    theirs[rounds] = counts
    lengths = simulate(Rules(pickup="loser_first"), games=500_000, seed=0).lengths
    ours = np.pad(lengths, (0, len(theirs) - len(lengths)))

    distance = np.abs(ours.cumsum() / ours.sum() - theirs.cumsum() / theirs.sum()).max()
    assert distance < np.sqrt(np.log(2 / 1e-4) / 2 * (1 / ours.sum() + 1 / theirs.sum()))
