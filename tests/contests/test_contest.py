"""Policies in Python files, forfeits, the ranking, and comparisons."""

import csv
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, posix

import krig_env
from krig_env import KrigError, Rules, evaluate, import_policy, tournament
from krig_env.core.intervals import Z, score_interval

SMALL = Rules(variant="choose", ranks=5, suits=2, max_rounds=30)
FLAGS = "--ranks", 5, "--suits", 2, "--max-rounds", 30, "--games", 40, "--seed", 0
HEAD = "import krig_env, os, sys, time\n@krig_env.simple_policy\ndef mine(view):\n    "
FAULTY = {
    "raises": (HEAD + "return 1 / 0", "ZeroDivisionError: division by zero (raises.py, line 4)"),
    "exits": (HEAD + "sys.exit(3)", "SystemExit: 3 (exits.py, line 4)"),
    "leaves": (HEAD + "os._exit(0)", "crashed or exited (leaves.py, line 2)"),
    "crashes": (
        HEAD + "import ctypes; ctypes.string_at(0)",
        "crashed or exited (crashes.py, line 4)",
    ),
    "løkke": (HEAD + "while True: pass", "limit of 2 seconds (løkke.py, line 4)"),
    "slow": (HEAD + "return time.sleep(0.1) or 0", "limit of 2 seconds (slow.py, line"),
    "answers": (HEAD + "return 14", "returned 14"),
    "typo": ("\ndef mine(view:", "(typo.py, line 2)"),
    "forgot": ("def mine(view):\n    return 0", "simple_policy"),
    "peeks": ("def mine(seen, masks):\n    return 0\nmine.observation = 'full'", "sees all cards"),
}


def written(folder, **files):
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text, encoding="utf-8")
    return folder


def test_a_contest_ranks_the_others_as_if_those_who_forfeit_had_not_entered(krig, tmp_path):
    good = {
        "=cmd": HEAD + "print('hi'); os.write(1, b'ho'); return view.highest",
        "random": HEAD + "return 0",
    }
    good["bo"] = "import random, _help\nrandom.Random\n" + HEAD + "return _help.pick(view)"
    folder = written(tmp_path / "in", _help="def pick(view):\n    return view.lowest", **good)
    written(folder, **{name: text for name, (text, _) in FAULTY.items()})
    shutil.copytree(ROOT / "tests/stored/run-1-selfplay", folder / "old")
    (folder / "torn.safetensors").write_text("x")
    (folder / "notes.txt").write_text("x")
    words = "tournament", folder, *FLAGS, "--seconds", 2, "--csv", tmp_path / "r.csv", "--json"
    result = json.loads(krig(*words)[1])

    causes = {name: cause for name, (_, cause) in FAULTY.items()} | {
        "old": "format 1",
        "torn": "damaged",
    }
    assert result["forfeits"].keys() == causes.keys()
    for name, cause in causes.items():
        assert cause in result["forfeits"][name]
    same = tournament(SMALL, {"=cmd": "highest", "bo": "lowest", "random": "top"}, games=40, seed=0)
    assert result["scores"] == same.scores
    rows = [*csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines())]
    assert [row["name"] for row in rows] == [one.name.replace("=", "'=") for one in same.ranking]
    assert [float(row["score"]) for row in rows] == pytest.approx(
        [one.score for one in same.ranking], abs=1e-6
    )


def test_functions_from_python_forfeit_too():
    entrants = {
        "a": "top",
        "b": lambda seen, masks: 1 / 0,
        "c": krig_env.simple_policy(lambda v: v.lowest),
    }
    standings = tournament(SMALL, entrants, games=10, seed=0, forfeit=True, workers=1)
    assert (standings.names, [*standings.forfeits]) == (["a", "c"], ["b"])
    assert "b forfeits: ZeroDivisionError" in str(standings)


