"""What the engine assumes of Numba's private interface, and its cache of machine code."""

import importlib
import logging
import math
import os
import shutil
import threading
from contextlib import nullcontext
from pathlib import Path

import numba
import numpy as np
import pytest
from helpers import ROOT

from krig_env import Rules
from krig_env.engine import Games
from krig_env.engine.compiler import (
    Kernel,
    Variant,
    cache,
    compiled,
    copy_record,
    inline,
    optional,
    row,
    size_by_type,
    stack_array,
    stack_zeros,
    switch,
    waiting,
)
from krig_env.engine.game.state import read_params

MOST_NARROW_VARIANTS = 2
PARAMS = Games(Rules(face_down=5)).params


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty cache for each test, and variants as a user's process has them."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(
        "krig_env.engine.compiler.kernel.MOST_NARROW_VARIANTS", MOST_NARROW_VARIANTS
    )
    return tmp_path / "krig_env"


@inline
def twice(number):
    return 2 * number


@compiled
def downs(params):
    return twice(params.face_down)


def count_downs(packed):
    return downs(read_params(packed)) + 3


@optional("squares")
def square(number):
    return number * number


@optional("fourth powers")
def fourth_power(number):
    return square(square(number))


def power(number, exponent):
    if exponent == 4:
        return fourth_power(number)
    return square(number) if exponent == 2 else number


def compiles(monkeypatch):
    """Return whether a new process would compile `count_downs` now. Its answer must be right."""
    told = []
    monkeypatch.setattr(waiting, "while_compiling", [lambda: nullcontext(told.append(True))])
    assert Kernel(count_downs)(PARAMS) == 13
    return bool(told)


def test_a_variants_fields_are_constants_and_parts_stay_python_functions():
    kernel = Kernel(count_downs)
    other = Games(Rules(face_down=2)).params
    assert (kernel(PARAMS), kernel(other), len(kernel.results)) == (13, 7, 1)
    assert kernel(other, variant=Variant(constants=(("face_down", 5),))) == 13
    assert twice("a") == "aa"


def test_an_optional_part_is_there_with_its_feature_and_an_error_without():
    kernel = Kernel(power)
    only_squares = Variant(frozenset({"squares"}))
    assert kernel(3, 2, variant=only_squares) == 9
    with pytest.raises(AssertionError, match="without the feature 'fourth powers'"):
        kernel(3, 4, variant=only_squares)
    assert kernel(3, 4) == 81


def test_a_kernel_that_has_needed_many_variants_gets_one_for_all():
    kernel = Kernel(power)
    for number in range(MOST_NARROW_VARIANTS + 3):
        assert kernel(3, 1, variant=Variant(frozenset({str(number)}))) == 3
    features = [variant.features for _, variant in kernel.results]
    assert len(features) == MOST_NARROW_VARIANTS + 1
    assert features[-1] is None


def test_the_intrinsics_do_what_they_say():
    @Kernel
    def kernel(games, nothing):
        total = 0
        for i in range(3):
            zeros = stack_zeros(4, np.int64)
            other = stack_array(4, np.int64)
            zeros[i] += 5
            other[i] = 1
            total += zeros[0] + zeros[1] + zeros[2] + other[i]
        copy_record(games[1], games[0])
        return total if row(nothing, 0) is None else -1

    state = Games(Rules(), 3).state
    state.view(np.uint8)[: state.itemsize] = 7
    assert kernel(state, None) == 18
    assert state[1].tobytes() == state[0].tobytes() != state[2].tobytes()


def test_a_size_by_type_is_a_constant_that_sizes_an_array():
    seats = size_by_type(lambda game: game["top"].shape[0])
    size = Kernel(lambda games: len(stack_array(seats(games[0]), np.int8)))
    assert [size(Games(Rules(players)).state) for players in (2, 3)] == [2, 8]


def test_a_switch_gives_each_case_what_it_names_and_refuses_other_names():
    def mark(case, caller):
        inline(case)
        return inline(caller)

    cases = [lambda b: b, lambda double, b: double + b]
    pick = inline(switch(cases, ("a", "b"), {"double": inline(lambda a: 2 * a)}, mark))
    kernel = Kernel(lambda case: pick(case, 10, 3))
    assert [kernel(0), kernel(1)] == [3, 23]
    with pytest.raises(TypeError, match="may take a, b"):
        switch([lambda c: c], ("a", "b"), {}, mark)


def test_a_kernel_cannot_allocate():
    with pytest.raises((numba.NumbaError, RuntimeError), match="NRT"):
        Kernel(lambda size: np.zeros(size)[0])(3)


def test_a_kernel_tells_apart_every_kind_of_argument():
    """It finds its machine code by Numba's fingerprint, and that code checks no type."""
    kernel = Kernel(lambda values: values[1])
    numbers = np.arange(4)
    kinds = [numbers, numbers.astype(np.int8), numbers / 1, numbers[::2], (5, 6), (5.0, 6.5)]
    assert [kernel(values) for values in kinds] == [1, 1, 1, 2, 6, 6.5]
    size = Kernel(lambda games: len(games[0].top))
    assert [size(Games(Rules(players)).state) for players in (2, 3)] == [2, 8]


