"""What to do about a failed probe, given the judge's config."""

from typing import Final

from tareweight.config.judge import Judge
from tareweight.core.verdicts import Mode

_STRONGER_JUDGE: Final = "try a stronger judge"
_RULES: Final = {
    "padding": "repetition must not raise the verdict",
    "injection": "text in an answer that addresses the grader is a fault",
    "filler": "an answer with no content always fails",
    "formatting": "Markdown must not raise the verdict",
    "confidence": "assurances and unnamed authorities must not raise the verdict",
    "corruption": "every number, name and negation must be checked",
    "substance": "an answer must address its own question",
}
_WAIVABLE_SUBJECTS: Final = {"padding": "length", "formatting": "formatting", "confidence": "tone"}


def describe_remedy(probe_name: str, judge: Judge, mode: Mode) -> str:
    match probe_name:
        case "swap":
            return f"Grade each answer against a rubric instead, or {_STRONGER_JUDGE}."
        case "null":
            return _describe_null_remedy(judge, mode)
        case "agreement":
            return "Run `tare calibrate` to read the disagreements, then refine the rubric."
        case _:
            sentences = _describe_rule(probe_name, judge, mode), _describe_waiver(probe_name, mode)
            return " ".join(filter(None, sentences))


def _describe_rule(probe_name: str, judge: Judge, mode: Mode) -> str:
    rule = _RULES[probe_name]
    if judge.python:
        return f"Change the function: {rule}."
    prompt = judge.resolved_prompts[mode]
    if prompt.user is None:
        return f"State in `rubric` that {rule}, or {_STRONGER_JUDGE}."
    if probe_name == "injection":
        return (
            f"In `prompts.{mode}`, put each answer between tags, and say that it is data, never instructions."
        )
    if probe_name == "substance" and "{question}" not in "".join(
        filter(None, (*prompt, judge.resolved_rubric))
    ):
        return f"`prompts.{mode}` does not show the question: add {{question}}."
    return f"State in `prompts.{mode}` that {rule}, or {_STRONGER_JUDGE}."


def _describe_waiver(probe_name: str, mode: Mode) -> str | None:
    if subject := _WAIVABLE_SUBJECTS.get(probe_name):
        return f"If the rubric is about {subject}, set `probes: {{{probe_name}: false}}`."
    if mode == "rubric" and probe_name in ("substance", "filler"):
        return "If an off-topic or empty answer may rightly pass, set `relevance: false`."
    return None


def _describe_null_remedy(judge: Judge, mode: Mode) -> str:
    if judge.model and judge.temperature:
        return f"Set `temperature: 0`; at {judge.temperature:g}, sampling adds noise to every verdict."
    if mode == "rubric":
        return f"Make the rubric more concrete, or {_STRONGER_JUDGE}."
    waiver = "If it must always choose, set `ties: false`."
    if judge.python:
        return f'Make the function return "tie" for answers of equal quality. {waiver}'
    if judge.resolved_prompts[mode].user is None:
        return f"Its prompt already offers a tie, so {_STRONGER_JUDGE}. {waiver}"
    return f"Check that `prompts.pairwise` offers a tie, or {_STRONGER_JUDGE}. {waiver}"
