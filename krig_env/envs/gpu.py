"""`Gpu`: all that an env asks of PyTorch's CUDA side. The rest of `torch_env` runs anywhere."""

from collections.abc import Sequence

import torch

from krig_env.core.checks import require, short_repr
from krig_env.core.errors import KrigRuntimeError, KrigValueError
from krig_env.engine.compiler import Variant
from krig_env.engine.compiler.ptx import Argument, DeviceKernel


def gpu_of(device: object) -> "Gpu | None":
    """Return the GPU that a user's `device` names, or None for the CPU."""
    try:
        parsed = torch.device(device) if isinstance(device, str | torch.device) else None
    except RuntimeError:
        parsed = None
    if parsed is None or parsed.type not in ("cpu", "cuda"):
        raise KrigValueError(
            f"device must be 'cpu', 'cuda' or such as 'cuda:1', not {short_repr(device)}"
        )
    return Gpu(parsed) if parsed.type == "cuda" else None


class Gpu:
    """One of NVIDIA's GPUs.

    Args:
        device: Which one. Without a number it is PyTorch's current one.

    Attributes:
        device: The same, with its number.
    """

    def __init__(self, device: torch.device) -> None:
        if torch.version.cuda is None:
            raise KrigRuntimeError(
                f"device='{device}' needs a PyTorch that is built for CUDA, and this one, "
                f"{torch.__version__}, is not: see https://pytorch.org/get-started/locally/"
            )
        if not torch.cuda.is_available():
            raise KrigRuntimeError(
                f"device='{device}' needs an NVIDIA GPU and its driver, and PyTorch finds none"
            )
        count = torch.cuda.device_count()
        index = torch.cuda.current_device() if device.index is None else device.index
        if index >= count:
            raise KrigValueError(f"there is no {device}: the last GPU here is cuda:{count - 1}")
        require("cuda", "cuda")
        require("cuda.bindings", "cuda")
        self.device = torch.device("cuda", index)

    def free_bytes(self) -> int:
        """Return the memory that new tensors can have, with what PyTorch holds in reserve."""
        free, _ = torch.cuda.mem_get_info(self.device)
        spare = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return free + spare

    def shared(self, tensor: torch.Tensor) -> torch.Tensor:
        """Return a CPU tensor in pinned memory, which kernels reach at the same address."""
        return tensor.pin_memory()

    def stream(self) -> tuple[int, int]:
        """Return the GPU's number, and the handle of PyTorch's current stream on it."""
        return self.device.index, torch.cuda.current_stream(self.device).cuda_stream

    def launch(
        self, kernel: DeviceKernel, threads: int, arguments: Sequence[Argument], variant: Variant
    ) -> None:
        """Queue a kernel behind PyTorch's own work."""
        from krig_env.engine.compiler import cuda

        cuda.launch(kernel, threads, arguments, variant, *self.stream())
