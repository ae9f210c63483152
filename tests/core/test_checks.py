"""The checks of plain arguments."""

import importlib.util
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import krig_env
from krig_env.core.checks import check_int, check_memory, printable, short_repr


@pytest.mark.parametrize("value", [3, np.int8(3), np.array(3)])
def test_a_whole_number_of_any_kind_becomes_a_python_int(value):
    checked = check_int("n", value, 0, 5)
    assert (checked, type(checked)) == (3, int)


def test_an_error_shows_any_value_on_one_short_line():
    assert short_repr(10**5000) == "a far larger number"
    assert "\n" not in short_repr(np.zeros((50, 50)))
    assert len(short_repr(list(range(1000)))) < 50


def test_only_what_cannot_be_printed_is_spelled_out():
    assert printable("Åse ♠\x1b[2J\n") == "Åse ♠\\x1b[2J\\n"


def test_work_past_the_machines_memory_is_refused_on_any_system(monkeypatch):
    monkeypatch.delattr("os.sysconf", raising=False)  # as on Windows
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=8 * 10**9))
    check_memory("this fork", 8 * 10**9)
    with pytest.raises(ValueError, match="this fork needs 9 GB; this machine has 8 GB"):
        check_memory("this fork", 9 * 10**9)


def test_a_missing_extra_says_what_to_install(monkeypatch):
    env = gym.make("Krig-v0", render_mode="rgb_array")
    env.reset()
    calls = {"train": krig_env.sb3_env, "pettingzoo": krig_env.parallel_env, "view": env.render}
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    for extra, call in calls.items():
        with pytest.raises(ImportError, match=rf"krig-env\[{extra}\]"):
            call()
