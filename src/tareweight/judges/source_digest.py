"""A digest of a judge function's source, with the definitions that it uses in its file and in sibling files.

It is computed from syntax trees, so comments, formatting, unrelated definitions and the values that variables
take at run time do not change it.
"""

import ast
import inspect
import linecache
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from tareweight.config.user_functions import FunctionSource
from tareweight.core.hashing import compute_digest

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)


def compute_source_digest(function: Callable[..., Any] | str, base_directory: Path) -> str:
    """`function` is a callable, or a `file.py:name` reference, whose file is not executed."""
    collector = _SourceCollector()
    if isinstance(function, str):
        source = FunctionSource.from_reference(function, base_directory)
        collector.add_names(source.path, [source.name])
    else:
        collector.add_callable(function)
    return compute_digest(sorted(collector.fragments))[:12]


class _SourceCollector:
    def __init__(self) -> None:
        self.fragments: set[str] = set()
        self._visited: set[object] = set()

    def add_callable(self, value: Any) -> None:
        if isinstance(value, partial):
            self.add_callable(value.func)
        elif inspect.ismethod(value):
            self.add_callable(value.__self__)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif wrapped := getattr(value, "__wrapped__", None):
            self.add_callable(inspect.unwrap(wrapped))
        else:
            for base in (value if isinstance(value, type) else type(value)).__mro__:
                for member in vars(base).values():
                    if isinstance(function := getattr(member, "__func__", member), FunctionType):
                        self._add_function(function)

    def add_names(self, path: Path, names: Iterable[str] | None) -> None:
        """Add the top-level statements of `path` that define `names`; None adds all of them."""
        pending_names = (
            None if names is None else {name for name in names if (path, name) not in self._visited}
        )
        if (path, None) in self._visited or pending_names == set():
            return
        self._visited.update((path, name) for name in pending_names or [None])
        for statement in _iter_statements(_parse_source(path.read_bytes())):
            if isinstance(statement, _IMPORTS):
                self._add_import(path, statement, pending_names)
            elif pending_names is None or pending_names & _find_defined_names(statement):
                self._add_node(path, statement)

    def _add_function(self, function: FunctionType) -> None:
        if function in self._visited:
            return
        self._visited.add(function)
        code = function.__code__
        path = Path(code.co_filename)
        # An installed library's code is identified by `version`, like the model that it calls.
        is_user_code = "site-packages" not in path.parts and not path.is_relative_to(
            Path(ast.__file__).parent
        )
        if is_user_code and not code.co_filename.startswith("<frozen"):
            self._add_user_function(function, path)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # the cell is empty
                if isinstance(cell.cell_contents, FunctionType):
                    self._add_function(cell.cell_contents)

    def _add_user_function(self, function: FunctionType, path: Path) -> None:
        nodes = _find_nodes(function)
        if nodes and path.is_file():
            for node in nodes:
                self._add_node(path, node)
            return
        # In a notebook or a REPL, earlier definitions exist only as objects.
        codes = list(_iter_code_objects(function.__code__))
        self.fragments.update(map(_serialize_node, nodes) if nodes else map(_serialize_code, codes))
        for name in {name for code in codes for name in code.co_names}:
            if isinstance(value := function.__globals__.get(name), FunctionType):
                self._add_function(value)
            elif isinstance(value, str):
                self.fragments.add(f"{name}={value!r}")

    def _add_node(self, path: Path, node: ast.AST) -> None:
        self.fragments.add(_serialize_node(node))
        self.add_names(path, _find_free_names(node))
        for child in ast.walk(node):
            if isinstance(child, _IMPORTS):
                self._add_import(path, child, None)

    def _add_import(self, path: Path, statement: ast.Import | ast.ImportFrom, names: set[str] | None) -> None:
        for alias in statement.names:
            if names is not None and not {alias.asname or alias.name.partition(".")[0], "*"} & {
                *names,
                alias.name,
            }:
                continue
            directory = path.parent
            module, imported_names = alias.name, None
            if isinstance(statement, ast.ImportFrom):
                directory = path.parents[min(max(statement.level - 1, 0), len(path.parents) - 1)]
                module = statement.module or ""
                imported_names = names if alias.name == "*" else {alias.name}
            self.fragments.add(f"import {module} {alias.name}")
            module_path = directory.joinpath(*module.split("."))
            for file in (Path(f"{module_path}.py"), module_path / "__init__.py"):
                if file.is_file():
                    self.add_names(file, imported_names)
            if (submodule := module_path / f"{alias.name}.py").is_file():
                self.add_names(submodule, None)


@lru_cache(maxsize=32)
def _parse_source(source: str | bytes) -> ast.Module:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):  # reported when the file is loaded
        return ast.Module([], [])


def _find_nodes(function: FunctionType) -> list[ast.AST]:
    """Return the definitions that start on the function's first line; there may be several lambdas."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    tree = _parse_source("".join(linecache.getlines(code.co_filename, function.__globals__)))
    return [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
        and getattr(node, "name", "<lambda>") == code.co_name
        and min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) == code.co_firstlineno
    ]


def _iter_statements(node: ast.AST) -> Iterator[ast.stmt]:
    """Yield top-level statements, including those under `if`, `try` and `with`."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            yield from _iter_statements(child)
        elif isinstance(child, ast.stmt):
            yield child


def _find_defined_names(statement: ast.stmt) -> set[str]:
    """Return the names that `statement` binds, or whose objects it modifies, as `RULES.append(x)` does."""
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    names = set()
    for node in ast.walk(statement):
        is_store = isinstance(getattr(node, "ctx", None), ast.Store)
        is_update = getattr(node, "attr", None) in ("append", "extend", "add", "update", "insert", "remove")
        while isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        if isinstance(node, ast.Name) and (is_store or is_update):
            names.add(node.id)
    return names


def _find_free_names(node: ast.AST) -> set[str]:
    descendants = list(ast.walk(node))
    names = [child for child in descendants if isinstance(child, ast.Name)]
    used_names = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        return used_names
    local_names = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    local_names |= {child.arg for child in descendants if isinstance(child, ast.arg)}
    global_names = {name for child in descendants if isinstance(child, ast.Global) for name in child.names}
    default_names = {child.id for child in ast.walk(node.args) if isinstance(child, ast.Name)}
    return (used_names - local_names) | global_names | default_names


def _serialize_node(value: Any) -> str:
    """Like `ast.dump`, but without empty fields, which differ between Python versions."""
    if isinstance(value, list):
        return f"[{','.join(map(_serialize_node, value))}]"
    if not isinstance(value, ast.AST):
        return ascii(value)
    fields = (
        f"{name}={_serialize_node(field)}"
        for name, field in ast.iter_fields(value)
        if field not in (None, [])
    )
    return f"{type(value).__name__}({','.join(fields)})"


def _iter_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_code_objects(constant)


def _serialize_code(code: CodeType) -> str:
    constants = [
        sorted(map(ascii, constant)) if isinstance(constant, frozenset) else constant
        for constant in code.co_consts
        if not isinstance(constant, CodeType)
    ]
    return ascii((code.co_code, code.co_names, constants))
