"""The templates of the local site."""

from pathlib import Path
from typing import Any

from tareweight.core.formatting import format_interval, format_value
from tareweight.core.transcripts import format_arguments
from tareweight.render.jinja_environment import get_jinja_environment
from tareweight.render.links import build_url
from tareweight.render.quality_cost_chart import render_quality_cost_svg
from tareweight.results.metric_names import format_metric_title
from tareweight.web import controls, view_helpers
from tareweight.web.filter_fields import list_filter_fields
from tareweight.web.request_bodies import MAX_NOTE_LENGTH
from tareweight.workflows.review.tasks import format_key
from tareweight.workflows.review.workflow import MAX_RATER_NAME_LENGTH
from tareweight.workflows.view.judges import compare_words

_TEMPLATE_FUNCTIONS = (
    build_url,
    controls.accepts_any_number,
    controls.build_choice_buttons,
    compare_words,
    format_arguments,
    format_interval,
    format_key,
    format_metric_title,
    format_value,
    list_filter_fields,
    render_quality_cost_svg,
    view_helpers.build_group_filters,
    view_helpers.build_item_url,
    view_helpers.build_judgement_chip,
    view_helpers.build_metric_filters,
    view_helpers.build_value_chip,
    view_helpers.format_time,
    view_helpers.list_details,
    view_helpers.list_failure_reasons,
    view_helpers.list_metrics,
    view_helpers.render_snippet,
)
_ENVIRONMENT = get_jinja_environment(Path(__file__).with_name("templates"))
_ENVIRONMENT.globals |= {function.__name__: function for function in _TEMPLATE_FUNCTIONS}
_ENVIRONMENT.globals |= {"MAX_NOTE_LENGTH": MAX_NOTE_LENGTH, "MAX_RATER_NAME_LENGTH": MAX_RATER_NAME_LENGTH}
_ENVIRONMENT.filters["judge_name"] = view_helpers.format_judge_name


def render_template(name: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(name).render(values)
