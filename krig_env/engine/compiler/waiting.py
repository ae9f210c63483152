"""What happens round a compilation: the user is told, and whoever keeps time can stop the clock."""

import gc
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

NOTICE = (
    "krig-env: compiling the part of the engine that this needs. That takes some seconds, and "
    "happens once. KRIG_QUIET=1 hides this line."
)
SAME_WAIT = 30  # seconds; kernels that are compiled closer together share one notice

while_compiling: list[Callable[[], AbstractContextManager[object]]] = []
"""Context managers to enter whenever a kernel is compiled."""

_last_finished = -math.inf


@contextmanager
def compiling() -> Iterator[None]:
    """Mark the compilation of one kernel."""
    global _last_finished
    is_new_wait = time.monotonic() - _last_finished > SAME_WAIT
    if is_new_wait and os.environ.get("KRIG_QUIET", "0") in ("", "0"):
        print(NOTICE, file=sys.stderr, flush=True)
    with ExitStack() as stack:
        for hook in tuple(while_compiling):
            stack.enter_context(hook())
        if gc.isenabled():  # looking for cycles would take a tenth of the time
            gc.disable()
            stack.callback(gc.enable)
        yield
    _last_finished = time.monotonic()
