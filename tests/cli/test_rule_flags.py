"""Where a command takes its rules from: its flags, `--id`, or a policy's own."""

import json
from dataclasses import asdict

import gymnasium as gym
import pytest

from krig_env.cli.commands import COMMANDS

POLICY = """
import krig_env

def policy(observations, masks):
    assert observations.shape[1] == 18
    return masks.sum(axis=1) - 1

policy.rules = krig_env.Rules(variant="choose", ranks=3, suits=2, max_rounds=20)
"""
OWN_FLAGS = "--variant", "choose", "--ranks", 3, "--suits", 2, "--max-rounds", 20


@pytest.fixture
def file(tmp_path):
    (tmp_path / "bo.py").write_text(POLICY)
    return tmp_path / "bo.py"


@pytest.mark.parametrize(
    "words",
    [
        ("play", "--seed", 0, "--watch", "saver"),
        ("simulate", "--seed", 0, "--games", 20, "--policies", "saver"),
        ("solve", "--policies", "saver"),
        ("evaluate", "--games", 20, "--opponent", "saver"),
        ("tournament", "--seed", 0, "--games", 20, "saver"),
    ],
    ids=lambda words: words[0],
)
def test_a_policy_file_brings_its_rules(krig, file, words):
    code, out, errors = krig(*words, file, "--json")
    assert code == 0, errors
    assert out == krig(*words, file, "--json", *OWN_FLAGS)[1]


def test_a_flag_or_an_id_that_contradicts_a_policys_rules_is_refused(refused, file):
    assert "ranks=3 (here 5)" in refused("play", "--watch", file, "--ranks", 5)
    assert "ranks=3 (here 6)" in refused("evaluate", file, "--id", "KrigMemoryEasy-v0")


def test_an_id_stands_for_its_rules_and_a_flag_changes_one(krig):
    words = "evaluate", "top", "--opponent", "top", "--games", 2, "--json"
    _, out, _ = krig(*words, "--id", "KrigMemoryEasy-v0", "--suits", 4)
    assert json.loads(out)["rules"] == asdict(gym.make("KrigMemoryEasy-v0", suits=4).rules)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_with_rule_flags_takes_an_id(krig, command):
    _, out, _ = krig(command, "--help")
    assert ("--id ID" in out) == ("--face-down N" in out)
