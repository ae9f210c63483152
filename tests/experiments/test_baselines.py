"""The script that runs the memory baselines, and the results that come with it."""

import json

import baselines
import gymnasium
import pytest
from helpers import ROOT

SMALL = ["--tasks", "easy", "--steps", 8192, "--games", 20, "--results", "results.jsonl"]


def fail(*_):
    pytest.fail("this was done already")


@pytest.fixture(scope="module")
def means():
    """The mean scores of the results that come with the script, by task and policy."""
    table = {task: {} for task in baselines.TASKS}
    for result in baselines.read_results(baselines.RESULTS):
        table[result.task].setdefault(result.policy, []).append(result)
    return {task: baselines.mean_scores(rows) for task, rows in table.items()}


def test_every_row_runs_and_what_is_done_is_skipped(run_script, tmp_path, monkeypatch):
    results = tmp_path / "results.jsonl"
    everyone = [*baselines.SCRIPTED, *baselines.LEARNERS]
    flags = [*SMALL, "--seeds", 1, "--policies", *everyone]
    code, table, err = run_script(baselines, *flags)
    assert code == 0, err
    assert (tmp_path / "baselines.png").exists()
    lines = results.read_text(encoding="utf-8").splitlines()
    policies = [json.loads(line)["policy"] for line in lines]
    assert policies == everyone

    # A result is lost, but its model is there: it is scored again, and nothing is trained.
    results.write_text("\n".join(lines[:-1]), encoding="utf-8")
    for learner in baselines.LEARNERS.values():
        monkeypatch.setattr(learner.script, "train", fail)
    assert run_script(baselines, *flags) == (0, table, "easy, full, seed 0\n")
    assert results.read_text(encoding="utf-8").splitlines() == lines


def test_results_of_other_settings_are_not_mixed_in(run_script, tmp_path):
    run_script(baselines, *SMALL, "--policies", "random")
    run_script(baselines, *SMALL, "--policies", "random", "--games", 40)
    results = baselines.read_results(tmp_path / "results.jsonl")
    assert [result.games for result in results] == [20, 40]


@pytest.mark.parametrize("line", ['{"version": 2}', '{"version": 1, "task": "ea', "[]"])
def test_a_damaged_results_file_is_refused_and_kept(line, run_script, tmp_path):
    (tmp_path / "results.jsonl").write_text(line, encoding="utf-8")
    code, _, err = run_script(baselines, *SMALL)
    assert code == 2
    assert "line 1 of results.jsonl" in err
    assert (tmp_path / "results.jsonl").read_text(encoding="utf-8") == line


def test_the_gap_runs_from_no_memory_to_odds():
    scores = {"ppo": 0.7, "odds": 0.9, "frames": 0.75}
    assert [baselines.gap_closed(scores, policy) for policy in scores] == ["0%", "100%", "25%"]
    assert baselines.gap_closed({"ppo": 0.7}, "ppo") == ""


def test_the_manual_shows_the_stored_results(run_script, monkeypatch):
    monkeypatch.setattr(baselines, "run", fail)
    code, out, _ = run_script(baselines)
    assert code == 0
    tables = [part for part in out.split("\n\n") if part.startswith("|")]
    assert len(tables) == len(baselines.TASKS)
    page = (ROOT / "docs" / "memory.md").read_text(encoding="utf-8")
    for table in tables:
        assert table in page


@pytest.mark.parametrize("task", baselines.TASKS)
def test_a_reward_threshold_is_the_return_that_closes_nine_tenths_of_the_gap(task, means):
    floor = means[task][baselines.FLOOR]
    ceiling = means[task][baselines.CEILING]
    score = floor + 0.9 * (ceiling - floor)
    assert gymnasium.spec(baselines.TASKS[task]).reward_threshold == round(2 * score - 1, 2)


@pytest.mark.parametrize("task", baselines.TASKS)
def test_the_stored_score_of_counter_is_what_it_scores_now(task, means, run_script, tmp_path):
    """The same deals give the same score, so this fails if a task's rules or opponent change."""
    run_script(baselines, "--tasks", task, "--policies", "counter", "--results", "now.jsonl")
    [result] = baselines.read_results(tmp_path / "now.jsonl")
    assert result.score == pytest.approx(means[task]["counter"])
