"""Reaching a Dask cluster, and making sure that it can play our games."""

import asyncio
import importlib.metadata
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from krig_env.core.checks import require
from krig_env.core.errors import KrigConnectionError, KrigRuntimeError
from krig_env.version import __version__

if TYPE_CHECKING:
    from distributed import Client

PATIENCE = 4  # seconds


@contextmanager
def placement(scheduler: str | None, workers: int | None) -> Iterator[dict[str, Any]]:
    """The `workers` and `executor` of `simulate` for a scheduler's address, or for none."""
    if scheduler is None:
        yield {"workers": workers}
        return
    require("distributed", "dask")
    from distributed import Client, KilledWorker
    from distributed.comm.core import CommClosedError

    for name in ("asyncio", "distributed", "distributed.client", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # we report each fault, in a line
    try:
        asyncio.run(asyncio.wait_for(_greet(scheduler), PATIENCE))
        client: Any = Client(scheduler, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        why = str(error) or f"gave up after {PATIENCE} s"
        raise KrigConnectionError(f"no Dask scheduler answers at {scheduler!r}: {why}") from error
    with client:
        try:
            threads = _threads(client, scheduler)
            executor = client.get_executor(pure=False)
            yield {"workers": threads if workers is None else workers, "executor": executor}
        except Exception as error:
            # Dask raises one of many types, by what the client was doing when the link broke.
            if client.status != "running" or isinstance(error, CancelledError | CommClosedError):
                raise KrigConnectionError(f"lost the Dask scheduler at {scheduler}") from error
            if isinstance(error, KilledWorker):
                raise KrigRuntimeError(
                    f"the cluster at {scheduler} lost the work: {error}"
                ) from error
            raise


def _threads(client: "Client", scheduler: str) -> int:
    """How many tasks the cluster runs at once, if all its workers have this release."""
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError as error:
        raise KrigConnectionError(f"the Dask scheduler at {scheduler} has no workers") from error
    # A function of the standard library, which runs where this package is missing too.
    versions = client.run(importlib.metadata.version, "krig-env", on_error="return")
    for worker, version in versions.items():
        if version != __version__:
            has = f"has krig-env {version}" if isinstance(version, str) else "lacks krig-env"
            raise KrigRuntimeError(f"the worker at {worker} {has}: install {__version__} there")
    return sum(client.nthreads().values())


async def _greet(scheduler: str) -> None:
    """A `Client` would wait for ever on a port that is open but silent."""
    from distributed import Security
    from distributed.comm.core import connect

    await (await connect(scheduler, **Security().get_connection_args("client"))).close()
