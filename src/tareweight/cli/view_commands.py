"""`tare view`, and the options and server loop that it shares with `tare review`."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Annotated, Any

from typer import Option

from tareweight.cli import options as o
from tareweight.cli.output import handle_cli_errors, print_summary
from tareweight.render.escaping import escape_control_characters
from tareweight.render.messages.review import describe_server

Rater = Annotated[
    str | None, Option(metavar="NAME", help="Who is grading: your login by default.", show_default=False)
]
Port = Annotated[
    int | None,
    Option(
        metavar="N", min=0, max=65535, help="8765 by default, or the next that is free.", show_default=False
    ),
]
Host = Annotated[str, Option(metavar="ADDRESS", help="Any address but loopback requires a token.")]
Browser = Annotated[bool, Option(help="Open the page, when run in a terminal.")]


def view(
    rater: Rater = None,
    port: Port = None,
    host: Host = "127.0.0.1",
    browser: Browser = True,
    config: o.Config = None,
    as_json: o.Json = False,
) -> None:
    """Browse runs, items and judges, from any figure to the items behind it.

    \b
    tare view
    tare view --host 0.0.0.0
    """
    serve_site(
        None, mode=None, rater=rater, host=host, port=port, config=config, browser=browser, as_json=as_json
    )


def serve_site(data: Any, *, mode: str | None, browser: bool, as_json: bool, **options: Any) -> None:
    """Print the site's URL, and serve it until interrupted. See `open_site` for the options."""
    from tareweight.web.site import open_site

    stdout = sys.stdout  # `handle_cli_errors` redirects it under --json
    with handle_cli_errors(as_json), open_site(data, mode=mode, **options) as site:
        print_warnings(site.warnings)
        with redirect_stdout(stdout):
            url = site.binding.url
            print_summary(describe_server(url, is_review=mode is not None), as_json, url=url)
        stdout.flush()
        site.serve_forever(open_browser=browser and sys.stdout.isatty())


def print_warnings(messages: Iterable[str]) -> None:
    for message in dict.fromkeys(messages):
        print(f"Warning: {escape_control_characters(message)}", file=sys.stderr)
