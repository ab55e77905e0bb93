import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tareweight.stats.sampling import draw_stratified_sample, hash_keys


@given(st.lists(st.integers(0, 2), min_size=1, max_size=400), st.floats(0.05, 1))
def test_every_stratum_is_sampled_and_oversampled_strata_at_twice_the_rate(strata, sampling_fraction):
    strata = np.array(strata)
    priorities, is_required = hash_keys(np.arange(len(strata)), 0), np.zeros(len(strata), bool)
    sample_size = round(sampling_fraction * len(strata))
    is_sampled = draw_stratified_sample(strata, strata > 0, priorities, sample_size, is_required)
    rates = {stratum: is_sampled[strata == stratum].mean() for stratum in set(strata.tolist())}
    assert min(rates.values()) > 0
    assert all(rate >= min(2 * rates.get(0, 0), 1) - 1e-9 for stratum, rate in rates.items() if stratum)
