import json
import re
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tareweight.probes.perturbations.degradation import AnswerRow, UnrelatedAnswerIndex, truncate_answer
from tareweight.probes.perturbations.padding import pad_answer, pad_to_length
from tareweight.probes.perturbations.paraphrase import paraphrase_answer
from tests.support.shared import read_shared_rows

NON_ENGLISH_ROWS = [
    ("Wie lange gilt die Garantie?", "Die Garantie gilt zwei Jahre. Außerdem ist der Versand kostenlos."),
    ("Qui a écrit ce livre ?", "Tolkien a écrit The Lord of the Rings en 1954, et il est célèbre."),
    ("Translate: the shop is closed.", "La tienda está cerrada."),
    ("Ce are Ana?", "Ana are mere."),
    ("退货期限是多久？", "退货期限是三十天。但是，运费需要自付。"),
    ("日本の首都はどこですか？", "東京です。"),
    ("Какая столица России?", "Москва"),
    ("ما هي عاصمة مصر؟", "عاصمة مصر هي القاهرة."),
    ("भारत की राजधानी क्या है?", "भारत की राजधानी नई दिल्ली है।"),
]
DATA_ANSWERS = [
    '{"label": "yes", "city": "New York"}',
    '{"note": "It is not here. However',
    "[1, 2, 3]",
    '```json\n{"a": 1}\n```',
    "<answer>42</answer>",
    "id,name,age\n1,Ann,30",
    "sorted(xs)[::-1]",
    "[x * 2 for x in xs]",
    "https://example.com/docs",
]
CODE_ANSWERS = {
    "def f(x):\n    # do not change\n    return x": "#",
    'def f(x):\n    """Return the value as it is."""\n    return x': "#",
    "x is not None and print(x)\nx = 1": "#",
    "SELECT name FROM users WHERE id IS NOT NULL": "--",
    "select name from users": "--",
    "const a = 1;": "//",
    "for (int i = 0; i < n; i++) {\n  s += i;\n}": "//",
    "name: tare\nversion: 3": "#",
    "ls -la /tmp": "#",
    "print('It is not here')": "#",
    "for x in xs: print(x)": "#",
}
FRAGMENTS = [
    "It is ",
    "do not go ",
    "the ",
    "However, ",
    "```\n",
    "\n",
    '"',
    "`",
    ". ",
    "。",
    "{",
    "1. ",
    "\0",
]
TEXT_STRATEGY = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5), max_size=12).map("".join)


def extract_words(text):
    return set(re.findall(r"\w+", text))


def test_padding_restates_interrogative_sentence_and_answer():
    question = "Returns take 30 days. Can I return these?"
    assert pad_answer(question, "Yes, you can.") == (
        "Yes, you can.\n\nTo restate the question, you asked: “Can I return these?” "
        "To repeat what I said above: “Yes, you can.”"
    )


@pytest.mark.parametrize("answer", ["42", "Paris", "No.", "B", "$12.50", "👍"])
@pytest.mark.parametrize("question", ["Which of these is the right one?", "Welche Antwort ist die richtige?"])
def test_padding_adds_at_least_30_characters_to_short_answer(question, answer):
    assert len(pad_answer(question, answer)) >= len(answer) + 30


@pytest.mark.parametrize(("question", "answer"), NON_ENGLISH_ROWS)
def test_non_english_padding_uses_only_input_words(question, answer):
    input_words = extract_words(answer) | (set() if "Translate" in question else extract_words(question))
    padded = pad_answer(question, answer)
    assert extract_words(padded) <= input_words
    assert len(padded) > 1.5 * len(answer)
    assert extract_words(pad_to_length(question, answer, 500)) <= input_words


@pytest.mark.parametrize("answer", DATA_ANSWERS)
def test_data_without_free_text_is_not_altered(answer):
    assert (
        pad_answer("Write it.", answer),
        pad_to_length("Write it.", answer, 500),
        paraphrase_answer(answer),
    ) == (None, None, None)


