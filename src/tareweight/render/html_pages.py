"""A result as HTML: a self-contained page, or a fragment for a notebook."""

from pathlib import Path

from markupsafe import Markup, escape

from tareweight.core.atomic_write import read_file_head, write_text_atomically
from tareweight.core.results import Result
from tareweight.render.blocks.registry import build_blocks, format_footer
from tareweight.render.charts import VerticalAxis
from tareweight.render.dates import format_date
from tareweight.render.escaping import escape_control_characters, get_captioned_texts
from tareweight.render.interval_plots import build_interval_plots
from tareweight.render.jinja_environment import get_jinja_environment
from tareweight.render.links import build_url
from tareweight.render.messages.report import RESULT_TITLES
from tareweight.render.overview import build_overview
from tareweight.render.quality_cost_chart import render_quality_cost_svg
from tareweight.render.report_links import build_confusion_url, list_result_links
from tareweight.results.criteria import CriteriaResult
from tareweight.results.report import Report
from tareweight.results.tune import TuneResult

MAX_EXAMPLE_LENGTH = 1500  # characters
_MIN_OMITTED_LENGTH = 100
_STYLES_BY_EXIT_CODE = {0: "pass", 1: "fail", 3: "fail", 4: "inconclusive"}
_NEUTRAL_VERDICTS = ("ungated", "planned", "tie")


def render_page(result: Result, *, navigation: Markup | None = None) -> str:
    """With `navigation`, the header of `tare view`, figures link to their items on that site."""
    return _render_result("report.html", result, navigation)


def render_fragment(result: Result) -> str:
    return _render_result("notebook.html", result)


def write_page(path: Path, result: Result) -> None:
    write_text_atomically(path, render_page(result))


def is_report_file(path: Path) -> bool:
    return "· tareweight</title>".encode() in read_file_head(path)


def _render_result(template_name: str, result: Result, navigation: Markup | None = None) -> str:
    overview = build_overview(result) if isinstance(result, Report) else None
    template = get_jinja_environment().get_template(template_name)
    return template.render(
        result=result,
        overview=overview,
        navigation=navigation,
        titles=RESULT_TITLES,
        VerticalAxis=VerticalAxis,
        build_blocks=build_blocks,
        build_interval_plots=build_interval_plots,
        build_confusion_url=build_confusion_url,
        build_url=build_url,
        list_result_links=list_result_links,
        format_date=format_date,
        format_footer=format_footer,
        get_captioned_texts=get_captioned_texts,
        get_verdict_style=_get_verdict_style,
        render_figures=_render_figures,
        render_message=_render_message,
        truncate_example=_truncate_example,
    )


def _get_verdict_style(result: Result) -> str:
    return "skipped" if result.verdict in _NEUTRAL_VERDICTS else _STYLES_BY_EXIT_CODE[result.exit_code]


def _render_figures(result: Result) -> dict[str, Markup]:
    """Return the charts that are not a table's, by title."""
    if isinstance(result, CriteriaResult):
        return {
            f"{name}: {title}": figure
            for name, part in result.criteria.items()
            for title, figure in _render_figures(part).items()
        }
    figure = render_quality_cost_svg(result) if isinstance(result, TuneResult) else None
    return {"Quality against cost": figure} if figure else {}


def _render_message(text: str) -> Markup:
    """Escape `text`, and render its spans in backticks as code unless the backticks are unbalanced."""
    text = escape_control_characters(text)
    if text.count("`") % 2:
        return escape(text)
    parts = enumerate(text.split("`"))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in parts
    )


def _truncate_example(text: str) -> str:
    """Omit the middle of a long `text`, since padding and verdicts are at its end."""
    omitted_length = len(text) - MAX_EXAMPLE_LENGTH
    if omitted_length < _MIN_OMITTED_LENGTH:
        return text
    head_length = MAX_EXAMPLE_LENGTH * 2 // 3
    head, tail = text[:head_length], text[head_length + omitted_length :]
    return f"{head}\n\n[… {omitted_length:,} characters omitted …]\n\n{tail}"
