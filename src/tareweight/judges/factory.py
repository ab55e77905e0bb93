"""Selection of the evaluator that a judge's config describes."""

from typing import Final

from tareweight.config.judge import Judge
from tareweight.core.errors import InputError
from tareweight.core.protocols import Evaluator
from tareweight.judges.context import JudgingContext
from tareweight.judges.ensemble import CascadeEvaluator, Member, PanelEvaluator
from tareweight.judges.function import FunctionEvaluator
from tareweight.judges.recorded import RecordedEvaluator

_BATCH_ERROR: Final = "--batch works with openai/ and anthropic/ judges only, got {}."


def create_evaluator(judge: Judge, context: JudgingContext) -> Evaluator:
    """Create the evaluator for `judge`, without using the network or a key. The caller closes it."""
    if context.batch and (context.provider or not any(leaf.has_batch_api for leaf in judge.leaves)):
        name = f"the function {judge.name}" if judge.python else judge.model or judge.name
        raise InputError(_BATCH_ERROR.format(name))
    if context.batch and context.cache is None:
        raise InputError("--batch needs a store for its submitted batches. Remove `store: false`.")
    return _create_evaluator(judge, context)


def _create_evaluator(judge: Judge, context: JudgingContext) -> Evaluator:
    if judge.members:
        members = [Member(member, _create_evaluator(member, context)) for member in judge.members]
        return PanelEvaluator(judge, members) if judge.panel else CascadeEvaluator(judge, members)
    if judge.recorded_by:
        return RecordedEvaluator(judge)
    if judge.python:
        return FunctionEvaluator(judge, context)
    from tareweight.judges.llm import LlmEvaluator

    return LlmEvaluator(judge, context, is_batched=context.batch and judge.has_batch_api)
