"""A stand-in for a model, so that the walk-through needs no key."""

import re


def grade(question, answer, row):
    order, window = re.search(r"\d{4}", question)[0], re.search(r"\d+ days", row["policy"])[0]
    if order not in answer:
        return False, f"It does not address order {order}."
    return (True, f"It states {window}.") if window in answer else (False, f"It does not state {window}.")


def score(question, answer, row):
    """A harsh judge on a scale of 1 to 5, whose good answers get only a 3."""
    passed, reason = grade(question, answer, row)
    return 3 if passed else 1, reason
