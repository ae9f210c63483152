"""`krig solve`."""

import json

import pytest

from krig_env import Rules, solve

SIX_CARDS = ("--ranks", 3, "--suits", 2, "--variant", "choose")


def test_json_has_the_fields_of_the_solution(krig):
    _, output, _ = krig("solve", *SIX_CARDS, "--policies", "best", "top", "--json")
    expected = solve(Rules(ranks=3, suits=2, variant="choose"), policies=["best", "top"])
    assert json.loads(output) | {"policy": expected.policy} == vars(expected)


def test_the_table_has_each_seats_probability(krig):
    _, output, _ = krig("solve", "--deal", "4 / 2 3")
    assert output.startswith("Exact, from this deal: ")
    assert "seat 0 wins              100.000000%" in output


def test_equilibrium(krig):
    _, output, _ = krig("solve", *SIX_CARDS, "--equilibrium", "--json")
    assert json.loads(output) == {"value": 0, "gap": pytest.approx(0, abs=1e-8), "states": 647}
    _, output, _ = krig("solve", *SIX_CARDS, "--equilibrium", "--deal", "4 4 / 2 ?")
    assert "value for seat 0  1.0000000" in output


def test_exploitability(krig):
    _, output, _ = krig("solve", *SIX_CARDS, "--exploitability", "striker", "--json")
    assert json.loads(output) == {"exploitability": 0.6}
    _, output, _ = krig("solve", *SIX_CARDS, "--exploitability", "random")
    assert "exploitability  0.3655498" in output


def test_a_large_game_or_two_questions_at_once_are_refused(refused):
    assert "too large" in refused("solve", "--equilibrium")
    assert "not allowed with" in refused("solve", *SIX_CARDS, "--equilibrium", "--policies", "top")
