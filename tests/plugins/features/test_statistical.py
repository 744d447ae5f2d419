import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from painbench import Channel, Signals
from painbench_features.statistical import extract_features

FLOATS_WITH_NAN = st.one_of(st.floats(-1e3, 1e3), st.just(np.nan))
SIGNAL_ARRAYS = arrays(float, st.tuples(st.integers(1, 3), st.integers(3, 20)), elements=FLOATS_WITH_NAN)
NUMPY_FUNCTIONS = {
    "max": np.nanmax,
    "min": np.nanmin,
    "mean": np.nanmean,
    "median": np.nanmedian,
    "variance": np.nanvar,
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(SIGNAL_ARRAYS, st.sampled_from([0, 1e6]))
def test_statistics_match_numpy_nan_functions(signal, offset):
    table = extract_features(Signals([Channel("x", "other", 1, signal + offset)]))
    expected = {}
    for order, prefix in enumerate(["x_", "x_diff1_", "x_diff2_"]):
        differences = np.diff(signal + offset, order)
        for name, function in NUMPY_FUNCTIONS.items():
            expected[prefix + name] = function(differences, axis=1)
        expected[prefix + "range"] = expected[prefix + "max"] - expected[prefix + "min"]
    assert table.columns == list(expected)
    np.testing.assert_allclose(table.values, np.column_stack(list(expected.values())), rtol=1e-9, atol=1e-9)
