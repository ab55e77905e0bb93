"""Parsing of a YAML config file, with errors that give the line and the likely cause."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from yaml.constructor import ConstructorError

from tareweight.core.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # after alias expansion
# These values, and those under `columns`, are strings. YAML would read 1.10 as 1.1, 007 as 7 and No as false.
_STRING_KEYS = ("name", "sheet", "recorded_by", "judge.version", "judge.rubric")


class YamlFile(NamedTuple):
    settings: dict[str, Any]
    root: yaml.Node | None = None

    def find_line(self, keys: Sequence[str]) -> int | None:
        """Return the line number of the innermost of the nested `keys` that is in the file."""
        node, line_number = self.root, None
        for key in keys:
            entries = node.value if isinstance(node, yaml.MappingNode) else []
            entry = next((entry for entry in entries if entry[0].value == key), None)
            if entry is None:
                break
            key_node, node = entry
            line_number = key_node.start_mark.line + 1
        return line_number


class _ConfigLoader(yaml.SafeLoader):
    """Reads dates as strings and rejects duplicate keys, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen_keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen_keys:
                raise ConstructorError(problem=f"duplicate key '{key.value}'", problem_mark=key.start_mark)
            seen_keys.add(str(key.value))
        return super().construct_mapping(node, deep)


_ConfigLoader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_yaml_file(path: Path) -> YamlFile:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the config {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} exceeds the config size limit of {MAX_BYTES:,} bytes. Is it a data file?")
    try:
        loader = _ConfigLoader(content)
        if (root := loader.get_single_node()) is None:
            return YamlFile({})
        _check_expanded_size(root)
        _tag_string_values(root)
        settings = loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        location = f"{path}, line {error.problem_mark.line + 1}" if error.problem_mark else str(path)
        raise InputError(
            f"{location}: {error.problem}. {_suggest_syntax_fix(error, content)}".strip()
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    except (ValueError, KeyError) as error:
        raise InputError(f"{path}: invalid value ({error}). If it is a string, quote it.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply for a config.") from None
    if not isinstance(settings, dict | None):
        raise InputError(f"{path} must contain `key: value` settings. `tare init` writes an example.")
    return YamlFile(settings or {}, root)


def _suggest_syntax_fix(error: yaml.MarkedYAMLError, content: bytes) -> str:
    if isinstance(error, ConstructorError):
        return ""
    mark = error.problem_mark
    text_at_error = mark.buffer[mark.pointer :] if mark and mark.buffer else ""
    if text_at_error.startswith("\t"):
        return "Indent with spaces, not tabs."
    if text_at_error.startswith("```"):
        return "Remove the Markdown fence."
    if ":\N{NO-BREAK SPACE}".encode() in content:
        return "A no-break space (U+00A0) follows a colon. Replace it with an ASCII space."
    return "Check the indentation, and quote strings that contain `: `, `{` or `\\`."


def _tag_string_values(node: yaml.Node, prefix: str = "") -> None:
    for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
        if not isinstance(value, yaml.ScalarNode):
            if not prefix:
                _tag_string_values(value, f"{key.value}.")
        elif prefix == "columns." or (
            f"{prefix}{key.value}" in _STRING_KEYS and not value.tag.endswith(":null")
        ):
            value.tag = _ConfigLoader.DEFAULT_SCALAR_TAG


def _check_expanded_size(root: yaml.Node) -> None:
    stack = [root]
    for _ in range(MAX_VALUES):
        if not stack:
            return
        node = stack.pop()
        if isinstance(node, yaml.MappingNode):
            stack += [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            stack += node.value
    raise ConstructorError(
        problem=f"the file exceeds the limit of {MAX_VALUES:,} values after alias expansion"
    )
