"""Sentences that `compare` and `rank` share."""

from collections.abc import Iterable
from typing import Final

from tareweight.core.formatting import format_count
from tareweight.metrics.canaries import CanaryFailure, CanaryProblem
from tareweight.metrics.certification import Certification
from tareweight.metrics.style import Style
from tareweight.render.messages.certification import describe_certification_problem
from tareweight.render.messages.common import ResultText, describe_unscored_reply

_STYLE_NOUNS: Final = {Style.LENGTH: "length", Style.FORMATTING: "formatting"}
SET_JUDGE: Final = "Set a judge with --judge provider/model or in tare.yaml."
PREFERRED_CANARY: Final = "The judge preferred a known-bad answer to a real one."
_MAX_QUOTED_KEY_LENGTH: Final = 60


def name_styles(styles: Iterable[Style]) -> str:
    return " and ".join(_STYLE_NOUNS[style] for style in styles)


def describe_inconclusive(explanation: str, next_step: str) -> ResultText:
    return ResultText(f"Do not choose yet: {explanation}.", [next_step])


def describe_invalid(subject: str, explanation: str, unscored_reply: str = "") -> ResultText:
    next_steps = [describe_unscored_reply(unscored_reply)] if unscored_reply else []
    return ResultText(f"This {subject} is invalid: {explanation}.", next_steps)


def describe_canary_failure(subject: str, failure: CanaryFailure) -> ResultText:
    results = failure.results
    explanations = {
        CanaryProblem.USER_CANARY_PASSED: (
            f"the judge preferred {results.own_passed:,} of the {results.own:,} known-bad answers in "
            "`canaries` to real answers"
        ),
        CanaryProblem.MOST_GENERATED_PASSED: (
            f"the judge preferred {results.made_passed} of {results.made} empty or unrelated answers "
            "(canaries) to real answers"
        ),
        CanaryProblem.MOST_UNSCORED: "most of the canaries went unscored",
    }
    return ResultText(
        f"This {subject} is invalid: {explanations[failure.problem]}.",
        ["Run `tare audit` on the same data to diagnose this judge."],
    )


def describe_uncertified_judge(certification: Certification) -> str:
    return f"The judge is not certified: {describe_certification_problem(certification)}."


def describe_question_matching(source_name: str) -> str:
    return f"Answers were matched by question, since {source_name} has no ids."


def describe_unmatched_rows(source_name: str, key_name: str, row_count: int, example: str) -> str:
    example = example[:_MAX_QUOTED_KEY_LENGTH]
    return f"Excluded {format_count(row_count, key_name)} found only in {source_name}, such as {example!r}."


def describe_ignored_winners(source_name: str) -> str:
    return f"The live judge decided, not the winners recorded in {source_name}. To use those, add --no-judge."


def describe_undecided_pairs(undecided_count: int, pair_count: int) -> str:
    return f"Excluded {undecided_count:,} of {pair_count:,} pairs, which have no verdict."
