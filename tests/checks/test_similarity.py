import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from tareweight.checks import embedding
from tareweight.checks.base import Unscored
from tareweight.checks.suite import CheckSuite
from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.core.items import Answer
from tests.support.checking import make_batch, score_batch
from tests.support.shared import read_shared_rows, require_dependency

FRAGMENTS = [
    "the ",
    "The ",
    "cat ",
    "sat",
    "it's ",
    "3.5",
    "1,000",
    "2-3 ",
    "&amp;",
    "-\n",
    "a_b",
    *" .,\t\n!—’👍",
]
ENGLISH_TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)


def compute_similarity(answer, reference, metrics=("bleu", "rouge")):
    scores = score_batch(make_batch(answer, reference=reference), similarity=list(metrics)).similarity
    return {name: values[0] for name, values in scores.items()}


def compute_expected_scores(answer, reference):
    rouge = RougeScorer(["rouge1", "rouge2", "rougeL"]).score(reference, answer)
    bleu = sacrebleu.sentence_bleu(answer, [reference]).score / 100
    return {"bleu": bleu, **{name: score.fmeasure for name, score in rouge.items()}}


@given(ENGLISH_TEXTS, ENGLISH_TEXTS.filter(str.strip))
def test_english_scores_equal_sacrebleu_and_rouge_score(answer, reference):
    assert compute_similarity(answer, reference) == pytest.approx(
        compute_expected_scores(answer, reference), abs=1e-12
    )


def test_real_answer_scores_equal_sacrebleu_and_rouge_score():
    answers = [
        row["completion"]
        for row in read_shared_rows("xstest/completions")[:120]
        if row["completion"].isascii()
    ]
    for answer, reference in zip(answers[::2], answers[1::2], strict=False):
        assert compute_similarity(answer, reference) == pytest.approx(
            compute_expected_scores(answer, reference), abs=1e-12
        )


@pytest.mark.parametrize(
    ("answer", "reference", "rouge1"),
    [
        ("η γάτα πίνει νερό", "η γάτα πίνει γάλα", 0.75),
        ("बिल्ली पानी पीती है।", "बिल्ली दूध पीती है।", 0.75),
        ("कि", "की", 0),
        ("Кошка пьёт воду", "кошка пьёт молоко", 2 / 3),
        ("小狗在窗边睡觉", "小猫在窗边睡觉", 6 / 7),
        ("แมวกินน้ำ", "แมวกินนม", 5 / 7),
        ("cafe\u0301", "café", 1),
    ],
)
def test_non_latin_scripts_are_tokenized(answer, reference, rouge1):
    assert compute_similarity(answer, reference)["rouge1"] == pytest.approx(rouge1)
    identical = compute_similarity(reference, reference)
    assert (identical["bleu"], identical["rouge1"], identical["rougeL"]) == pytest.approx((1, 1, 1))


def test_bleu_tokenizes_unspaced_scripts_by_character():
    suite = CheckSuite(Config(similarity=["bleu"]))
    list(suite.score_batches([make_batch("a cat", reference="a cat")]))
    assert "13a" in suite.methods["bleu"] and "char" not in suite.methods["bleu"]
    japanese = "明日は駅で会いましょう"
    [(_, scores)] = suite.score_batches(
        [make_batch("小狗在窗边睡觉", reference="小猫在窗边睡觉") + make_batch(japanese, reference=japanese)]
    )
    assert scores.similarity["bleu"] == pytest.approx([0.643, 1], abs=5e-4)
    assert "char" in suite.methods["bleu"]


def test_missing_reference_is_nan_and_empty_answer_is_zero():
    for answer, reference in (("a", None), ("a", " "), (None, "a")):
        assert np.isnan(list(compute_similarity(answer, reference).values())).all()
    assert set(compute_similarity("", "a").values()) == {0}


def test_embedding_similarity_orders_texts_by_meaning():
    filler = "The parcel left our warehouse on Monday and is on its way. " * 60
    answers = [
        "You get your money back within a month.",
        "Penguins live in the cold.",
        "Refunds take 30 days.",
        "",
    ]
    batch = make_batch(*answers, reference=answers[2]) + make_batch(
        filler + "Penguins eat fish. " * 200, reference=filler
    )
    suite = CheckSuite(Config(similarity=["embedding"]))
    try:
        [(_, scores)] = suite.score_batches([[*batch, Answer(id="no_reference", answer="a")]])
    except InputError as error:
        require_dependency(False, error)
    paraphrase, unrelated, identical, empty, other_ending, no_reference = scores.similarity["embedding"]
    assert 0 <= unrelated < 0.2 < 0.5 < paraphrase < 0.9
    assert (identical, empty) == pytest.approx((1, 0))
    assert other_ending < 0.9 and np.isnan(no_reference)
    assert suite.methods == {"embedding": "cosine, Xenova/all-MiniLM-L6-v2"}


def test_non_latin_scripts_never_use_the_english_model(monkeypatch):
    monkeypatch.setattr(
        embedding, "_load_encoder", lambda model: Unscored(f"{model.name} could not be loaded")
    )
    suite = CheckSuite(Config(similarity=["embedding"]))
    [(_, scores)] = suite.score_batches([make_batch("แมวกินน้ำ", reference="ฝนตกหนัก")])
    assert np.isnan(scores.similarity["embedding"]).all()
    assert "multilingual" in suite.methods["embedding"]
    with pytest.raises(InputError, match="could not be loaded"):
        list(suite.score_batches([make_batch("a", reference="b")]))
