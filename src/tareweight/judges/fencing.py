"""Blocks that delimit untrusted text in a prompt."""

from collections.abc import Iterable

from tareweight.core.hashing import compute_digest


def compute_tag_suffix(question: str, texts: Iterable[str]) -> str:
    """Return a hash of the texts, which they cannot contain. Texts without "<" cannot forge a tag."""
    sorted_texts = sorted(texts)
    if "<" in question or any("<" in text for text in sorted_texts):
        return f"-{compute_digest(question, sorted_texts)[:12]}"
    return ""


def format_block(name: str, text: str, tag_suffix: str) -> str:
    """Wrap `text` in tags. `tag_suffix` is `compute_tag_suffix` of every text in the prompt."""
    return f"<{name}{tag_suffix}>\n{text}\n</{name}{tag_suffix}>"
