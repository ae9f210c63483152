"""Launching a `DeviceKernel` through NVIDIA's driver, by the package `cuda-bindings`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from cuda.bindings import driver

from krig_env.core.errors import KrigRuntimeError
from krig_env.engine.compiler.pipeline import Type
from krig_env.engine.compiler.ptx import ENTRY, Argument, DeviceKernel, types_of, words_of
from krig_env.engine.compiler.variant import Variant

BLOCK = 64  # threads; small blocks spread a small batch over more of the GPU


def launch(
    kernel: DeviceKernel,
    threads: int,
    arguments: Sequence[Argument],
    variant: Variant,
    gpu: int,
    stream: int,
) -> None:
    """Queue a kernel, and return without waiting for it. A stream's capture records it instead.

    Args:
        kernel: What to run. It is compiled and loaded on first use.
        threads: How many threads run it.
        arguments: Its arguments, but for the thread's number.
        variant: How it is compiled.
        gpu: The GPU's number.
        stream: The handle of a stream on that GPU.
    """
    function = _loaded(kernel, types_of(arguments), variant, gpu)
    words = np.array(words_of(threads, arguments), np.uint64)
    # The driver takes the address of each word, and has copied the words when it returns.
    addresses = words.ctypes.data + words.itemsize * np.arange(len(words), dtype=np.uint64)
    grid = (threads + BLOCK - 1) // BLOCK, 1, 1
    block = BLOCK, 1, 1
    with _on_gpu(gpu):
        _call("cuLaunchKernel", function, *grid, *block, 0, stream, addresses.ctypes.data, 0)


@cache
def _loaded(kernel: DeviceKernel, types: tuple[Type, ...], variant: Variant, gpu: int) -> Any:
    """Return a kernel as a function on a GPU. It stays loaded, since a graph may hold it."""
    image = kernel.ptx(types, variant).encode() + b"\0"
    with _on_gpu(gpu):
        return _call("cuModuleGetFunction", _call("cuModuleLoadData", image), ENTRY.encode())


@contextmanager
def _on_gpu(gpu: int) -> Iterator[None]:
    """Make a GPU this thread's for a while. A new thread has none, and others may have another."""
    _call("cuCtxPushCurrent", _context(gpu))
    try:
        yield
    finally:
        driver.cuCtxPopCurrent()


@cache
def _context(gpu: int) -> Any:
    """Return a GPU's primary context, which is the one that PyTorch uses."""
    _call("cuInit", 0)
    return _call("cuDevicePrimaryCtxRetain", _call("cuDeviceGet", gpu))


def _call(name: str, *arguments: object) -> Any:
    """Call a function of the driver, and return its result if it has one."""
    status, *results = getattr(driver, name)(*arguments)
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise KrigRuntimeError(
            "the GPU has too little free memory for this env's kernel, which needs a stack for "
            "each thread that the GPU can run. That of the opponent 'counter' is the largest"
        )
    if status != driver.CUresult.CUDA_SUCCESS:
        raise KrigRuntimeError(f"the GPU's driver answered {name} with {status.name}")
    return results[0] if results else None
