"""The manual's examples, and a user's type checker."""

import os
import re
import shlex

import pytest
from helpers import PAGES, ROOT, python


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, monkeypatch, krig):
    """Python blocks and `console` blocks run. `sh` blocks install, train or need a cluster."""
    text, names = page.read_text(encoding="utf-8"), {}
    monkeypatch.chdir(tmp_path)
    for kind, block in re.findall(r"```(python|console)\n(.*?)```", text, re.DOTALL):
        if kind == "python":
            exec(block, names)
            continue
        for example in block.split("$ krig ")[1:]:
            command, _, shown = example.partition("\n")
            code, out, _ = krig(*shlex.split(command, comments=True))
            assert code == 0, command
            assert shown.strip() in out, command
    if page.name == "README.md":  # its agent must really learn: top against top scores half
        assert names["report"].scores["top"] > 0.8


def test_a_users_mypy_catches_a_wrong_name_or_type(tmp_path):
    lines = [
        "import krig_env as k",
        "rules = k.Rules(variant='choose')",
        "k.sb3_env(2, observation='odds', sort_hand=True, opponent=['top'], seed=0)",
        "k.simulate(rules, games=1, policies=[lambda seen, masks: masks.sum(axis=1) - 1, 'top'])",
        "k.play(rules, deal=[[14, None, ...], [2]], policies=k.simple_policy(lambda v: v.lowest))",
        "k.sb3_env(2, observaton='odds')  # wrong",
        "k.sb3_env(2, observation=7)  # wrong",
        "k.seats_env(2, players='3')  # wrong",
        "k.parallel_env(opponent='top')  # wrong",
        "k.simulate(rules, games=1, policies=3)  # wrong",
        "k.play(rules, policies=lambda: 0)  # wrong",
        "k.simple_policy(lambda view: view.hnad)  # wrong",
    ]
    (tmp_path / "mine.py").write_text("\n".join(lines))
    heavy = (
        "torch",
        "stable_baselines3",
        "sb3_contrib",
        "matplotlib",
        "distributed",
        "pygame",
        "numba",
    )
    skipped = ",".join(f"{name}.*" for name in heavy)  # none of ours takes their types
    (config := tmp_path / "mypy.ini").write_text(
        f"[mypy]\nfollow_imports = silent\n[mypy-{skipped}]\nfollow_imports = skip"
    )
    words = "--config-file", config, "--cache-dir", os.devnull, tmp_path / "mine.py"
    out = python("-m", "mypy", *words, cwd=ROOT, check=False).stdout
    found = {int(line) for line in re.findall(r"mine.py:(\d+): error", out)}
    assert found == {i for i, line in enumerate(lines, 1) if "# wrong" in line}, out
