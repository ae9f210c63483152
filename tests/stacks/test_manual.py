"""The manual's examples, and a user's type checker.

Blocks that are marked `python` or `console` run. What a `console` block shows under a command must
be in that command's output, and a `text` block in the output of the example before it. Blocks that
are marked `py` or `sh` install, train for long, or need a person or a cluster, and `txt` is input.
"""

import os
import re
import shlex

import pytest
from helpers import PAGES, ROOT, python

import krig_env


def missing_lines(shown, output):
    """Return the lines of `shown` that are not among those of `output`, in the same order."""
    lines = iter(line.strip() for line in output.splitlines())
    wanted = [line.strip() for line in shown.splitlines() if line.strip() not in ("", "...")]
    return [line for line in wanted if line not in lines]


def test_pasted_output_with_a_stale_figure_or_in_another_order_is_caught():
    output = "lost 49.4 points\n\nround 76  11.7\nround 80  1.0\n"
    assert missing_lines("lost 49.4 points\n...\nround 80  1.0", output) == []
    assert missing_lines("round 76  9.5", output) == ["round 76  9.5"]
    assert missing_lines("round 76  11", output) == ["round 76  11"]
    assert missing_lines("round 80  1.0\nround 76  11.7", output) == ["round 76  11.7"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_print_what_it_shows(page, tmp_path, monkeypatch, capsys, krig):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    output = ""
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if kind == "python":
            exec(block, names)
            output = capsys.readouterr().out
        elif kind == "console":
            before, *examples = block.split("$ krig ")
            assert not before, "a console block has krig's commands alone"
            for example in examples:
                command, _, shown = example.replace("\\\n", "").partition("\n")
                code, output, errors = krig(*shlex.split(command, comments=True))
                assert code == 0, (command, errors)
                assert missing_lines(shown, output) == [], output
        elif kind == "text":
            assert missing_lines(block, output) == [], output


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: krig_env\.(\w+)$", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert set(krig_env.__all__) - set(listed) == {"__version__"}


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_the_links_of_a_page_outside_the_site_lead_somewhere(name):
    """`make docs` checks those of the others."""
    text = (ROOT / name).read_text(encoding="utf-8")
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        target = ROOT / (link or name)
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
            assert anchor in anchors, f"{link}#{anchor}"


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
    config = tmp_path / "mypy.ini"
    config.write_text(f"[mypy]\nfollow_imports = silent\n[mypy-{skipped}]\nfollow_imports = skip")
    words = "--config-file", config, "--cache-dir", os.devnull, tmp_path / "mine.py"
    out = python("-m", "mypy", *words, cwd=ROOT, check=False).stdout
    found = {int(line) for line in re.findall(r"mine.py:(\d+): error", out)}
    assert found == {i for i, line in enumerate(lines, 1) if "# wrong" in line}, out
