"""A write is whole or nothing, and one that fails names its file."""

import errno
import os
import shutil
from contextlib import closing, contextmanager
from pathlib import Path
from unittest import mock

import pytest
from helpers import STORED, posix

import krig_env
from krig_env.core.files import naming, read_text, replacing, write_json
from krig_env.formats.progress import STEPS, ProgressFile

TINY = ("--ranks", 3, "--suits", 2, "--seed", 1)
RECORD = STORED / "record-1-unfinished.json"
CLASSIC_RECORD = STORED / "record-1-shuffled-deal.json"


@contextmanager
def files_limited_to(size):
    """Make this process's writes fail past `size` bytes of a file, as under `ulimit -f`."""
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with mock.patch("sys.dont_write_bytecode", True):  # Python would leave cut .pyc files
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def write_half_and_fail(path, error):
    with replacing(path) as draft:
        draft.write_text("half", encoding="utf-8")
        raise error


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        PermissionError(errno.EACCES, "Permission denied", ".1234.draft.json"),
        OSError("a library's own words"),
    ],
)
def test_a_failed_write_names_the_file_and_leaves_the_old_one(error, tmp_path):
    path = tmp_path / "game.json"
    path.write_text("old", encoding="utf-8")
    with pytest.raises(type(error)) as raised:
        write_half_and_fail(path, error)
    assert raised.value.filename == str(path)
    assert raised.value.errno == error.errno
    assert raised.value.strerror == (error.strerror or str(error))
    assert os.listdir(tmp_path) == ["game.json"]
    assert path.read_text(encoding="utf-8") == "old"


@posix
def test_a_failed_append_names_the_file(tmp_path):
    path = tmp_path / "log.csv"
    with (
        pytest.raises(OSError, match=r"File too large: .*log\.csv"),
        files_limited_to(1),
        naming(path),
        path.open("a", encoding="utf-8") as log,
    ):
        log.write("a line")


@posix
@pytest.mark.parametrize(
    "words",
    [
        ["play", "--watch", *TINY, "--record", "game.json"],
        ["replay", RECORD, "--rounds", 0, 1, "--gif", "game.gif"],
        ["review", CLASSIC_RECORD, "--html", "game.html"],
        ["simulate", *TINY, "--games", 9, "--plot", "lengths.svg"],
        ["tournament", "top", "saver", *TINY, "--games", 2, "--csv", "ranking.csv"],
    ],
    ids=lambda words: words[-1],
)
def test_each_command_names_the_file_that_it_could_not_write(words, krig, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with files_limited_to(20):
        code, _, errors = krig(*words)
    assert code == 2
    assert errors.endswith(f"error: {words[-1]}: File too large\n")
    assert os.listdir() == []


@posix
def test_a_training_names_the_file_that_it_could_not_write(krig, tmp_path):
    folder = shutil.copytree(STORED / "run-2-pool", tmp_path / "run")
    before = {path: path.read_bytes() for path in folder.glob("[!.]*.*")}
    with files_limited_to(300):  # less than its log has
        code, _, errors = krig("train", "--resume", "--out", folder, "--steps", 3500)
    assert code == 2
    assert f"error: {folder}{os.sep}" in errors
    assert errors.endswith(": File too large\n")
    assert {path: path.read_bytes() for path in folder.glob("[!.]*.*")} == before


@posix
@pytest.mark.parametrize("row", [{STEPS: 80, "loss": 0.25}, {STEPS: 80, "new column": 1}])
def test_a_row_that_cannot_be_written_leaves_a_trainings_log_whole(row, tmp_path):
    path = tmp_path / "progress.csv"
    content = f"{STEPS},loss\n".encode() + b"".join(b"%d,0.5\n" % steps for steps in range(79))
    path.write_bytes(content)
    with (
        pytest.raises(OSError, match=r"File too large: .*progress\.csv"),
        files_limited_to(len(content) + 5),
        closing(ProgressFile(path, steps=79)) as log,
    ):
        log.add(row)
    assert os.listdir(tmp_path) == ["progress.csv"]
    assert path.read_bytes() == content


@posix
def test_a_network_names_the_file_that_it_could_not_write(tmp_path):
    network = krig_env.load_policy(STORED / "weights-1.safetensors")
    with pytest.raises(OSError, match=r"mine\.safetensors"), files_limited_to(20):
        network.save(tmp_path / "mine.safetensors")


@pytest.mark.parametrize("content", [b"\x89PNG\r\n\x1a\n\0\0\0\r", "A K".encode("utf-16-le")])
def test_a_file_that_is_no_text_is_called_so(content, tmp_path):
    (tmp_path / "deal.txt").write_bytes(content)
    with pytest.raises(ValueError, match=r"deal\.txt is no text in UTF-8"):
        read_text(tmp_path / "deal.txt", 100)


@pytest.mark.parametrize(
    ("content", "text"),
    [(b"", ""), (b"\xef\xbb\xbf", ""), (b"M\x81ller: A K", "M\x81ller: A K")],
)
def test_no_text_is_left_to_a_detector_or_gets_a_warning(content, text, tmp_path, caplog):
    """0x81 is neither UTF-8 nor Windows-1252, so a detector would take it for another letter."""
    (tmp_path / "deal.txt").write_bytes(content)
    assert read_text(tmp_path / "deal.txt", 100) == text
    assert caplog.records == []


def test_a_folder_that_only_claims_to_be_writable_is_refused_before_the_work(
    refused, tmp_path, monkeypatch
):
    """As on Windows, where `os.access` does not look at a folder's permissions."""
    monkeypatch.setattr(Path, "touch", mock.Mock(side_effect=PermissionError))
    assert "no writable folder" in refused("simulate", *TINY, "--csv", tmp_path / "games.csv")


def test_a_file_that_another_process_holds_is_replaced_when_it_lets_go(tmp_path, monkeypatch):
    """As on Windows."""
    refusals = [PermissionError(errno.EACCES, "in use")] * 2
    real_replace = Path.replace

    def busy_replace(draft, target):
        if refusals:
            raise refusals.pop()
        return real_replace(draft, target)

    monkeypatch.setattr(Path, "replace", busy_replace)
    write_json(tmp_path / "a.json", {"a": 1})
    assert refusals == []
    assert os.listdir(tmp_path) == ["a.json"]
