"""Separates a reasoning model's final answer from the thinking that precedes it."""

import re
from typing import Final

_THINKING_BLOCKS: Final = re.compile(
    r"(?:\s*+(?:<((?:\w+:)?(?:think|thinking|thought))>.*?(?:</\1>|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z)"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis.*?(?:<\|channel\|>final<\|message\|>|\Z)))++\s*+",
    re.I | re.S,
)
# If the chat template opened the block, the output has only the closing tag. Within a line, it is a mention.
_CLOSING_TAG: Final = re.compile(r"(?:^</think>|</think>(?=\r?\n))\s*+", re.M)


def remove_thinking(output: str) -> str:
    """Return `output` without its leading thinking. An output that ends inside its thinking has no answer."""
    if "<" not in output and "[THINK]" not in output:
        return output
    if blocks := _THINKING_BLOCKS.match(output):
        return output[blocks.end() :].removesuffix("<|return|>")
    closing_tag = _CLOSING_TAG.search(output) if "</think>" in output else None
    if closing_tag and "<think>" not in output[: closing_tag.start()]:
        return output[closing_tag.end() :]
    return output
