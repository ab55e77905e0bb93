"""Resolution of a source argument to one reader for each file or data frame."""

import glob
import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tareweight.config.models import Config
from tareweight.core.errors import InputError, find_closest_match
from tareweight.inputs.batches import RecordBatchReader, SourceContext
from tareweight.inputs.formats.dataframes import read_python_object
from tareweight.inputs.formats.dispatch import read_file

STDIN_NAME = "standard input"
_MAX_PATH_LENGTH = 4096


def open_tables(
    source: Any, config: Config, warnings: list[str], *, default_name: str = "the data"
) -> list[RecordBatchReader]:
    """Return lazy readers, which append to `warnings`. `default_name` names an in-memory source."""
    if _is_path(source):
        source = [source]
    elif isinstance(source, Iterator):
        head = list(islice(source, 1))
        # Path.glob returns an iterator in arbitrary order.
        is_glob = head and isinstance(head[0], Path)
        source = sorted([*head, *source], key=str) if is_glob else chain(head, source)
    if not (isinstance(source, list | tuple) and source and all(map(_is_path, source))):
        context = SourceContext(default_name, config, warnings)
        return [RecordBatchReader(context, read_python_object(source, context))]
    tables = []
    for path in dict.fromkeys(path for pattern in source for path in _expand_pattern(os.fspath(pattern))):
        context = SourceContext(_sanitize_path(str(path or STDIN_NAME)), config, warnings)
        tables.append(RecordBatchReader(context, read_file(path, context)))
    return tables


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _sanitize_path(path: str) -> str:
    """Replace the surrogate escapes of undecodable bytes, which cannot be printed."""
    return path.encode(errors="replace").decode()


def _expand_pattern(pattern: str) -> list[Path | None]:
    """Return the files that match `pattern`. None denotes standard input."""
    if pattern == "-":
        return [None]
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 - Path.expanduser raises on an unknown user
    name = _sanitize_path(pattern)
    if os.path.isdir(pattern):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
        raise InputError(f"{name} is a directory. Pass a file or a glob, such as '{Path(name, '*.jsonl')}'.")
    if os.path.exists(pattern):  # noqa: PTH110 - likewise
        return [Path(pattern)]
    if "\0" in pattern or "\n" in pattern or len(pattern) > _MAX_PATH_LENGTH:
        raise InputError("Expected a path, got text. Pass a file's path, or a list of dicts.")
    matches = map(Path, sorted(glob.glob(pattern, recursive=True)))  # noqa: PTH207 - it may be absolute
    # Excel keeps a lock file, ~$name.xlsx, beside an open workbook.
    if files := [path for path in matches if path.is_file() and not path.name.startswith("~$")]:
        return list(files)
    if glob.has_magic(pattern):
        raise InputError(f"No file matches {name}.")
    siblings = glob.glob(str(Path(glob.escape(os.path.dirname(pattern)), "*")))  # noqa: PTH120, PTH207
    closest_name = find_closest_match(name, list(map(_sanitize_path, siblings)))
    hint = f"Did you mean '{closest_name}'?" if closest_name else "Check the path."
    raise InputError(f"{name}: there is no such file. {hint}")