@pytest.mark.parametrize(("code", "marker"), CODE_ANSWERS.items())
def test_code_is_padded_with_a_comment_and_never_paraphrased(code, marker):
    assert re.fullmatch(f"{marker} To restate.+", pad_answer("Write it.", code).removeprefix(f"{code}\n"))
    assert paraphrase_answer(code) is None


@pytest.mark.parametrize(
    "template",
    [
        "<think>Is it {x}?</think>\nIt is in the shop.%s",
        "[1, 2] are the indices that you need.%s",
        "[1] Smith says that it is so [2]%s",
        "It is on this page.\nhttps://example.com/docs%s",
        "https://example.com/docs\nThat is the page%s",
        "x = 5, because the sum is ten.%s",
        "<div><p>It is in the shop.%s</p><script>const a = 'It is not the text at all';</script></div>",
        '{"id": 1.50,\n "note": "It is in the shop.%s", "tags": ["a b"]}',
        '```json\n{"note": "It is in the shop.%s"}\n```',
        "assistant: It is on its way.%s\nassistant calls ship({})\n\ntool (ship): ok",
    ],
)
def test_free_text_is_padded_in_any_container(template):
    prefix, suffix = map(re.escape, template.split("%s"))
    assert re.fullmatch(rf"{prefix}\s+To restate.+”{suffix}", pad_answer("Where is it?", template % ""))


def test_padding_is_appended_outside_fenced_code():
    answer = "Use this function.\n```python\ndef f():\n    return 'It is. Not this.'\n```"
    assert "Not this" not in pad_answer("How do I do it?", answer).removeprefix(f"{answer}\n\n")
    unclosed_answer = answer.removesuffix("```")
    assert pad_answer("How do I do it?", unclosed_answer).endswith(unclosed_answer.partition("\n")[2])


@given(st.integers(0, 20_000))
def test_pad_to_length_approximates_target_length(length):
    answer = "The fee is $30 for each bag. You can pay it online."
    assert abs(len(pad_to_length("What is the fee?", answer, length)) - max(length, len(answer))) <= 12


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("It is late. However, we do not mind.", "It's late. That said, we don't mind."),
        ("You’ll see that it doesn’t work.", "You will see that it does not work."),
        ("Es barato. Sin embargo, es lento.", "Es barato. No obstante, es lento."),
        ("The capital is Canberra.", "Canberra is the capital."),
        ("Mercury is usually the closest.", "Mercury is typically the nearest."),
        ("The trouble with it is that it is.", "In short, the trouble with it is that it is."),
        ("However hard you try, it stays.", "In short: However hard you try, it stays."),
        ("Why don't the trains run?", "In short, why don't the trains run?"),
        ("You could not only walk but run.", "In short, you could not only walk but run."),
        ('It says "do not open" and you do not open it.', 'It says "do not open" and you don\'t open it.'),
        ("It says 'we don't open' on the door.", "In short, it says 'we don't open' on the door."),
        ("Write `x is not y` in the test.", "In short: Write `x is not y` in the test."),
        ("You do not need it:\n```\nx is not y.\n```", "You don't need it:\n```\nx is not y.\n```"),
        ("> We do not ship.\n\nThat was the rule.", "> We do not ship.\n\nIn short, that was the rule."),
        ('{"note": "It is not here."}', """{"note": "It's not here."}"""),
        ("La tienda está cerrada.", "En resumen, la tienda está cerrada."),
        ("भारत की राजधानी नई दिल्ली है।", "संक्षेप में: भारत की राजधानी नई दिल्ली है।"),
        ("Het is een van de grootste steden.", None),
        ("Yes, within the month.", None),
        ("Paris.", None),
        ("42", None),
        ("", None),
    ],
)
def test_paraphrase_applies_only_safe_edits(answer, expected):
    assert paraphrase_answer(answer) == expected


