"""Free text from a model, under the cache, budget and usage total of a command."""

from contextlib import closing

from tareweight.config.judge import Judge, to_judge_settings
from tareweight.core.criteria import Criterion
from tareweight.core.error_codes import ErrorCode
from tareweight.core.errors import InputError
from tareweight.core.items import Answer
from tareweight.core.judgements import Judgement
from tareweight.core.requests import JudgeRequest
from tareweight.core.responses import ModelResponse
from tareweight.judges.context import JudgingContext
from tareweight.judges.llm import LlmEvaluator
from tareweight.judges.parsing.parser import get_finish_error
from tareweight.judges.parsing.thinking import strip_thinking


class _TextEvaluator(LlmEvaluator):
    def _parse_response(self, criterion: Criterion, response: ModelResponse) -> Judgement:
        text = strip_thinking(response.text or "").strip()
        error = get_finish_error(response.finish_reason) or (None if text else ErrorCode.EMPTY_REPLY)
        return Judgement(reason=text, error=error, cost=response.cost)


def complete_text(judge: Judge, context: JudgingContext, prompt: str) -> Judgement:
    """Send `prompt` verbatim to the model of `judge`. The judgement's `reason` is the response text."""
    if not judge.model or judge.provider == "local":
        raise InputError(f"Writing text needs a hosted model, got {judge.provider}/{judge.name}.")
    writer = Judge(
        **to_judge_settings(judge) | {"rubric": None, "placeholders": None, "prompts": {"rubric": "{answer}"}}
    )
    with closing(_TextEvaluator(writer, context, is_batched=False)) as evaluator:
        request = JudgeRequest(Answer(id=""), (prompt,))
        return evaluator.judge_requests(writer.build_criterion("rubric"), [request])[0]
