"""Runs the lab's notebook, which is stored without outputs, and keeps the result for the site."""

import hashlib
import logging
import tempfile
from pathlib import Path

import nbformat
from filelock import FileLock
from nbclient import NotebookClient

from krig_env import __version__

ROOT = Path(__file__).parents[2]
NOTEBOOK = ROOT / "docs" / "lab.ipynb"
RUNS = ROOT / "build" / "lab"
SECONDS_PER_CELL = 600


def stored_lab() -> nbformat.NotebookNode:
    """Return the notebook as it is stored, without outputs."""
    return nbformat.read(NOTEBOOK, as_version=4)


def run_lab(folder: Path, checks: str = "") -> nbformat.NotebookNode:
    """Run the notebook from top to bottom, and keep the result.

    Args:
        folder: Where its cells write their files.
        checks: Code to run after the last cell. It is no part of the result.

    Returns:
        The notebook with its outputs.
    """
    with _lock():
        return _run_and_keep(folder, checks)


def lab_with_outputs() -> nbformat.NotebookNode:
    """Return the last run of this notebook and release, and run it first if there is none."""
    with _lock():
        if _kept().exists():
            return nbformat.read(_kept(), as_version=4)
        logging.getLogger("mkdocs.hooks").info(
            "Running the lab, which takes some minutes. KRIG_SKIP_LAB=1 leaves its outputs out."
        )
        with tempfile.TemporaryDirectory() as folder:
            return _run_and_keep(Path(folder), checks="")


def _run_and_keep(folder: Path, checks: str) -> nbformat.NotebookNode:
    lab = stored_lab()
    lab.cells.append(nbformat.v4.new_code_cell(checks))
    client = NotebookClient(lab, timeout=SECONDS_PER_CELL, resources={"metadata": {"path": folder}})
    client.execute()
    lab.cells.pop()

    draft = RUNS / "draft.ipynb"
    nbformat.write(lab, draft)
    draft.replace(_kept())
    return lab


def _kept() -> Path:
    digest = hashlib.sha256(NOTEBOOK.read_bytes()).hexdigest()
    return RUNS / f"{__version__}-{digest[:16]}.ipynb"


def _lock() -> FileLock:
    """Return the lock that lets `make lab`, `make docs` and `make browser` share one run."""
    RUNS.mkdir(parents=True, exist_ok=True)
    return FileLock(RUNS / "lock")
