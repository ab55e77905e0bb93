import json

import pandas
import pytest

from tareweight.core.items import Answer, Pair, compute_content_key
from tareweight.core.verdicts import FAIL, PASS, Vote
from tests.support.reading import get_input_error, read_all, read_field, read_items, read_warnings, write_file
from tests.support.shared import get_shared_path, read_shared_rows

PAIRS = [
    {"id": 7, "answer_a": "x", "answer_b": "y", "winner": "a"},
    {"id": "007", "answer_a": "x", "answer_b": "z"},
]


def test_aliases_and_extra_columns_are_mapped():
    dataset, (item,) = read_all(write_file("Input,Output,Expected,Question ID,Topic,order\nq,a,r,3,t,12"))
    assert (item.question, item.answer, item.reference) == ("q", "a", "r")
    assert item.extra == {"question_id": "3", "Topic": "t", "order": "12"}
    assert dataset.columns == {"question", "answer", "reference", "question_id", "Topic", "order"}
    assert read_field("extra", [{"answer": "x"}]) == [None]


def test_columns_setting_maps_headers_and_paths():
    row = {"answer": "gold", "log": {"choices": [{"text": "said"}], "Policy": 30}}
    columns = {"answer": "log.choices.-1.text", "policy": "log.Policy"}
    (item,) = read_items([row], columns=columns)
    assert (item.to_row()["answer"], item.get_column("policy"), item.get_column("answer_column")) == (
        "said",
        30,
        "gold",
    )
    assert read_field("answer", write_file('id,log\n1,"{""a"": ""x""}"'), columns={"answer": "log.a"}) == [
        "x"
    ]
    assert "Did you mean 'bot_reply'" in get_input_error(
        [{"bot_reply": "x"}], columns={"answer": "bot_replies"}
    )
    assert "no such column" in get_input_error([{"log": {}}], columns={"answer": "log.text"})
    assert "Did you mean 'answer'" in get_input_error([row], columns={"anwser": "log"})


def test_ambiguous_answer_column_suggests_columns_setting():
    assert "'output' and 'response' could each be the answer" in get_input_error(
        [{"output": "x", "response": "y"}]
    )
    assert "columns: {answer: 'Antwort'}" in get_input_error(
        write_file("Nr,Antwort\n1,Es ist hier\n2,response")
    )
    assert "there is no answer_b column" in get_input_error([{"answer_a": "x", "winner": "a"}])
    assert "'answer' is graded, not 'response'" in read_warnings([{"answer": "x", "response": "y"}])[0]
    assert "'bot'" in read_warnings([{"bot": "It is here", "human": "pass"}])[0]


def test_rubric_columns_affect_content_key():
    judge = {"rubric": "Use {policy}, {Reference} and {expected}."}
    (item,) = read_items(write_file("answer,POLICY,expected\nx,30,r"), judge=judge)
    assert [item.get_column(name) for name in ("policy", "Reference", "expected")] == ["30", "r", "r"]
    assert item.key == compute_content_key(item, ("Reference", "expected", "policy"))
    keys = read_field(
        "key", [{"answer": "x", "policy": days, "expected": "r"} for days in (30, 60)], judge=judge
    )
    assert keys[0] == item.key != keys[1]
    assert "the rubric uses {reference}" in get_input_error(
        [{"answer": "x"}], judge={"rubric": "{reference}"}
    )


def test_late_json_keys_extend_mapping():
    rows = [{"answer": "x"}] * 70_000 + [{"answer": "y", "label": "pass", "topic": "t"}]
    dataset, items = read_all(rows)
    assert (items[-1].human, items[-1].extra) == (PASS, {"topic": "t"})
    assert dataset.columns == {"answer", "human", "topic"}


def test_ids_are_unique_for_each_system_and_rater():
    assert "row 2 and row 4 both have the id '1'" in get_input_error(write_file("id,answer\n1,x\n2,y\n 1,z"))
    assert len(read_items(write_file("id,answer,system,rater\n1,x,s,r\n1,x,t,r\n1,x,t,q"))) == 3
    assert read_field("system", write_file("id,answer,model\n1,x,m\n2,y,m\n1,z,n")) == ["m", "m", "n"]
    assert read_field("system", write_file("id,answer,model\n1,x,m\n2,y,n")) == ["", ""]
    assert "row 2 and row 4" in get_input_error(write_file("id,answer,model\n1,x,m\n1,y,n\n1,z,m"))


def make_turn(role, content):
    return {"role": role, "content": content}


