"""Writing of output files: atomically, and never over a file of another kind."""

import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tareweight.core.errors import InputError

_HEAD_BYTES = 4096


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that then replaces `path`. On an error, `path` is unchanged."""
    try:
        if path.is_char_device() or path.is_fifo():  # such as /dev/stdout, which must not be replaced
            yield path
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = target.with_name(f".tare-{secrets.token_hex(8)}{path.suffix}")
        try:
            yield temporary_path
            if target.is_file():
                shutil.copymode(target, temporary_path)
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_text_atomically(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def require_replaceable(path: Path, option: str, is_own_kind: Callable[[Path], bool]) -> None:
    """Raise an `InputError` if `path` has content that `option` did not write, according to `is_own_kind`."""
    try:
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a directory, and {option} takes a file.")
        if path.is_file() and path.stat().st_size and not is_own_kind(path):
            raise InputError(
                f"{option} would replace {path}, which {option} did not write. "
                "Name another file, or delete that one."
            )
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def read_file_head(path: Path) -> bytes:
    """Return the first bytes of a file, by which its kind can be recognised."""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)
