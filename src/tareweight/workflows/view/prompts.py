"""The prompts behind a stored judgement. The store keeps only their digest, so they are rendered again."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import msgspec
from pydantic import ValidationError

from tareweight.config.judge import Judge, to_judge_settings
from tareweight.config.judge_overrides import replace_judge
from tareweight.config.models import Config
from tareweight.core.items import EVIDENCE_FIELDS, Answer, Pair
from tareweight.core.signature import JudgeSignature
from tareweight.judges.prompts import compute_prompt_digest, render_prompt, render_system_prompt
from tareweight.store.item_results import ItemJudgement
from tareweight.store.lockfile import read_lockfile
from tareweight.store.project import Store
from tareweight.workflows.calibrate.judging import build_requests

_EVIDENCE_SUBSETS = [
    subset for size in range(len(EVIDENCE_FIELDS) + 1) for subset in combinations(EVIDENCE_FIELDS, size)
]


class Prompt(NamedTuple):
    system: str | None
    user: str


def rebuild_prompts(
    store: Store, config: Config, item: Answer | Pair, judgement: ItemJudgement
) -> list[Prompt] | None:
    """Return the prompt of an answer or both of a pair, or none if the judge took no prompt.

    Returns None if the config no longer has the template that the judge's signature names.
    """
    signature = _find_signature(store, config, judgement)
    if signature is None or not signature.prompt or not item.texts:
        return []
    settings = to_judge_settings(config.criteria.get(judgement.criterion, config.judge))
    settings = replace_judge(settings, f"{signature.provider}/{signature.model}") | {
        "rubric": signature.rubric
    }
    try:
        judge = Judge.model_validate(settings)
    except ValidationError:
        return None
    for evidence_fields in _EVIDENCE_SUBSETS:
        criterion = replace(
            judge.build_criterion(signature.mode, judgement.criterion), evidence_fields=evidence_fields
        )
        if compute_prompt_digest(judge, criterion) == signature.prompt:
            return [
                Prompt(
                    render_system_prompt(judge, criterion, request), render_prompt(judge, criterion, request)
                )
                for request in build_requests([item])
            ]
    return None


def _find_signature(store: Store, config: Config, judgement: ItemJudgement) -> JudgeSignature | None:
    """A run records its signatures. Those of an audit or a calibration are in the lockfile."""
    for run in store.runs.load_all():
        for record in run.criteria.values():
            if record.judge == judgement.judge and record.signature:
                return msgspec.convert(record.signature, JudgeSignature)
    signatures = (entry.signature for entry in read_lockfile(config.directory))
    return next((signature for signature in signatures if str(signature) == judgement.judge), None)
