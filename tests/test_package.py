"""The package's shape: its imports, its public names and its metadata."""

import ast
import graphlib
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from helpers import ROOT, python
from packaging.requirements import Requirement

import krig_env
from krig_env import cli

PACKAGE = ROOT / "krig_env"
SOURCES = sorted(PACKAGE.rglob("*.py"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]

# A part may import from itself and from those before it.
ORDER = [
    "version",
    "core",
    "view",
    "engine",
    "formats",
    "policies",
    "envs",
    "evaluation",
    "training",
    "analysis",
    "openspiel",
    "apps",
    "cli",
    "__init__",
    "__main__",
]
# The only imports against that order, by the module that makes each.
LATE_IMPORTS = {
    "krig_env.policies.search.position": "krig_env.envs.seats.env_of_worlds",
    "krig_env.evaluation.replies": "krig_env.training.replies.train_reply",
    "krig_env.evaluation.tournament": "krig_env.apps.contests.isolation.play_isolated",
}
ENGINE_ORDER = ["compiler", "features", "game", "beliefs", "observations", "scripted"]


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in SOURCES}


def imported_names(path):
    """Return the dotted names that a file imports from the package, also late or for types only."""
    names = []
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, path
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    exempt = LATE_IMPORTS.get(name_of(path)) if path in SOURCES else None
    return [name for name in names if name.startswith("krig_env.") and name != exempt]


def imported_modules(path):
    return {name if name in MODULES else name.rpartition(".")[0] for name in imported_names(path)}


@pytest.mark.parametrize(("module", "imported"), LATE_IMPORTS.items())
def test_each_import_against_the_order_is_there_and_is_late(module, imported):
    source, _, name = imported.rpartition(".")
    text = MODULES[module].read_text(encoding="utf-8")
    assert re.findall(rf"^( *)from {source} import {name}\b", text, re.M) not in ([], [""])


def test_nothing_but_the_command_line_imports_an_app():
    for path in SOURCES:
        if path.relative_to(PACKAGE).parts[0] not in ("apps", "cli"):
            assert [name for name in imported_names(path) if ".apps." in name] == [], path


def test_the_parts_import_one_way():
    for path in SOURCES:
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        imported = {name.split(".")[1] for name in imported_names(path)}
        assert imported <= set(ORDER[: ORDER.index(part) + 1]), path


def test_the_engines_folders_import_one_way():
    for place, folder in enumerate(ENGINE_ORDER):
        for path in (PACKAGE / "engine" / folder).glob("*.py"):
            names = [name.split(".") for name in imported_names(path)]
            imported = {name[2] for name in names if name[1] == "engine"}
            assert imported <= set(ENGINE_ORDER[: place + 1]), path


def test_no_modules_import_each_other_in_a_circle():
    graph = {name: imported_modules(path) for name, path in MODULES.items()}
    order = list(graphlib.TopologicalSorter(graph).static_order())  # or raises CycleError
    assert set(order) == set(MODULES)


def patches(path):
    """Return what a file assigns, as it is imported, inside a name from another of our files."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    theirs = {name.rpartition(".")[2] for name in imported_names(path)}
    targets = [
        target for node in tree.body if isinstance(node, ast.Assign) for target in node.targets
    ]
    inner = [ast.unparse(one) for one in targets if isinstance(one, ast.Attribute | ast.Subscript)]
    return [target for target in inner if re.match(r"\w+", target)[0] in theirs]


def test_no_module_patches_or_registers_itself_in_another(tmp_path):
    assert [(path, patches(path)) for path in SOURCES if patches(path)] == []
    guilty = tmp_path / "guilty.py"
    guilty.write_text("from krig_env.policies import names\nnames.searcher['x'] = 1", "utf-8")
    assert patches(guilty) == ["names.searcher['x']"]


def test_numba_is_used_in_one_folder():
    pattern = re.compile(r"(from|import) (numba|llvmlite)")
    users = {path.parent for path in SOURCES if pattern.search(path.read_text(encoding="utf-8"))}
    assert users == {PACKAGE / "engine" / "compiler"}


def test_each_part_has_its_folder_of_tests():
    parts = {path.name for path in PACKAGE.iterdir() if (path / "__init__.py").exists()}
    assert {part for part in parts if not list((ROOT / "tests" / part).rglob("test_*.py"))} == set()


def test_every_public_name_loads_has_a_docstring_and_hides_no_folder():
    aliases = {"__version__", "Policy"}
    for name in krig_env.__all__:
        value = getattr(krig_env, name)
        assert name in aliases or value.__doc__, name
        assert not (PACKAGE / name).with_suffix("").is_dir() or name != name.lower(), name


def test_importing_the_package_loads_no_engine_and_changes_nothing_in_the_process():
    code = """
import signal, sys, threading
sys.argv = ["krig"]
before = signal.getsignal(signal.SIGINT), threading.active_count(), list(sys.path)
import krig_env
assert before == (signal.getsignal(signal.SIGINT), threading.active_count(), sys.path)
print(*sorted({"numba", "scipy", "torch", "matplotlib"} & set(sys.modules)))
"""
    assert python("-c", code).stdout.strip() == ""


def test_experiments_use_the_public_interface():
    public = {f"krig_env.{name}" for name in krig_env.__all__}
    public |= {f"krig_env.cli.{name}" for name in cli.__all__}
    measures_the_inside = {"advice.py", "advice_critics.py"}  # they need games with hidden cards
    for path in (ROOT / "experiments").rglob("*.py"):
        if path.name in measures_the_inside:
            continue
        names = [name for name in imported_names(path) if not name.startswith("krig_env.openspiel")]
        assert set(names) <= public, path


def test_the_floors_that_ci_tries_are_the_declared_ones():
    extras = PROJECT["optional-dependencies"]
    declared = PROJECT["dependencies"].copy()
    for name in ("view", "train", "onnx", "pettingzoo", "dask", "openspiel"):
        declared += extras[name]
    floors = {
        f"{requirement.name}=={bound.version}"
        for requirement in map(Requirement, declared)
        for bound in requirement.specifier
        if bound.operator == ">=" and requirement.marker is None
        if requirement.name != "torch"  # constraints.txt pins that
    }
    tried = (ROOT / ".ci/floors.txt").read_text(encoding="utf-8")
    assert floors == set(re.findall(r"^[^#\s]+", tried, re.M))


@pytest.mark.parametrize(
    ("system", "machine", "allows_newer"),
    [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "x86_64", True)],
)
def test_an_intel_mac_gets_a_numba_that_has_a_wheel_for_it(system, machine, allows_newer):
    platform = {"sys_platform": system, "platform_machine": machine}
    bounds = [
        requirement.specifier
        for requirement in map(Requirement, PROJECT["dependencies"])
        if requirement.name == "numba"
        and (requirement.marker is None or requirement.marker.evaluate(platform))
    ]
    assert all("0.62.1" in bound for bound in bounds)
    assert all("0.63.0" in bound for bound in bounds) == allows_newer


def test_the_citation_and_the_changelog_name_this_release():
    version = krig_env.__version__
    assert f"version: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("make") or os.name != "posix", reason="needs make and a shell")
def test_make_refuses_an_old_python_before_it_installs_anything(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 10, 0)")
    done = subprocess.run(
        ["make", "train", f"PYTHON={sys.executable}"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert "needs Python 3.11" in done.stderr
    assert not (tmp_path / ".venv").exists()
