"""The package's shape, and its manual."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from helpers import PAGES, ROOT

import krig_env
from krig_env import EnvKeywords, Rules, cli
from krig_env.engine import OBSERVATIONS, fields
from krig_env.envs.config import KEYWORDS

BASE = {"checks", "errors", "version", "rules", "pickups", "scene", "intervals", "files"}
BASE |= {"interrupts"}
ORDER = ["engine", "formats", "policies", "envs", "exact", "openspiel", "study", "training", "cli"]
MAY_IMPORT = {part: BASE | {"view", *ORDER[: i + 1]} for i, part in enumerate(ORDER)}
MAY_IMPORT |= dict.fromkeys(BASE, BASE) | {"view": BASE | {"view"}, "engine": BASE | {"engine"}}
SOURCES = sorted((ROOT / "krig_env").rglob("*.py"))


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
def test_a_pages_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        assert (target := page.parent / link if link else page).exists(), link
        assert not anchor or anchor in anchors(target), f"{link}#{anchor}"


def test_the_manual_lists_every_field_of_the_observations():
    manual = (ROOT / "docs" / "observations.md").read_text(encoding="utf-8")
    rules = Rules(players=3, variant="choose", face_down=2, pickup="side_pile")
    names = {name for kind in OBSERVATIONS for name in fields(rules, kind)}
    assert [name for name in names if f"| `{name}` |" not in manual] == []
