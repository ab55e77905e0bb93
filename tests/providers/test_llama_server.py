import json

import tareweight as tw
from tareweight.config.judge import Judge
from tareweight.core.error_codes import ErrorCode
from tareweight.workflows.demo import DEMO_PAIRS_PATH
from tests.support.judging import make_answer_request, make_pair_request, open_evaluator
from tests.support.llama import (
    CONTEXT_TOKENS,
    MODEL,
    llama_url,  # noqa: F401
)


def test_llama_server_responses_are_cached_and_long_prompt_is_unscored(llama_url):  # noqa: F811
    judge = Judge(f"openai/{MODEL}", base_url=llama_url, max_tokens=8, price={"input": 1, "output": 1})
    requests = [
        make_answer_request("An oak."),
        make_pair_request("An oak.", "A fish."),
        make_answer_request("oak elm " * CONTEXT_TOKENS),
    ]
    with open_evaluator(judge) as harness:
        first = [harness.judge_requests([request])[0] for request in requests]
        assert (harness.usage.call_count, harness.evaluator.versions) == (2, {MODEL})
    assert all(judgement.reason and judgement.cost > 50e-6 for judgement in first[:2])
    assert first[2].error is ErrorCode.PROMPT_TOO_LONG
    with open_evaluator(judge) as harness:
        assert [harness.judge_requests([request])[0] for request in requests] == first
        assert harness.usage.call_count == 0


def test_audit_is_invalid_when_the_model_gives_no_verdicts(llama_url):  # noqa: F811
    pairs = [json.loads(line) for line in DEMO_PAIRS_PATH.read_text("utf-8").splitlines()[:3]]
    prompt = "Question: {question}\n1: {answer_1}\n2: {answer_2}\nWhich is right? Reply with one digit."
    settings = {"base_url": llama_url, "max_tokens": 8, "concurrency": 2, "prompts": {"pairwise": prompt}}
    first, second = (tw.audit(pairs, judge=Judge(f"openai/{MODEL}", **settings)) for _ in range(2))
    assert (first.verdict, first.locked) == ("invalid", False)
    assert first.unscored == sum(first.unscored_causes.values()) > 0
    assert first.calls >= 2 * len(pairs)
    assert MODEL in first.judge
    assert (second.verdict, second.calls) == (first.verdict, 1)