def test_each_file_has_its_own_name_and_helpers(tmp_path):
    text = "from dataclasses import dataclass\n@dataclass\nclass A:\n    x: 'int'\n" + HEAD
    text += "import helper; return getattr(view, helper.WHICH)"
    folders = [
        written(tmp_path / way, bo=text, helper=f"WHICH = {way!r}") for way in ("lowest", "highest")
    ]
    entrants = [import_policy(folder / "bo.py") for folder in folders]
    ours, theirs = (
        tournament(SMALL, one, games=40, seed=0) for one in (entrants, ["lowest", "highest"])
    )
    assert ours.scores == theirs.scores
    assert not {"bo", "helper"} & sys.modules.keys()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it_loads(encoding, tmp_path):
    (tmp_path / "bo.py").write_text(f"# Bjørn på sjøen\n{HEAD}return 0", encoding, newline="\r\n")
    assert import_policy(tmp_path / "bo.py").__name__ == "mine"


def test_every_command_takes_a_file_and_nothing_else_runs_one(krig, refused, tmp_path, monkeypatch):
    monkeypatch.chdir(
        written(
            tmp_path,
            bo=f"print('hi')\n{HEAD}return 0\nother = krig_env.simple_policy(lambda v: v.lowest)",
        )
    )
    rules = "--variant", "choose", "--ranks", 3, "--suits", 2, "--max-rounds", 9, "--json"
    for words in (
        ["evaluate"],
        ["simulate", "--games", 50, "--seed", 0, "--policies"],
        ["solve", "--policies"],
        ["play", "--seed", 0, "--watch"],
    ):
        ours, theirs = (
            json.loads(krig(*words, one, *rules)[1]) for one in ("bo.py:other", "lowest")
        )
        assert ours | {"policy": 0, "states": 0} == theirs | {"policy": 0, "states": 0}
    krig("play", "--opponent", "bo.py:mine", "--record", "g.json", keys="1\nq\n")
    assert "may run its code" in refused("play", "--resume", "g.json")
    assert krig("play", "--resume", "g.json", "--opponent", "bo.py:mine", keys="q\n")[0] == 0
    for call in (krig_env.load_policy, evaluate, lambda name: krig_env.play(SMALL, policies=name)):
        with pytest.raises(KrigError, match="import_policy"):
            call("bo.py")
    for name, cause in (
        ("bo.py", "bo.py:mine"),
        ("bo.py:nobody", "named nobody"),
        ("no.py", "no file"),
    ):
        with pytest.raises(KrigError, match=cause):
            import_policy(name)


@pytest.mark.parametrize(
    ("fault", "kind"), [("raises", ZeroDivisionError), ("exits", KrigError), ("forgot", KrigError)]
)
def test_without_forfeit_an_error_names_the_entrant(fault, kind, tmp_path):
    policy = import_policy(written(tmp_path, bo=FAULTY[fault][0]) / "bo.py")
    with pytest.raises(kind, match="entrant Bo"):
        tournament(SMALL, {"Al": "top", "Bo": policy}, games=2)


@posix
@pytest.mark.parametrize("flag", ["--forfeit", "--no-forfeit"])
def test_ctrl_c_ends_a_policy_that_loops(flag, tmp_path):
    mark = tmp_path / "looping"
    written(
        tmp_path,
        bo=HEAD + f"open({str(mark)!r}, 'w').write(str(os.getpid()))\n    while True: pass",
    )
    words = sys.executable, "-m", "krig_env", "tournament", "top", tmp_path / "bo.py", flag
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        while not (mark.exists() and mark.read_text()):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(mark.read_text()), 0)


