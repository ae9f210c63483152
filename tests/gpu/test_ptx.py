"""The kernels for a GPU, as far as they can be checked without one."""

import re
import subprocess
from importlib.metadata import PackageNotFoundError, files

import gymnasium as gym
import numpy as np
import pytest
from host_gpu import host_gpu
from tensor_checks import SAME_STEP, check_against_vector_env

import krig_env
from krig_env.engine.compiler import GENERAL, ptx, waiting
from krig_env.engine.compiler.ptx import DeviceKernel

IDS = [name for name in gym.registry if name.startswith("Krig")]
pytestmark = pytest.mark.filterwarnings("ignore:.*out of date")


@pytest.fixture(scope="module")
def assemble(tmp_path_factory):
    """Runs NVIDIA's assembler on some PTX, and returns the bytes of stack that a thread needs."""
    try:
        (ptxas,) = [file.locate() for file in files("nvidia-cuda-nvcc") if file.stem == "ptxas"]
    except PackageNotFoundError:
        pytest.skip("ptxas comes with nvidia-cuda-nvcc, which is not installed")
    folder = tmp_path_factory.mktemp("ptx")

    def run(text):
        (folder / "kernel.ptx").write_text(text, encoding="utf-8")
        command = [ptxas, "--verbose", "--opt-level=0", "--gpu-name=sm_90", "kernel.ptx"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return sum(map(int, re.findall(r"(\d+) bytes stack frame", done.stderr)))

    return run


def check_arithmetic(text):
    """The processor's numbers need IEEE rounding of each operation, which also forbids fusing."""
    operations = set(re.findall(r"\b(?:add|sub|mul|div|rcp|sqrt|fma|mad)\S*\.f(?:32|64)\b", text))
    assert operations
    assert all(re.fullmatch(r"(?!fma|mad)\w+\.rn\.f\d\d", one) for one in operations), operations
    assert ".extern" not in text


@pytest.mark.parametrize("name", IDS)
def test_an_ids_kernels_give_the_cpus_games_on_the_host_and_assemble(name, assemble):
    with host_gpu(is_general=False) as driver:
        endings = check_against_vector_env("cuda", name, max_rounds=20, autoreset_mode=SAME_STEP)
    assert (endings > 0, len(driver.kernels)) == (True, 2)
    for kernel, types, variant in driver.kernels:
        text = kernel.ptx(types, variant)
        check_arithmetic(text)
        assert assemble(text) < 1024


def test_counter_and_outlook_reach_a_gpu_without_vector_code_or_a_large_stack(assemble):
    with host_gpu() as driver:
        envs = krig_env.torch_env(
            id="KrigChoose-v1", device="cuda", opponent="counter", observation="outlook"
        )
        envs.reset(seed=0)
        envs.step([0])
    kernel, types, variant = driver.kernels[-1]
    functions = [one for one in kernel.module(types, variant).functions if not one.is_declaration]
    assert not any(re.search(r"<\d+ x ", str(function)) for function in functions)
    text = kernel.ptx(types, variant)
    check_arithmetic(text)
    assert assemble(text) < 20_000  # sized for the largest deck, it is 82,000


def test_ptx_is_cached_and_takes_a_64_bit_parameter_for_each_word(tmp_path, monkeypatch):
    def double(i, numbers, nothing):
        numbers[i, 1] = 2 * numbers[i, 0]

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    arguments = [ptx.DeviceArray(4096, np.dtype("i4"), (5, 3)), None]
    text = DeviceKernel(double).ptx(ptx.types_of(arguments), GENERAL)
    words = ptx.words_of(5, arguments)
    assert words == [5, 0, 0, 15, 4, 4096, 5, 3, 12, 4, 0]
    assert re.findall(r"^\s*\.param \.[ub](\d+)", text, re.MULTILINE) == ["64"] * len(words)
    monkeypatch.setattr(waiting, "while_compiling", [pytest.fail])
    assert DeviceKernel(double).ptx(ptx.types_of(arguments), GENERAL) == text
