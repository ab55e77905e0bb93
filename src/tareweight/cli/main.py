"""The `tare` command."""

import gc
import io
import os
import sys
from typing import Annotated

from typer import Exit, Option, Typer

import tareweight
from tareweight.cli import (
    evaluation_commands,
    report_commands,
    review_commands,
    setup_commands,
    store_commands,
    view_commands,
)
from tareweight.cli.strict_command import StrictCommand

app = Typer(
    help=tareweight.__doc__,
    epilog="Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 invalid, 4 inconclusive.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help starts in half the time
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    setup_commands.demo,
    setup_commands.init,
    evaluation_commands.audit,
    evaluation_commands.calibrate,
    evaluation_commands.tune,
    evaluation_commands.run,
    evaluation_commands.compare,
    evaluation_commands.rank,
    view_commands.view,
    review_commands.review,
    report_commands.report,
    report_commands.export,
    store_commands.delete,
    store_commands.copy_store,
):
    app.command(cls=StrictCommand)(command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"tareweight {version('tareweight')}")
        raise Exit


@app.callback()
def _declare_global_options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Arrays here are too small for BLAS threads, which would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and rows make many objects but few cycles, so most collections would find nothing.
    gc.set_threshold(200_000, 20, 100)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="tare")
    finally:
        gc.freeze()
