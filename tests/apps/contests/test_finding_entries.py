"""What enters from a folder, what is skipped, and what an entry takes along."""

import errno
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest
from hand_ins import LOWEST, contest, write, zipped
from helpers import STORED, posix, python

from krig_env import KrigError, open_entries
from krig_env.apps.contests import contents
from krig_env.apps.contests.programs import programs_for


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


def hand_in(folder, names, as_zip):
    """Write empty files as the subfolder or the zip of Bø, beside another entry."""
    files = dict.fromkeys(names.split(), "")
    write(folder, {"al.py": ""})
    if as_zip:
        write(folder, {"Bø.zip": zipped(files)})
    else:
        write(folder / "Bø", files)


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        "solution.py _utils.py __init__.py .ipynb_checkpoints/solution-checkpoint.py",
        "homework/solution.py __MACOSX/homework/._solution.py report.pdf",
        "net.onnx notes.txt",
        "agent.py check.py",
        "agent.py test_agent.py",
        "Policy.PY train.py",
        "bø.py train.py",
        "main.py agent.safetensors",
        "bø.safetensors train.py",
        "policy.onnx old.safetensors",
        "agent.py old/agent.py tools/__init__.py tools/main.py",
        "src/agent.py tests/test_agent.py",
        "agent.py run.json policy.safetensors",
    ],
)
def test_the_only_candidate_or_the_one_with_an_entrys_name_enters(tmp_path, names, as_zip):
    """The first of the names is the one that enters."""
    hand_in(tmp_path, names, as_zip)
    assert found_in(tmp_path) == ({"al": "al.py", "Bø": Path(names.split()[0]).name}, {})


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        "solution.py utils.py",
        "net.safetensors train.py",
        "agent.py main.py",
        "agent.py bø.safetensors policy.py",
        "agent.onnx policy.safetensors",
        "solution.py old/agent.py",
        "train.py models/net.safetensors",
        "policy.safetensors src/agent.py",
    ],
)
def test_an_unclear_hand_in_is_skipped_with_the_list(tmp_path, names, as_zip):
    hand_in(tmp_path, names, as_zip)
    entered, skipped = found_in(tmp_path)
    [reason] = skipped.values()
    assert list(entered) == ["al"]
    assert f"which of {', '.join(names.split())} is to play: call that one agent.py" in reason


def test_runs_and_weights_enter_and_equal_stems_keep_their_suffixes(tmp_path):
    shutil.copytree(STORED / "run-2-lookahead", tmp_path / "run")
    shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "run")
    write(tmp_path, {"bo.py": LOWEST, "bo.safetensors": "", "al/net.safetensors": ""})
    entered, skipped = found_in(tmp_path)
    assert (list(entered), skipped) == (["al", "bo.py", "bo.safetensors", "packed", "run"], {})


def test_a_hand_in_without_an_entry_is_skipped_with_the_reason(tmp_path):
    files = {"bo.py": LOWEST, "none/notes.txt": "", "torn.zip": zipped({"agent.py": LOWEST})[:-30]}
    entered, skipped = found_in(write(tmp_path, files))
    assert (list(entered), list(skipped)) == (["bo"], ["none", "torn.zip"])
    assert "no entry" in skipped["none"]
    assert "damaged" in skipped["torn.zip"]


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


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 1000), ("MAX_FILES", 1)])
def test_a_zip_or_a_subfolder_past_a_limit_is_skipped(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(contents, limit, value)
    large = {"agent.py": LOWEST, "zeros": bytes(1000)}
    write(tmp_path, {"al.zip": zipped({"agent.py": LOWEST}), "bo.zip": zipped(large)})
    write(tmp_path / "cy", large)
    entered, skipped = found_in(tmp_path)
    assert list(entered) == ["al"]
    assert "limit" in skipped["bo.zip"]
    assert "limit" in skipped["cy"]


def test_a_zip_that_could_unpack_to_more_than_it_states_is_never_unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "bo.zip", "w") as archive:
        archive.writestr("agent.py", LOWEST)
        archive.writestr("zeros", bytes(1000), zipfile.ZIP_BZIP2)
    write(tmp_path, {"al.py": LOWEST})
    monkeypatch.delattr(zipfile.ZipFile, "open")
    assert "'zeros' is not packed by deflate" in found_in(tmp_path)[1]["bo.zip"]


def test_a_zip_of_very_many_folders_in_each_other_is_skipped(tmp_path):
    write(tmp_path, {"al.py": LOWEST, "bo.zip": zipped({"a/" * 900 + "agent.py": LOWEST})})
    assert "deeper than the limit" in found_in(tmp_path)[1]["bo.zip"]


def test_a_python_without_lzma_can_hold_a_tournament():
    python("-c", "import sys; sys.modules['_lzma'] = None; import krig_env.cli.tournament")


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


def copy_of(name, folder):
    """The files in the private copy of one of a folder's entries."""
    with open_entries(folder) as entries, tempfile.TemporaryDirectory() as copy:
        programs_for(entries.policies, pytest.fail)[name].copy_to(Path(copy))
        return {path.as_posix() for path in contents.files_in(Path(copy))}


def test_a_loose_file_gets_the_helpers_and_all_data_and_a_subfolder_all_of_itself(tmp_path):
    shared = ["_helper.py", "_tools/more.py", "data/deep/a.npy", "film.mp4", "net.safetensors"]
    own = ["src/agent.py", "src/utils.py", "data/.hidden", "notes.txt"]
    others = ["al.py", "di/net.safetensors", ".hidden", "cy/.git/config", "cy/__pycache__/a.pyc"]
    write(tmp_path, dict.fromkeys(["bo.py", *shared, *others], ""))
    write(tmp_path, {"tables.zip": zipped({"a.csv": ""}), "ed.zip": zipped({"agent.py": ""})})
    write(tmp_path / "cy", dict.fromkeys(own, ""))
    assert copy_of("bo", tmp_path) == {"bo.py", "tables.zip", *shared}
    assert copy_of("cy", tmp_path) == set(own)


@posix
def test_a_link_is_copied_as_what_it_leads_to(tmp_path):
    write(tmp_path, {"in/bo/agent.py": "", "tables/q.npy": ""})
    (tmp_path / "in/bo/data").symlink_to(tmp_path / "tables")
    (tmp_path / "in/bo/broken").symlink_to(tmp_path / "missing")
    assert copy_of("bo", tmp_path / "in") == {"agent.py", "data/q.npy"}


def test_too_much_loose_data_stops_the_contest_before_it_starts(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MAX_BYTES", 1000)
    files = {"al/agent.py": "", "a.csv": bytes(300), "data/q.npy": bytes(400), "film": bytes(500)}
    write(tmp_path / "in", files)
    assert copy_of("al", tmp_path / "in") == {"agent.py"}  # no loose file is there to get it

    write(tmp_path / "in", {"bo.py": LOWEST})
    with pytest.raises(KrigError, match=r"more than the limit .*: film, data, a\.csv$"):
        contest(tmp_path / "in", record=tmp_path / "kept")
    assert not (tmp_path / "kept").exists()
