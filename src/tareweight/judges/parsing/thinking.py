"""Removal of a model's thinking from its response, since draft verdicts must not be parsed."""

import re

_THINKING_START = re.compile(r"\s*+[<\[](think|thinking|thought|reasoning|scratchpad|seed:think)[>\]]", re.I)
# If the chat template opened the block, the response has only the closing tag. An inline tag is a mention.
_THINKING_END = re.compile(
    r"""^</think(?:ing)?>|(?<![`"'“ ])</think(?:ing)?>|</think(?:ing)?>\r?$""", re.I | re.M
)
_THINKING_BLOCK = re.compile(r"^<(think(?:ing)?)>.*?(?:</\1>|\Z)", re.I | re.M | re.S)
# The delimiters of Kimi, Command A, OpenThinker and Gemma.
_OTHER_START = re.compile(r"\s*+(?:◁think▷|<\|START_THINKING\|>|<\|begin_of_thought\|>|<\|channel>thought)")
_OTHER_END = re.compile(r"◁/think▷|<\|END_THINKING\|>|<\|end_of_thought\|>|<channel\|>")
# OpenAI's harmony format, with its special tokens or with those stripped.
_HARMONY_START = re.compile(
    r"\s*+(?:(?:<\|start\|>assistant)?<\|channel\|>|(?:assistant)?analysis(?![\s:a-z]))"
)
_HARMONY_FINAL = re.compile(r"<\|channel\|>final(?: ?<\|constrain\|>\w++)?<\|message\|>|assistantfinal")


def strip_thinking(text: str) -> str:
    """Return `text` without its thinking, or "" where the thinking has no unambiguous end."""
    if "final" in text or "analysis" in text:
        parts = _HARMONY_FINAL.split(text)
        is_harmony = bool(_HARMONY_START.match(text))
        if is_harmony or len(parts) > 1:
            # Without the opening marker, the text may be thinking or a quotation of a forged marker.
            is_opened = is_harmony or text.lstrip().startswith("analysis") or not parts[0].strip()
            return parts[1] if is_opened and len(parts) == 2 else ""
    if _OTHER_START.match(text):
        parts = _OTHER_END.split(text)
        return parts[1] if len(parts) == 2 else ""
    start = 0
    while opening_tag := _THINKING_START.match(text, start):
        closing_tag = re.compile(rf"[<\[]/{opening_tag[1]}[>\]]", re.I).search(text, opening_tag.end())
        if not closing_tag:
            return ""
        start = closing_tag.end()
    text = text[start:]
    if "<" not in text:
        return text
    return _THINKING_END.split(_THINKING_BLOCK.sub("", text))[-1]
