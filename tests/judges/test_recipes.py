"""The configs and replies in docs/recipes.md, against a loopback server."""

import re
from pathlib import Path

import pytest
import yaml

from tareweight.core.items import Answer
from tareweight.core.requests import JudgeRequest
from tests.support.judging import judge_requests, make_server_judge
from tests.support.replies import get_verdict
from tests.support.server import JudgeServer

SECTIONS = (Path(__file__).parents[2] / "docs/recipes.md").read_text("utf-8").split("\n## ")[1:]
ITEM = Answer(id="1", question="Which tree?", context=("Oaks have acorns.",), reference="An oak.")


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section.partition("\n")[0])
def test_recipe_sends_its_prompt_and_parses_its_replies(section):
    settings = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", section)[1])["judge"]
    replies, expected = zip(*re.findall(r"(?m)^\| `(.+)` \| (\w+) \|$", section), strict=True)
    other_answers = ("An elm.",) if "pairwise" in settings["prompts"] else ()
    requests = [JudgeRequest(ITEM, (f"Tree #{index}", *other_answers)) for index in range(len(replies))]
    with JudgeServer(lambda prompt: replies[int(prompt.split("#")[1][0])].replace("⏎", "\n")) as server:
        judgements = judge_requests(make_server_judge(server, **settings), requests, store=None)
    actual = [str(get_verdict(judgement) or "unscored").removesuffix(".0") for judgement in judgements]
    assert actual == list(expected)
    *system_messages, user_message = server.requests[0].body["messages"]
    system_prompt = settings["prompts"].get("system")
    assert [message["content"] for message in system_messages] == ([system_prompt] if system_prompt else [])
    assert "{" not in user_message["content"]