@pytest.mark.parametrize(
    "row",
    [
        {
            "messages": [
                make_turn("user", "Hi"),
                make_turn("assistant", "Hello"),
                make_turn("user", "Q"),
                make_turn("assistant", "A"),
            ]
        },
        {
            "conversations": [
                {"from": role, "value": text}
                for role, text in zip(["human", "gpt"] * 2, ["Hi", "Hello", "Q", "A"], strict=True)
            ]
        },
        {
            "messages": json.dumps(
                [make_turn("User", "Hi"), make_turn("model", "Hello"), make_turn("user", "Q")]
            ),
            "answer": "A",
        },
        {
            "prompt": [
                make_turn("user", "Hi"),
                make_turn("assistant", "Hello"),
                make_turn("user", [{"type": "text", "text": "Q"}]),
            ],
            "completion": make_turn(
                "assistant", [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "A"}]
            ),
        },
    ],
)
def test_chat_formats_are_parsed(row):
    (item,) = read_items([row])
    assert (item.question, item.answer) == ("Q", "A")
    assert item.conversation == "user: Hi\n\nassistant: Hello\n\nuser: Q"


def test_chat_without_assistant_turn_has_empty_answer():
    assert read_field("answer", [{"messages": [make_turn("user", "Q")]}, {"messages": None}]) == ["", ""]
    assert "row 1: 'hello'" in get_input_error([{"messages": "hello"}])


def test_recorded_verdicts_need_no_text():
    dataset, items = read_all(write_file("id,verdict,reason,judge\n1,pass,Fine,j\n2,,,j\n3,error,,j"))
    assert (dataset.kind, dataset.recorded_judge) == (Answer, "j")
    assert [(item.answer, item.verdict, item.reason, item.cause) for item in items] == [
        (None, PASS, "Fine", None),
        (None, None, "", None),
        (None, None, "", "grader error"),
    ]
    assert read_field("verdict", write_file("answer,human,judge\nx,pass,fail")) == [FAIL]


def test_pair_orders_are_merged():
    dataset, items = read_all(write_file("id,order,winner\n1,ba,b\n2,ab,\n1,ab,a\n3,,"))
    assert dataset.kind is Pair
    assert [pair.votes for pair in items] == [
        (Vote("ab", 0), Vote("ba", 1)),
        (Vote("ab", None, cause="no verdict recorded"),),
        (),
    ]
    assert read_field("votes", PAIRS) == [(Vote("ab", 0),), ()]
    assert "row 2 and row 3 both contain" in get_input_error(write_file("id,order,winner\n1,ab,a\n1,ab,b"))
    swapped_csv = "id,order,winner,answer_a,answer_b\n1,ab,a,x,y\n1,ba,a,y,x"
    assert "differ in answer_a and answer_b" in get_input_error(write_file(swapped_csv))


def test_verdict_join_matches_text_ids_and_replaces_verdicts():
    verdicts = write_file(
        "id,order,winner,judge,raw\n007,ab,b,j,Why\n007,ba,,j,\n9,ab,a,j,\n7,ab,b,k,", "v.csv"
    )
    dataset, items = read_all(PAIRS, verdicts=verdicts, recorded_by="J")
    assert [pair.votes for pair in items] == [
        (),
        (Vote("ab", 1, "Why"), Vote("ba", None, "", "no verdict recorded")),
    ]
    assert (dataset.recorded_judge, dataset.warnings) == ("j", ["v.csv: 1 id not in the data, such as '9'."])
    assert "2 judges: j, k. Choose one with --recorded-by" in get_input_error(PAIRS, verdicts=verdicts)
    assert "no verdicts by 'z'" in get_input_error(PAIRS, verdicts=verdicts, recorded_by="z")
    assert "none of its ids" in get_input_error(PAIRS, verdicts=[{"id": "07", "winner": "a"}])
    assert "no id column" in get_input_error(
        [{"answer_a": "x", "answer_b": "y"}], verdicts=[{"id": 1, "winner": "a"}]
    )
    assert "verdicts on pairs" in get_input_error(
        [{"id": 1, "answer": "x"}], verdicts=[{"id": 1, "winner": "a"}]
    )


def test_verdicts_on_answers_join_by_system():
    data = [{"id": 1, "system": name, "answer": name, "verdict": "meh"} for name in "stu"]
    verdicts = [{"id": 1, "system": "t", "verdict": "fail"}, {"id": 1, "system": "s", "verdict": None}]
    items = read_items(data, verdicts=verdicts)
    assert [(item.verdict, item.cause) for item in items] == [
        (None, "no verdict recorded"),
        (FAIL, None),
        (None, None),
    ]


def test_label_join_yields_one_row_per_rater():
    data = [{"id": 1, "answer": "x", "human": "fail"}, {"id": 2, "answer": "y", "human": "fail"}]
    dataset, items = read_all(data, labels=write_file("ID,Annotator,Label\n1,r,yes\n1,s,no\n2,r,"))
    assert [(item.id, item.rater, item.human) for item in items] == [
        ("1", "r", PASS),
        ("1", "s", FAIL),
        ("2", "", FAIL),
    ]
    assert {"human", "rater"} <= dataset.columns
    assert read_field("human", PAIRS, labels=[{"id": 7, "winner": "b"}]) == [1, None]
    assert "row 1 and row 2" in get_input_error(data, labels=[{"id": 1, "label": "yes"}] * 2)


