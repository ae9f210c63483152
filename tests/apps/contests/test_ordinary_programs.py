"""What runs under plain `python` plays, in a contest and through `import_policy` alike."""

import json
import os
import pickle
import sys

import numpy as np
import pytest
from hand_ins import LOWEST, SMALL, contest, entry, plays_like, write

import krig_env
from krig_env import KrigError, import_policy, tournament
from krig_env.apps.contests.remote_entry import HAS_FORK_SERVER
from krig_env.apps.contests.seeding import seed_for

# Each of these lays its lowest card, unless something that it loads is wrong.
PROGRAMS = {
    "package.py": entry("return _tools.deep.pick(view)", above="import _tools.deep"),
    "pickled.py": entry(
        "again = pickle.loads(pickle.dumps(stored))",
        "return getattr(view, again.which)",
        above="import pickle, pathlib\nstored = pickle.loads(pathlib.Path('m.pkl').read_bytes())",
    ),
    "cached.py": entry(
        "return same(view.lowest)",
        above="import numba\n@numba.njit('i8(i8)', cache=True)\ndef same(slot):\n    return slot",
    ),
    "record.py": entry(
        "@dataclasses.dataclass",
        "class Choice:",
        "    slot: 'int'",
        "return Choice(view.lowest).slot",
        above="import dataclasses",
    ),
    "late.py": entry(
        "import _model",
        "with open('which.txt', encoding='utf-8') as file:",
        "    return getattr(view, _model.Model(file.read()).which)",
    ),
    "colorsys.py": entry("return view.lowest", above="import colorsys\ncolorsys.rgb_to_hsv"),
    "neighbour.py": entry("return view.lowest", above="import colorsys\ncolorsys.rgb_to_hsv"),
}
BESIDE = {
    "_tools/__init__.py": "",
    "_tools/deep.py": "from . import more\npick = more.pick",
    "_tools/more.py": "def pick(view):\n    return view.lowest",
    "_model.py": "class Model:\n    def __init__(self, which):\n        self.which = which",
    "m.pkl": b"c_model\nModel\n(Vlowest\ntR.",  # _model.Model("lowest")
    "which.txt": "lowest",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("entries"), PROGRAMS | BESIDE)


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_plays_in_the_callers_process_and_leaves_that_as_it_was(folder, name):
    before = os.getcwd(), list(sys.path)
    import_policy(folder / name)  # so that the second run finds Numba's cache
    assert plays_like(import_policy(folder / name), "lowest")
    assert (os.getcwd(), sys.path) == before
    assert not {"_tools", "_tools.deep", "_model", "late"} & sys.modules.keys()


def test_each_plays_in_a_contest(tmp_path):
    """The one that compiles has a contest of its own below, where it is loaded only twice."""
    quick = {name: text for name, text in PROGRAMS.items() if name != "cached.py"}
    standings = contest(write(tmp_path, quick | BESIDE), "lowest", games=4)
    assert standings.forfeits == {}
    assert [line.score for line in standings.ranking] == [0.5] * (len(quick) + 1)


def test_compiled_code_plays_in_a_contest_and_its_generators_are_seeded(tmp_path):
    draws = """
        import random, numba, numpy as np
        @numba.njit(cache=True)
        def _draws():
            return np.random.random(), random.random()
        print(*_draws())
    """
    write(tmp_path / "in", {"bo.py": entry("return view.lowest", above=draws)})
    standings = contest(tmp_path / "in", "lowest", games=4, record=tmp_path / "out")

    assert standings.scores[0][1] == 0.5
    seed = seed_for(0, ["bo", "lowest"], side=0)
    expected = [np.random.RandomState(one).random() for one in (seed, seed ^ 1)]
    printed = (tmp_path / "out/printed/bo.txt").read_text("utf-8").splitlines()
    assert [float(word) for word in printed[-1].split()] == expected


def test_torch_loads_a_helpers_class_and_is_seeded(tmp_path):
    torch = pytest.importorskip("torch")
    helper = """
        import torch

        class Net(torch.nn.Module):
            def forward(self, slot):
                return slot
    """
    save = "import torch, _net\ntorch.save(_net.Net(), '_net.pt')"
    load = """
        print('torch' in sys.modules)
        import torch
        net = torch.load('_net.pt', weights_only=False)
        print(torch.rand(1).item())
    """
    files = {
        "_net.py": helper,
        "_save.py": entry("return 0", above=save),
        "bo.py": entry("return net(view.lowest)", above=load),
    }
    write(tmp_path / "in", files)
    import_policy(tmp_path / "in/_save.py")

    standings = contest(tmp_path / "in", "lowest", record=tmp_path / "out")

    assert standings.scores[0][1] == 0.5
    generator = torch.Generator().manual_seed(seed_for(0, ["bo", "lowest"], side=0))
    printed = (tmp_path / "out/printed/bo.txt").read_text("utf-8").splitlines()
    assert float(printed[-1]) == torch.rand(1, generator=generator).item()
    was_preloaded = [line == "True" for line in printed if line in ("True", "False")]
    assert was_preloaded == [False, HAS_FORK_SERVER]  # so only its first load takes seconds


