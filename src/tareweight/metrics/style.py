"""The styles that `compare` and `rank` control for. An array of styles or of gaps has a column for each."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tareweight.probes.perturbations.formatting import count_markdown
from tareweight.stats.intervals import FloatArray
from tareweight.stats.length_control import compute_formatting_gaps, compute_length_gaps


class Style(IntEnum):
    LENGTH = 0
    FORMATTING = 1


STYLE_DTYPE = np.dtype((np.int32, len(Style)))


def measure_style(text: str | None) -> tuple[int, int]:
    """Return the number of characters and of Markdown elements."""
    return (len(text), count_markdown(text)) if text else (0, 0)


def compute_style_gaps(styles: NDArray[Any], other_styles: NDArray[Any]) -> FloatArray:
    """Return log ratios, positive where `styles` is the longer or has more Markdown."""
    return np.column_stack(
        [
            compute_length_gaps(styles[:, Style.LENGTH], other_styles[:, Style.LENGTH]),
            compute_formatting_gaps(styles[:, Style.FORMATTING], other_styles[:, Style.FORMATTING]),
        ]
    )


def measure_style_gaps(text_pairs: Iterable[Sequence[str]]) -> FloatArray:
    """Return the gaps of each first text over the second."""
    styles = np.fromiter((measure_style(text) for texts in text_pairs for text in texts), STYLE_DTYPE)
    return compute_style_gaps(styles[::2], styles[1::2])
