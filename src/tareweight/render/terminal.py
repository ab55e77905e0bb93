"""A result in the terminal: the answer in one sentence, then tables and notes, then what to do next."""

from io import StringIO

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tareweight.core.results import Example, Result
from tareweight.render.blocks.registry import build_blocks, format_footer
from tareweight.render.escaping import escape_control_characters, get_captioned_texts, truncate_middle
from tareweight.render.view_models import Cell, EstimateCell, StatusCell, TableBlock, TextBlock

MAX_WIDTH = 110
_STYLES_BY_EXIT_CODE = {0: "green", 1: "red", 3: "red", 4: "yellow"}
_STYLES_BY_STATUS = {
    "pass": "green",
    "fail": "bold red",
    "worse": "bold red",
    "drift": "bold red",
    "invalid": "bold red",
    "interrupted": "yellow",
    "ungated": "dim",
    "skipped": "dim",
}


def open_console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, highlight=False, markup=False, emoji=False)
    console.width = min(console.width, MAX_WIDTH) if console.is_terminal else MAX_WIDTH
    return console


def print_result(result: Result, console: Console) -> None:
    with console.capture() as capture:
        _draw_result(result, console)
    # Tables pad their last column, which clutters a log.
    console.file.writelines(f"{line.rstrip(' ')}\n" for line in capture.get().split("\n")[:-1])


def _draw_result(result: Result, console: Console) -> None:
    colour = "" if result.verdict in ("ungated", "planned") else _STYLES_BY_EXIT_CODE[result.exit_code]
    _print_sentence(console, Text(escape_control_characters(result.summary), f"bold {colour}"))
    for block in build_blocks(result):
        console.print()
        if block.title:
            _print_sentence(console, Text(escape_control_characters(block.title), "bold"))
        if isinstance(block, TableBlock):
            console.print(_render_table(block))
        else:
            _print_text_block(console, block)
    for label, style, lines in (("Note", "yellow", result.warnings), ("Next", "cyan", result.next_steps)):
        if lines:
            console.print()
        for line in lines:
            _print_sentence(console, Text.assemble((f"{label}: ", style), escape_control_characters(line)))
    if footer := format_footer(result):
        console.print()
        _print_sentence(console, Text(escape_control_characters(footer), "dim"))


def render_plain_text(result: Result) -> str:
    """Return what `print_result` prints, without colour."""
    text = StringIO()
    print_result(
        result,
        Console(file=text, width=MAX_WIDTH, force_terminal=False, force_jupyter=False, color_system=None),
    )
    return text.getvalue()


def _print_sentence(console: Console, text: Text) -> None:
    # In a log, a sentence stays on one line, where it can be searched for.
    console.print(text, soft_wrap=not console.is_terminal)


def _render_table(table: TableBlock) -> Table:
    grid = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim", padding=(0, 1, 0, 0)
    )
    for heading in table.header:
        grid.add_column(Text(escape_control_characters(heading)), overflow="fold")
    for row in table.rows:
        grid.add_row(*map(_render_cell, row))
    return grid


def _render_cell(cell: Cell) -> Text:
    if isinstance(cell, EstimateCell):
        return Text.assemble((cell.value, "bold"), (f" ({cell.interval})", "dim"))
    if isinstance(cell, StatusCell):
        return Text(cell.status, _STYLES_BY_STATUS.get(cell.status, "yellow"))
    return Text(truncate_middle(cell))


def _print_text_block(console: Console, block: TextBlock) -> None:
    if block.text:
        _print_sentence(console, Text(escape_control_characters(block.text)))
    for example in block.visible_examples:
        console.print(
            Padding(
                Text.assemble((truncate_middle(example.id), "cyan"), "  ", truncate_middle(example.note)),
                (0, 2),
                expand=False,
            )
        )
        console.print(_render_example(example))
    if hidden_count := len(block.examples) - len(block.visible_examples):
        console.print(Text(f"  and {hidden_count:,} more in --json", "dim"))


def _render_example(example: Example) -> RenderableType:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="dim", max_width=18, overflow="fold")
    grid.add_column(overflow="fold")
    for caption, text in get_captioned_texts(example):
        grid.add_row(Text(truncate_middle(caption)), Text(truncate_middle(text)))
    return Padding(grid, (0, 0, 0, 4), expand=False)
