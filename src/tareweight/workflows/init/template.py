"""The commented `tare.yaml` that `tare init` writes."""

import sys
from typing import Any

import yaml

from tareweight.config.judge import Judge
from tareweight.config.rubrics import BUILT_IN_RUBRICS
from tareweight.workflows.init.inference import InferredSettings, infer_settings
from tareweight.workflows.init.labels import Scales

_JUDGE_TEMPLATE = """\
judge:
  # No judge is called until you name one, as provider/name (openai, azure, anthropic or local).
  # model: openai/some-model-2026-08-01    # a dated version, so that it cannot change silently
  # base_url: http://localhost:11434/v1    # for any other OpenAI-compatible server
  # api_key_env: MY_SERVER_KEY             # the environment variable with that server's key
"""
_RUBRIC_TEMPLATE = """\
  # rubric: |                              # may use any column, as {column}
  #   PASS only if the answer is correct and does what the question asks.
"""
_PAIRWISE_TEMPLATE = """\
  # rubric: |                              # may use any column, as {column}
  #   Prefer the answer that is correct and does what the question asks.
  # ties: false                            # if the judge must choose a side
"""
_RUN_TEMPLATE = """\
# sample: 0.2                              # the proportion of answers that the judge sees
# labels: random                           # if the human labels are a random sample of the rows
# gate: {min_success_rate: 0.9}            # makes `tare run` exit 1 below this
"""
_BUDGET_TEMPLATE = "# budget: 20                               # the maximum cost of one command, in USD\n"
_OPTIONAL_CHECKS_TEMPLATE = """\
  # - urls                                 # opens each link in the answers
  # - max_words: 120
  # - regex: 'order \\d+'
  # - python: my_checks.py:is_polite
"""
_COMMENT_COLUMN = 43


def generate_config_template(data: Any = None) -> str:
    """Return a valid config, with settings inferred from `data` (any source of `read_dataset`) if given."""
    settings = InferredSettings() if data is None else infer_settings(data)
    sections = ["# Settings for tareweight. Every key is optional.\n"]
    for key, name in settings.selections.items():
        sections.append(f"# The first of several in the data.\n{key}: {_quote_string(name)}\n")
    sections.append(_render_columns(settings))
    if settings.is_pairwise:
        sections += [_JUDGE_TEMPLATE + _PAIRWISE_TEMPLATE, _render_criteria(settings), _BUDGET_TEMPLATE]
    else:
        sections += [
            _JUDGE_TEMPLATE + _RUBRIC_TEMPLATE + _render_scale(settings),
            _render_criteria(settings),
            _render_checks(settings),
            _render_similarity(settings),
            _render_slices(settings) + _RUN_TEMPLATE + _BUDGET_TEMPLATE,
        ]
    return "\n".join(filter(None, sections))


def _quote_string(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=sys.maxsize).strip()


def _toggle_comment(is_enabled: bool, line: str) -> str:
    return line if is_enabled else f"# {line}"


def _render_columns(settings: InferredSettings) -> str:
    if not settings.columns:
        example = "answer_a" if settings.is_pairwise else "answer"
        return f"# columns: {{{example}: my_column}}    # where a column's name is not recognized\n"
    lines = "".join(f"  {field}: {_quote_string(header)}\n" for field, header in settings.columns.items())
    return f"# Inferred from the data's first rows. Check that they are right.\ncolumns:\n{lines}"


def _render_scale(settings: InferredSettings) -> str:
    scales = settings.scales.get("", Scales())
    lines = _render_scale_lines(scales)
    if scales.scale is None:
        lines.insert(
            0, f"{'# scale: 1-5':{_COMMENT_COLUMN - 2}}# or labels, worst first: [wrong, partial, correct]"
        )
    return "".join(f"  {line}\n" for line in lines)


def _render_scale_lines(scales: Scales) -> list[str]:
    lines = []
    for prefix, setting in (("", scales.scale), ("human_", scales.human_scale)):
        if setting:
            lines.append(f"{prefix}scale: {setting}")
            if (pass_at := Judge(scale=setting).grade_scale.pass_at) is not None:
                lines.append(
                    f"{f'{prefix}pass_at: {pass_at:g}':{_COMMENT_COLUMN - 2}}# the lowest score that passes"
                )
    return lines


def _render_criteria(settings: InferredSettings) -> str:
    if labeled_names := [name for name in settings.scales if name]:
        lines = ["# The criteria of the data's labels.", "criteria:"]
        for name in labeled_names:
            lines.append(f"  {_quote_string(name)}:")
            if name not in BUILT_IN_RUBRICS:
                lines.append("    # rubric: PASS only if ...            # required once you name a model")
            lines += [f"    {line}" for line in _render_scale_lines(settings.scales[name])]
    elif settings.suggested_criteria:
        # The data's own labels name no criterion, so they would not be used with several.
        is_enabled = not settings.scales
        lines = ["criteria:", *(f"  {name}:" for name in settings.suggested_criteria)]
        lines = [
            "# Built-in rubrics that fit the data.",
            *(_toggle_comment(is_enabled, line) for line in lines),
        ]
    else:
        return ""
    return "".join(f"{line}\n" for line in lines)


def _render_slices(settings: InferredSettings) -> str:
    if not settings.slice_columns:
        return ""
    line = f"# by: [{', '.join(map(_quote_string, settings.slice_columns))}]"
    return f"{line:{_COMMENT_COLUMN - 1}} # reports each value of these columns separately\n"


def _render_checks(settings: InferredSettings) -> str:
    lines = "".join(
        f"  {_toggle_comment(name in settings.checks, f'- {name}')}\n" for name in ("json", "sql")
    )
    if settings.tool_names:
        lines += f"  # - tool_called: {_quote_string(settings.tool_names[0])}\n"
    return f"# Checks cost nothing and run on every answer.\nchecks:\n{lines}{_OPTIONAL_CHECKS_TEMPLATE}"


def _render_similarity(settings: InferredSettings) -> str:
    return _toggle_comment(
        settings.has_references, "similarity: [bleu, rouge]    # on rows with a reference\n"
    )
