"""The parts of a signature that follow from a judge's settings."""

from typing import Any

from msgspec import json

from tareweight.config.judge import Judge
from tareweight.core.criteria import Criterion
from tareweight.core.hashing import compute_digest
from tareweight.core.scales import PreferenceScale
from tareweight.core.signature import JudgeSignature


def build_signature(judge: Judge, criterion: Criterion, version: str | None) -> JudgeSignature:
    """Return the fields that every kind of evaluator shares; each replaces those that are its own."""
    grade_scale = None if isinstance(criterion.scale, PreferenceScale) else criterion.scale
    pass_at = grade_scale.pass_at if grade_scale else None
    option_names = ("reasoning_effort", "extra_body", "verdict_map", "verdict_pattern", "verdict_key")
    return JudgeSignature(
        mode=criterion.mode,
        provider=judge.provider,
        model=judge.name,
        version=version,
        prompt="",
        rubric=criterion.rubric,
        scale=grade_scale.name if grade_scale else None,
        pass_at=None if pass_at is None else float(pass_at),  # 7 and 7.0 have different digests
        temperature=None,
        max_tokens=judge.max_tokens,
        address="",
        source="",
        options=compute_options_digest(judge, option_names),
    )


def compute_options_digest(judge: Judge, names: tuple[str, ...]) -> str:
    """Return a digest of those of the settings `names` that are set, or "" if none is."""
    options: dict[str, Any] = {name: value for name in names if (value := getattr(judge, name))}
    return compute_digest(json.encode(options, order="sorted").decode())[:12] if options else ""


def compute_address_digest(url: str) -> str:
    """Return a digest of `url` without its credentials and query, which can be rotated, or "" for no URL."""
    if not url:
        return ""
    scheme, _, remainder = url.strip().partition("://")
    authority, _, path = remainder.partition("?")[0].partition("/")
    return compute_digest(scheme.lower(), authority.rpartition("@")[2].lower(), path.rstrip("/"))[:12]
