"""The commands that a newcomer starts with."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tareweight.cli import options as o
from tareweight.cli.output import handle_cli_errors, present_result, print_summary
from tareweight.core.atomic_write import require_replaceable, write_text_atomically
from tareweight.core.errors import InputError

if TYPE_CHECKING:
    from tareweight.core.results import Result

DEMO_PAGE_PATH = Path("tare-demo.html")


def demo(
    recorded: Annotated[
        bool, Option("--recorded", help="Replay the model's real replies: no download.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """What does this do? An audit of a real local model on bundled examples."""

    def audit_demo_judge() -> "Result":
        from tareweight.api.context import open_context
        from tareweight.render.html_pages import write_page
        from tareweight.workflows import demo

        with open_context(**demo.DEMO_SETTINGS, progress=False if recorded else None) as context:
            result = demo.run_demo(
                context, recorded=recorded, print_line=lambda line: print(line, file=sys.stderr)
            )
        try:
            write_page(DEMO_PAGE_PATH, result)
        except InputError as error:  # the audit is worth seeing from a read-only directory too
            result.warnings.append(str(error))
        else:
            result.next_steps.insert(0, f"Open {DEMO_PAGE_PATH} to see this as a page.")
        return result

    present_result(audit_demo_judge, as_json)


def init(
    data: Annotated[
        str | None, Argument(help="The file that the config should fit.", show_default=False)
    ] = None,
    config: Annotated[Path, Option("--config", "-c", metavar="FILE", help="Where to write it.")] = Path(
        "tare.yaml"
    ),
    force: Annotated[bool, Option("--force", help="Replace a config that is already there.")] = False,
    as_json: o.Json = False,
) -> None:
    """Write a commented tare.yaml that fits my file."""
    with handle_cli_errors(as_json):
        if config.exists() and not force:
            raise InputError(f"{config} is already there. Edit it, or replace it with --force.")
        require_replaceable(config, "`tare init`", lambda path: path.suffix.lower() in (".yaml", ".yml"))
        from tareweight.workflows.init.template import generate_config_template

        write_text_atomically(config, generate_config_template(data))
    data_name = data or "DATA"
    steps = (
        f"Name a judge in it for `tare audit {data_name}`. "
        f"Single answers need none for `tare run {data_name}`."
    )
    print_summary(f"Wrote {config}. {steps}", as_json, config=str(config))
