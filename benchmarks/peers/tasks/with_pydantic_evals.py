"""pydantic-evals' `Dataset`, with LLMJudge, or with Contains and the two checks that it lacks."""

import json
import re

from pydantic_ai.models import infer_model
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains, Evaluator, LLMJudge
from task_inputs import rows, settings


class IsJson(Evaluator):
    def evaluate(self, ctx):
        try:
            json.loads(ctx.output)
        except ValueError:
            return False
        return True


class MatchesRegex(Evaluator):
    def evaluate(self, ctx):
        return bool(re.search(settings.regex, ctx.output))


async def get_recorded_answer(question):  # a sync task would be sent to a thread
    return answers[question]


if settings.judged:
    model = infer_model(f"openai-chat:{settings.model}")  # a bare name would make a client for each call
    evaluators = [LLMJudge(settings.rubric, model=model, include_input=True)]
else:
    evaluators = [IsJson(), Contains(settings.contains), MatchesRegex()]

answers = {row["question"]: row["answer"] for row in rows}
dataset = Dataset(name="rows", cases=[Case(inputs=question) for question in answers], evaluators=evaluators)
report = dataset.evaluate_sync(get_recorded_answer, max_concurrency=settings.concurrency, progress=False)
print(sum(sum(check.value for check in case.assertions.values()) == len(evaluators) for case in report.cases))
