"""Loading of users' Python functions, which the config names as `file.py:function`."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from tareweight.core.errors import InputError, suggest_closest_match
from tareweight.core.hashing import compute_digest


@dataclass(frozen=True)
class FunctionSource:
    """A function with the text of its file, so that a worker on another machine can load it too."""

    path: Path
    name: str
    code: bytes

    @classmethod
    def from_reference(cls, reference: str, base_directory: Path) -> Self:
        file, _, name = reference.rpartition(":")
        if not file or not name.isidentifier():
            raise InputError(f"'{reference}' should look like my_file.py:my_function.")
        path = base_directory / file
        try:
            return cls(path.resolve(), name, path.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}.") from error

    def load_function(self) -> Callable[..., Any]:
        namespace = vars(_execute_module(self.path, self.code))
        functions: dict[str, Callable[..., Any]] = {
            name: value for name, value in namespace.items() if callable(value)
        }
        if self.name not in functions:
            suggestion = suggest_closest_match(self.name, functions)
            raise InputError(f"{self.path.name} has no function '{self.name}'. {suggestion}")
        return functions[self.name]


@cache
def _execute_module(path: Path, code: bytes) -> ModuleType:
    module = ModuleType(f"tare_user_{compute_digest(str(path))[:8]}")
    module.__file__ = str(path)
    # As when the file runs as a script, it can import sibling modules and define dataclasses.
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(code, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.name} could not be loaded: {type(error).__name__}: {error}") from error
    return module
