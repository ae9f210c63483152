"""The script that runs the memory baselines, and the results that come with it."""

import importlib
import shutil
import sys
from collections import Counter

import baseline_runs
import baseline_tables
import baselines
import pytest
import train
from baseline_runs import BUDGET, GAMES, LEARNERS, SHIPPED, Job, Result, read_results
from helpers import ROOT
from memory_models import MEMORIES

SMALL = ["--tasks", "easy", "--steps", 8192, "--games", 20, "--seeds", 1]
MINE = ["--results", "results.jsonl"]


def fail(*_):
    pytest.fail("this was done already")


@pytest.fixture(autouse=True)
def shipped(monkeypatch, tmp_path):
    """A copy that stands in for the shipped results."""
    copy = shutil.copy(SHIPPED, tmp_path / "shipped.jsonl")
    monkeypatch.setattr(baselines, "SHIPPED", copy)
    return copy


@pytest.fixture
def no_plot(monkeypatch):
    monkeypatch.setattr(baseline_tables, "draw", lambda plots, _: plots.new_figure(1, 1))


def made_up(task, policy, score, steps=BUDGET, games=GAMES, seed=0, **others):
    return Result(2, task, policy, seed, steps, games, score, 1.0, [(steps, score)], **others)


@pytest.fixture
def jobs(monkeypatch):
    """The jobs that were run, without training. An LSTM at the lowest learning rate does best."""
    done = []

    def run(job, fingerprint, _):
        done.append(job)
        score = {"none-forecast": 0.8, "none-odds": 0.99}.get(job.policy, 0.7)
        if job.policy.startswith("lstm"):
            score = 0.85 if job.task == "ranks-13" else 0.95 - (job.learning_rate or 0)
        settings = {name: getattr(job, name) for name in ("learning_rate", "tuning", "seed")}
        return made_up(*job[:2], score, job.steps, job.games, fingerprint=fingerprint, **settings)

    monkeypatch.setattr(baseline_runs, "run", run)
    return done


