"""The class's notebook, run from top to bottom by `make lab`. The site shows that run."""

import runpy

import nbformat
from helpers import ROOT

DOCS = ROOT / "docs"
# Q-learning must win 90% against top. With 2,000 games, the standard error is under 0.7 points.
CHECKS = """
assert q_report.scores["top"] >= 0.90, q_report
assert ppo_report.scores["top"] >= 0.93, ppo_report
assert 0 < best.wins[0] - exact.wins[0] < 1
assert entry_report.scores["top"] > 0.5, entry_report
"""


def test_the_lab_is_stored_clean():
    lab = nbformat.read(DOCS / "lab.ipynb", as_version=4)
    code = [cell for cell in lab.cells if cell.cell_type == "code"]
    assert all(not cell.outputs and cell.execution_count is None for cell in code)


def test_the_lab_runs_and_its_agents_learn(tmp_path):
    run_lab = runpy.run_path(str(DOCS / "hooks" / "lab_run.py"))["run_lab"]
    lab = run_lab(tmp_path, CHECKS)
    outputs = [output for cell in lab.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}).get("text/html", "") for output in outputs]
    assert any("<img" in one for one in shown)
    assert sum("<table" in one for one in shown) >= 5
    assert {path.name for path in tmp_path.iterdir()} == {"my_name.py", "my_name_ppo.safetensors"}
