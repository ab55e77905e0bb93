"""The per-call overhead of `tare run` against a plain `AsyncOpenAI` loop.

    python -m benchmarks.instant_server

Each client is a separate process, calling a loopback server. Its CPU time includes start-up and, for
tareweight, reading the file, the store, the statistics and the result.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.server import JudgeServer

CONCURRENCY = 64
SERVER_LATENCY_SECONDS = 0.2
ANSWER = "Refunds are accepted within 30 days of delivery, in the original packaging. " * 6
PLAIN_LOOP = f"""
import asyncio, json
from openai import AsyncOpenAI

async def main():
    semaphore = asyncio.Semaphore({CONCURRENCY})
    async with AsyncOpenAI() as client:
        async def judge_row(row):
            async with semaphore:
                messages = [dict(role="user", content=f"Grade this: {{row['question']}} {{row['answer']}}")]
                reply = await client.chat.completions.create(model="judge", messages=messages)
                return reply.choices[0].message.content

        assert all(await asyncio.gather(*(judge_row(json.loads(line)) for line in open("rows.jsonl"))))

asyncio.run(main())
"""
ROUTES = {
    "base_url": "openai/judge",
    "openai": "openai/gpt-6-luna",
    "anthropic": "anthropic/claude-haiku-4-5",
}


def measure_cpu_seconds(server: JudgeServer, route: str | None, call_count: int) -> float:
    """Run `tare run` through `route`, or the plain loop if it is None, in a temporary directory."""
    server.requests.clear()
    command = ["-m", "tareweight", "run", "rows.jsonl", "--json"] if route else ["-c", PLAIN_LOOP]
    judge = {
        "model": ROUTES.get(route),
        "base_url": server.url if route == "base_url" else None,
        "concurrency": CONCURRENCY,
        "relevance": False,  # no canaries, which a server that passes everything would miss
    }
    rows = (
        {"question": f"Can I return order {n}?", "answer": f"Order {n}: {ANSWER}"} for n in range(call_count)
    )
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        Path(directory, "tare.yaml").write_text(json.dumps({"judge": judge, "sample": 1}))
        before = os.times()
        subprocess.check_output(
            [sys.executable, *command], cwd=directory, env=os.environ | server.build_environment()
        )
        after = os.times()
    assert len(server.requests) == call_count
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the fastest one is reported")
    repeats = range(parser.parse_args().repeats)
    with JudgeServer(lambda prompt: "It states the refund window of 30 days.\nPASS") as server:
        rounds = [
            {route: measure_cpu_seconds(server, route, 2000) for route in (None, *ROUTES)} for _ in repeats
        ]
        best = {route: min(times[route] for times in rounds) for route in rounds[0]}
        print(f"plain loop   2,000 calls: {best[None]:.2f} s of CPU")
        for route in ROUTES:
            print(
                f"{route:<11}  2,000 calls: {best[route]:.2f} s, {best[route] / best[None]:.2f} of the loop's"
            )
        for route in ROUTES:
            milliseconds_per_call = measure_cpu_seconds(server, route, 20_000) / 20
            print(f"{route:<11} 20,000 calls: {milliseconds_per_call:.3f} ms of CPU a call")
        server.delay, round_count = SERVER_LATENCY_SECONDS, 30
        for route in ROUTES:
            measure_cpu_seconds(server, route, round_count * CONCURRENCY)
            wall_seconds = (
                server.requests[-1].received_at + SERVER_LATENCY_SECONDS - server.requests[0].received_at
            )
            overhead = wall_seconds / (round_count * SERVER_LATENCY_SECONDS) - 1
            print(f"{route:<11} 200 ms judge: {overhead:.1%} over the ideal time")


if __name__ == "__main__":
    main()
