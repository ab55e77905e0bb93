"""promptfoo results, as written by `promptfoo eval -o results.json` or `results.jsonl`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tareweight.core.formatting import format_count
from tareweight.inputs.aliases import normalize_header, resolve_field_name
from tareweight.inputs.batches import Record, SourceContext
from tareweight.inputs.importers.common import drop_empty_columns, expand_by_judge, to_extra_columns
from tareweight.inputs.parsers.label_words import GRADER_ERROR
from tareweight.inputs.recorded_judges import get_configured_judges
from tareweight.inputs.values import get_nested, to_text

_STRIPPED_OUTPUT, _STRIPPED_PROMPT = "[output stripped]", "[prompt stripped]"
_FAILURE_REASON_ERROR = 2  # ResultFailureReason.ERROR
# These identify a grader failure in files that lack the `graderError` flag.
_GRADER_FAILURE_PREFIXES = (
    "Could not extract JSON from",
    "llm-rubric produced malformed response",
    "API error:",
    "API call error:",
)


class _SystemKey(NamedTuple):
    provider: str
    prompt_index: int


def matches_document(document: Record) -> bool:
    results = _get_results(document)
    return bool(results) and type(results[0]) is dict and {"success", "prompt", "vars"} <= results[0].keys()


def _get_results(document: Record) -> list[Any]:
    results = document.get("results")
    if type(results) is dict:
        results = results.get("results")
    return results if type(results) is list else [document]


def convert_documents(documents: Iterable[Record], context: SourceContext) -> list[Record]:
    results, timestamps = [], []
    for document in documents:
        for result in _get_results(document):
            results.append(result)
            timestamps.append(get_nested(document, "results", "timestamp"))
    system_names = _assign_system_names(results)
    assertions = _select_assertions(results, context)
    entries = [
        (
            {
                **to_extra_columns(result["vars"], "vars"),
                **_convert_response(result),
                "human": _get_human_rating(result),
                "system": system_names[_get_system_key(result)],
                "timestamp": timestamp,
            },
            {
                name or "promptfoo": grading
                for name in assertions
                if (grading := _convert_grading(result, name))
            },
        )
        for result, timestamp in zip(results, timestamps, strict=True)
    ]
    stripped_count = sum(record["answer"] == _STRIPPED_OUTPUT for record, _ in entries)
    has_answers = not stripped_count or any(
        record["answer"] not in (None, _STRIPPED_OUTPUT) for record, _ in entries
    )
    if stripped_count:
        context.add_warning(
            f"promptfoo stripped {format_count(stripped_count, 'output')}, so "
            f"{'those results are skipped' if has_answers else 'only the verdicts are read'}. "
            "To grade the outputs, export without PROMPTFOO_STRIP_RESPONSE_OUTPUT"
        )
    if has_answers:
        entries = [entry for entry in entries if entry[0]["answer"] != _STRIPPED_OUTPUT]
    else:
        entries = [(record | {"answer": None}, verdicts) for record, verdicts in entries]
    return drop_empty_columns(expand_by_judge(entries, context), ["answer"] if has_answers else [])


def _select_assertions(results: list[Record], context: SourceContext) -> list[str | None]:
    """Return the assertions to read as judges. None stands for the whole test, which is the default."""
    names = {_get_assertion_name(component) for result in results for component in _iter_components(result)}
    is_requested = (
        context.reads_all_judges
        or get_configured_judges(context.config)
        or not set(map(normalize_header, names)).isdisjoint(map(normalize_header, context.config.criteria))
    )
    return [None, *(names - {"human", ""})] if is_requested else [None]


def _get_system_key(result: Record) -> _SystemKey:
    provider = get_nested(result, "provider", "label") or get_nested(result, "provider", "id")
    return _SystemKey(to_text(provider), result.get("promptIdx", 0))


def _assign_system_names(results: list[Record]) -> dict[_SystemKey, str]:
    """Name each system after its provider, with a prompt number if the provider has several prompts."""
    keys = sorted(set(map(_get_system_key, results)))
    prompt_counts = Counter(key.provider for key in keys)
    prompt_numbers: Counter[str] = Counter()
    names = {}
    for key in keys:
        prompt_numbers[key.provider] += 1
        suffix = f" prompt {prompt_numbers[key.provider]}" if prompt_counts[key.provider] > 1 else ""
        names[key] = key.provider + suffix
    return names


def _convert_response(result: Record) -> Record:
    variables, response = result["vars"] or {}, result.get("response") or {}
    fields = {resolve_field_name(name): value for name, value in variables.items()}
    # The question is the test's input and not the rendered prompt, so that prompts can be compared on it.
    question = fields.get("question") or variables.get("q")
    if question is None:
        question = (
            next(iter(variables.values())) if len(variables) == 1 else get_nested(result, "prompt", "raw")
        )
    usage = {
        "cost": result.get("cost"),
        "latency_ms": result.get("latencyMs"),
        "input_tokens": get_nested(response, "tokenUsage", "prompt"),
        "output_tokens": get_nested(response, "tokenUsage", "completion"),
    }
    return {
        "id": result.get("testIdx"),
        "question": None if question == _STRIPPED_PROMPT else question,
        "answer": response.get("output"),
        "reference": fields.get("reference"),
        "model": get_nested(result, "provider", "id"),
        # The usage of a cached response does not reflect a real call.
        **(dict.fromkeys(usage) if response.get("cached") else usage),
    }


def _iter_components(result: Record) -> Iterator[Record]:
    queue = [*(get_nested(result, "gradingResult", "componentResults") or [])]
    for component in queue:
        queue += component.get("componentResults") or []
        yield component


def _get_assertion_name(component: Record) -> str:
    return to_text(get_nested(component, "assertion", "metric") or get_nested(component, "assertion", "type"))


def _is_grader_failure(component: Record) -> bool:
    if get_nested(component, "metadata", "graderError"):
        return True
    return to_text(component.get("reason")).startswith(_GRADER_FAILURE_PREFIXES)


def _get_human_rating(result: Record) -> bool | None:
    ratings = [each["pass"] for each in _iter_components(result) if _get_assertion_name(each) == "human"]
    return ratings[-1] if ratings else None


def _convert_grading(result: Record, assertion: str | None) -> Record:
    components = [
        component
        for component in _iter_components(result)
        if (name := _get_assertion_name(component)) != "human" and assertion in (None, name)
    ]
    has_ungraded_error = result.get("error") and not result.get("gradingResult")
    if result.get("failureReason") == _FAILURE_REASON_ERROR or has_ungraded_error:
        return {
            "verdict": "unscored",
            "cause": "the test could not be run",
            "reason": result.get("error"),
        }
    if failure := next(filter(_is_grader_failure, components), None):
        return {"verdict": "unscored", "cause": GRADER_ERROR, "reason": failure.get("reason")}
    if not components:
        return {}
    # A human rating overwrites `success`, so the verdict is recomputed from the assertions.
    passed = (
        all(component["pass"] for component in components)
        if assertion or _get_human_rating(result) is not None
        else result["success"]
    )
    reasons = [to_text(component.get("reason")) for component in components if component["pass"] == passed]
    return {"verdict": passed, "reason": "\n".join(reasons)}
