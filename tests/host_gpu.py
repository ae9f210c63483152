"""A stand-in for a GPU and its driver, under which all the rest of a GPU's env runs here.

It compiles a kernel's LLVM code, with its entry, for this processor. A launch calls that once for
each thread of the grid, with the words that the real driver would read.
"""

import ctypes
import re
from contextlib import contextmanager
from functools import cache

import pytest
import torch
from llvmlite import binding

from krig_env.engine.compiler import GENERAL, ptx
from krig_env.envs.gpu import Gpu

REGISTERS = {name: ctypes.c_int32() for name in ("ctaid", "ntid", "tid")}
STREAM = 77


class HostGpu(Gpu):
    def __init__(self, device):
        self.device = torch.device("cpu")

    def free_bytes(self):
        return 10**9

    def shared(self, tensor):
        return tensor

    def stream(self):
        return 0, STREAM


@cache
def on_host(kernel, types, variant):
    """Return a kernel's entry as a function of 64-bit words, which reads `REGISTERS`."""

    def load(call):
        return f"load i32, i32* inttoptr (i64 {ctypes.addressof(REGISTERS[call[1]])} to i32*)"

    text = str(kernel.module(types, variant)).replace("ptx_kernel ", "")
    module = binding.parse_assembly(re.sub(r"call i32 @\S+sreg\.(\w+)\.x\(\)", load, text))
    words = [ctypes.c_uint64 for _ in module.get_function(ptx.ENTRY).arguments]
    machine = binding.Target.from_default_triple().create_target_machine(opt=0, jit=True)
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    entry = ctypes.CFUNCTYPE(None, *words)(engine.get_function_address(ptx.ENTRY))
    entry.engine = engine  # which owns the code
    return entry


class HostDriver:
    """Answers as `cuda.bindings.driver` does. `kernels` lists what it was asked to load."""

    def __init__(self, results, is_general):
        self.CUresult = results
        self.ok = results.CUDA_SUCCESS
        self.is_general = is_general
        self.kernels = []
        self.contexts = []

    def image_of(self, kernel, types, variant):
        self.kernels.append((kernel, types, variant))
        return str(len(self.kernels) - 1)

    def cuInit(self, flags):
        return (self.ok,)

    def cuDeviceGet(self, number):
        return self.ok, "device"

    def cuDevicePrimaryCtxRetain(self, device):
        return self.ok, "primary"

    def cuCtxPushCurrent(self, context):
        self.contexts.append(context)
        return (self.ok,)

    def cuCtxPopCurrent(self):
        return self.ok, self.contexts.pop()

    def cuModuleLoadData(self, image):
        assert (self.contexts, image[-1]) == (["primary"], 0)
        kernel, types, variant = self.kernels[int(image[:-1])]
        return self.ok, on_host(kernel, types, GENERAL if self.is_general else variant)

    def cuModuleGetFunction(self, module, name):
        assert name == ptx.ENTRY.encode()
        return self.ok, module

    def cuLaunchKernel(self, entry, blocks, y, z, threads, block_y, block_z, *others):
        shared_bytes, stream, parameters, extra = others
        assert (y, z, block_y, block_z, shared_bytes, extra) == (1, 1, 1, 1, 0, 0)
        assert (self.contexts, stream) == (["primary"], STREAM)
        addresses = (ctypes.c_uint64 * len(entry.argtypes)).from_address(parameters)
        words = [ctypes.c_uint64.from_address(address) for address in addresses]
        REGISTERS["ntid"].value = threads
        for thread in reversed(range(blocks * threads)):  # a GPU promises no order
            REGISTERS["ctaid"].value, REGISTERS["tid"].value = divmod(thread, threads)
            entry(*words)
        return (self.ok,)


@contextmanager
def host_gpu(is_general=True):
    """Let `device="cuda"` mean the stand-in, and yield its driver.

    With `is_general`, one kernel with every feature serves all rules, which saves compiling.
    """
    results = pytest.importorskip("cuda.bindings.driver").CUresult
    from krig_env.engine.compiler import cuda

    driver = HostDriver(results, is_general)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("krig_env.envs.gpu.Gpu", HostGpu)
        patch.setattr(ptx.DeviceKernel, "ptx", lambda *arguments: driver.image_of(*arguments))
        patch.setattr(cuda, "driver", driver)
        for name in ("_loaded", "_context"):
            patch.setattr(cuda, name, cache(getattr(cuda, name).__wrapped__))
        yield driver
