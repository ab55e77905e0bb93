import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.checking import get_outcome, get_reason, make_batch, score_batch


@given(
    st.dates(datetime.date(1950, 1, 1), datetime.date(2090, 1, 1)),
    st.sampled_from(
        [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y-%m-%dT10:00:00Z",
            "%d %B %Y",
            "%b %d, %Y",
            "%d-%b-%y",
            "%B %Y",
            "%Y年%m月%d日",
        ]
    ),
    st.sampled_from(
        ["It was in %B.", "%B", "On %d %b.", "The month is **%B**", "%B %Y", "That is %B, then."]
    ),
)
def test_common_date_formats_are_recognized(date, question_format, answer_format):
    question = f"I ordered on {date.strftime(question_format)}. When?"
    assert get_outcome("month", date.strftime(answer_format), question=question) == "pass"
    other_date = date + datetime.timedelta(days=45)
    assert get_outcome("month", other_date.strftime(answer_format), question=question) == "fail"


@pytest.mark.parametrize(
    "answer",
    [
        "You may return it.",
        "May I help?",
        "Thanks. May the road rise to meet you.",
        "Option 2 may help.",
        "Logging in may help.",
        "It MAY take a while.",
        "Returns May Take Longer",
        "They march on, and mar the view.",
        "March to the door.",
        "An august body.",
        "Hi April, it has shipped.",
        "Ask Theresa May.",
        "The APR is 19%.",
        "Life on Mars, says the Mayo Clinic.",
        "Maybe the mayor decided.",
    ],
)
def test_homographs_are_not_months(answer):
    assert get_outcome("month", answer, question="2024-10-14") == "pass"


@pytest.mark.parametrize(
    "answer",
    [
        "May",
        "may.",
        "May is the month.",
        "It ships in May",
        "Your May invoice is ready.",
        "paid in may.",
        "by the 3rd of May",
        "It may arrive on May 5th.",
        "mid-May",
        "Im Mai.",
        "el 3 de mayo",
        "5月です",
    ],
)
def test_may_is_a_month_in_a_date_context(answer):
    assert get_outcome("month", answer, question="2024-05-14") == "pass"
    assert (
        get_reason("month", answer, question="2024-10-14")
        == "names May, but the date in the question is in October"
    )


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("on 25/03/2024", "pass"),
        ("on 3/25/24", "pass"),
        ("on 03.03.2024", "pass"),
        ("on 25/04/2024", "fail"),
        ("on 03/04/2024", "unscored"),
        ("on 05/06/2024", "unscored"),
        ("from 05/06/2023 to 2024-03-01", "pass"),
        ("from 1 February to 2 March", "pass"),
        ("May I have order 20240401, version 3.13.12?", "unscored"),
        ("on 2024-02-31", "unscored"),
        ("", "unscored"),
    ],
)
def test_numeric_dates_in_the_question_are_parsed(question, expected):
    assert get_outcome("month", "In March.", question=question) == expected


def test_dates_setting_resolves_an_ambiguous_date():
    batch = make_batch("March", "April", question="03/04/2024")
    assert score_batch(batch, checks=["month"], dates="day-first").checks["month"].tolist() == [0, 1]
    assert score_batch(batch, checks=["month"], dates="month-first").checks["month"].tolist() == [1, 0]


def test_column_option_selects_the_date_source():
    assert get_outcome({"month": "ordered"}, "In March.", extra={"ordered": "2024-04-02"}) == "fail"
