"""The Jinja environment of every HTML page."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tareweight.core.formatting import format_count, format_list
from tareweight.render.answer_html import render_answer_html
from tareweight.render.escaping import escape_control_characters, truncate_middle
from tareweight.render.view_models import EstimateCell, StatusCell, TableBlock


@cache
def get_jinja_environment(*extra_directories: Path) -> Environment:
    """Return an autoescaping environment for the shared templates and those in `extra_directories`.

    A page sets the class `tare` on its root element and includes `base.css`.
    """
    environment = Environment(
        loader=FileSystemLoader([*extra_directories, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"format_count": format_count, "format_list": format_list}
    environment.filters |= {
        "answer_html": render_answer_html,
        "escape_control_characters": escape_control_characters,
        "truncate_middle": truncate_middle,
    }
    environment.tests |= {
        "estimate_cell": lambda value: isinstance(value, EstimateCell),
        "status_cell": lambda value: isinstance(value, StatusCell),
        "table_block": lambda value: isinstance(value, TableBlock),
    }
    return environment