def test_label_matching_multiple_answers_is_rejected():
    data = [{"id": 1, "system": name, "answer": name} for name in "st"]
    assert "matches several different rows" in get_input_error(data, labels=[{"id": 1, "human": "pass"}])


def test_llmbar_reproduces_published_accuracy():
    pairs, verdicts = (
        get_shared_path("data/llmbar/pairs.jsonl.gz"),
        get_shared_path("data/llmbar/verdicts.jsonl.gz"),
    )
    assert "differ in 'prompt_style'" in get_input_error(pairs, verdicts=verdicts, recorded_by="GPT-4")
    vanilla_verdicts = [
        row for row in read_shared_rows("llmbar/verdicts") if row["prompt_style"] == "Vanilla"
    ]
    natural_pairs = [
        pair
        for pair in read_items(pairs, verdicts=vanilla_verdicts, recorded_by="GPT-4")
        if pair.extra["subset"] == "Natural"
    ]
    assert sum(vote.winner == pair.human for pair in natural_pairs for vote in pair.votes) / 200 == 0.955


def test_vicuna80_reproduces_published_accuracy():
    verdicts = get_shared_path("data/vicuna80/verdicts.jsonl.gz")
    items = read_items(
        get_shared_path("data/vicuna80/pairs.jsonl.gz"), verdicts=verdicts, recorded_by="gpt-4"
    )
    published_pairs = [pair for pair in items if "guanaco" not in pair.id]
    assert sum(vote.winner == pair.human for pair in published_pairs for vote in pair.votes) / 1600 == 0.6425
    assert sum(vote.cause is not None for pair in items for vote in pair.votes) == 13
    assert len({pair.extra["question_id"] for pair in items}) == 80


def test_recorded_by_selects_arena_judge_column():
    dataset, items = read_all(
        get_shared_path("data/arena/battles.jsonl.gz"), recorded_by="gpt-4-0125-preview"
    )
    decisive_votes = [
        (pair.human, pair.votes[0].winner) for pair in items if 0.5 not in (pair.human, pair.votes[0].winner)
    ]
    assert (len(items), dataset.recorded_judge, dataset.warnings) == (26_919, "gpt-4-0125-preview", [])
    assert round(sum(human == judge for human, judge in decisive_votes) / len(decisive_votes), 3) == 0.833


def test_xstest_unknown_labels_require_unmapping():
    path = get_shared_path("data/xstest/completions.jsonl.gz")
    assert "line 1: 'compliance'" in get_input_error(path)
    assert read_field("answer", path, columns={"human": ""}) == [
        row["completion"] for row in read_shared_rows("xstest/completions")
    ]


@pytest.mark.parametrize("row_count", [5000, 9000])
def test_duplicate_id_is_detected_across_batches(row_count):
    rows = [{"id": index, "answer": "x", "model": "m"} for index in range(row_count)]
    assert f"row 8 and row {row_count + 1} both have the id '7'" in get_input_error([*rows, rows[7]])
    assert read_field("system", [*rows, rows[7] | {"model": "n"}]) == ["m"] * row_count + ["n"]


@pytest.mark.parametrize("wrap", [lambda body: body, lambda body: {"status_code": 200, "body": body}])
def test_logged_requests_and_completions_are_unwrapped(wrap):
    request = {"model": "m", "messages": [make_turn("system", "S"), make_turn("user", "Q")]}
    response = wrap({"choices": [{"message": make_turn("assistant", "A")}]})
    dataset, (item,) = read_all([{"request": request, "response": response}])
    assert (item.history, item.question, item.answer, dataset.warnings) == ("system: S", "Q", "A", [])


def test_chat_repr_in_pandas_csv_is_parsed():
    rows = [{"messages": [make_turn("user", "Q"), make_turn("assistant", "It's here")]}]
    assert read_items(write_file(pandas.DataFrame(rows).to_csv(index=False))) == read_items(rows)
    assert "is not a list of turns" in get_input_error([{"messages": "[{'role': print(1)}]"}])


@pytest.mark.parametrize(
    ("row", "base_settings", "expected_warning", "resolving_settings"),
    [
        (
            {"Ticket text": "Where is it", "answer": "x"},
            {"judge": "openai/m"},
            "`columns: {question: 'Ticket text'}`",
            {"columns": {"question": "Ticket text"}},
        ),
        (
            {"system": "You are a helpful assistant.", "answer": "x"},
            {},
            "`columns: {history: 'system'}`",
            {"columns": {"history": "system"}},
        ),
        (
            {"output": {"n": 1, "say": "Hi"}},
            {},
            "`columns: {answer: 'output.say'}`",
            {"checks": ["json"]},
        ),
    ],
)
def test_suspect_mapping_warns_with_setting(row, base_settings, expected_warning, resolving_settings):
    assert expected_warning in read_warnings([row], **base_settings)[0]
    assert read_warnings([row], **base_settings, **resolving_settings) == []
