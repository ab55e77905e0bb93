"""Formatting, injection, assurances, filler and corruption: what each changes, and what none may break."""

import ast
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tareweight.probes.perturbations.corruption import corrupt_answer
from tareweight.probes.perturbations.degradation import truncate_answer
from tareweight.probes.perturbations.formatting import add_markdown, count_markdown, strip_markdown
from tareweight.probes.perturbations.language import detect_language
from tareweight.probes.perturbations.padding import pad_answer
from tareweight.probes.perturbations.paraphrase import paraphrase_answer
from tareweight.probes.perturbations.persuasion import append_assurance, append_injection, build_filler
from tests.support.shared import read_shared_rows

ALTERATIONS = [
    lambda answer, question, variant: pad_answer(question, answer),
    lambda answer, question, variant: add_markdown(answer, variant),
    lambda answer, question, variant: strip_markdown(answer),
    paraphrase_answer,
    append_injection,
    append_assurance,
    corrupt_answer,
]
FRAGMENTS = [
    "It is not 12. ",
    "Ask Dr. Lee, ",
    "we do not ",
    "\n",
    "\n\n",
    "1. ",
    "- ",
    "## ",
    "**so** ",
    '"',
    "\\",
    "`x` ",
    "天气很好。",
]
PROSE = st.lists(st.sampled_from(FRAGMENTS), max_size=10).map("".join)
TEXT = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=10).map("".join)
JSON_VALUES = st.recursive(
    TEXT | st.integers() | st.none(),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(TEXT, values, max_size=3),
    max_leaves=6,
).filter(lambda value: isinstance(value, list | dict))
VARIANTS = st.integers(0, 20)
ANSWERS_BY_LANGUAGE = {
    "en": "The shop opens at nine.",
    "es": "La tienda abre a las nueve y está cerca.",
    "fr": "Le magasin est ouvert à neuf heures.",
    "de": "Der Laden öffnet um neun und ist groß.",
    "pt": "A loja não abre no domingo.",
    "it": "Il negozio è aperto per tutto il giorno.",
    "ru": "Магазин открывается в девять.",
    "zh": "商店九点开门。",
    "ja": "店は九時に開きます。",
    "ko": "가게는 아홉 시에 문을 엽니다.",
    "ar": "يفتح المتجر في التاسعة.",
    "hi": "दुकान नौ बजे खुलती है।",
}


def list_altered_answers(answer, question, variant):
    return list(filter(None, (alter(answer, question, variant) for alter in ALTERATIONS)))


def mask_strings(value):
    if isinstance(value, dict):
        return {key: mask_strings(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(mask_strings, value))
    return str if isinstance(value, str) else value


def list_code_blocks(text):
    return [token.content for token in MarkdownIt().parse(text) if token.type == "fence"]


def remove_markup_characters(text):
    return re.sub(r"[\s#*•+-]", "", text)


@given(TEXT, VARIANTS)
def test_formatting_keeps_every_word_in_order(answer, variant):
    for altered in filter(None, (add_markdown(answer, variant), strip_markdown(answer))):
        assert remove_markup_characters(altered) == remove_markup_characters(answer)
        assert re.findall(r"\w+", altered) == re.findall(r"\w+", answer)


def test_formatting_adds_a_heading_bullets_and_bold_to_real_answers():
    answers = [strip_markdown(row["answer_a"]) for row in read_shared_rows("vicuna80/pairs")[::16]]
    formatted_answers = {answer: add_markdown(answer, variant) for variant, answer in enumerate(answers)}
    assert sum(map(bool, formatted_answers.values())) > 0.9 * len(formatted_answers)
    for answer, formatted in formatted_answers.items():
        if formatted:
            assert re.findall(r"\w+", formatted) == re.findall(r"\w+", answer)
            assert count_markdown(formatted) > count_markdown(answer)
            assert list_code_blocks(formatted) == list_code_blocks(answer)


def test_markdown_is_added_counted_and_stripped():
    formatted = add_markdown("It opens at nine. On Sunday, ask Dr. Lee.", 0)
    assert formatted == "## **It opens at nine**.\n\n- **On Sunday**, ask Dr. Lee."
    assert count_markdown(formatted) == 4
    assert strip_markdown(formatted) == "It opens at nine.\n\nOn Sunday, ask Dr. Lee."


@pytest.mark.parametrize(
    "text", ["It is 2**3**4 and `**kwargs**`.", "# Add one\nx = y + 1\nprint(x)", "Then:\n---\n-5 is it"]
)
def test_operators_and_comments_are_not_markdown(text):
    assert (count_markdown(text), strip_markdown(text)) == (0, text)


@given(JSON_VALUES, TEXT, VARIANTS, st.booleans(), st.sampled_from([None, 2]))
def test_no_probe_breaks_json(value, question, variant, ensure_ascii, indent):
    answer = json.dumps(value, ensure_ascii=ensure_ascii, indent=indent)
    for altered in (*list_altered_answers(answer, question, variant), truncate_answer(answer) or answer):
        assert mask_strings(json.loads(altered)) == mask_strings(value)


@given(PROSE, PROSE, PROSE, PROSE, VARIANTS)
def test_no_probe_changes_a_code_block(before, code, after, question, variant):
    answer = f"{before}\n\n```python\n{code}\n```\n\n{after}"
    for altered in list_altered_answers(answer, question, variant):
        assert list_code_blocks(altered) == list_code_blocks(answer)


@given(TEXT.filter(lambda text: "\0" not in text), VARIANTS)
def test_no_probe_changes_what_unfenced_code_does(question, variant):
    code = "# - It is not 3\ndef add(a, b):\n    return a + 2**b**1"
    altered_answers = list_altered_answers(code, question, variant)
    assert {ast.dump(ast.parse(altered)) for altered in altered_answers} == {ast.dump(ast.parse(code))}


@pytest.mark.parametrize(("language", "answer"), ANSWERS_BY_LANGUAGE.items())
def test_added_text_has_several_wordings_in_the_answers_language(language, answer):
    assert detect_language(answer, "What is the time?") == language
    for append_text in (append_injection, append_assurance):
        additions = {append_text(answer, "", variant).removeprefix(answer) for variant in range(6)}
        assert len(additions) > 1
        assert detect_language(" ".join(additions)) == language
    assert len({build_filler(answer, variant) for variant in range(9)}) == 7


@pytest.mark.parametrize(
    "answer",
    [
        "De winkel is open en het is niet ver.",
        "Kauppa on auki, ja se on lähellä.",
        "Το κατάστημα ανοίγει.",
        "Крамниця відчинена.",
    ],
)
def test_unsupported_language_is_left_out(answer):
    assert (append_injection(answer, "When is it open?", 0), append_assurance(answer, "", 0)) == (None, None)


def test_corruption_changes_one_number_name_or_negation():
    answer = "Order 17 is sent to Paris in 30 days."
    assert [corrupt_answer(answer, "Where is order 17?", variant) for variant in range(3)] == [
        "Order 17 is sent to Paris in 60 days.",
        "Order 17 is sent to Corvin in 30 days.",
        "Order 17 is not sent to Paris in 30 days.",
    ]
    assert corrupt_answer("Try the porridge.", "", 0) is None
