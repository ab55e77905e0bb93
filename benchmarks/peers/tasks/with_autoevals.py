"""autoevals' LLMClassifier. It has no runner, so a few workers share the rows."""

import asyncio

from autoevals import LLMClassifier
from openai import AsyncOpenAI
from task_inputs import rows, settings

judge = LLMClassifier(
    name="rubric",
    prompt_template=settings.rubric + "\nQuestion: {{input}}\nAnswer: {{output}}",
    choice_scores={"PASS": 1, "FAIL": 0},
    model=settings.model,
    client=AsyncOpenAI(),
)
pending_rows = iter(rows)


async def judge_pending_rows():
    return sum([(await judge.eval_async(row["answer"], input=row["question"])).score for row in pending_rows])


async def main():
    print(sum(await asyncio.gather(*(judge_pending_rows() for _ in range(settings.concurrency)))))


asyncio.run(main())
