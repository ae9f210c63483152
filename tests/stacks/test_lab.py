"""The class's notebook, run from top to bottom by `make lab`."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

DOCS = Path(__file__).parents[2] / "docs"
# Q-learning must win 90% against top. With 2,000 games, the standard error is under 0.7 points.
CHECKS = """
assert q_report.scores["top"] >= 0.90, q_report
assert ppo_report.scores["top"] >= 0.93, ppo_report
assert 0 < best.wins[0] - exact.wins[0] < 1
assert entry_report.scores["top"] > 0.5, entry_report
"""


def test_the_lab_is_stored_clean_and_runs_and_its_agents_learn(tmp_path):
    lab = nbformat.read(DOCS / "lab.ipynb", as_version=4)
    code = [cell for cell in lab.cells if cell.cell_type == "code"]
    assert all(not cell.outputs and cell.execution_count is None for cell in code)
    lab.cells.append(nbformat.v4.new_code_cell(CHECKS))
    NotebookClient(lab, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output.get("data", {}).get("text/html", "") for cell in code for output in cell.outputs
    ]
    assert any("<img" in one for one in shown)
    assert sum("<table" in one for one in shown) >= 5
    assert {path.name for path in tmp_path.iterdir()} == {"my_name.py", "my_name_ppo.safetensors"}
