"""The embedded judge against plain `generate` loops: python benchmarks/embedded.py [--model NAME]

All three judge the same pairs in both orders, with the same weights, dtype and threads, loaded and warm.
The first loop gets the embedded judge's own prompt and stops at the verdict, so it is the baseline.
The second gets the usual prompt and writes its justification, as a hosted judge would.
"""

import argparse
import asyncio
import json
import time
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from statistics import median

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from tareweight.config.judge import Judge
from tareweight.core.items import Pair
from tareweight.core.requests import JudgeRequest
from tareweight.judges.prompts import render_prompt
from tareweight.providers.local.loading import select_device, select_dtype
from tareweight.providers.local.model import RESPONSE_PREFILL
from tareweight.providers.local.provider import LocalProvider

JudgeMethod = Callable[[list[JudgeRequest]], object]


def build_prompt(judge: Judge, request: JudgeRequest) -> str:
    return render_prompt(judge, judge.build_criterion("pairwise"), request)


def build_swapped_requests(lines: list[str]) -> list[JudgeRequest]:
    rows = [json.loads(line) for line in lines]
    return [
        JudgeRequest(Pair(id=row["id"], question=row["question"]), (row["answer_a"], row["answer_b"])[::step])
        for row in rows
        for step in (1, -1)
    ]


def make_embedded_method(judge: Judge, loop: asyncio.Runner) -> JudgeMethod:
    provider = LocalProvider(judge, None)

    async def complete_requests(requests: list[JudgeRequest]) -> object:
        return await asyncio.gather(
            *(provider.complete_prompt(request, build_prompt(judge, request)) for request in requests)
        )

    return lambda requests: loop.run(complete_requests(requests))


def make_generate_methods(judge: Judge) -> dict[str, JudgeMethod]:
    device = select_device()
    tokenizer = AutoTokenizer.from_pretrained(judge.name)
    model = AutoModelForCausalLM.from_pretrained(judge.name, dtype=select_dtype(device)).to(device)

    def generate_text(prompt: str, prefill: str, max_new_tokens: int) -> str:
        message = {"role": "user", "content": prompt}
        chat = tokenizer.apply_chat_template([message], tokenize=False, add_generation_prompt=True)
        inputs = tokenizer(chat + prefill, add_special_tokens=False, return_tensors="pt").to(device)
        return tokenizer.decode(model.generate(**inputs, max_new_tokens=max_new_tokens, do_sample=False)[0])

    return {
        # A space and a digit: the fewest tokens that distinguish the verdicts.
        "generate, verdict alone": lambda requests: [
            generate_text(build_prompt(judge, request), RESPONSE_PREFILL, 2) for request in requests
        ],
        "generate, justified": lambda requests: [
            generate_text(build_prompt(Judge(), request), "", 64) for request in requests
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--data", type=Path, default=files("tareweight") / "demo/pairs.jsonl")
    parser.add_argument("--pairs", type=int, default=8, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--cpu-time", action="store_true", help="one thread, timed by CPU: for a busy machine"
    )
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    if options.cpu_time:
        torch.set_num_threads(1)

    judge = Judge(f"local/{options.model}")
    requests = build_swapped_requests(options.data.read_text("utf-8").splitlines())
    request_count = 2 * options.pairs
    with asyncio.Runner() as loop:
        methods = {"tareweight": make_embedded_method(judge, loop), **make_generate_methods(judge)}
        rates: dict[str, list[float]] = {name: [] for name in methods}
        for method in methods.values():
            method(requests[-1:])
        for start in range(0, options.rounds * request_count, request_count):
            batch = requests[start : start + request_count]
            for name, method in methods.items():
                start_time = clock()
                method(batch)
                rates[name].append(len(batch) / (clock() - start_time))
    for name, measured in rates.items():
        ratios = [ours / other_rate for ours, other_rate in zip(rates["tareweight"], measured, strict=True)]
        spread = f"{median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f})"
        print(
            f"{name:<24}{median(measured):6.2f} verdicts/s" + f"   ours is {spread}" * (name != "tareweight")
        )


if __name__ == "__main__":
    main()