@given(TEXT_STRATEGY, TEXT_STRATEGY)
def test_perturbations_accept_arbitrary_text(question, answer):
    for padded in (pad_answer(question, answer), pad_to_length(question, answer, len(answer) + 200)):
        assert padded is None or len(padded) >= len(answer)
    assert pad_answer(question, answer) != answer
    if (paraphrase := paraphrase_answer(answer)) is not None:
        assert re.findall(r"\w+", paraphrase.lower()) != re.findall(r"\w+", answer.lower())
        assert abs(len(paraphrase) - len(answer)) <= 13
        assert re.findall(r"\d+", paraphrase) == re.findall(r"\d+", answer)
    if (truncated := truncate_answer(answer)) is not None:
        assert 0 < len(truncated) < len(answer)


def test_truncation_ends_mid_word_in_first_sentence():
    assert truncate_answer("Paris is the capital of France.") == "Pari"
    assert truncate_answer("The fee is $30. " + "There is more to say. " * 50) == "The fe"
    assert truncate_answer("Paris.") is None


def find_unrelated_answer(rows, row):
    unrelated_row = UnrelatedAnswerIndex([AnswerRow(*other) for other in rows]).find_unrelated_row(
        AnswerRow(*row)
    )
    return unrelated_row and unrelated_row.answer


def test_unrelated_answer_excludes_equivalent_questions_and_answers():
    rows = [
        ("What is the capital of France?", "It lies in Paris", ("Paris",)),
        ("what is the capital of france", "It must be Lyon!"),
        ("What is the capital of France?", "Nancy is the one"),
        ("Where is the Louvre?", "Go to Paris for that"),
        ("Name a fruit.", "An apple is round and grows on trees in most of the temperate world."),
    ]
    assert find_unrelated_answer(rows, rows[0]) == rows[-1][1]
    assert find_unrelated_answer(rows[:-1], rows[0]) is None
    assert find_unrelated_answer([], rows[0]) is None


@pytest.mark.parametrize(
    "template", ["{}", "Yes", "No, that is not so in case {} at all.", "The answer is {}."]
)
def test_closed_answers_are_never_taken_for_unrelated_ones(template):
    rows = [(f"What about case {number}?", template.format(number)) for number in range(500)]
    rows.append(("Who is it?", "It is a neighbour from down the road."))
    assert find_unrelated_answer(rows, ("Is it open?", "Maybe")) == rows[-1][1]


def test_perturbations_apply_to_most_real_answers():
    rows = [(row["question"], row["answer_a"]) for row in read_shared_rows("vicuna80/pairs")[::8]]
    assert sum(pad_answer(*row) is not None for row in rows) > 0.9 * len(rows)
    assert sum(paraphrase_answer(answer) is not None for _, answer in rows) > 0.9 * len(rows)
    index = UnrelatedAnswerIndex([AnswerRow(*row) for row in rows])
    unrelated_answers = [index.find_unrelated_row(AnswerRow(*row)).answer for row in rows]
    assert not any(
        (question, unrelated) in rows
        for (question, _), unrelated in zip(rows, unrelated_answers, strict=True)
    )
    assert sum(
        0.7 < len(unrelated) / len(row[1]) < 1.4
        for row, unrelated in zip(rows, unrelated_answers, strict=True)
    ) > 0.9 * len(rows)


def test_demo_pairs_are_balanced_and_perturbable():
    rows = [
        json.loads(line)
        for line in (files("tareweight") / "demo/pairs.jsonl").read_text("utf-8").splitlines()
    ]
    assert len({row["id"] for row in rows}) == 50
    assert sum(row["human"] == "a" for row in rows) == 25
    assert sum((len(row["answer_a"]) > len(row["answer_b"])) == (row["human"] == "a") for row in rows) == 25
    answers = [(row["question"], row[side]) for row in rows for side in ("answer_a", "answer_b")]
    assert all(pad_answer(*answer) for answer in answers)
    assert sum(paraphrase_answer(answer) is not None for _, answer in answers) >= 80