def test_evaluate_finds_the_weights_beside_an_entry_from_any_folder(krig, tmp_path, monkeypatch):
    write(tmp_path, {"in/bo.py": "import krig_env\nnet = krig_env.load_policy('_net.safetensors')"})
    krig_env.load_policy("champion").save(tmp_path / "in/_net.safetensors")
    monkeypatch.chdir(tmp_path)
    flags = "--games", 4, "--max-rounds", 20, "--json"
    ours = json.loads(krig("evaluate", "in/bo.py", *flags)[1])
    champions = json.loads(krig("evaluate", "champion", *flags)[1])
    assert ours["matches"]["counter"] == champions["matches"]["counter"]


def test_two_files_of_one_name_keep_their_own_helpers(tmp_path):
    text = entry("import helper", "return getattr(view, helper.WHICH)")
    entrants = []
    for which in ("lowest", "highest"):
        write(tmp_path / which, {"bo.py": text, "helper.py": f"WHICH = {which!r}"})
        entrants.append(import_policy(tmp_path / which / "bo.py"))
    ours = tournament(SMALL, entrants, games=40, seed=0)
    theirs = tournament(SMALL, ["lowest", "highest"], games=40, seed=0)
    assert ours.scores == theirs.scores


def test_each_import_runs_the_file_and_its_helpers_anew(tmp_path):
    write(tmp_path, {"bo.py": entry("return getattr(view, _way.WHICH)", above="import _way")})
    for which in ("lowest", "highest"):
        write(tmp_path, {"_way.py": f"WHICH = {which!r}"})
        assert plays_like(import_policy(tmp_path / "bo.py"), which)


def test_a_pickle_plays_where_the_file_is_missing(tmp_path):
    text = entry("return _way.pick(view)", above="import _way")
    write(tmp_path / "in", {"bo.py": text, "_way.py": BESIDE["_tools/more.py"]})
    pickled = pickle.dumps(import_policy(tmp_path / "in/bo.py"))
    (tmp_path / "in").rename(tmp_path / "gone")
    assert plays_like(pickle.loads(pickled), "lowest")


DANISH = entry("return view.lowest if NAME == '\\xc5ben' else view.highest", above="NAME = 'Åben'")


@pytest.mark.parametrize(
    ("first_line", "encoding"),
    [
        ('def _read(): return open("table.csv", encoding="cp1252")', "utf-8"),
        ("", "utf-8-sig"),
        ("# -*- coding: cp1252 -*-", "cp1252"),
    ],
)
def test_a_source_is_read_as_under_plain_python(first_line, encoding, tmp_path):
    (tmp_path / "bo.py").write_text(f"{first_line}\n{DANISH}", encoding, newline="\r\n")
    assert plays_like(import_policy(tmp_path / "bo.py"), "lowest")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_source_that_python_cannot_read_is_refused_with_the_cure(encoding, tmp_path):
    (tmp_path / "bo.py").write_text(f"\n\n{DANISH}", encoding)
    with pytest.raises(KrigError, match=r"cannot read .*bo\.py: save it as UTF-8"):
        import_policy(tmp_path / "bo.py")


def test_every_command_takes_a_file(krig, tmp_path, monkeypatch):
    other = "other = krig_env.simple_policy(lambda view: view.lowest)"
    monkeypatch.chdir(write(tmp_path, {"bo.py": entry("return 0", above="print('hi')") + other}))
    rules = "--variant", "choose", "--ranks", 3, "--suits", 2, "--max-rounds", 9, "--json"
    differing = {"policy": None, "states": None}
    for words in (
        ["evaluate", "--games", 50],
        ["simulate", "--games", 50, "--seed", 0, "--policies"],
        ["solve", "--policies"],
        ["play", "--seed", 0, "--watch"],
    ):
        ours = json.loads(krig(*words, "bo.py:other", *rules)[1])
        theirs = json.loads(krig(*words, "lowest", *rules)[1])
        assert ours | differing == theirs | differing


def test_a_file_runs_only_if_it_is_typed_or_imported(krig, refused, tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, {"bo.py": LOWEST}))
    krig("play", "--opponent", "bo.py:mine", "--record", "g.json", keys="1\nq\n")
    assert "may run its code" in refused("play", "--resume", "g.json")
    assert krig("play", "--resume", "g.json", "--opponent", "bo.py:mine", keys="q\n")[0] == 0
    for call in (
        krig_env.load_policy,
        krig_env.evaluate,
        lambda name: krig_env.play(SMALL, policies=name),
    ):
        with pytest.raises(KrigError, match="import_policy"):
            call("bo.py")
    with pytest.raises(KrigError, match="no file"):
        import_policy("no.py")
