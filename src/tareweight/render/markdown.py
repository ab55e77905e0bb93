"""A result as Markdown, fit for a pull request."""

import re

from tareweight.core.results import Example, Result
from tareweight.render.blocks.registry import build_blocks, format_footer
from tareweight.render.escaping import get_captioned_texts, truncate_middle
from tareweight.render.view_models import Cell, StatusCell, TableBlock, TextBlock

_ICONS_BY_EXIT_CODE = {0: "✅", 1: "❌", 3: "⛔", 4: "⚠️"}
_ICONS_BY_STATUS = {"pass": "✅", "fail": "❌", "worse": "❌", "skipped": ""}
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!#]")
# A code host turns these into notifications and links even when they are escaped.
_AUTOLINK_BOUNDARY = re.compile(r"(?<=@)(?=\w)|(?<=#)(?=\d)|(?<=:)(?=//)|(?<=www)(?=\.)")
_MAX_TEXT_LENGTH = 2000
_MAX_EXAMPLES = 10  # a comment has a size limit


def render_markdown(result: Result) -> str:
    icon = "" if result.verdict == "ungated" else _ICONS_BY_EXIT_CODE[result.exit_code]
    parts = [f"### {icon} tare {result.command}: {result.verdict}", _escape_text(result.summary)]
    for block in build_blocks(result):
        parts.append(_render_table(block) if isinstance(block, TableBlock) else _render_text_block(block))
    parts += [f"> **Note:** {_escape_text(warning)}" for warning in result.warnings]
    parts += [f"**Next:** {_escape_text(step)}" for step in result.next_steps]
    parts.append(f"<sub>{_escape_text(format_footer(result))}</sub>")
    return "\n\n".join(parts) + "\n"


def _escape_text(text: str, length: int = _MAX_TEXT_LENGTH) -> str:
    return _MARKUP.sub(r"\\\g<0>", _AUTOLINK_BOUNDARY.sub("\u200b", truncate_middle(text, length)))


def _render_cell(cell: Cell) -> str:
    return (
        f"{_ICONS_BY_STATUS.get(cell.status, '⚠️')} {cell.status}"
        if isinstance(cell, StatusCell)
        else _escape_text(str(cell))
    )


def _render_table(table: TableBlock) -> str:
    rows = [
        [*map(_escape_text, table.header)],
        ["---"] * len(table.header),
        *([*map(_render_cell, row)] for row in table.rows),
    ]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"**{_escape_text(table.title)}**\n\n{lines}" if table.title else lines


def _render_text_block(block: TextBlock) -> str:
    if not block.examples:
        return f"**{_escape_text(block.title)}.** {_escape_text(block.text)}"
    examples = "\n".join(map(_render_example, block.examples[:_MAX_EXAMPLES]))
    introduction = f"{_escape_text(block.text)}\n\n" if block.text else ""
    title = _escape_text(block.title)
    return f"<details><summary>\n\n{title}\n\n</summary>\n\n{introduction}{examples}\n\n</details>"


def _render_example(example: Example) -> str:
    lines = (
        f"  - {_escape_text(caption)}: {_escape_text(text, 240)}"
        for caption, text in get_captioned_texts(example)
    )
    return "\n".join([f"- id **{_escape_text(example.id, 80)}**: {_escape_text(example.note, 240)}", *lines])
