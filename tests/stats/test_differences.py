import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from tareweight.stats.differences import apply_holm_correction


@settings(max_examples=15)  # statsmodels runs the garbage collector on each call
@given(st.lists(st.floats(0, 0.2), min_size=1, max_size=8))
def test_holm_correction_matches_statsmodels(p_values):
    is_rejected = multipletests(p_values, 0.0251, "holm")[0]
    assert apply_holm_correction(dict(enumerate(p_values)), 0.0251) == set(np.flatnonzero(is_rejected))
