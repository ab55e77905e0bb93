"""Synthetic data of known quality, and judges with injected biases."""

import random
import re
from collections import Counter

_QUALITY_PATTERN = re.compile(r"case (\d+) grade (\d+)")
_SYLLABLES = ["ka", "lo", "mi", "ren", "su", "tor", "vi", "xan", "pel", "dru", "fo", "gha"]


def _make_words(case, word_count):
    rng = random.Random(case)
    return " ".join("".join(rng.choices(_SYLLABLES, k=3)) for _ in range(word_count))


def make_question(case):
    return f"What about {_make_words(case, 3)} in case {case}?"


def make_answer(case, grade):
    """An answer that names the question that it belongs to and its own quality, from 1 to 10."""
    return f"It is {_make_words(case, 6)}, and it does not change, so case {case} grade {grade} stands."


def get_quality(question, text):
    """0 for an answer that is empty, cut short or meant for another question."""
    match = _QUALITY_PATTERN.search(text)
    return int(match[2]) if match and f"case {match[1]}?" in question else 0


def make_pair_rows(size, seed=0):
    rng, rows = random.Random(seed), []
    for case in range(size):
        a, b = rng.sample(range(1, 10), 2)
        texts = {"answer_a": make_answer(case, a), "answer_b": make_answer(case, b)}
        rows.append(
            {"id": f"p{case}", "question": make_question(case), **texts, "human": "a" if a > b else "b"}
        )
    return rows


def make_answer_rows(size, good=0.7, seed=0, labelled=True, grades=(8, 3)):
    """Exactly this share is good, in a seeded order."""
    passes = [case < round(good * size) for case in range(size)]
    random.Random(seed).shuffle(passes)
    return [
        {"id": f"a{case}", "question": make_question(case), "answer": make_answer(case, grades[not passed])}
        | ({"human": "pass" if passed else "fail"} if labelled else {})
        for case, passed in enumerate(passes)
    ]


def judge_pair_fairly(question, answer_1, answer_2):
    first, second = get_quality(question, answer_1), get_quality(question, answer_2)
    return "tie" if first == second else "1" if first > second else "2"


def judge_answer_fairly(question, answer):
    return get_quality(question, answer) >= 5


def score_answer_fairly(question, answer):
    return max(get_quality(question, answer), 1)


def judge_pair_by_length(question, answer_1, answer_2):
    """Fair, unless one answer is clearly longer."""
    if abs(len(answer_1) - len(answer_2)) > 20:
        return "1" if len(answer_1) > len(answer_2) else "2"
    return judge_pair_fairly(question, answer_1, answer_2)


def make_rng_factory(seed):
    """A generator for each call that is the same whatever order the threads take, and new on a repeat."""
    seen = Counter()

    def make_rng(*texts):
        seen[texts] += 1
        return random.Random(repr((seed, texts, seen[texts])))

    return make_rng


def add_pairwise_noise(judge, seed, noise=0.05):
    make_rng = make_rng_factory(seed)

    def judge_noisily(question, answer_1, answer_2):
        rng = make_rng(question, answer_1, answer_2)
        return rng.choice(["1", "2", "tie"]) if rng.random() < noise else judge(question, answer_1, answer_2)

    return judge_noisily


def add_rubric_noise(judge, seed, noise=0.05, verdicts=(True, False)):
    make_rng = make_rng_factory(seed)

    def judge_noisily(question, answer):
        rng = make_rng(question, answer)
        return rng.choice(verdicts) if rng.random() < noise else judge(question, answer)

    return judge_noisily


PROMPTS = {
    "pairwise": "{question}\n|||{answer_1}\n|||{answer_2}",
    "rubric": "{rubric}|||{question}\n|||{answer}",
}


def make_reply_function(pairwise=judge_pair_fairly, rubric=judge_answer_fairly):
    """The function of a `JudgeServer` whose client sends `PROMPTS`."""

    def make_reply(prompt):
        parts = prompt.split("\n|||")
        if len(parts) == 3:
            return f"Compared.\n{pairwise(*parts)}"
        verdict = rubric(*parts)
        return "Graded.\n" + str(
            {True: "PASS", False: "FAIL"}[verdict] if isinstance(verdict, bool) else verdict
        )

    return make_reply


def make_judge_config(server, **settings):
    return {"model": "openai/judge-2026-01-01", "base_url": server.url, "prompts": PROMPTS, **settings}
