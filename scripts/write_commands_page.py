"""Write docs/commands.md from the commands' own help. Run it after a change to any of them."""

from pathlib import Path

from typer.main import get_command

from tareweight.cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
INTRODUCTION = """# Commands

This page is the commands' own `--help`. With `--json`, a command prints one JSON object on standard output
and nothing else. Progress goes to standard error.
"""


def render_page() -> str:
    group = get_command(app)
    root = group.make_context("tare", [], resilient_parsing=True, terminal_width=110)
    sections = [f"{INTRODUCTION}\n```text\n{root.get_help()}\n```\n"]
    for name, command in group.commands.items():
        help_text = command.make_context(name, [], root, resilient_parsing=True).get_help()
        sections.append(f"## tare {name}\n\n```text\n{help_text}\n```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
