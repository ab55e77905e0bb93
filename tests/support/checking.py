"""Helpers that score answers with a `CheckSuite`."""

import math

from tareweight.checks.suite import CheckSuite
from tareweight.config.models import Config
from tareweight.core.items import Answer


def make_batch(*answers, **columns):
    return [Answer(id=str(index), answer=answer, **columns) for index, answer in enumerate(answers)]


def score_batch(batch, **settings):
    [(_, scores)] = CheckSuite(Config(**settings)).score_batches([batch])
    return scores


def get_outcomes(check, *answers, **columns):
    """Return "pass", "fail" or "unscored" for each of `answers`."""
    [values] = score_batch(make_batch(*answers, **columns), checks=[check]).checks.values()
    return [_format_outcome(value) for value in values]


def get_outcome(check, answer, **columns):
    return get_outcomes(check, answer, **columns)[0]


def get_reason(check, answer, **columns):
    [reasons] = score_batch(make_batch(answer, **columns), checks=[check]).reasons.values()
    return reasons[0]


def _format_outcome(value):
    if math.isnan(value):
        return "unscored"
    return "pass" if value else "fail"
