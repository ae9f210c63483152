"""What `krig train` prints, and which folder it takes."""

import shlex

from small_runs import RULE_FLAGS, TINY_FLAGS, run_json

from krig_env.formats import runs


def test_it_ends_with_the_scores_and_a_command_that_can_be_pasted(tmp_path, krig):
    folder = tmp_path / "my run"
    code, out, _ = krig("train", "--steps", 1, "--out", folder, "--reward", "success", *TINY_FLAGS)
    report = run_json(folder)["report"]
    assert code == 0
    assert f"{report['score']:.1%}" in out
    assert f"Against top it won {report['matches']['opponent']['wins'] / 20:.1%} of 20" in out
    words = shlex.split(out.splitlines()[-1].replace("\\", "/"))
    assert krig(*words[1:], keys="1\na\n")[0] == 0


def test_each_training_gets_a_folder_of_its_own(tmp_path, monkeypatch, krig, refused):
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:  # as if all had looked at runs/ at the same moment
        patch.setattr(runs, "_highest_number", lambda _: 0)
        assert krig("train", "--steps", 1, *TINY_FLAGS)[0] == 0
        refused("train", "--opponent", "nobody")
        assert krig("train", "--steps", 1, *TINY_FLAGS)[0] == 0
    assert krig("train", "--resume", "--steps", 2000)[0] == 0
    folders = sorted(tmp_path.glob("runs/*"))
    assert [run_json(folder)["steps_done"] for folder in folders] == [1024, 2048]


def test_a_start_sets_the_sizes_and_says_so(trained_run, krig, tmp_path):
    words = "--start", trained_run, "--width", 64, "--depth", 3, "--n-envs", 16, *RULE_FLAGS
    _, _, errors = krig("train", *words, "--steps", 1, "--eval-games", 2, "--out", tmp_path)
    assert "--width has no effect" in errors
    assert "--depth has no effect" in errors
    settings = run_json(tmp_path)["settings"]
    assert (settings["width"], settings["depth"]) == (128, 2)


def test_the_help_lists_the_defaults_by_opponent_and_trainer(krig):
    _, out, _ = krig("train", "--help")
    expected = "(default: 256 / 1,024 / 1,024; with --lookahead 2,048)"
    assert expected in " ".join(out.split())
