"""What the engine assumes of Numba's private parts, and its cache of machine code."""

import os
import shutil
import threading
from contextlib import nullcontext

import numba
import numpy as np
import pytest
from helpers import ROOT, python

from krig_env import Rules
from krig_env.engine import Games, step
from krig_env.engine.compiler import cache, jit
from krig_env.engine.compiler import (
    Kernel,
    compiled,
    copy_record,
    inline,
    room,
    row,
    stack_zeros,
    switch,
)
from krig_env.engine.game.state import read

ARRAYS = Games(Rules(face_down=5), 3)._arrays


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """These kernels are not in the engine's hash, so they get a cache of their own."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "krig_env"


@inline
def twice(number):
    return 2 * number


@compiled
def downs(rules):
    return twice(rules.face_down)


def count_downs(games, setup, notes):
    return downs(read(setup)) + len(games)


def compiles(monkeypatch):
    """Whether a new process would compile `count_downs` now. Its answer must be right."""
    told = []
    monkeypatch.setattr(jit, "while_compiling", [lambda: nullcontext(told.append(True))])
    assert Kernel(count_downs)(*ARRAYS) == 13
    return bool(told)


def test_fixed_fields_are_constants_and_parts_stay_python_functions():
    kernel = Kernel(count_downs)
    other = Games(Rules(face_down=2), 3)._arrays
    assert (kernel(*ARRAYS), kernel(*other), len(kernel.variants)) == (13, 7, 1)
    assert kernel.unchecked(*ARRAYS, fixed=["face_down"])(*other) == 13
    assert (kernel(*other, fixed=["face_down"]), twice("a")) == (7, "aa")


def test_the_intrinsics_do_what_they_say():
    @Kernel
    def kernel(games, setup, notes):
        total = 0
        for i in range(3):
            zeros, other = stack_zeros(4, np.int64), room(4, np.int64)
            zeros[i] += 5
            other[i] = 1
            total += zeros[0] + zeros[1] + zeros[2] + other[i]
        copy_record(games[1], games[0])
        return total if row(notes, 0) is None else -1

    games = Games(Rules(), 3)
    games._state.view(np.uint8)[: games._state.itemsize] = 7
    assert kernel(*games._arrays) == 18
    assert games._state[1].tobytes() == games._state[0].tobytes() != games._state[2].tobytes()


def test_a_switch_gives_each_case_what_it_names_and_refuses_other_names():
    pick = switch(
        [lambda b: b, lambda double, b: double + b], "a, b", {"double": inline(lambda a: 2 * a)}
    )
    kernel = Kernel(lambda games, setup, notes, case: pick(case, 10, 3))
    assert [kernel(*ARRAYS, case) for case in (0, 1)] == [3, 23]
    with pytest.raises(TypeError, match="may take a, b"):
        switch([lambda c: c], "a, b", {})


def test_a_kernel_cannot_allocate_or_be_called_with_other_types():
    with pytest.raises((numba.NumbaError, RuntimeError), match="NRT"):
        Kernel(lambda games, setup, notes: np.zeros(len(games))[0])(*ARRAYS)
    kernel = Kernel(lambda games, setup, notes, values: values[0])
    assert kernel(*ARRAYS, np.ones(1)) == 1
    with pytest.raises(TypeError, match="No matching definition"):
        kernel(*ARRAYS, np.ones(1, np.int8))


def test_a_kernel_lets_other_threads_run():
    @Kernel
    def wait(games, setup, notes, flags):
        while not flags[0] and games[0].rounds < 10**10:
            games[0].rounds += 1
            flags[games[0].end + 1] = 1  # the compiler cannot know that this is not `flags[0]`
        return flags[0]

    def release():
        while not flags[1]:
            pass
        flags[0] = 1

    flags, arrays = np.zeros(2, np.int8), Games(Rules())._arrays
    wait(*arrays, np.ones(2, np.int8))
    threading.Thread(target=release).start()
    assert wait(*arrays, flags) == 1


def test_our_settings_do_not_reach_a_users_numba_code(monkeypatch):
    before = numba.config.LOOP_VECTORIZE, numba.config.SLP_VECTORIZE
    assert compiles(monkeypatch)
    assert before == (numba.config.LOOP_VECTORIZE, numba.config.SLP_VECTORIZE)
    assert numba.njit(lambda values, i: values[i])(np.arange(3), -1) == 2


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: bytes(len(data)), lambda _: b"",
     lambda data: data[:600] + bytes(900) + data[1500:]],
)  # fmt: skip
def test_a_damaged_cache_file_is_compiled_anew_and_replaced(damage, folder, monkeypatch):
    assert [compiles(monkeypatch), compiles(monkeypatch)] == [True, False]
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [compiles(monkeypatch), compiles(monkeypatch)] == [True, False]


@pytest.mark.parametrize("fault", ["folder", "file", "disk"])
def test_a_cache_that_cannot_be_written_costs_only_time(fault, folder, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    if fault == "folder":
        folder.touch()
    elif fault == "disk":
        monkeypatch.setattr(os, "fsync", full)
    else:
        compiles(monkeypatch)
        (path,) = folder.iterdir()
        path.unlink()
        path.mkdir()
    assert [compiles(monkeypatch), compiles(monkeypatch)] == [True, True]


def test_an_edit_in_any_room_of_the_engine_changes_its_fingerprint(tmp_path):
    sources = shutil.ignore_patterns("__pycache__")
    engine = shutil.copytree(ROOT / "krig_env", tmp_path / "copy", ignore=sources) / "engine"
    found = [cache.fingerprint(engine)]
    for name in ("../rules.py", "step.py", "game/layer.py", "knowledge/notes.py", "search/tree.py"):
        (engine / name).write_text((engine / name).read_text() + "# an edit")
        found.append(cache.fingerprint(engine))
    assert found[0] == cache.FINGERPRINT
    assert len({*found}) == 6


def test_a_read_only_install_caches_in_the_users_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "_ENGINE", tmp_path / "install")
    (tmp_path / "install").touch()
    assert [compiles(monkeypatch), compiles(monkeypatch)] == [True, False]


def test_the_engine_runs_although_numba_disable_jit_is_set():
    code = "import gymnasium as g; e = g.make_vec('krig_env:Krig-v0', deal=[[3], [2]]); e.reset();"
    done = python("-c", code + "print(e.step([0])[1])", env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert done.stdout == "[1.]\n"


def test_other_rules_of_the_same_size_compile_nothing_more(monkeypatch):
    monkeypatch.undo()
    counts = []
    for rules in (Rules(), Rules(face_down=3, pickup="seat", variant="choose", hand=5, ranks=7)):
        games = Games(rules, watched=2)
        games.start(0, 0)
        games.step(np.zeros((1, 2), int))
        counts.append(len(step.step_games.variants))
    assert counts[0] == counts[1]
    games.remember()
    assert games.nbytes < 2048
