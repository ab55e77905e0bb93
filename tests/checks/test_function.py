import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from tareweight.core.errors import InputError
from tests.support.checking import get_outcome, get_outcomes, get_reason


@pytest.mark.parametrize(
    "function",
    [
        lambda text: text == "a",
        lambda text, /: text == "a",
        lambda text, limit=3: text == "a",
        lambda text, question: (text, question) == ("a", "q"),
        lambda reference, *, question, answer: (answer, question, reference) == ("a", "q", "r"),
        lambda row: (row["answer"], row["topic"]) == ("a", "t"),
        lambda **arguments: (arguments["answer"], arguments["question"]) == ("a", "q"),
        lambda *args, **kwargs: args == ("a",),
        partial(lambda text, expected: text == expected, expected="a"),
        str.islower,
    ],
)
def test_arguments_are_bound_by_name(function):
    outcomes = get_outcomes({"python": function}, "a", "B", question="q", reference="r", extra={"topic": "t"})
    assert outcomes == ["pass", "fail"]


@pytest.mark.parametrize(
    ("result", "expected"),
    [(np.True_, "pass"), ((True, "fine"), "pass"), (np.False_, "fail"), ((False, "rude"), "fail")]
    + [(other, "unscored") for other in (None, 1, 0.0, "False", [True], (1, "x"), np.array([True, False]))],
)
def test_non_boolean_result_is_unscored(result, expected):
    assert get_outcome(lambda answer: result, "a") == expected


def test_reason_comes_from_the_result_or_exception():
    assert get_reason(lambda answer: (False, "rude"), "a") == "rude"
    assert get_reason(lambda answer: 1 / 0, "a") == "<lambda> raised ZeroDivisionError: division by zero"
    assert get_outcomes(lambda answer: answer == "a" or sys.exit(1), "b", "a") == ["unscored", "pass"]


def test_function_is_loaded_from_a_file():
    Path("user_checks.py").write_text("def is_polite(text):\n    return 'please' in text\n")
    assert get_outcomes({"python": "user_checks.py:is_polite"}, "please", "now") == ["pass", "fail"]
    with pytest.raises(InputError, match="Did you mean 'is_polite'"):
        get_outcome({"python": "user_checks.py:ispolite"}, "")


def test_unsupported_signature_raises_input_error():
    async def check_async(answer):
        return True

    for function, message in (
        (check_async, "async"),
        (lambda: True, "no argument"),
        (lambda answer, ref: True, "'ref'"),
    ):
        with pytest.raises(InputError, match=message):
            get_outcome(function, "a")
