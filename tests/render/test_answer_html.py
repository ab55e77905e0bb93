import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tareweight.render.answer_html import detect_direction, render_answer_html

ALLOWED_TAG_PATTERN = re.compile(r'</?(?:div|span|code|em|strong)(?: (?:class|dir)="[a-z ]*")*>')
FRAGMENTS = [
    *("<img src=x>", "![a](b)", "[a](b)", "<b>", "&amp;", "```", "~~~", "`", "\n", "\n\n", "# ", "> ", "- "),
    *("3. ", "|", "\n|", "-", '"', "*", "**", "__", "\\", "{", "}", "[", "]", ",", " ", "\t", "a", "שלום"),
]
markdown_texts = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)
printable_texts = st.text(st.characters(exclude_categories=("Cc", "Cf", "Cs", "Cn")))
json_texts = st.recursive(
    st.sampled_from(["1.50", '"a,]\\"{"', "null", "[]", "{ }"]),
    lambda children: (
        st.lists(children, min_size=1).map(lambda members: f"[{', '.join(members)}]")
        | children.map(lambda member: f'{{"a":{member},"a":1}}')
    ),
)


def get_visible_text(text):
    without_tags = ALLOWED_TAG_PATTERN.sub("", render_answer_html(text))
    assert "<" not in without_tags
    return html.unescape(without_tags)


@settings(max_examples=500)
@given(markdown_texts | printable_texts | json_texts)
def test_no_character_is_lost_or_changed(text):
    assert get_visible_text(text) == text
    rendered = render_answer_html(text)
    assert rendered.count("<span") == rendered.count("</span>")


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4",
        "__init__",
        r"\d+\.\d+",
        "3. c\n7. g\n1. a",
        '</td></script><b id="leak">x & y</b>',
        "![logo](logo.png) [go](javascript:alert(1)) &amp;",
        "[hidden]: somewhere",
        "<!-- a comment -->",
        "def __init__(self, *a, **b):\n    return 2*3*4",
        "| a | b |\n|---|---|\n| 1 | 2 | extra |",
        "> " * 200 + "deep",
        "[" * 5000,
        "[" * 40 + "1,2" + "]" * 40,
        "*a" * 40_000,
    ],
    ids=range(14),
)
def test_markup_characters_stay_visible(text):
    assert get_visible_text(text) == text


def test_markdown_json_and_code_are_highlighted():
    assert re.search("<strong>.*one.*</strong>", render_answer_html("- **one**"))
    assert "<em>" not in render_answer_html("2*3*4 and a * b * c")
    assert render_answer_html('{"a":1.50,"a":[]}').count('class="member"') == 2
    assert re.search('class="code".*a &lt; b', render_answer_html("```sql\na < b\n```"), re.DOTALL)
    assert render_answer_html("| a | b |\n|---|---|\n| 1 | 2 |").count('class="cell"') == 9
    assert 'class="empty"' in render_answer_html(" \n")


def test_control_characters_are_shown_as_escape_sequences():
    assert get_visible_text("a\u202eb\x00") == "a\\u202eb\\x00"


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Python היא שפת תכנות", "rtl"), ("The word שלום means peace", "ltr"), ("`a = b + c` مثال", "rtl")],
)
def test_direction_follows_most_words(text, expected):
    assert detect_direction(text) == expected
