"""What enters from a folder, what is skipped, and what an entry takes along."""

import errno
import shutil
import tempfile
from pathlib import Path

import pytest
from hand_ins import LOWEST, entry, write, zipped
from helpers import STORED

from krig_env import KrigError, open_entries
from krig_env.apps.contests import folder as finding
from krig_env.apps.contests import neighbours


def found_in(folder):
    """The name of each entry's file, by entrant, and the reasons for skipping the others."""
    with open_entries(folder) as entries:
        files = {name: Path(policy.path) for name, policy in entries.policies.items()}
        assert all(file.exists() for file in files.values())
    return {name: file.name for name, file in files.items()}, entries.skipped


def test_a_folder_and_a_zip_enter_and_the_rest_is_listed(tmp_path):
    files = {
        "a/agent.py": LOWEST,
        "b.zip": zipped({"agent.py": LOWEST}),
        "c.ipynb": "{}",
        "d.py.txt": LOWEST,
        "e.PY": LOWEST,
        "table.csv": "1",
        ".DS_Store": "",
        "desktop.ini": "",
        "__MACOSX/._a": "",
        "_starter.py": LOWEST,
        "_net.safetensors": "",
    }
    entered, skipped = found_in(write(tmp_path, files))
    assert entered == {"a": "agent.py", "b": "agent.py", "e": "e.PY"}
    assert list(skipped) == ["c.ipynb", "d.py.txt", "table.csv"]
    assert "notebook" in skipped["c.ipynb"]
    assert "must end in .py" in skipped["d.py.txt"]


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize(
    "files",
    [
        {"homework/agent.py": LOWEST, "__MACOSX/homework/._agent.py": "", "report.pdf": ""},
        {"agent.py": entry("return 0", above="import utils"), "utils.py": "def f(a, b): ..."},
        {"agent.py": "load_policy('net.safetensors')", "net.safetensors": ""},
        {"agent.py": LOWEST, "__init__.py": "", "old/first_try.py": LOWEST},
    ],
    ids=["wrapped", "with a helper", "with weights", "with more"],
)
def test_a_hand_in_with_one_entry_enters_under_its_own_name(tmp_path, files, as_zip):
    if as_zip:
        write(tmp_path, {"bo.zip": zipped(files)})
    else:
        write(tmp_path / "bo", files)
    assert found_in(tmp_path) == ({"bo": "agent.py"}, {})


def test_runs_and_weights_enter_and_equal_stems_keep_their_suffixes(tmp_path):
    shutil.copytree(STORED / "run-2-lookahead", tmp_path / "run")
    shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "run")
    write(tmp_path, {"bo.py": LOWEST, "bo.safetensors": "", "al/net.safetensors": ""})
    entered, skipped = found_in(tmp_path)
    assert (list(entered), skipped) == (["al", "bo.py", "bo.safetensors", "packed", "run"], {})


def test_a_hand_in_without_exactly_one_entry_is_skipped_with_the_reason(tmp_path):
    files = {
        "bo.py": entry("return 0", above="import tools"),
        "tools/__init__.py": "",
        "tools/more.py": "",
        "two/agent.py": LOWEST,
        "two/test.py": "import agent",
        "none/notes.txt": "",
        "torn.zip": zipped({"agent.py": LOWEST})[:-30],
    }
    entered, skipped = found_in(write(tmp_path, files))
    assert (list(entered), list(skipped)) == (["bo"], ["none", "torn.zip", "two"])
    assert "no entry" in skipped["none"]
    assert "damaged" in skipped["torn.zip"]
    assert "agent.py, test.py" in skipped["two"]


def test_a_zip_with_backslashes_is_unpacked_into_folders(tmp_path):
    write(tmp_path, {"bo.zip": zipped({"bo\\agent.py": LOWEST})})
    assert found_in(tmp_path) == ({"bo": "agent.py"}, {})


@pytest.mark.parametrize("path", ["../../out.py", "..\\..\\out.py", "{root}/out.py"])
def test_a_zip_writes_nothing_outside_its_own_folder(tmp_path, monkeypatch, path):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    archive = zipped({"agent.py": LOWEST, path.format(root=tmp_path): ""})
    write(tmp_path / "in", {"al.py": LOWEST, "bo.zip": archive})
    with open_entries(tmp_path / "in") as entries:
        assert "outside itself" in entries.skipped["bo.zip"]
        assert list(tmp_path.rglob("*out.py")) == []
    assert list((tmp_path / "temporary").iterdir()) == []


@pytest.mark.parametrize(("limit", "value"), [("MAX_ZIP_BYTES", 1000), ("MAX_ZIP_FILES", 1)])
def test_a_zip_past_a_limit_is_skipped(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(finding, limit, value)
    large = zipped({"agent.py": LOWEST, "zeros": bytes(1000)})
    write(tmp_path, {"al.zip": zipped({"agent.py": LOWEST}), "bo.zip": large})
    entered, skipped = found_in(tmp_path)
    assert list(entered) == ["al"]
    assert "limit" in skipped["bo.zip"]


def test_a_full_disk_is_an_error_and_no_reason_to_skip_a_zip(tmp_path, monkeypatch):
    def disk_is_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write(tmp_path, {"al.py": LOWEST, "bo.zip": zipped({"agent.py": LOWEST})})
    monkeypatch.setattr(shutil, "copyfileobj", disk_is_full)
    with pytest.raises(OSError, match=r"No space left.*agent\.py"):
        found_in(tmp_path)


def test_a_folder_without_entries_is_refused_with_the_reasons(tmp_path):
    with pytest.raises(KrigError, match=r"bo\.ipynb: a notebook"):
        found_in(write(tmp_path, {"bo.ipynb": "{}"}))
    with pytest.raises(KrigError, match="no folder"):
        found_in(tmp_path / "missing")


def test_an_entry_takes_along_helpers_data_and_what_it_names(tmp_path, monkeypatch):
    monkeypatch.setattr(neighbours, "SMALL_BYTES", 100)
    taken = {
        "bo.py": "import random, plain\nload('net.safetensors'); load('big/a.npy')",
        "plain.py": "import further",
        "further.py": "",
        "_helper.py": "",
        "_large.npy": bytes(101),
        "big/a.npy": bytes(101),
        "data/table.csv": "1",
        "net.safetensors": "",
    }
    left = {
        "random.py": LOWEST,
        "al.py": LOWEST,
        "cy/agent.py": LOWEST,
        "di.safetensors": "",
        "film.mp4": bytes(101),
        ".git/config": "",
    }
    write(tmp_path, taken | left)
    assert {path.as_posix() for path in neighbours.files_for(tmp_path / "bo.py")} == set(taken)
