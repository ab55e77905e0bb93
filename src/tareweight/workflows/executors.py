"""Executors for CPU-bound work: local processes, or a Dask cluster."""

from collections.abc import Iterator
from concurrent import futures
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from tareweight.core.errors import InputError, WorkerError, require_extra

CONNECT_TIMEOUT_SECONDS = 10
WORKER_TIMEOUT_SECONDS = 60  # for a cluster that is still starting


def open_executor(workers: int, cluster: str | None) -> AbstractContextManager[Executor | None]:
    """Return an executor, or None where the work is to stay in this process."""
    if cluster:
        return _connect_to_cluster(cluster)
    return _start_processes(workers) if workers > 1 else nullcontext()


@contextmanager
def _start_processes(workers: int) -> Iterator[Executor]:
    from multiprocessing import get_context

    try:
        # A fork would copy the locks that the dispatcher's threads hold.
        with futures.ProcessPoolExecutor(workers, mp_context=get_context("spawn")) as pool:
            yield pool
    except BrokenExecutor as error:
        raise WorkerError(
            "A worker process died. Memory may have run out, or a script may lack the "
            '`if __name__ == "__main__":` that `workers` needs.'
        ) from error


@contextmanager
def _connect_to_cluster(address: str) -> Iterator[Executor]:
    with require_extra("dask", "--cluster"):
        from distributed import Client, KilledWorker
    try:
        client: Any = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
        except TimeoutError:
            raise InputError(f"The Dask scheduler at {address} has no workers.") from None
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError) as error:
            raise WorkerError(f"The cluster at {address} failed: {error or 'it was lost'}") from error