def cells(out, label):
    """The cells of the first row of the tables with this label."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in out.splitlines()]
    return next(row[1:] for row in rows if row[:1] == [label])


def test_rows_run_and_what_is_done_is_skipped(run_script, tmp_path, monkeypatch, no_plot):
    results = tmp_path / "results.jsonl"
    policies = ["random", "dqn", "frames", "gru-odds"]
    flags = [*SMALL, *MINE, "--policies", *policies]
    code, table, err = run_script(baselines, *flags)
    assert code == 0, err
    assert [result.policy for result in read_results(results)] == policies

    # A result is lost, but its model is there: it is scored again, and nothing is trained.
    lines = results.read_text(encoding="utf-8").splitlines()
    results.write_text("\n".join(lines[:-1]), encoding="utf-8")
    for learner in LEARNERS.values():
        monkeypatch.setattr(learner.script, "train", fail)
    progress = "1 of 1: easy, gru-odds, seed 0, 8,192 steps\n"
    assert run_script(baselines, *flags) == (0, table, progress)
    assert results.read_text(encoding="utf-8").splitlines() == lines


def test_a_stopped_job_is_resumed_if_it_has_a_checkpoint_and_else_begun_anew(tmp_path, monkeypatch):
    def stop(args):
        resumed.append(args.resume is not None)
        with baselines.recurrent.ScriptRun(args, 1) as run:
            if len(resumed) == 2:
                run.save_checkpoint({})
            raise KeyboardInterrupt

    resumed = []
    monkeypatch.setattr(baselines.recurrent, "train", stop)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            baseline_runs.trained(Job("ranks-4", "lstm", 0, BUDGET, 20, 0.002), tmp_path / "run")
    assert resumed == [False, False, True]


def test_workers_give_the_results_of_one_process(run_script, tmp_path, no_plot):
    def scores(name, workers):
        flags = ["--results", name, "--out", f"{name}-runs", "--workers", workers]
        code, _, err = run_script(baselines, *SMALL, "--policies", "ppo", *flags)
        assert code == 0, err
        return [(one.score, one.curve) for one in read_results(tmp_path / name)]

    assert scores("two", 2) == scores("one", 1)


def test_a_model_or_row_of_other_settings_is_not_used(run_script, tmp_path, monkeypatch, no_plot):
    flags = [*SMALL, *MINE, "--policies", "ppo"]
    run_script(baselines, *flags)
    run_script(baselines, *flags, "--games", 40)
    assert len(list(tmp_path.rglob("model.zip"))) == 1
    monkeypatch.setattr(train, "LEARNING_RATE", 0.0)
    _, out, _ = run_script(baselines, *flags)
    assert len(list(tmp_path.rglob("model.zip"))) == 2
    results = read_results(tmp_path / "results.jsonl")
    assert [result.games for result in results] == [20, 40, 20]
    assert cells(out, "PPO, no memory (yours)")[1:3] == ["1", f"{results[-1].score:.1%}"]


@pytest.mark.parametrize("edited", ["my_script.py", "my_models.py"])
def test_an_edit_of_a_script_or_of_its_models_is_other_code(edited, tmp_path, monkeypatch):
    (tmp_path / "my_models.py").write_text("class Model: ...\n", encoding="utf-8")
    source = "from my_models import Model\nfrom train import parse_args\n"
    (tmp_path / "my_script.py").write_text(source, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    learner = baseline_runs.Learner("mine", importlib.import_module("my_script"), [])
    monkeypatch.setitem(LEARNERS, "mine", learner)
    job = Job("easy", "mine", 0, BUDGET, GAMES)
    before = baseline_runs.fingerprint_of(job)
    (tmp_path / edited).write_text("EPOCHS = 3\n", encoding="utf-8")
    baseline_runs.code_of.cache_clear()  # as in a new process
    after = baseline_runs.fingerprint_of(job)
    for name in ("my_script", "my_models"):
        del sys.modules[name]
    assert after != before


def test_a_row_with_a_small_budget_joins_the_shipped_table(run_script, jobs, shipped, no_plot):
    flags = ["--tasks", "easy", "--policies", "lstm", "ppo", "--steps", 300_000]
    code, out, _ = run_script(baselines, *flags)
    assert code == 0
    assert cells(out, "PPO, no memory")[:3] == ["3M", "3", "74.8%"]
    assert cells(out, "LSTM (yours)")[:5] == ["300k", "3", "95.0%", "95.0 to 95.0", "137%"]
    assert shipped.read_bytes() == SHIPPED.read_bytes()


def test_only_publish_changes_the_shipped_results(run_script, jobs, shipped, no_plot):
    flags = ["--tasks", "easy", "--policies", "ppo"]
    assert run_script(baselines, *flags)[0] == 0
    assert jobs == []
    assert run_script(baselines, *flags, "--results", shipped)[0] == 2
    assert run_script(baselines, *flags, "--games", 20, "--publish")[0] == 2
    assert run_script(baselines, *flags, *MINE)[0] == 0
    assert shipped.read_bytes() == SHIPPED.read_bytes()

    _, out, _ = run_script(baselines, *flags, *MINE, "--publish")
    assert cells(out, "PPO, no memory")[:3] == ["3M", "3", "70.0%"]
    assert "yours" not in out
    assert len(read_results(shipped)) == len(read_results(SHIPPED))


def test_the_whole_benchmark_is_one_command_that_goes_on_where_it_was(
    run_script, jobs, shipped, tmp_path, no_plot
):
    shipped.write_bytes(b"")  # so that the made-up scores set the gaps
    code, out, err = run_script(baselines, "--full", *MINE)
    assert code == 0, err
    tuning = [job for job in jobs if job.tuning]
    others = [job for job in jobs if not job.tuning]
    assert Counter(job.policy for job in tuning) == dict.fromkeys(MEMORIES, 3)
    assert not {job.seed for job in tuning} & {job.seed for job in others}
    assert {job.learning_rate for job in others if job.policy == "lstm"} == {0.001}

    models = {"none", "gru", "lstm", "mingru", "transformer", "forecast", "lstm-forecast"}
    controls = {"none-forecast", "none-odds", "gru-odds"}
    for task in baseline_runs.MAIN_TASKS:
        runs = Counter(job.policy for job in others if (job.task, job.steps) == (task, BUDGET))
        thrice = {policy for policy in runs if runs[policy] == 3}
        assert thrice == models | controls | {"ppo", "dqn", "frames", "odds", "full"}
    longer = sorted((job.task, job.policy) for job in others if job.steps == 10 * BUDGET)
    best_and_ends = ["lstm", "lstm-forecast", "none-forecast", "none-odds"]
    assert longer == [(task, policy) for task in ("hard", "long") for policy in best_and_ends]

    horizons = out[out.index("| gap closed, by ranks") :]
    assert cells(horizons, "LSTM (yours)") == ["78%"] * 4 + ["26%"] + ["78%"] * 2 + ["10"]
    assert cells(horizons, "GRU (yours)")[-1] == "none"
    assert (tmp_path / "baselines-horizon.png").exists()

    lines = (tmp_path / "results.jsonl").read_bytes().splitlines(keepends=True)
    (tmp_path / "results.jsonl").write_bytes(b"".join(lines[:-20]))
    last = jobs[-20:]
    jobs.clear()
    assert run_script(baselines, "--full", *MINE)[1] == out
    assert jobs == last


def test_a_part_of_the_benchmark_goes_by_the_shipped_tuning(run_script, jobs, shipped, no_plot):
    shipped.write_bytes(b"")
    code, _, err = run_script(baselines, "--full", "horizon", *MINE)
    assert code == 2
    assert "add the part tuning" in err

    run_script(baselines, "--full", "tuning", "--publish", *MINE)
    jobs.clear()
    assert run_script(baselines, "--full", "horizon", "--tasks", "easy", *MINE)[0] == 2
    run_script(baselines, "--full", "horizon", *MINE)
    assert {job.task for job in jobs} == {"ranks-4", "ranks-10", "ranks-13", "ranks-20"}
    assert {job.learning_rate for job in jobs if job.policy == "lstm"} == {0.001}


def test_a_results_file_of_version_1_is_read(tmp_path):
    line = (
        '{"version":1,"task":"easy","policy":"ppo","seed":2,"steps":3000000,"games":10000,'
        '"score":0.75,"minutes":0.6,"curve":[[8192,0.5]]}\n'
    )
    (tmp_path / "results.jsonl").write_text(line, encoding="utf-8")
    expected = Result(1, "easy", "ppo", 2, BUDGET, GAMES, 0.75, 0.6, [(8192, 0.5)])
    assert read_results(tmp_path / "results.jsonl") == [expected]


@pytest.mark.parametrize("line", ['{"version": 3}', '{"version": 1, "task": "ea', "[]"])
def test_a_damaged_results_file_is_refused_and_kept(line, run_script, tmp_path):
    (tmp_path / "results.jsonl").write_text(line, encoding="utf-8")
    code, _, err = run_script(baselines, *SMALL, *MINE)
    assert code == 2
    assert "line 1 of results.jsonl" in err
    assert (tmp_path / "results.jsonl").read_text(encoding="utf-8") == line


def test_the_gap_runs_from_the_best_agent_without_memory_to_the_best_such_agent_on_odds():
    results = [
        made_up("easy", "ppo", 0.6),
        made_up("easy", "none-forecast", 0.7),
        made_up("easy", "dqn", 0.8, games=20),
        made_up("easy", "none", 0.75, steps=300_000),
        made_up("easy", "none", 0.8, steps=10 * BUDGET),
        made_up("easy", "gru", 0.85, steps=10 * BUDGET),
        made_up("easy", "odds", 0.9),
        made_up("easy", "gru-odds", 1.0),
    ]
    rows = baseline_tables.make_table([], results)["easy"]
    shares = {row.results[0].score: baseline_tables.gap_closed(rows, row) for row in rows}
    expected = {0.6: -0.5, 0.7: 0, 0.75: 0.25, 0.8: 0, 0.85: 0.5, 0.9: 1, 1.0: 1.5}
    assert shares == pytest.approx(expected)
    assert baseline_tables.gap_closed(rows[:1], rows[0]) is None


def test_the_overview_has_each_task_and_budget_and_marks_a_single_seed():
    results = [
        made_up("easy", "counter", 0.8),
        made_up("easy", "ppo", 0.5),
        made_up("easy", "ppo", 0.7, seed=1),
        made_up("easy", "odds", 1.0),
        made_up("hard", "ppo", 0.4),
        made_up("hard", "gru", 0.9, steps=10 * BUDGET),
    ]
    overview = baseline_tables.overview_markdown(baseline_tables.make_table(results, []))
    assert cells(overview, "score (gap closed)") == ["easy", "hard"]
    assert cells(overview, "counter") == ["80.0 (50%)", ""]
    assert cells(overview, "PPO, no memory") == ["60.0 (0%)", "40.0†"]
    assert cells(overview, "GRU, 30M steps") == ["", "90.0†"]


@pytest.mark.parametrize("memory", MEMORIES)
def test_without_the_forecast_a_model_learns_at_the_rate_that_was_best_in_tuning(memory):
    scores = baseline_tables.tuning_scores(read_results(SHIPPED))[memory]
    parse_args = baselines.recurrent.parse_args
    flags = LEARNERS[memory].flags
    assert parse_args(flags).learning_rate == max(scores, key=scores.get)
    assert parse_args([*flags, "--learning-rate=0.005"]).learning_rate == 0.005


def test_the_manual_shows_the_stored_results(run_script, monkeypatch, tmp_path):
    monkeypatch.setattr(baseline_runs, "run", fail)
    code, out, _ = run_script(baselines)
    assert code == 0
    assert (tmp_path / "baselines.png").exists()
    overview_and_after = out[out.index("| score (gap closed)") :]
    tables = [part for part in overview_and_after.split("\n\n") if part.startswith("|")]
    assert len(tables) == 3  # with the tuning and the horizons
    page = (ROOT / "docs" / "memory.md").read_text(encoding="utf-8")
    for table in tables:
        assert table in page


@pytest.mark.parametrize("task", baseline_runs.MAIN_TASKS)
def test_the_stored_score_of_counter_is_what_it_scores_now(task, tmp_path):
    """The same deals give the same score, so this fails if a task's rules or opponent change."""
    [stored] = [one for one in read_results(SHIPPED) if (one.task, one.policy) == (task, "counter")]
    now = baseline_runs.run(Job(task, "counter", 0, BUDGET, GAMES), "", tmp_path)
    assert now.score == pytest.approx(stored.score)
