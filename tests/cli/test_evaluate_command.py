"""What `krig evaluate` prints, for one policy, for several and for a folder."""

import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest
from helpers import STORED
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import krig_env
from krig_env import Rules, evaluate, mean_over_seeds

SMALL = Rules(variant="choose", ranks=4, suits=2, max_rounds=12)
FLAGS = ["--ranks", 4, "--suits", 2, "--max-rounds", 12, "--games", 200]


@pytest.fixture
def as_json(krig):
    """Runs `krig evaluate --json`, which must succeed, and returns what it prints."""

    def run(*words):
        code, out, err = krig("evaluate", *words, "--json")
        assert code == 0, err
        return json.loads(out)

    return run


def through_json(result):
    content = result.as_json() if isinstance(result, krig_env.Report) else asdict(result)
    return json.loads(json.dumps(content))


def make_run(folder, *, seed, steps_done=2304, **settings):
    """Copy a stored run, with other settings and a network of its own for each seed."""
    shutil.copytree(STORED / "run-2-lookahead", folder)
    about = json.loads((folder / "run.json").read_text(encoding="utf-8"))
    about["settings"] |= {"seed": seed, **settings}
    about["steps_done"] = steps_done
    (folder / "run.json").write_text(json.dumps(about), encoding="utf-8")

    weights = folder / "policy.safetensors"
    with safe_open(weights, "numpy") as file:
        metadata = file.metadata()
    del metadata["crc32"]
    rng = np.random.default_rng(seed)
    tensors = {
        name: rng.normal(size=tensor.shape).astype(tensor.dtype)
        for name, tensor in load_file(weights).items()
    }
    save_file(tensors, weights, metadata)
    return folder


def test_one_policy_gets_a_table_json_and_a_plot(krig, as_json, tmp_path):
    report = evaluate("striker", SMALL, games=200)
    assert as_json("striker", *FLAGS, "--plot", tmp_path / "bars.png") == through_json(report)
    assert krig("evaluate", "striker", *FLAGS) == (0, f"{report}\n", "")
    assert f"{report.score:.1%}" in str(report).splitlines()[-1]
    with Image.open(tmp_path / "bars.png") as plot:
        assert plot.width > 400


def test_in_the_default_rules_the_champion_is_played_too(as_json):
    report = as_json("top", "--games", 20)
    assert report["champion"] == report["matches"]["champion"]["score"] < 0.5


def test_versus_adds_the_other_report_and_the_difference(krig, as_json):
    first = evaluate("striker", SMALL, games=200)
    second = evaluate("highest", SMALL, games=200)
    comparison = first.compare(second)
    words = ["striker", "--versus", "highest", *FLAGS]
    added = {"versus": through_json(second), "comparison": through_json(comparison)}
    assert as_json(*words) == through_json(first) | added
    assert comparison.difference == first.score - second.score
    assert krig("evaluate", *words)[1] == f"{first}\n\n{second}\n\n{comparison}\n"


def test_opponent_plays_that_match_alone(as_json):
    report = evaluate("striker", SMALL, games=200, opponent="saver")
    assert as_json("striker", "--opponent", "saver", *FLAGS) == through_json(report)


def test_a_trained_opponent_brings_its_rules(as_json):
    run = STORED / "run-2-lookahead"
    report = as_json("striker", "--opponent", run, "--games", 20)
    assert report["rules"] == asdict(krig_env.load_policy(run).rules)


def test_a_search_says_how_long_it_will_take(krig):
    _, out, err = krig("evaluate", "lowest", "--search", "--json", *FLAGS)
    assert list(json.loads(out)["replies"]) == ["search"]
    assert "will take up to about" in err


def test_several_policies_get_a_row_each(krig, as_json, tmp_path):
    names = ["striker", "saver", "top"]
    reports = [evaluate(name, SMALL, games=200) for name in names]
    content = as_json(*names, *FLAGS, "--plot", tmp_path / "bars.png")
    assert content["reports"] == [through_json(report) for report in reports]
    assert (content["means"], content["skipped"]) == ([], {})
    assert (tmp_path / "bars.png").is_file()

    title, _, _, *rows = krig("evaluate", *names, *FLAGS)[1].splitlines()
    rules = "--ranks 4 --suits 2 --max-rounds 12"
    assert title == f"200 games against each opponent, seed default, {rules}"
    expected = [[report.policy, f"{report.score:.1%}"] for report in reports]
    assert [row.split()[:2] for row in rows] == expected


def test_runs_that_differ_only_in_their_seed_get_a_mean(krig, as_json, tmp_path):
    make_run(tmp_path / "a0", seed=0)
    make_run(tmp_path / "a1", seed=1, eval_games=50)
    make_run(tmp_path / "b-other-rate", seed=2, learning_rate=0.01)
    make_run(tmp_path / "c-unfinished", seed=3, steps_done=1000)
    make_run(tmp_path / "d-unnamed-opponent-0", seed=0, opponent=None)
    make_run(tmp_path / "d-unnamed-opponent-1", seed=1, opponent=None)
    make_run(tmp_path / "e2", seed=2)
    words = [tmp_path, "--games", 100, "--opponent", "top"]

    content = as_json(*words)
    alike = ["a0", "a1", "e2"]
    reports = [evaluate(tmp_path / name, games=100, opponent="top") for name in alike]
    assert len(content["reports"]) == 7
    assert content["means"] == [through_json(mean_over_seeds(reports)) | {"policies": alike}]
    assert content["means"][0]["sd"] > 0

    rows = krig("evaluate", *words)[1].splitlines()[3:]
    assert [row.split()[0] for row in rows[:3]] == alike
    assert rows[3].startswith("mean of 3 seeds")


