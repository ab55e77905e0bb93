"""Detection of other tools' exports by their structure, and conversion to records with standard columns."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

from tareweight.core.errors import InputError
from tareweight.inputs import limits
from tareweight.inputs.batches import Record, SourceContext
from tareweight.inputs.importers import inspect_logs, label_studio, otel, otel_spans, promptfoo


class Importer(NamedTuple):
    tool_name: str
    matches_document: Callable[[Record], bool]
    convert_documents: Callable[[Iterable[Record], SourceContext], Iterable[Record]]


_IMPORTERS = (
    Importer("promptfoo", promptfoo.matches_document, promptfoo.convert_documents),
    Importer("Inspect", inspect_logs.matches_document, inspect_logs.convert_documents),
    Importer("OpenTelemetry", otel_spans.matches_document, otel.convert_documents),
    Importer("Label Studio", label_studio.matches_document, label_studio.convert_documents),
)


def detect_tool(document: Any) -> Importer | None:
    if type(document) is not dict or set(map(type, document.values())).isdisjoint((dict, list)):
        return None
    return next((importer for importer in _IMPORTERS if importer.matches_document(document)), None)


def convert_export(documents: Iterable[Any], context: SourceContext) -> Iterator[Any]:
    """Convert a tool's documents to records. If the first matches no tool, yield them unchanged."""
    remaining = iter(documents)
    for first_document in remaining:
        importer = detect_tool(first_document)
        if importer is None:
            yield first_document
            yield from remaining
            return
        context.is_tool_export = True
        try:
            yield from importer.convert_documents(chain([first_document], remaining), context)
        except RecursionError:
            raise context.make_error(limits.NESTING_DEPTH_MESSAGE) from None
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, IndexError, ValueError) as error:
            # Importers assume each tool's schema and do not validate it field by field.
            raise context.make_error(
                f"the file is a malformed {importer.tool_name} export ({type(error).__name__}: {error}). "
                "Export it again"
            ) from error
