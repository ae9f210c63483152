"""The package's shape, and its manual."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
from conftest import ROOT, python

import krig_env
from krig_env import EnvKeywords, Rules, cli
from krig_env.engine import OBSERVATIONS, fields
from krig_env.envs.keywords import KEYWORDS

BASE = {"checks", "errors", "version", "rules", "pickups", "scene", "intervals", "files"}
BASE |= {"interrupts"}
ORDER = ["engine", "formats", "policies", "envs", "exact", "openspiel", "study", "training", "cli"]
MAY_IMPORT = {part: BASE | {"view", *ORDER[: i + 1]} for i, part in enumerate(ORDER)}
MAY_IMPORT |= dict.fromkeys(BASE, BASE) | {"view": BASE | {"view"}, "engine": BASE | {"engine"}}
SOURCES = sorted((ROOT / "krig_env").rglob("*.py"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def imports(path):
    """The dotted names of what a file imports from the package."""
    names = []
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, path
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return [name.split(".")[1:] for name in names if name.startswith("krig_env.")]


def test_imports_point_one_way_and_reach_the_engine_by_its_face():
    for path in SOURCES:
        part, names = (
            path.relative_to(ROOT / "krig_env").parts[0].removesuffix(".py"),
            imports(path),
        )
        assert part.startswith("__") or {name[0] for name in names} <= MAY_IMPORT[part], path
        if part != "engine":
            assert [name for name in names if name[0] == "engine" and len(name) != 2] == [], path
            text = path.read_text(encoding="utf-8")
            assert not re.search(r"\._(state|notes|setup|arrays)\b", text), path


def test_numbas_private_parts_are_used_in_one_file():
    users = [
        path.name
        for path in SOURCES
        if re.search(r"(from|import) (numba|llvmlite)", path.read_text(encoding="utf-8"))
    ]
    assert users == ["jit.py"]


def test_experiments_use_the_public_interface():
    public = [[name] for name in (*krig_env.__all__, "openspiel")]
    public += [["cli", name] for name in cli.__all__]
    for path in (ROOT / "experiments").glob("*.py"):
        assert [n for n in imports(path) if n not in public and n[0] != "openspiel"] == [], path


def test_the_typed_keywords_are_the_real_ones():
    assert {*EnvKeywords.__annotations__} == {*KEYWORDS}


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


def test_the_floors_that_ci_tries_are_the_declared_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        project["optional-dependencies"][name]
        for name in ("view", "train", "pettingzoo", "dask", "openspiel")
    ]
    floors = {one.split(",")[0].replace(">=", "==") for one in sum(extras, project["dependencies"])}
    assert floors == {*re.findall(r"^[^#\s]+", (ROOT / ".ci/floors.txt").read_text(), re.M)}
    assert f"version: {krig_env.__version__}\n" in (ROOT / "CITATION.cff").read_text()


@pytest.mark.skipif(not shutil.which("make") or os.name != "posix", reason="needs make and a shell")
def test_make_refuses_an_old_python_before_it_installs_anything(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 10, 0)")
    words = ["make", "train", f"PYTHON={sys.executable}"]
    done = subprocess.run(
        words,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "needs Python 3.11" in done.stderr) == (2, True)
    assert not (tmp_path / ".venv").exists()


def anchors(page):
    """As GitHub names a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    names = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {*names, *(f"{name}-1" for name in names if names.count(name) > 1)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch, krig):
    """Python blocks and `console` blocks run. `sh` blocks install, train or need a cluster."""
    text, names = page.read_text(encoding="utf-8"), {}
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        assert (target := page.parent / link if link else page).exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"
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


def test_the_manual_lists_every_field_of_the_observations():
    manual = (ROOT / "docs" / "observations.md").read_text(encoding="utf-8")
    rules = Rules(players=3, variant="choose", face_down=2, pickup="side_pile")
    names = {name for kind in OBSERVATIONS for name in fields(rules, kind)}
    assert [name for name in names if f"| `{name}` |" not in manual] == []
