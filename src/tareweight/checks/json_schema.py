"""JSON Schema validation that resolves references to local files only."""

import posixpath
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Final
from urllib.parse import urlsplit
from urllib.request import url2pathname

import jsonschema_rs

from tareweight.checks.base import CheckOutcome, Unscored, truncate_text
from tareweight.core.errors import InputError

MAX_SCANNED_BYTES: Final = 1_000_000  # a larger file beside the schema is data


class SchemaValidator:
    """Validates against `documents[uri]`. A referenced file that `documents` lacks is read by `read_file`."""

    def __init__(self, uri: str, documents: Mapping[str, Any], read_file: Callable[[Path], Any]) -> None:
        self.documents = dict(documents)  # by URI, including the files that were read
        self._read_file = read_file
        self._root_uri = uri
        schema = documents[uri]
        if not isinstance(schema, dict | bool):
            raise InputError(f"`schema` must be a JSON object, got {truncate_text(repr(schema))}.")
        try:
            self._validator = jsonschema_rs.validator_for(
                schema, validate_formats=True, base_uri=uri, retriever=self._get_document
            )
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise InputError(f"the schema is not valid: {getattr(error, 'message', error)}") from error

    def validate_value(self, value: Any) -> CheckOutcome:
        if self._validator.is_valid(value):
            return None
        error = next(self._validator.iter_errors(value))
        if type(error.kind).__name__.endswith("BacktrackLimitExceeded"):
            return Unscored("a pattern in the schema backtracks too much on this answer")
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in error.instance_path)
        message = error.message
        if len(message) > 160:  # it starts with the invalid value, which may be long, and ends with the cause
            message = f"{message[:50]}…{message[-100:]}"
        return f"does not fit the schema at ${truncate_text(path)}: {message}"

    def _get_document(self, uri: str) -> Any:
        if uri not in self.documents:
            self.documents[uri] = self._read_file(self._find_file(uri))
        return self.documents[uri]

    def _find_file(self, uri: str) -> Path:
        """Return the file for `uri`. Under a remote `$id`, a relative `$ref` resolves to a remote URI."""
        target = urlsplit(uri)
        if target.scheme == "file" and not target.netloc:
            return Path(url2pathname(target.path))
        directory = self._find_file(self._root_uri).parent
        root_id = urlsplit(_get_schema_id(self.documents[self._root_uri]))
        if (target.scheme, target.netloc) == (root_id.scheme, root_id.netloc):
            relative_path = posixpath.relpath(target.path or "/", posixpath.dirname(root_id.path) or "/")
            if (path := directory / url2pathname(relative_path)).is_file():
                return path
        for path in sorted(directory.glob("*.json")):
            with suppress(InputError):
                if path.stat().st_size <= MAX_SCANNED_BYTES and _get_schema_id(self._read_file(path)) == uri:
                    return path
        raise InputError("remote schemas are never fetched. Save it locally and set `$ref` to the file.")


def _get_schema_id(schema: Any) -> str:
    return str(schema.get("$id") or schema.get("id") or "").rstrip("#") if isinstance(schema, dict) else ""
