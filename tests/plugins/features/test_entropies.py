import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from painbench_features import entropies
from tests.plugins.features import reference_features

# Computed with NeuroKit2, on the first 2,816 samples of BioSPPy's example signals.
REAL_SIGNAL_ENTROPIES = {
    "emg": (1.7561145083, 1.7114503860, 1.5534070273),
    "eda": (0.8564040645, 0.8557666955, 0.5675950894),
    "ecg": (0.1901971579, 0.1737635209, 0.1729643664),
}
EDGE_CASES = {
    "noise": lambda noise: noise,
    "offset": lambda noise: noise + 1e7,
    "small scale": lambda noise: noise * 1e-12,
    "spikes": lambda noise: np.where(np.arange(len(noise)) % 400 == 77, noise + 3000, noise),
    "one spike": lambda noise: np.where(np.arange(len(noise)) == 300, noise - 1e9, noise),
    "ties": lambda noise: noise.round(),
    "ties at multiples of 0.1": lambda noise: 3 + 0.1 * (noise.cumsum() / 4).round(),
    "ramp": lambda noise: 0.1 * np.arange(len(noise)),
}


def compute_entropies(values):
    return np.ravel(entropies.compute_template_entropies(values[None], np.argsort(values)[None]))


def generate_edge_case(name, length):
    return EDGE_CASES[name](np.random.RandomState(0).normal(size=length))


def load_real_signal(data_directory, name):
    return np.loadtxt(data_directory / "signals" / f"biosppy_{name}.txt")[:2816]


@pytest.mark.parametrize("name", REAL_SIGNAL_ENTROPIES)
def test_entropies_of_real_signals_match_known_values(real_data, name):
    values = load_real_signal(real_data, name)
    assert compute_entropies(values) == pytest.approx(REAL_SIGNAL_ENTROPIES[name], abs=1e-9)


@pytest.mark.parametrize("name", EDGE_CASES)
def test_entropies_of_edge_cases_match_reference_implementation(name):
    values = generate_edge_case(name, 700)
    assert compute_entropies(values) == pytest.approx(reference_features.compute_entropies(values), abs=1e-8)


@given(st.lists(st.integers(-3, 3) | st.integers(-999, 999).map(lambda n: n / 7), min_size=5, max_size=200))
def test_entropies_of_arbitrary_signals_match_reference_implementation(samples):
    values = np.array(samples, dtype=float)
    assume(np.ptp(values))
    expected = reference_features.compute_entropies(values)
    assert compute_entropies(values) == pytest.approx(expected, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("length", [62, 63, 64, 65, 66, 124, 125, 126, 129, 130, 131])
def test_templates_at_word_and_tree_boundaries_are_counted(length):
    values = generate_edge_case("ties", length)
    assert compute_entropies(values) == pytest.approx(reference_features.compute_entropies(values), abs=1e-10)


def test_spike_that_would_overflow_exp_matches_closed_form():
    values = np.zeros(60_000)
    values[30_000] = 1
    assert 2 / 3 / (0.2 * values.std()) > np.log(np.finfo(float).max)
    # The templates that contain the spike match no other template, and all remaining templates are equal.
    equal_count_2 = len(values) - 4
    equal_count_3 = len(values) - 5
    expected = np.log(equal_count_2 * (equal_count_2 - 1) / (equal_count_3 * (equal_count_3 - 1)))
    _, sample_entropy, fuzzy_entropy = compute_entropies(values)
    assert sample_entropy == pytest.approx(expected, abs=1e-12)
    assert fuzzy_entropy == pytest.approx(expected, abs=1e-12)


def test_pairwise_fallback_matches_reference_implementation(monkeypatch):
    monkeypatch.setattr(entropies, "_MAX_EXPONENT", 4)
    values = generate_edge_case("noise", 300)
    assert compute_entropies(values) == pytest.approx(reference_features.compute_entropies(values), abs=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*REAL_SIGNAL_ENTROPIES, *EDGE_CASES])
def test_entropies_match_neurokit(request, name):
    neurokit = pytest.importorskip("neurokit2")
    if name in EDGE_CASES:
        values = generate_edge_case(name, 2816)
    else:
        values = load_real_signal(request.getfixturevalue("real_data"), name)
    functions = [neurokit.entropy_approximate, neurokit.entropy_sample, neurokit.entropy_fuzzy]
    expected = [function(values.copy(), dimension=2, tolerance=0.2 * values.std())[0] for function in functions]
    assert compute_entropies(values) == pytest.approx(expected, abs=1e-8)
