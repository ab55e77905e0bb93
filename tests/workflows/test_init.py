import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tareweight.config.models import Config
from tareweight.core.errors import InputError
from tareweight.inputs.reader import read_dataset
from tareweight.workflows.init.template import generate_config_template
from tests.support.reading import write_file


def load_template(data):
    config = Config(**yaml.safe_load(generate_config_template(data)))
    assert not config.judge.is_configured
    return config


def test_template_without_data_equals_default_config():
    assert load_template(None).model_dump() == Config().model_dump()


@pytest.mark.parametrize("data", [None, [{"answer_a": "x", "answer_b": "y"}]])
def test_commented_settings_are_valid(data):
    config = Config(
        **yaml.safe_load(re.sub(r"(?m)^( *)# (?=- |\w+: |  )", r"\1", generate_config_template(data)))
    )
    assert config.judge.is_configured and config.judge.rubric and config.budget == 20


def test_settings_are_inferred_from_data():
    header = "Ticket,Customer message,Bot reply,Gold text,Manual grade\n"
    path = write_file(header + '1,Where is it,"{""a"": 1}",It is here,8\n2,And when,[2],It is soon,3\n')
    config = load_template(path)
    assert config.columns == {
        "question": "Customer message",
        "answer": "Bot reply",
        "reference": "Gold text",
        "human": "Manual grade",
    }
    assert (config.checks, config.similarity, config.judge.scale) == (["json"], ["bleu", "rouge"], "1-10")
    assert [item.human.passed for item in next(read_dataset(path, config).iter_batches())] == [True, False]


def test_recognized_headers_need_no_columns_setting():
    assert load_template([{"prompt": "Q", "output": "SELECT a FROM t", "note": "a b"}]).checks == ["sql"]
    battles = [{"model_a": "m", "model_b": "n", "winner": "a", "remark": "a close one"}]
    assert load_template(battles).columns == {}
    assert "ties:" in generate_config_template(battles) and "checks:" not in generate_config_template(battles)


def test_nested_and_ambiguous_columns_are_inferred():
    log = [{"request": {"text": "Where is it"}, "result": {"choices": [{"text": "It is here"}]}}]
    assert load_template(log).columns == {"question": "request.text", "answer": "result.choices.0.text"}
    assert load_template([{"output": "x", "response": "y"}]).columns == {"answer": "output"}
    assert load_template(
        [{"q": "Which one", "Old reply": "It is x", "New reply": "It is y", "winner": "a"}]
    ).columns == {
        "question": "q",
        "answer_a": "Old reply",
        "answer_b": "New reply",
    }
    with pytest.raises(InputError, match="no rows"):
        generate_config_template(write_file(""))


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("\n\"'#:{}\\\u2028\x85")))
def test_header_is_escaped_in_yaml(text):
    header = f"{text}~reply~z"
    assert load_template([{"question": "Where", header: "It is here"}]).columns == {"answer": header}


def test_first_table_is_selected_explicitly():
    splits = write_file('{"train": [{"answer": "x"}], "test": [{"answer": "y"}]}')
    assert load_template(splits).sheet == "train"


def test_category_column_is_not_inferred_as_question():
    assert load_template([{"answer": "x", "prompt_type": "homonyms", "annotation_id": 3}]).columns == {}


def test_criteria_are_drafted_from_evidence():
    row = {"question": "Q", "answer": "A", "Retrieved chunks": ["It is here"], "reference": "R"}
    config = load_template([row])
    assert config.columns == {"context": "Retrieved chunks"}
    assert list(config.criteria) == ["faithfulness", "correctness", "completeness"]
    assert not load_template([row | {"human": "pass"}]).criteria
    turns = [{"role": "user", "content": "Q"}, {"role": "assistant", "tool_calls": [{"name": "refund"}]}]
    assert list(load_template([{"messages": turns}]).criteria) == ["task_success"]
    assert '- tool_called: "refund"' in generate_config_template([{"messages": turns}])


@pytest.mark.parametrize(
    "text",
    [
        "id,answer,criterion,human,verdict\n1,x,tone,yes,no\n1,x,facts,4,0.5",
        "id,answer,human_tone,verdict_tone,human_facts,verdict_facts\n1,x,yes,no,4,0.5",
    ],
)
def test_criteria_and_scales_are_inferred_from_labels(text):
    config = load_template(write_file(text))
    scales = {name: (judge.scale, judge.human_scale) for name, judge in config.criteria.items()}
    assert scales == {"facts": ("0-1", "1-5"), "tone": ("pass-fail", None)}
    ((item,),) = read_dataset("data.csv", config).iter_batches()
    assert (item.criteria["facts"].human.score, item.criteria["tone"].verdict.passed) == (4, False)


def test_judges_and_slices_are_suggested():
    rows = [
        {"id": index // 2, "judge": "jk"[index % 2], "verdict": 1, "lang": f"l{index % 3}"}
        for index in range(24)
    ]
    assert load_template(rows).recorded_by == "j"
    assert '# by: ["lang"]' in generate_config_template(rows)