def test_a_policy_that_sees_all_cards_and_capped_games_are_marked(monkeypatch):
    def peeks(seen, masks):
        return np.zeros(len(seen), int)

    peeks.observation = "full"
    standings, report = (
        tournament(SMALL, [peeks, "saver", "top"], games=40, seed=0),
        evaluate(peeks, SMALL, 40),
    )
    assert (standings.sees_all, report.sees_all) == ([True, False, False], True)
    for result in (standings, report):
        for text in (str(result), result._repr_html_()):
            assert "peeks (sees all cards)" in text
            assert "capped games" in text
    means = {
        name: np.mean([x for x in row if x is not None])
        for name, row in zip(standings.names, standings.scores, strict=True)
    }
    assert {one.name: one.score for one in standings.ranking} == pytest.approx(means)
    assert standings.ranks() == ([1, 1, 3] if means["top"] > means["saver"] else [1, 2, 2])
    for columns, shown in (("200", True), ("20", False)):
        monkeypatch.setenv("COLUMNS", columns)
        assert ("row against the column" in str(standings)) is shown


def intervals(seats, deals, score, alike, dice, trials=2000):
    """In a share `alike` of the deals all games end alike; in the rest they are independent."""
    apart = dice.binomial(seats, score, (trials, deals)) / seats
    points = np.where(dice.random(apart.shape) < alike, dice.random(apart.shape) < score, apart)
    each = zip(points.mean(axis=1), points.var(axis=1), strict=True)
    return points, np.array([score_interval(mean, variance, deals) for mean, variance in each])


@pytest.mark.parametrize("seats", [2, 3, 4, 8])
@pytest.mark.parametrize("games", [100, 200, 1000])
def test_the_interval_covers_the_true_score(seats, games):
    """A coverage of 95% is measured to 0.5 points in 2,000 trials, and 94% is the promise."""
    dice = np.random.default_rng([seats, games])
    for score in (0.005, 0.02, 0.08, 0.3, 0.5, 0.92, 0.995):
        for alike in (0, 0.3):
            _, ends = intervals(seats, -(-games // seats), score, alike, dice)
            assert np.mean((ends[:, 0] <= score) & (score <= ends[:, 1])) >= 0.94, (score, alike)


@pytest.mark.parametrize("seats", [2, 8])
@pytest.mark.parametrize("score", [0.005, 0.1, 0.5, 0.92])
def test_at_4000_games_it_is_at_most_a_quarter_wider_than_wilsons_with_the_deals_variance(
    seats, score
):
    points, ends = intervals(seats, deals := 4000 // seats, score, 0, np.random.default_rng(0), 200)
    wilsons = 2 * Z * np.sqrt(points.var(axis=1) * deals + Z**2 / 4) / (deals + Z**2)
    assert np.diff(ends).mean() <= 1.25 * wilsons.mean()


def test_one_win_in_200_is_not_sure_to_be_more_than_a_fluke():
    points = np.array([0.5] + [0] * 99)
    low, high = score_interval(0.005, points.var(), 100)
    assert low < 0.00013 < 0.0275 < high < 0.05  # the inner two are exact for independent games


def test_a_comparison_is_paired_by_deal_and_covers_the_true_difference(krig):
    """Of 100 intervals at 95%, fewer than 88 hold once in a thousand."""

    def compared(games, seed):
        first, second = (
            evaluate(one, SMALL, games, seed, workers=1) for one in ("striker", "highest")
        )
        return first, pickle.loads(pickle.dumps(first)).compare(second)

    true = compared(50_000, 1000)[1].difference
    assert (
        sum(
            low <= true <= high
            for low, high in (compared(100, seed)[1].interval for seed in range(100))
        )
        >= 88
    )
    report, found = compared(40, 0)
    content = json.loads(krig("evaluate", "striker", "--versus", "highest", *FLAGS, "--json")[1])
    assert (
        content["comparison"]["difference"]
        == found.difference
        == report.score - content["versus"]["score"]
    )
    assert np.diff(report.compare(report).interval) < np.diff(report.interval) / 2
    for name, other in {
        "seed": (SMALL, 40, 1),
        "games": (SMALL, 42, 0),
        "rules": (replace(SMALL, hand=2), 40, 0),
    }.items():
        with pytest.raises(KrigError, match=f"same {name}"):
            report.compare(evaluate("top", *other))
