import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from tareweight.core.formula_escaping import escape_formula
from tareweight.render.delimited_text import format_lines

TEXTS = st.text("a1 ,\t\"'\r\n=-+@{＝é", max_size=5)
CELLS = [TEXTS, TEXTS | st.none(), st.integers() | st.none(), TEXTS | st.integers() | st.none()]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(*CELLS), min_size=1, max_size=4), st.sampled_from(",\t"))
def test_lines_equal_those_of_the_standard_library(rows, delimiter):
    expected = io.StringIO(newline="")
    csv.writer(expected, delimiter=delimiter).writerows(
        [escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    assert format_lines(list(zip(*rows, strict=True)), delimiter) == expected.getvalue()
