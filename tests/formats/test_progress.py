"""A run's log stays whole, whoever has saved it since."""

from contextlib import closing

import pytest

from krig_env.formats.progress import STEPS, ProgressFile

OURS = f"loss,{STEPS},rate\n-0.25,1024,\n1.5e-05,2048,0.5\n"
WITH_SEMICOLONS = OURS.replace(",", ";")
NEW_ROW = "0.125,3072,\n"


def resumed(path, content):
    """Save a log, resume it at 2,048 steps, add a row, and return its text."""
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with closing(ProgressFile(path, steps=2048)) as log:
        log.add({STEPS: 3072, "loss": 0.125})
    return path.read_bytes().decode()


@pytest.mark.parametrize(
    "content",
    [
        OURS,
        OURS.rstrip(),
        OURS + "0.5,3072,0.5\n",  # an update that a kill has undone
        OURS + "0.5,30",  # a row that it has cut short
        OURS.replace("1024,\n", "1024\n"),
        OURS.replace("\n", "\r"),
        OURS.replace("1024", "1024.0"),
        OURS.replace("-0.25", '"-0,25"').replace(STEPS, f'"{STEPS}"'),
        OURS.replace(",", "\t").encode("utf-16"),
        WITH_SEMICOLONS,
        WITH_SEMICOLONS.replace(".", ",").replace("\n", "\r\n;;\r\n").encode("utf-8-sig"),
    ],
)
def test_a_log_goes_on_however_it_was_saved(content, tmp_path):
    assert resumed(tmp_path / "progress.csv", content) == OURS + NEW_ROW


def test_a_users_own_columns_stay(tmp_path):
    content = f"{STEPS};Notiz;;\n1024;schön, weiter;a;b\n".encode("cp1252")
    lines = resumed(tmp_path / "progress.csv", content).splitlines()
    assert lines == [f"{STEPS},Notiz,,,loss", '1024,"schön, weiter",a,b,', "3072,,,,0.125"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (WITH_SEMICOLONS.replace("2048", "2.000"), "row 2 has no plain whole number"),
        (WITH_SEMICOLONS.replace("1024", "1,02E+03"), "row 1 has no plain whole number"),
        (OURS + "mean,,0.5\n", "row 3 has no plain whole number"),
        (OURS.replace(".", ","), "row 1 does not fit the header"),
        ("My run\n" + OURS, "first line does not name the column"),
        (OURS + "\0\0\0", "is no text"),
    ],
)
def test_a_log_that_cannot_be_read_for_sure_is_kept_beside_a_new_one(content, cause, tmp_path):
    (tmp_path / "progress-1.csv").write_bytes(b"older")
    with pytest.warns(UserWarning, match=f"kept as progress-2.csv: .*{cause}"):
        text = resumed(tmp_path / "progress.csv", content)
    assert text == f"{STEPS},loss\n3072,0.125\n"
    assert (tmp_path / "progress-1.csv").read_bytes() == b"older"
    assert (tmp_path / "progress-2.csv").read_bytes() == content.encode()


def test_a_log_that_is_saved_during_the_training_goes_on_too(tmp_path):
    path = tmp_path / "progress.csv"
    with closing(ProgressFile(path, steps=0)) as log:
        path.write_bytes(WITH_SEMICOLONS.encode("utf-8-sig"))
        log.add({STEPS: 3072, "loss": 0.125})
    assert path.read_bytes().decode() == OURS + NEW_ROW
