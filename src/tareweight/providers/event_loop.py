"""The event loop on which provider calls run.

It runs on a dedicated thread, so it works inside a notebook's running loop. It lives as long as the process,
because clients that users' async functions reuse between runs are bound to the first loop that used them.
"""

import asyncio
import os
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache
from threading import Lock, Thread
from typing import Any, TypeVar

T = TypeVar("T")

_startup_lock = Lock()


def submit_coroutine(coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    """Schedule `coroutine` on the shared event loop."""
    with _startup_lock:
        loop = _get_event_loop(os.getpid())
    return asyncio.run_coroutine_threadsafe(coroutine, loop)


def run_coroutine(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run `coroutine` on the shared event loop and return its result. `KeyboardInterrupt` cancels it."""
    future = submit_coroutine(coroutine)
    try:
        return future.result()
    finally:
        future.cancel()


@cache
def _get_event_loop(_process_id: int) -> asyncio.AbstractEventLoop:
    """Start one loop per process id, because a forked process inherits the loop without its thread."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, name="tare-calls", daemon=True).start()
    return loop
