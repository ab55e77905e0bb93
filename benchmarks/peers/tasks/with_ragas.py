"""Ragas' `DiscreteMetric`, scored concurrently."""

import asyncio

from openai import AsyncOpenAI
from ragas.llms import llm_factory
from ragas.metrics import DiscreteMetric
from task_inputs import rows, settings

prompt = settings.rubric + "\nQuestion: {question}\nAnswer: {answer}"
metric = DiscreteMetric(name="rubric", prompt=prompt, allowed_values=["pass", "fail"])


async def count_passes():
    llm, semaphore = (
        llm_factory(settings.model, client=AsyncOpenAI()),
        asyncio.Semaphore(settings.concurrency),
    )

    async def score_row(row):
        async with semaphore:
            return (await metric.ascore(llm=llm, **row)).value == "pass"

    return sum(await asyncio.gather(*map(score_row, rows)))


print(asyncio.run(count_passes()))
