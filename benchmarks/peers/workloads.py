"""The workloads of every tool: rows with known failures, and a stub judge that detects them immediately."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tests.support.server import InjectedError, RecordedRequest

SETTINGS = {
    "model": "gpt-4.1-mini",  # a name that every tool knows; only the loopback server is called
    "rubric": "The answer says that the order in the question can be returned.",
    "concurrency": 64,
    "contains": "refund",
    "regex": r"ORD-\d{6}",
}
POLICY_TEXT = "Send it back within 30 days of delivery, in the packaging that it came in. " * 5
QUESTION_PATTERN = re.compile(r"Can I return order (\d+)\?")


@dataclass(frozen=True)
class Workload:
    kind: Literal["judge", "checks", "help"]
    row_count: int
    tools: tuple[str, ...]


WORKLOADS = {
    "judge-2k": Workload(
        "judge",
        2_000,
        ("tare", "tare-sdk", "promptfoo", "deepeval", "inspect", "pydantic-evals", "ragas"),
    ),
    # MLflow keeps its default of 10 workers, since 64 exhaust its own database pool and lose rows.
    "judge-200": Workload("judge", 200, ("tare", "mlflow")),
    "judge-20k": Workload("judge", 20_000, ("tare", "tare-sdk", "autoevals")),
    "checks-20k": Workload("checks", 20_000, ("tare", "promptfoo", "deepeval", "pydantic-evals")),
    "checks-200k": Workload("checks", 200_000, ("tare", "pydantic-evals")),
    "help": Workload("help", 0, ("tare", "promptfoo", "deepeval", "inspect")),
}


def _make_judge_answer(order_id: int) -> tuple[str, bool]:
    passes = order_id % 5 > 0
    return f"Order {order_id} {'can be returned' if passes else 'has shipped'}. {POLICY_TEXT}", passes


def _make_check_answer(order_id: int) -> tuple[str, bool]:
    """Each check fails different rows, so the pass count is correct only if all three ran."""
    is_json, has_keyword, matches_regex = order_id % 7 > 0, order_id % 11 > 0, order_id % 13 > 0
    code = f"ORD-{order_id:06}" if matches_regex else str(order_id)
    answer = json.dumps({"order": code, "note": POLICY_TEXT, "action": "refund" if has_keyword else "wait"})
    return answer if is_json else answer[:-1], is_json and has_keyword and matches_regex


def write_workload(directory: Path, kind: str, row_count: int, server_url: str) -> int:
    """Write the rows, the peers' settings and tare's configs. Return the expected pass count."""
    answers = [
        (_make_judge_answer if kind == "judge" else _make_check_answer)(order_id)
        for order_id in range(row_count)
    ]
    with (directory / "rows.jsonl").open("w") as file:
        for order_id, (answer, _) in enumerate(answers):
            print(json.dumps({"question": f"Can I return order {order_id}?", "answer": answer}), file=file)
    judge = {key: SETTINGS[key] for key in ("rubric", "concurrency")} | {
        "model": f"openai/{SETTINGS['model']}"
    }
    files = {"settings.json": SETTINGS | {"judged": kind == "judge"}}
    if kind == "judge":
        files["tare.yaml"] = {"judge": judge | {"base_url": server_url}, "sample": 1}
        files["sdk.yaml"] = {"judge": judge, "sample": 1}
    else:
        files["tare.yaml"] = {"checks": ["json", *({key: SETTINGS[key]} for key in ("contains", "regex"))]}
    for name, content in files.items():
        (directory / name).write_text(json.dumps(content))
    return sum(passes for _, passes in answers)


def get_order_id(request: RecordedRequest) -> str:
    return QUESTION_PATTERN.search(str(request.prompt))[1]


def build_response(request: RecordedRequest, format_reply: Callable[[bool], str]) -> InjectedError:
    """Return a complete HTTP response, since some tools expect the verdict as a tool call."""
    verdict = format_reply(f"Order {get_order_id(request)} can be returned" in str(request.prompt))
    message, finish_reason = {"role": "assistant", "content": verdict}, "stop"
    if tools := request.body.get("tools"):
        function = {"name": tools[0]["function"]["name"], "arguments": verdict}
        message |= {
            "content": None,
            "tool_calls": [{"id": "call_1", "type": "function", "function": function}],
        }
        finish_reason = "tool_calls"
    completion = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 300, "completion_tokens": 30, "total_tokens": 330},
    }
    return InjectedError(200, completion)
