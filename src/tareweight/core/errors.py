"""Errors that the user can fix. Each has an exit code, and a message that needs no traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class TareError(Exception):
    """The base class of every error that tareweight raises deliberately."""

    exit_code = 2


class InputError(TareError, ValueError):
    """Invalid usage, config or data, detected before any judging."""


class JudgeError(TareError):
    """Judging started and cannot continue. The responses so far are cached."""

    exit_code = 3


class StoreError(TareError):
    """The store or the lockfile cannot be opened or written."""

    exit_code = 3


class WorkerError(TareError):
    """A worker process or the cluster failed."""

    exit_code = 3


class BatchPending(TareError):
    """A provider is still processing a batch. The same command collects it later."""

    exit_code = 4


def find_closest_match(word: str, known_words: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(word.lower(), list(known_words), n=1)), None)


def suggest_closest_match(word: str, known_words: Iterable[str]) -> str:
    """Return a sentence that offers the closest of `known_words`, or else all of them."""
    choices = list(known_words)
    if closest := find_closest_match(word, choices):
        return f"Did you mean '{closest}'?"
    return f"Choose from: {', '.join(choices)}."


@contextmanager
def require_extra(extra: str, purpose: str) -> Iterator[None]:
    """Convert the `ImportError` of an optional dependency into an error that names its extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the '{extra}' extra ({error.name} is missing). "
            f'In a checkout of tareweight, run: pip install ".[{extra}]"'
        ) from error
