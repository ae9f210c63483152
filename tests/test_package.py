"""The package's shape, and its manual."""

import ast
import re
import shlex

import numba
import pytest
from conftest import ROOT

from krig_env import Rules
from krig_env.engine import batch, jit
from krig_env.engine.games import Games
from krig_env.engine.observe import OBSERVATIONS, fields

BASE = {"checks", "errors", "version", "rules", "pickups", "scene", "intervals", "files"}
BASE |= {"interrupts"}
ORDER = ["engine", "formats", "policies", "envs", "exact", "study", "training", "cli"]
MAY_IMPORT = {part: BASE | {"view", *ORDER[: i + 1]} for i, part in enumerate(ORDER)}
MAY_IMPORT |= dict.fromkeys(BASE, BASE) | {"view": BASE | {"view"}, "engine": BASE | {"engine"}}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_imports_point_one_way():
    for path in (ROOT / "krig_env").rglob("*.py"):
        part = path.relative_to(ROOT / "krig_env").parts[0].removesuffix(".py")
        names = []
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, path
                names += [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
        inner = {f"{name}.".split(".")[1] for name in names if name.startswith("krig_env")}
        assert part.startswith("__") or inner <= MAY_IMPORT[part], path


def test_other_rules_of_the_same_size_compile_nothing_more():
    counts = []
    for rules in (Rules(), Rules(face_down=3, pickup="seat", variant="choose", hand=5, ranks=7)):
        games = Games(rules)
        games.start_one(0, 0)
        games.step()
        counts.append([len(variant.signatures) for variant in batch.step_seats.variants.values()])
    assert counts[0] == counts[1] == [1] * len(counts[0])
    assert Games(Rules()).state.nbytes <= 2048


def test_a_kernel_compiles_where_no_cache_folder_is_writable(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)
    kernel = jit.Kernel(lambda games, setup, notes: len(games))
    assert kernel(*Games(Rules(), 3).arrays) == 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch, krig):
    """Python blocks and `console` blocks run. `sh` blocks install, train or need a cluster."""
    text, names = page.read_text(encoding="utf-8"), {}
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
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
    if "success" in names:  # the README's agent must really learn: top against top wins half
        assert names["success"] > 0.75


def test_the_manual_lists_every_field_of_the_observations():
    manual = (ROOT / "docs" / "environments.md").read_text(encoding="utf-8")
    rules = Rules(players=3, variant="choose", face_down=2, pickup="side_pile")
    names = {name for kind in OBSERVATIONS for name in fields(rules, kind)}
    assert [name for name in names if f"| `{name}` |" not in manual] == []
