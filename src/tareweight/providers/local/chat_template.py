"""The text that a model's chat template puts around a prompt."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any, Final, NamedTuple

from jinja2 import TemplateError

# Some templates state today's date, which would change the judge daily. This is Llama 3's own default.
TEMPLATE_DATE: Final = datetime(2024, 7, 26)

_USER_PLACEHOLDER: Final = "TAREWEIGHT_MESSAGE"
_SYSTEM_PLACEHOLDER: Final = "TAREWEIGHT_SYSTEM"
_DATE_CALL: Final = re.compile(r"""strftime_now\(\s*(["'])(?P<format>.*?)\1\s*\)""")
_OPEN_THINKING_TAG: Final = re.compile(r"<((?:\w+:)?(?:think|thinking|thought|reasoning))>\s*$")


class ChatFrame(NamedTuple):
    """A chat is `prefix`, the system prompt, `separator`, the prompt and `suffix`, then the final answer."""

    prefix: str
    separator: str
    suffix: str


def render_chat_frame(tokenizer: Any, *, has_system_prompt: bool) -> ChatFrame:
    user_message = {"role": "user", "content": _USER_PLACEHOLDER}
    chat = _render_chat(tokenizer, [user_message])
    if not has_system_prompt:
        prefix, _, suffix = chat.partition(_USER_PLACEHOLDER)
        return ChatFrame(prefix, "", _skip_thinking(suffix))
    with suppress(TemplateError):  # raised for a model that has no system role
        chat = _render_chat(tokenizer, [{"role": "system", "content": _SYSTEM_PLACEHOLDER}, user_message])
    if _SYSTEM_PLACEHOLDER not in chat:
        chat = chat.replace(_USER_PLACEHOLDER, f"{_SYSTEM_PLACEHOLDER}\n\n{_USER_PLACEHOLDER}")
    prefix, _, rest = chat.partition(_SYSTEM_PLACEHOLDER)
    separator, _, suffix = rest.partition(_USER_PLACEHOLDER)
    return ChatFrame(prefix, separator, _skip_thinking(suffix))


def is_template_adjusted(tokenizer: Any) -> bool:
    """Return whether `render_chat_frame` differs from what the template itself would render."""
    chat = _render_chat(tokenizer, [{"role": "user", "content": _USER_PLACEHOLDER}])
    return _skip_thinking(chat) != chat or _DATE_CALL.search(tokenizer.get_chat_template()) is not None


def _render_chat(tokenizer: Any, messages: list[dict[str, str]]) -> str:
    # transformers passes only data to a template, so its `strftime_now` cannot be replaced with a function.
    template = _DATE_CALL.sub(
        lambda call: repr(TEMPLATE_DATE.strftime(call["format"])), tokenizer.get_chat_template()
    )
    chat: str = tokenizer.apply_chat_template(
        messages,
        tokenize=False,
        add_generation_prompt=True,
        enable_thinking=False,
        chat_template=template,
    )
    return chat


def _skip_thinking(suffix: str) -> str:
    """Close the thinking block that a template opens, so that the next token starts the final answer."""
    if open_tag := _OPEN_THINKING_TAG.search(suffix):
        return f"{suffix}\n</{open_tag[1]}>\n\n"
    if suffix.endswith("<|start|>assistant"):  # the Harmony format
        return f"{suffix}<|channel|>final<|message|>"
    return suffix
