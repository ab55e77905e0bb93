from pathlib import Path

import pytest

from tareweight.config.loader import load_config
from tareweight.config.models import Config, Judge
from tareweight.core.errors import InputError
from tests.support.reading import write_file

CONFIG_YAML = """\
judge:
  model: openai/m
  base_url: http://localhost:1/v1
  api_key_env: MY_KEY
  price: {input: 1, output: 2}
  rubric: |
    Is it polite, as in a café?
  scale: 1-10
sample: 0.5
"""


def load_yaml(content=CONFIG_YAML, **keywords):
    write_file(content, "tare.yaml")
    return load_config(None, keywords)


def get_config_error(content, **keywords):
    with pytest.raises(InputError) as exception_info:
        load_yaml(content, **keywords)
    return str(exception_info.value)


def test_config_file_is_resolved():
    assert load_config(None, {}).model_dump() == Config().model_dump()
    write_file("sample: 0.3", "tare.yml")
    assert load_config(None, {}).sample == 0.3
    assert (load_yaml().sample, load_config(False, {}).sample) == (0.5, 0.2)
    Path("evals").mkdir()
    config = load_config(write_file("", "evals/refunds.yaml"), {})
    assert (config.name, config.directory) == ("refunds", Path("evals"))
    with pytest.raises(InputError, match=r"Cannot read the config gone\.yaml"):
        load_config("gone.yaml", {})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name: x\nsampel: 0.5", "tare.yaml, line 2: unknown key 'sampel'. Did you mean 'sample'?"),
        ("judge:\n\n  rubrik: x", "tare.yaml, line 3: judge: unknown key 'rubrik'. Did you mean 'rubric'?"),
        ("gate: {min_succes_rate: 1}", "line 1: gate: unknown key 'min_succes_rate'. Did you mean"),
        ("Judge: openai/m", "Did you mean 'judge'?"),
        ("name: x\nrubric: Be kind", "line 2: 'rubric' belongs under `judge`"),
        ("zzz: 1", "Choose from: name, judge"),
        ("name: x\nsample: 20", "line 2: sample: should be less than or equal to 1, not '20'."),
        ("judge:\n  scale: 5-1", "line 2: judge.scale: the minimum must be below the maximum, got '5-1'."),
        ("judge: opnai/m", "Did you mean 'openai'?"),
        ("gate: 0.9", "line 1: gate: should be a block of `key: value` settings"),
        ("sample: 0.5\nsample: 0.6", "line 2: duplicate key 'sample'."),
        ("judge:\n\trubric: x", "line 2: found character '\\t' that cannot start any token. Indent with"),
        ("judge:\n  rubric: PASS if: kind", "line 2: mapping values are not allowed here. Check the"),
        ("name:\xa0x\n# a note\njudge:\n  ties: true", "A no-break space"),
        ("```yaml\nname: x\n```", "Remove the Markdown fence."),
        ("- json", "must contain `key: value` settings"),
        ("name: café".encode("cp1252"), "Save it as UTF-8."),
        ("budget: !!python/name:os.getcwd", "could not determine a constructor"),
        ("budget: !!int x", "invalid value"),
        ("checks: &a [*a]", "after alias expansion"),
        pytest.param("checks: " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * 1_000_001, "exceeds the config size limit", id="large"),
    ],
)
def test_invalid_config_reports_line_and_cause(content, message):
    assert message in get_config_error(content)


@pytest.mark.parametrize(
    "content",
    [
        CONFIG_YAML.encode("utf-8-sig"),
        CONFIG_YAML.encode("utf-16"),
        CONFIG_YAML.replace("\n", "\r\n"),
        f"---\n{CONFIG_YAML}checks:\ngate:\n...\n",
        CONFIG_YAML.replace("0.5", "50%"),
        CONFIG_YAML.replace("0.5", '"0.5"  # half'),
        CONFIG_YAML.replace("0.5", "5e-1"),
    ],
    ids=["byte-order mark", "UTF-16", "CRLF", "empty keys", "per cent", "quotes", "exponent"],
)
def test_yaml_variants_give_same_config(content):
    assert load_yaml(content).model_dump() == load_yaml().model_dump()


def test_string_settings_are_not_coerced():
    config = load_yaml(
        "name: 007\nsheet: 2026-11-13\ncolumns: {id: No, human: }\n"
        "judge: {python: 'j.py:f', version: 1.10}\nlimits: {null: 0.3}"
    )
    assert (config.name, config.sheet, config.judge.version) == ("007", "2026-11-13", "1.10")
    assert (config.columns, config.limits.null) == ({"id": "No", "human": ""}, 0.3)


def test_keywords_override_file():
    config = load_yaml(sample=1, pass_at=5, budget=None)
    assert (config.sample, config.judge.pass_at, config.judge.scale) == (1, 5, "1-10")
    assert load_yaml(sample=None).sample == 0.5


def test_invalid_keyword_error_omits_file_location():
    assert get_config_error(CONFIG_YAML, sample=3).startswith("sample: should be")
    assert get_config_error(CONFIG_YAML, scale="5-1").startswith("judge.scale: ")
    assert get_config_error(CONFIG_YAML, sampel=1) == "unknown key 'sampel'. Did you mean 'sample'?"
    assert get_config_error("judge:\n  scale: 5-1", judge="openai/m").startswith("tare.yaml, line 2")


@pytest.mark.parametrize("override", ["anthropic/n", Judge("openai/n"), {"model": "openai/n"}, len, False])
def test_judge_override_keeps_rubric_and_drops_endpoint(override):
    judge = load_yaml(judge=override).judge
    assert (judge.rubric, judge.scale) == ("Is it polite, as in a café?\n", "1-10")
    assert (judge.base_url, judge.api_key_env, judge.price, judge.is_configured) == (
        None,
        None,
        None,
        bool(override),
    )


def test_api_key_is_kept_only_for_same_provider():
    judge = load_yaml(judge="openai/n").judge
    assert (judge.model, judge.api_key_env, judge.price) == ("openai/n", "MY_KEY", None)
    anthropic_yaml = "judge: {model: anthropic/m, api_key_env: MY_KEY}"
    assert load_yaml(anthropic_yaml, judge="anthropic/n").judge.api_key_env == "MY_KEY"
    assert load_yaml(anthropic_yaml, judge="openai/n").judge.api_key_env is None
    assert load_yaml("judge: {api_key_env: MY_KEY}", judge="anthropic/n").judge.api_key_env == "MY_KEY"
