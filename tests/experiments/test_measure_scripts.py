"""The scripts that measure a policy."""

import choices
import duel
import pytest
import rollout

import krig_env


def test_a_rollout_finds_the_only_card_that_wins():
    rules = krig_env.Rules(variant="choose", ranks=4, suits=1, max_rounds=1)
    result = krig_env.play(rules, deal=[[2, 5, 3], [4]], policies=[rollout.policy, "top"])
    assert result.winner == 0


def test_the_rollout_is_scored_beside_top(run_script):
    code, out, _ = run_script(rollout, "--games", 2, "--samples", 1)
    assert code == 0
    assert [line.split()[0] for line in out.splitlines()[1:]] == ["search", "top"]


def test_a_duel_takes_the_rules_flags(run_script):
    flags = ["--games", 2, "--worlds", 2]
    code, out, _ = run_script(duel, "top", "champion-v0", "champion-v1", "--ranks", 6, *flags)
    assert code == 0
    assert [line.partition(":")[0] for line in out.splitlines()] == ["champion-v0", "champion-v1"]
    assert run_script(duel, "top", "champion-v1", "--ranks", 5, *flags)[0] == 2


def test_a_duel_prints_a_score_for_each_critic(run_script):
    code, out, _ = run_script(duel, "lowest", "champion", "--games", 2, "--worlds", 2)
    assert code == 0
    assert out.startswith("champion: ")


def test_the_champion_keeps_the_card_that_would_win_a_war(run_script):
    code, out, _ = run_script(choices, "--steps", 40)
    assert code == 0
    row = next(line for line in out.splitlines() if "needs its highest" in line)
    lowest, middle, highest = (int(word[:-1]) for word in row.split() if "%" in word)
    assert lowest + middle + highest == pytest.approx(100, abs=1)
    assert highest < 33
