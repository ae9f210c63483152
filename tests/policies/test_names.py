"""Names and paths, and the champions and masters that they stand for."""

import hashlib
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, python

import krig_env
from krig_env import KrigError, Rules, Search, load_policy, simulate, tournament
from krig_env.policies.names import CHAMPION_FILES, TrustedPath, name_of, resolve

CHOOSE = Rules(variant="choose")
SHORT_GAME = replace(CHOOSE, ranks=6)
DIGESTS = {
    "champion-v0.safetensors": "398428f30b6cc9a4",
    "champion-v0-three.safetensors": "bba72888bc78121d",
    "champion-v0-four.safetensors": "5973978b90cb6290",
    "champion-v0-short.safetensors": "c084260ce916d3cd",
    "champion-v1.safetensors": "0230ec63703a4e69",
    "champion-v1-short.safetensors": "efb9fd180f940aea",
}
FOLDER = ROOT / "krig_env" / "policies"
SHIPPED = [(name, rules) for rules, files in CHAMPION_FILES.items() for name in files]


@pytest.mark.parametrize(("name", "rules"), SHIPPED)
def test_a_champion_with_a_version_is_picked_by_the_rules_and_never_changes(name, rules):
    path = FOLDER / CHAMPION_FILES[rules][name]
    assert path.stat().st_size < 1_000_000
    assert hashlib.sha256(path.read_bytes()).hexdigest()[:16] == DIGESTS[path.name]
    champion = load_policy(name, rules=replace(rules, max_rounds=7))
    assert champion.rules == rules
    np.testing.assert_equal(champion.layers, load_policy(path).layers)


@pytest.mark.parametrize(
    ("name", "rules", "network"),
    [
        ("master-v0", CHOOSE, "champion-v0"),
        ("master-v0", SHORT_GAME, "champion-v0"),
        ("master-v1", CHOOSE, "champion-v1"),
        ("master-v1", SHORT_GAME, "champion-v1"),
        ("master", CHOOSE, "champion-v1"),
        ("master", SHORT_GAME, "champion-v1"),
    ],
)
def test_a_master_keeps_its_settings_and_its_network(name, rules, network):
    master = load_policy(name, rules=rules)
    assert isinstance(master, Search)
    assert (master.worlds, master.pull, master.rounds, master.against) == (64, 0.001, 40, None)
    assert (master.lean, master.habit) == (30, 0.85)
    champion = load_policy(network, rules=rules)
    np.testing.assert_equal(master.network.seeing_critic, champion.seeing_critic)


@pytest.mark.parametrize("rules", [CHOOSE, SHORT_GAME])
def test_the_newest_champion_beats_the_one_before(rules):
    """It scores about 54%, and 6,000 games have a standard error of 0.6 points. We allow four."""
    standings = tournament(rules, ["champion", "champion-v0"], games=6000, seed=1)
    assert standings.scores[0][1] > 0.515


@pytest.mark.parametrize(
    ("rules", "games", "least"), [(CHOOSE, 1000, 0.61), (SHORT_GAME, 4000, 0.58)]
)
def test_the_champion_beats_counter(rules, games, least):
    """It scores about 67% and 61%. We allow four standard errors, of 1.5 and 0.8 points."""
    assert tournament(rules, ["champion", "counter"], games=games, seed=1).scores[0][1] > least


@pytest.mark.parametrize("players", [3, 4])
def test_the_champion_of_more_seats_beats_counter(players):
    """It scores 18 and 10 points over an even game, and 600 games have a standard error of 2."""
    rules = replace(CHOOSE, players=players)
    assert load_policy("champion", players=players).rules == rules
    policies = ["champion"] + ["counter"] * (players - 1)
    assert simulate(rules, games=600, seed=0, policies=policies).wins[0] / 600 > 1 / players + 0.06


@pytest.mark.parametrize(
    ("name", "keywords", "cause"),
    [
        ("master", {"players": 3}, "master 2; not 3"),
        ("champion", {"players": 5}, "2, 3 or 4 players"),
        ("champion", {"rules": replace(CHOOSE, ranks=5)}, r"ranks=6.*ranks=13 \(here 5\)"),
        ("master", {"rules": replace(SHORT_GAME, hand=2)}, r"other rules: hand=3 \(here 2\)$"),
        ("champion", {"rules": SHORT_GAME, "players": 3}, "the rules are for 2"),
        ("champion", {"rules": {"ranks": 6}}, "must be a Rules"),
        ("master", {"deterministic": True}, "cannot be deterministic"),
        ("champion-v1", {"players": 3}, "only two seats: for 3 seats, give the name champion"),
        (FOLDER / "champion-v0.safetensors", {"rules": SHORT_GAME}, "other rules"),
    ],
)
def test_a_policy_that_cannot_be_loaded_as_asked_is_refused(name, keywords, cause):
    with pytest.raises(KrigError, match=cause):
        load_policy(name, **keywords)


def test_a_command_says_how_the_rules_differ_from_the_champions(refused):
    line = refused("tournament", "champion-v0", "top", "--hand", 2)
    assert "champion-v0 was trained on other rules: hand=3 (here 2)" in line


def test_a_name_gives_way_to_a_saved_run_at_that_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("champion", "pool"):
        (tmp_path / name).mkdir()
    assert load_policy("champion").observation == "outlook"
    assert krig_env.TrainConfig(opponent="pool").mode == "pool"
    for name in ("champion", "pool"):
        shutil.copytree(ROOT / "tests/stored/run-1-ppo", name, dirs_exist_ok=True)
    assert load_policy("champion").observation == "memory"
    assert krig_env.TrainConfig(opponent="pool").mode == "fixed"


def test_only_a_trusted_path_runs_a_python_file(tmp_path):
    file = tmp_path / "bo.py"
    file.write_text("def policy(observations, masks):\n    return [2]\n", encoding="utf-8")
    trusted = TrustedPath(str(file), "bo")
    for untrusted in (file, str(trusted)):
        with pytest.raises(KrigError, match="runs only if you ask"):
            resolve(untrusted)
    assert resolve(trusted)(None, None) == [2]
    assert resolve(trusted) is resolve(trusted)
    assert name_of(pickle.loads(pickle.dumps(trusted))) == "bo"


def test_a_scripted_opponent_imports_no_network_and_no_search():
    code = (
        "import sys, gymnasium, krig_env;"
        "gymnasium.make('KrigChoose-v1', opponent='counter');"
        "print(*sys.modules)"
    )
    heavy = {
        "safetensors",
        "krig_env.policies.networks.network",
        "krig_env.policies.search.layer_search",
        "torch",
    }
    assert heavy.isdisjoint(python("-c", code).stdout.split())
