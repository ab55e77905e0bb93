"""The `json` check: the answer is strict JSON (RFC 8259) and, optionally, valid under a schema."""

import re
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Self

import msgspec
from msgspec.structs import replace

from tareweight.checks.base import CheckFunction, CheckOutcome, TextCheckSpec, Unscored, read_utf8_file
from tareweight.checks.code_fences import FenceMode, extract_code
from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.core.items import Answer

if TYPE_CHECKING:
    from tareweight.checks.json_schema import SchemaValidator

MAX_DEPTH: Final = 200  # the parser and the validator are recursive
_LANGUAGES: Final = ("json", "jsonc", "json5", "javascript", "js")
_NON_BRACKETS: Final = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', re.DOTALL)


class _ParseFailure(msgspec.Struct, frozen=True):
    """The text is not JSON, as opposed to JSON that violates the schema."""

    description: str


class JsonCheck(TextCheckSpec, frozen=True):
    schema: Any = None  # a path or an inline schema
    fences: FenceMode = "whole"
    _schema_uri: str = ""
    _documents: dict[str, Any] = msgspec.field(default_factory=dict)  # the schema and its references, by URI

    def resolve_options(self, config: Config) -> Self:
        if self.schema is None:
            return self
        if isinstance(self.schema, str | Path):
            path = config.directory / self.schema
            schema = _read_schema_file(path)
        else:
            path, schema = config.directory / "inline", self.schema
        uri = path.resolve().as_uri()
        validator = _compile_schema(uri, {uri: schema})
        return replace(self, _schema_uri=uri, _documents=validator.documents)

    def build_check(self) -> CheckFunction:
        validator = _compile_schema(self._schema_uri, self._documents) if self._schema_uri else None
        # Decoding to `Raw` validates the syntax without building objects.
        decode = msgspec.json.Decoder(Any if validator else msgspec.Raw).decode
        fence_mode = self.fences

        def validate_document(code: str) -> CheckOutcome | _ParseFailure:
            if len(code) > MAX_DEPTH and (depth_error := _check_depth(code)):
                return depth_error
            try:
                value = decode(code)
            except msgspec.ValidationError:
                return Unscored("contains a number too large to validate against the schema")
            except (msgspec.DecodeError, UnicodeError) as error:
                return _ParseFailure(_describe_syntax_error(code, error))
            return validator.validate_value(value) if validator else None

        def check_answer(text: str, row: Answer) -> CheckOutcome:
            # The unmodified text is tried first, because a JSON string may contain a fence.
            outcome = validate_document(text)
            if not isinstance(outcome, _ParseFailure):
                return outcome
            if (blocks := extract_code(text, _LANGUAGES, fence_mode)) != [text]:
                outcome = next(filter(None, map(validate_document, blocks)), None)
            return f"not JSON: {outcome.description}" if isinstance(outcome, _ParseFailure) else outcome

        return check_answer


def _compile_schema(uri: str, documents: dict[str, Any]) -> "SchemaValidator":
    from tareweight.checks.json_schema import SchemaValidator

    return SchemaValidator(uri, documents, _read_schema_file)


def _read_schema_file(path: Path) -> Any:
    try:
        return msgspec.json.decode(read_utf8_file(path))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}.") from error


def _describe_syntax_error(code: str, error: Exception) -> str:
    if not code.strip():
        return "it is empty"
    if "```" in code and not code.lstrip().startswith(("{", "[")):
        return "it has a code fence, or text around one (see the option `fences`)"
    parser_message = str(error).removeprefix("JSON is malformed: ")
    return "it is truncated" if "truncated" in parser_message else parser_message


def _check_depth(code: str) -> Unscored | _ParseFailure | None:
    array_count = code.count("[") if "[" in code else 0  # `in` scans several times faster than `count`
    if array_count + code.count("{") <= MAX_DEPTH:
        return None
    depth_changes = [1 if bracket in "[{" else -1 for bracket in _NON_BRACKETS.sub("", code)]
    if max(accumulate(depth_changes), default=0) <= MAX_DEPTH:
        return None
    if sum(depth_changes):
        return _ParseFailure("its brackets are unbalanced")
    return Unscored(f"nested more than {MAX_DEPTH} levels deep")
