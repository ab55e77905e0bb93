"""Rendering of the messages that a judge receives."""

import re
from functools import lru_cache
from typing import Any, Final

from msgspec import json

from tareweight.config.judge import Judge
from tareweight.core.criteria import Criterion
from tareweight.core.hashing import compute_digest
from tareweight.core.items import Item
from tareweight.core.requests import JudgeRequest
from tareweight.core.templates import find_placeholders, render_template
from tareweight.judges.default_prompts import (
    BLOCK_PLACEHOLDERS,
    TAG_SUFFIX_PLACEHOLDER,
    build_hosted_template,
    build_local_template,
)
from tareweight.judges.fencing import compute_tag_suffix, format_block

DEFAULT_RUBRIC: Final = (
    "A good answer is correct, does what the question asks, and leaves out nothing that the asker needs."
)
# A retriever may find nothing, and a chat may have no earlier turns.
_OPTIONAL_FIELDS: Final = ("context", "history")
_FORGED_TAG = re.compile(r"<\W{0,9}(?:question|answer|context|reference)", re.I)


def get_prompt_template(judge: Judge, criterion: Criterion) -> str:
    """Return the user message with its placeholders. It includes the default rubric, where that applies."""
    return _build_template(judge.resolved_prompts[criterion.mode].user, criterion, judge.provider == "local")


def compute_prompt_digest(judge: Judge, criterion: Criterion) -> str:
    """Return the `prompt` of the judge's signature."""
    template = get_prompt_template(judge, criterion)
    system_template = judge.resolved_prompts[criterion.mode].system
    return compute_digest(template, system_template) if system_template else compute_digest(template)


def render_prompt(judge: Judge, criterion: Criterion, request: JudgeRequest) -> str:
    """Return the user message for `request`."""
    values = _get_placeholder_values(criterion, request.item, request.answers)
    if judge.resolved_prompts[criterion.mode].user is None:
        values |= _get_fenced_values(criterion, request, values)
    elif criterion.rubric:
        values["rubric"] = render_template(criterion.rubric, values)
    return render_template(get_prompt_template(judge, criterion), values)


def render_system_prompt(judge: Judge, criterion: Criterion, request: JudgeRequest) -> str | None:
    """Return the system message for `request`, or None if the judge has none."""
    if not (template := judge.resolved_prompts[criterion.mode].system):
        return None
    values = _get_placeholder_values(criterion, request.item, request.answers)
    values["rubric"] = render_template(criterion.rubric or DEFAULT_RUBRIC, values)
    return render_template(template, values)


def render_rubric(criterion: Criterion, item: Item) -> str | None:
    """Return the rubric with the values of `item` substituted, or None if `criterion` has no rubric."""
    if not criterion.rubric:
        return None
    return render_template(criterion.rubric, _get_placeholder_values(criterion, item, item.texts))


def find_empty_column(criterion: Criterion, item: Item) -> str | None:
    """Return a column that the rubric uses and `item` leaves empty, which changes its meaning."""
    for name in find_placeholders(criterion.rubric or ""):
        is_required = name in criterion.input_fields and name not in _OPTIONAL_FIELDS
        if is_required and not _format_column(item.get_column(name)).strip():
            return name
    return None


def _get_placeholder_values(criterion: Criterion, item: Item, answers: tuple[str, ...]) -> dict[str, str]:
    values = {"question": item.conversation}
    if len(answers) == 2:
        values["answer_1"], values["answer_2"] = answers
    elif answers:
        values["answer"] = answers[0]
    for name in criterion.input_fields:
        is_passage_list = name == "context" and item.context and name not in (item.extra or ())
        values[name] = "\n\n".join(item.context) if is_passage_list else _format_column(item.get_column(name))
    return values


def _get_fenced_values(criterion: Criterion, request: JudgeRequest, values: dict[str, str]) -> dict[str, str]:
    """Return the values that only a default prompt has: the tag suffix, the evidence and a fenced rubric."""
    item = request.item
    evidence = {
        name: item.context if name == "context" else item.references
        for name in _get_shown_evidence(criterion)
        if name in BLOCK_PLACEHOLDERS
    }
    forging_values = {
        name: values[name]
        for name in find_placeholders(criterion.rubric or "")
        if _FORGED_TAG.search(values.get(name, ""))
    }
    evidence_texts = [text for texts in evidence.values() for text in texts]
    suffix = compute_tag_suffix(
        values["question"], (*request.answers, *evidence_texts, *forging_values.values())
    )
    fenced_values = {TAG_SUFFIX_PLACEHOLDER: suffix}
    for name, texts in evidence.items():
        fenced_values[BLOCK_PLACEHOLDERS[name]] = "".join(
            f"{format_block(name, text, suffix)}\n" for text in texts
        )
    if criterion.rubric:
        blocks = {name: f"\n{format_block('data', text, suffix)}\n" for name, text in forging_values.items()}
        fenced_values["rubric"] = render_template(criterion.rubric, values | blocks)
    return fenced_values


def _get_shown_evidence(criterion: Criterion) -> tuple[str, ...]:
    """A field that the rubric already places is not repeated."""
    return tuple(name for name in criterion.evidence_fields if name not in criterion.input_fields)


def _format_column(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.encode(value).decode()


@lru_cache(maxsize=64)
def _build_template(custom_template: str | None, criterion: Criterion, is_local: bool) -> str:
    build_default_template = build_local_template if is_local else build_hosted_template
    template = custom_template or build_default_template(criterion.scale, _get_shown_evidence(criterion))
    return template if criterion.rubric else render_template(template, {"rubric": DEFAULT_RUBRIC})
