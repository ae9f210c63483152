"""What happens round a compilation: the user is told, and whoever keeps time can stop the clock."""

import gc
import logging
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from krig_env.engine.compiler.variant import Variant

EXPLANATION = (
    ". A kernel takes some seconds, and is then kept on disk. KRIG_QUIET=1 hides these lines."
)
SAME_WAIT = 30  # seconds; kernels that are compiled closer together share one explanation

while_compiling: list[Callable[[], AbstractContextManager[object]]] = []
"""Context managers to enter whenever a kernel is compiled."""

_last_finished = -math.inf


@contextmanager
def compiling(kernel: str, variant: Variant) -> Iterator[None]:
    """Mark the compilation of one kernel, under the name that the user is told."""
    global _last_finished
    if os.environ.get("KRIG_QUIET", "0") in ("", "0"):
        is_new_wait = time.monotonic() - _last_finished > SAME_WAIT
        notice = f"krig-env: compiling {kernel}{_details(variant)}"
        print(notice + EXPLANATION if is_new_wait else notice, file=sys.stderr, flush=True)
    with ExitStack() as stack:
        for hook in tuple(while_compiling):
            stack.enter_context(hook())
        if gc.isenabled():  # looking for cycles would take a tenth of the time
            gc.disable()
            stack.callback(gc.enable)
        numba_logger = logging.getLogger("numba")
        if numba_logger.level == logging.NOTSET:  # else the user has asked for Numba's own log
            numba_logger.setLevel(max(logging.WARNING, numba_logger.getEffectiveLevel()))
            stack.callback(numba_logger.setLevel, logging.NOTSET)
        yield
    _last_finished = time.monotonic()


def _details(variant: Variant) -> str:
    """Return what sets a variant apart from the kernel's others, in brackets."""
    details = sorted(variant.features or ())
    if variant.constants:
        details.append("these rules as constants")
    return f" ({', '.join(details)})" if details else ""