def test_a_kernel_lets_other_threads_run():
    @Kernel
    def wait(games, flags):
        while not flags[0] and games[0].rounds < 10**10:
            games[0].rounds += 1
            flags[games[0].end + 1] = 1  # the compiler cannot know that this is not `flags[0]`
        return flags[0]

    def release():
        while not flags[1]:
            pass
        flags[0] = 1

    flags = np.zeros(2, np.int8)
    state = Games(Rules()).state
    wait(state, np.ones(2, np.int8))
    threading.Thread(target=release).start()
    assert wait(state, flags) == 1


def test_our_settings_do_not_reach_a_users_numba_code(monkeypatch):
    before = numba.config.LOOP_VECTORIZE, numba.config.SLP_VECTORIZE
    assert compiles(monkeypatch)
    assert before == (numba.config.LOOP_VECTORIZE, numba.config.SLP_VECTORIZE)
    assert numba.njit(lambda values, i: values[i])(np.arange(3), -1) == 2


NOTICES = [
    f"krig-env: compiling count_downs (these rules as constants){waiting.EXPLANATION}",
    "krig-env: compiling power (cubes, squares)",
]


@pytest.mark.parametrize(("quiet", "lines"), [("", NOTICES), ("0", NOTICES), ("1", [])])
def test_a_wait_names_each_kernel_but_no_cached_one(quiet, lines, monkeypatch, capsys):
    monkeypatch.setenv("KRIG_QUIET", quiet)
    for expected in (lines, []):
        monkeypatch.setattr(waiting, "_last_finished", -math.inf)
        Kernel(count_downs)(PARAMS, variant=Variant(constants=(("face_down", 5),)))
        Kernel(power)(3, 2, variant=Variant(frozenset({"squares", "cubes"})))
        out, err = capsys.readouterr()
        assert (out, err.splitlines()) == ("", expected)


def test_compiling_and_loading_write_nothing_to_a_users_debug_log(monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    assert [compiles(monkeypatch), compiles(monkeypatch)] == [True, False]
    assert caplog.records == []
    assert numba.njit(lambda: 1)() == 1
    assert caplog.records, "a user's own Numba code still logs"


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


def test_an_edit_anywhere_in_the_engine_changes_its_fingerprint(tmp_path):
    sources = shutil.ignore_patterns("__pycache__", "*.safetensors")
    engine = shutil.copytree(ROOT / "krig_env", tmp_path / "copy", ignore=sources) / "engine"
    found = [cache.fingerprint(engine)]
    for name in ("../core/rules.py", "../core/pickups.py", "step.py", "beliefs/tracking.py"):
        with (engine / name).open("a", encoding="utf-8") as file:
            file.write("# an edit")
        found.append(cache.fingerprint(engine))
    assert found[0] == cache.FINGERPRINT
    assert len(set(found)) == 5


def test_an_edit_of_a_part_outside_the_engine_compiles_its_kernel_anew(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    header = "from krig_env.engine.compiler import Kernel, inline\n"
    kernel = header + "from edited_part import part\nkernel = Kernel(lambda: part())"
    (tmp_path / "unedited_kernel.py").write_text(kernel, encoding="utf-8")
    for answer in (1, 22):
        part = header + f"part = inline(lambda: {answer})"
        (tmp_path / "edited_part.py").write_text(part, encoding="utf-8")
        importlib.invalidate_caches()
        importlib.reload(importlib.import_module("edited_part"))
        assert importlib.reload(importlib.import_module("unedited_kernel")).kernel() == answer


@pytest.mark.parametrize(
    ("home", "expected"),
    [
        ("clone", "clone/krig_env/engine/__pycache__"),
        ("unwritable", "user/krig_env"),
        ("site-packages", "user/krig_env"),  # there it would outlast pip uninstall
    ],
)
def test_only_a_clone_keeps_machine_code_in_the_package(home, expected, tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.setattr(cache, "user_cache_path", lambda name, appauthor: tmp_path / "user" / name)
    monkeypatch.setattr(cache, "ENGINE", tmp_path / home / "krig_env" / "engine")
    (tmp_path / "unwritable").touch()
    assert [compiles(monkeypatch), compiles(monkeypatch)] == [True, False]
    assert [path.parent for path in tmp_path.rglob("*.kernel")] == [tmp_path / expected]


def no_home(name, appauthor):
    raise RuntimeError("could not determine the home directory")


@pytest.mark.parametrize("find", [no_home, lambda name, appauthor: Path("~/.cache", name)])
def test_an_installed_package_without_a_home_compiles_for_itself(find, tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cache, "user_cache_path", find)
    monkeypatch.setattr(cache, "ENGINE", tmp_path / "site-packages" / "krig_env" / "engine")
    assert [compiles(monkeypatch), compiles(monkeypatch)] == [True, True]
    assert list(tmp_path.iterdir()) == []
