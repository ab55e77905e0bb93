"""`gen_ai.evaluation.result` events, and the response to which each belongs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from tareweight.core.formatting import format_count
from tareweight.inputs.batches import Record, SourceContext
from tareweight.inputs.importers.otel_spans import LogRecord, SpanKey
from tareweight.inputs.parsers.grades import GradeParser
from tareweight.inputs.parsers.label_words import GRADER_ERROR
from tareweight.inputs.values import ParseError, to_text

EVALUATION_NAME = "gen_ai.evaluation.name"


def assign_evaluations(
    evaluations: Sequence[LogRecord],
    response_ids: Mapping[SpanKey, str],
    parents: Mapping[SpanKey, SpanKey],
    context: SourceContext,
) -> dict[SpanKey, dict[str, Record]]:
    """Return the verdict columns by response and evaluation name. `response_ids` is in time order.

    An evaluation belongs to the response that it names, or else to the last one under its nearest span.
    """
    keys_by_id = {response_id: key for key, response_id in response_ids.items() if response_id}
    nearest_responses = {ancestor: key for key in response_ids for ancestor in _iter_lineage(key, parents)}
    nearest_responses |= {key: key for key in response_ids}
    matches, unmatched_count = [], 0
    for span_key, attributes in evaluations:
        candidates = [
            keys_by_id.get(to_text(attributes.get("gen_ai.response.id"))),
            *map(nearest_responses.get, _iter_lineage(span_key, parents)),
        ]
        if key := next(filter(None, candidates), None):
            matches.append((candidates.index(key), key, attributes))
        else:
            unmatched_count += 1
    if unmatched_count:
        context.add_warning(f"skipped {format_count(unmatched_count, 'evaluation')} that matched no response")
    verdicts: dict[SpanKey, dict[str, Record]] = {key: {} for key in response_ids}
    for _, key, attributes in sorted(matches, key=lambda match: match[0]):
        verdicts[key].setdefault(
            to_text(attributes[EVALUATION_NAME]), convert_evaluation(attributes, context)
        )
    return verdicts


def _iter_lineage(key: SpanKey, parents: Mapping[SpanKey, SpanKey]) -> Iterator[SpanKey]:
    """Yield a span and its ancestors."""
    seen_keys = set()
    while key.span_id and key not in seen_keys:
        yield key
        seen_keys.add(key)
        key = parents.get(key, key)


def convert_evaluation(attributes: Record, context: SourceContext) -> Record:
    label, score = (attributes.get(f"gen_ai.evaluation.score.{key}") for key in ("label", "value"))
    reason = attributes.get("gen_ai.evaluation.explanation")
    if "error.type" in attributes or (label is None and score is None):
        return {"verdict": "unscored", "cause": GRADER_ERROR, "reason": reason}
    if score is None or label is None:
        return {"verdict": label if score is None else score, "reason": reason}
    judge = context.config.judges.get(to_text(attributes[EVALUATION_NAME]), context.config.judge)
    with suppress(ParseError):
        GradeParser(tuple, context, judge, is_human=False)(to_text(label))
        return {"verdict": label, "reason": reason}
    return {"verdict": score, "reason": reason}
