"""Reaching a Dask cluster, and making sure that it can play our games."""

import asyncio
import importlib.metadata
import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypedDict

from krig_env.core.checks import require
from krig_env.core.errors import KrigConnectionError, KrigRuntimeError
from krig_env.version import __version__

if TYPE_CHECKING:
    from distributed import Client

PATIENCE = 4  # seconds to wait for a scheduler, and again for its first worker
DASKS_LOGGERS = ("asyncio", "distributed", "distributed.client", "tornado.application")


class Placement(TypedDict):
    """Where games are played, as keywords of `simulate`, `evaluate` and `tournament`."""

    workers: int | None
    executor: Executor | None


@contextmanager
def placement(scheduler: str | None, workers: int | None) -> Iterator[Placement]:
    """Turn the flags `--scheduler` and `--workers` into keywords.

    Args:
        scheduler: The address of a Dask scheduler, or None to play in this process.
        workers: How many tasks to run at once. None is as many as there is room for.

    Yields:
        The keywords. The cluster is connected until the block is left.

    Raises:
        KrigConnectionError: If the scheduler does not answer, has no workers, or is lost.
        KrigRuntimeError: If a worker lacks this release, or the cluster loses the work.
    """
    if scheduler is None:
        yield Placement(workers=workers, executor=None)
        return

    require("distributed", "dask")
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    with _connect(scheduler) as client:
        try:
            _check_workers(client, scheduler)
            if workers is None:
                workers = sum(client.nthreads().values())
            yield Placement(workers=workers, executor=client.get_executor(pure=False))
        except Exception as error:
            # Dask raises one of many types, by what the client was doing when the link broke.
            if client.status != "running" or isinstance(error, CancelledError | CommClosedError):
                raise KrigConnectionError(f"lost the Dask scheduler at {scheduler}") from error
            if isinstance(error, KilledWorker):
                message = f"the cluster at {scheduler} lost the work: {error}"
                raise KrigRuntimeError(message) from error
            raise


def _connect(scheduler: str) -> "Client":
    from distributed import Client

    for name in DASKS_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL)  # we report each fault, in one line
    try:
        asyncio.run(asyncio.wait_for(_greet(scheduler), PATIENCE))
        return Client(scheduler, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        why = str(error) or f"gave up after {PATIENCE} s"
        raise KrigConnectionError(f"no Dask scheduler answers at {scheduler!r}: {why}") from error


async def _greet(scheduler: str) -> None:
    """Shake hands once. A `Client` would wait for ever on a port that is open but silent."""
    from distributed import Security
    from distributed.comm.core import connect

    connection = await connect(scheduler, **Security().get_connection_args("client"))
    await connection.close()


def _check_workers(client: "Client", scheduler: str) -> None:
    """Refuse a cluster that has no workers, or one that lacks this very release."""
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
