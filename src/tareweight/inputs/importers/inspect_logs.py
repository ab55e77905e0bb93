"""Inspect logs. A `.eval` archive is first converted to the structure of a `.json` log."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tareweight.inputs.batches import Record, SourceContext
from tareweight.inputs.importers.common import drop_empty_columns, expand_by_judge, to_extra_columns
from tareweight.inputs.parsers.chat_parts import extract_content_text
from tareweight.inputs.parsers.label_words import GRADER_ERROR, NO_VERDICT
from tareweight.inputs.values import get_nested, to_text

# Correct, incorrect, no answer, partially correct.
_VERDICTS_BY_LETTER = {"C": "pass", "I": "fail", "N": "fail", "P": "fail"}
_UNCHANGED = "UNCHANGED"
_UNSCORED_REASONS = ("grader_failed", "scoring_failed", "excluded")
# Some logs record an unparsable grader response as incorrect, marked only by this explanation.
_PARSE_FAILURE_PREFIX = "Grade not found in model output"


class _Sample(NamedTuple):
    epoch: int
    padded_id: str  # zero-padded, so that numeric ids sort numerically
    record: Record
    scores: dict[str, Record]


def matches_document(document: Record) -> bool:
    return type(document.get("eval")) is dict and {"task", "model"} <= document["eval"].keys()


def convert_documents(documents: Iterable[Record], context: SourceContext) -> list[Record]:
    samples = []
    for log in documents:
        if log.get("status", "started") != "success":
            context.add_warning("the evaluation did not finish, so the log may lack samples")
        for sample in log.get("samples") or []:
            padded_id, record = to_text(sample["id"]).zfill(20), _convert_sample(sample, log["eval"])
            samples.append(_Sample(sample.get("epoch", 1), padded_id, record, dict(_iter_scores(sample))))
    samples.sort(key=lambda sample: (sample.epoch, sample.padded_id))
    scorers = {name for sample in samples for name in sample.scores}
    entries = [
        (
            record,
            {name: _convert_score(scores.get(name), record["sample_error"], context) for name in scorers},
        )
        for _, _, record, scores in samples
    ]
    return drop_empty_columns(expand_by_judge(entries, context))


def _convert_sample(sample: Record, eval_spec: Record) -> Record:
    output, prompt, target = sample.get("output") or {}, sample["input"], sample.get("target")
    input_messages = prompt if type(prompt) is list else [{"role": "user", "content": prompt}]
    # `output.usage` covers only the last call, and other models in `model_usage` are graders or tools.
    usage = (sample.get("model_usage") or {}).get(eval_spec["model"]) or output.get("usage") or {}
    user_messages = [message for message in input_messages if message.get("role") == "user"]
    # Inspect counts cached input tokens separately.
    input_counts = [count for name, count in usage.items() if name.startswith("input_tokens") and count]
    epoch = sample.get("epoch", 1)
    return {
        **to_extra_columns(sample.get("metadata"), "metadata"),
        "id": sample["id"] if epoch == 1 else f"{sample['id']}#{epoch}",
        "messages": sample.get("messages") or input_messages,
        "question": extract_content_text(get_nested(user_messages, "-1", "content")),
        "answer": output.get("completion")
        or extract_content_text(get_nested(output, "choices", "0", "message", "content")),
        "reference": target or None,
        "system": eval_spec["model"],
        "model": eval_spec["model"],
        "cost": usage.get("total_cost"),
        "latency": output.get("time"),
        "input_tokens": sum(input_counts) if usage else None,
        "output_tokens": usage.get("output_tokens"),
        "timestamp": sample.get("started_at") or eval_spec.get("created"),
        "sample_error": get_nested(sample, "error", "message"),
    }


def _iter_scores(sample: Record) -> Iterator[tuple[str, Record]]:
    """Yield each scorer's name and score. A dict-valued score counts as one scorer for each key."""
    for scorer, raw_score in (sample.get("scores") or {}).items():
        score = _separate_edits(raw_score)
        if not score["reason"] and get_nested(raw_score, "metadata", "unscored_reason"):
            score["reason"] = "grader_failed"
        if type(raw_score.get("value")) is dict:
            for name in raw_score["value"]:
                yield (
                    f"{scorer}.{name}",
                    score | {key: get_nested(score[key], name) for key in ("value", "human")},
                )
        else:
            yield scorer, score


def _separate_edits(raw_score: Record) -> Record:
    """Restore the scorer's own value from the edit history. An edited value is a human rater's label."""
    score = {key: raw_score.get(key) for key in ("value", "explanation", "reason")} | {"human": None}
    history = raw_score.get("history") or []
    has_original = bool(history) and not history[0].get("provenance")
    edits = [edit for edit in history[has_original:] if edit.get("value", _UNCHANGED) != _UNCHANGED]
    if not edits:
        return score
    original = history[0] if has_original else {}
    return {
        "value": original.get("value"),
        "explanation": None if original.get("explanation") == _UNCHANGED else original.get("explanation"),
        "reason": None,
        "human": score["value"],
        "rater": get_nested(edits[-1], "provenance", "author"),
    }


def _convert_score(score: Record | None, sample_error: Any, context: SourceContext) -> Record:
    if score is None:
        cause = "the sample ended in an error" if sample_error else NO_VERDICT
        return {"verdict": "unscored", "cause": cause, "reason": sample_error}
    value, explanation = score["value"], to_text(score["explanation"])
    record = {
        "reason": explanation,
        "human": _convert_value(score["human"], context),
        "rater": score.get("rater"),
    }
    if value is None or score["reason"] in _UNSCORED_REASONS or explanation.startswith(_PARSE_FAILURE_PREFIX):
        cause = "excluded from scoring" if score["reason"] == "excluded" else GRADER_ERROR
        return record | {"verdict": "unscored", "cause": cause}
    return record | {"verdict": _convert_value(value, context)}


def _convert_value(value: Any, context: SourceContext) -> Any:
    letter, config = to_text(value), context.config
    scales = (judge.grade_scale for judge in config.judges.values())
    if (
        letter not in _VERDICTS_BY_LETTER
        or letter in config.label_map
        or any(scale.parse_value(letter) for scale in scales)
    ):
        return value
    if letter == "P":
        context.add_warning("partial credit (P) was read as a fail")
    return _VERDICTS_BY_LETTER[letter]
