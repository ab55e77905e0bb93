"""DeepEval's `evaluate`, with G-Eval or its JSON and pattern metrics."""

import re

from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import GEval, JsonCorrectnessMetric, PatternMatchMetric
from deepeval.models import OpenAIModel
from deepeval.test_case import LLMTestCase, SingleTurnParams
from openai import DefaultAsyncHttpxClient
from pydantic import BaseModel
from task_inputs import rows, settings


class AnyObject(BaseModel):
    pass


# Without a shared client it opens a new one for each call.
model = OpenAIModel(settings.model, async_http_client=DefaultAsyncHttpxClient())
if settings.judged:
    evaluation_params = [SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT]
    # Explicit steps avoid the call that would generate them, and strict mode asks for a pass or a fail.
    metrics = [
        GEval("rubric", evaluation_params, evaluation_steps=[settings.rubric], model=model, strict_mode=True)
    ]
else:
    patterns = re.escape(settings.contains), settings.regex  # it has no `contains`, and matches in full
    metrics = [
        JsonCorrectnessMetric(AnyObject, model=model, include_reason=False),
        *(PatternMatchMetric(f".*{pattern}.*") for pattern in patterns),
    ]

result = evaluate(
    [LLMTestCase(input=row["question"], actual_output=row["answer"]) for row in rows],
    metrics,
    async_config=AsyncConfig(max_concurrent=settings.concurrency, run_async=settings.judged),
    display_config=DisplayConfig(show_indicator=False, print_results=False, inspect_after_run=False),
    cache_config=CacheConfig(write_cache=False),
)
print(sum(test.success for test in result.test_results))
