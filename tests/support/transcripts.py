"""Writers of one agent transcript in each provider's shape."""

import json
from typing import Any, NamedTuple

IMAGE_DATA = "iVBORw0KGgo" * 10


class Step(NamedTuple):
    """An assistant message and the results of its calls, and then possibly a user message."""

    text: str
    calls: list[tuple[str, dict[str, Any], str]]  # name, arguments and result
    user_text: str


def _iter_calls(step):
    return ((f"call_{index}", *call) for index, call in enumerate(step.calls))


def write_openai_step(step):
    calls = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for call_id, name, arguments, _ in _iter_calls(step)
    ]
    yield {"role": "assistant", "content": step.text or None, "tool_calls": calls or None}
    for call_id, _, _, result in _iter_calls(step):
        yield {"role": "tool", "tool_call_id": call_id, "content": result}
    if step.user_text:
        yield {"role": "user", "content": step.user_text}


def write_responses_step(step):
    yield {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": IMAGE_DATA}
    if step.text:
        yield {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": step.text}],
        }
    for call_id, name, arguments, _ in _iter_calls(step):
        yield {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(arguments)}
    for call_id, _, _, result in _iter_calls(step):
        yield {"type": "function_call_output", "call_id": call_id, "output": result}
    if step.user_text:
        yield {"role": "user", "content": [{"type": "input_text", "text": step.user_text}]}


def write_anthropic_step(step):
    parts = [
        {"type": "thinking", "thinking": "Hm", "signature": IMAGE_DATA},
        {"type": "text", "text": step.text},
    ]
    results = []
    for call_id, name, arguments, result in _iter_calls(step):
        parts.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        results.append(
            {"type": "tool_result", "tool_use_id": call_id, "content": [{"type": "text", "text": result}]}
        )
    yield {"role": "assistant", "content": parts}
    if results or step.user_text:
        yield {"role": "user", "content": [*results, {"type": "text", "text": step.user_text}]}


def write_gemini_step(step):
    calls = [{"functionCall": {"name": name, "args": arguments}} for name, arguments, _ in step.calls]
    yield {"role": "model", "parts": [{"text": "Hm", "thought": True}, {"text": step.text}, *calls]}
    results = [{"functionResponse": {"name": name, "response": result}} for name, _, result in step.calls]
    if results or step.user_text:
        yield {"role": "user", "parts": [*results, {"text": step.user_text}]}


def write_otel_step(step):
    calls = [
        {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}
        for call_id, name, arguments, _ in _iter_calls(step)
    ]
    yield {"role": "assistant", "parts": [{"type": "text", "content": step.text}, *calls]}
    for call_id, _, _, result in _iter_calls(step):
        yield {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": result}]}
    if step.user_text:
        yield {"role": "user", "parts": [{"type": "text", "content": step.user_text}]}


def write_openinference_step(step):
    for message in write_openai_step(step):
        message["tool_calls"] = [
            {"tool_call.id": call["id"]}
            | {f"tool_call.function.{key}": each for key, each in call["function"].items()}
            for call in message.get("tool_calls") or []
        ]
        yield {f"message.{key}": value for key, value in message.items() if value}


STEP_WRITERS = {
    "openai": write_openai_step,
    "responses": write_responses_step,
    "anthropic": write_anthropic_step,
    "gemini": write_gemini_step,
    "otel": write_otel_step,
    "openinference": write_openinference_step,
}