def test_a_seed_that_was_trained_twice_counts_once(krig, tmp_path):
    for name, seed in {"first": 0, "repeated": 0, "second": 1}.items():
        make_run(tmp_path / name, seed=seed)
    _, out, err = krig("evaluate", tmp_path, "--games", 20, "--opponent", "top", "--json")
    assert json.loads(out)["means"][0]["policies"] == ["first", "second"]
    assert "repeated has the settings and seed of first" in err


def test_a_folder_says_what_it_leaves_out_and_lends_its_rules(krig, tmp_path):
    make_run(tmp_path / "run", seed=0)
    (tmp_path / "notes.txt").write_text("to do", encoding="utf-8")
    _, out, err = krig("evaluate", "saver", tmp_path, "--games", 20, "--json")
    scripted, trained = json.loads(out)["reports"]
    assert scripted["rules"] == trained["rules"]
    assert trained["rules"]["ranks"] == 4
    assert "notes.txt is left out" in err


def test_a_folder_goes_on_after_a_broken_entry(krig, tmp_path):
    batch = "import sys\ndef mine(observations, masks):\n    return {}\n"
    files = {
        "answers.py": batch.format("[9] * len(masks)"),
        "exits.py": batch.format("sys.exit(3)"),
        "good.py": batch.format("[0] * len(masks)"),
        "raises.py": batch.format("1 / 0"),
        "torn.safetensors": "x",
        "typo.py": "def mine(view:",
        "unsorted.py": batch.format(0) + "mine.observation = 'cards'",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    code, out, err = krig("evaluate", tmp_path, "--opponent", "saver", "--json", *FLAGS)

    content = json.loads(out)
    [report] = content["reports"]
    assert (code, report["policy"]) == (0, "good")
    assert report["score"] == evaluate("top", SMALL, games=200, opponent="saver").score
    assert content["skipped"].keys() == {"answers", "exits", "raises", "torn", "typo", "unsorted"}
    assert "raises is left out: ZeroDivisionError: division by zero (raises.py, line 3)" in err


def test_an_entry_can_be_told_from_our_policy_of_its_name(as_json, tmp_path):
    (tmp_path / "top.py").write_text("def mine(obs, masks): return [0] * len(masks)", "utf-8")
    reports = as_json(tmp_path, "top", "--opponent", "saver", *FLAGS)["reports"]
    assert [report["policy"] for report in reports] == ["top.py", "top"]


def test_a_broken_opponent_is_no_entrys_fault_and_no_score_is_an_error(krig, tmp_path):
    broken = tmp_path / "_broken.py"
    broken.write_text("def mine(observations, masks): return [9] * len(masks)", encoding="utf-8")
    entry = tmp_path / "bo.py"
    entry.write_text("def mine(observations, masks): return [0] * len(masks)", encoding="utf-8")
    code, _, err = krig("evaluate", tmp_path, "--opponent", broken, *FLAGS)
    assert (code, "left out" in err) == (2, False)

    shutil.copy(broken, entry)
    code, _, err = krig("evaluate", tmp_path, *FLAGS)
    assert (code, "bo is left out" in err, "no policy is left" in err) == (2, True, True)


def test_policies_of_different_rules_get_a_table_each(krig):
    runs = [STORED / "run-2-lookahead", STORED / "run-1-ppo"]
    _, out, _ = krig("evaluate", *runs, "--games", 10, "--opponent", "top")
    titles = [line for line in out.splitlines() if line.startswith("10 games against top")]
    assert len(set(titles)) == 2


def test_ctrl_c_prints_the_rows_that_are_done(krig, monkeypatch):
    def interrupted_at_saver(policy, *arguments, **keywords):
        if policy.name == "saver":
            raise KeyboardInterrupt
        return evaluate(policy, *arguments, **keywords)

    monkeypatch.setattr("krig_env.cli.evaluate.evaluate", interrupted_at_saver)
    code, out, err = krig("evaluate", "striker", "saver", "--json", *FLAGS)
    assert code == 130
    assert [report["policy"] for report in json.loads(out)["reports"]] == ["striker"]
    assert "1 of 2 policies" in err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nobody"], "no policy 'nobody'"),
        (["top", "nobody"], "no policy 'nobody'"),
        (["top", "--opponent", "nobody"], "no policy 'nobody'"),
        (["human"], "human"),
        (["top", "--games", 0], "games must be"),
        (["top", "--seed", -1], "seed must be"),
        (["top", "--exploit", "--hand", 1], "nothing to learn"),
        (["top", "--exploit-steps", 0], "exploit_steps"),
        (["champion", "--ranks", 5], "ranks"),
        (["top", "champion", "--players", 5], "players"),
        (["top", "--search", "--players", 3], "two seats"),
        (["top", "saver", "--versus", "lowest"], "--versus compares two"),
    ],
)
def test_a_mistake_is_refused_before_any_game(words, cause, refused):
    assert cause in refused("evaluate", *words)


def test_a_folder_with_no_policy_is_refused(refused, tmp_path):
    assert "has no Python file, weights file or run" in refused("evaluate", tmp_path)
