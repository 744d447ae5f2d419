from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance

from painbench import Channel, Request, Signals, Target, UsageError, analyze
from painbench_analyses.subgroups_distances import Grouping, ValueGrid, run_permutation_test
from painbench_analyses.subgroups_groupings import build_groupings
from tests.plugins.analyses.cohort_data import analyze_samples, build_cohort_index, build_samples
from tests.plugins.analyses.reports import get_tables

FAST_ANALYSIS = "subgroups:steps=100,permutations=199,latent=4"
INDEX = build_cohort_index(subject_count=10, trials_per_subject=6, windows_per_trial=5)
IMBALANCED_INDEX = INDEX.assign(pain=((INDEX["trial_code"] % 6 == 0) ^ (INDEX["subject_code"] < 5)).astype(int))
BETWEEN_SUBJECT_INDEX = INDEX.assign(pain=INDEX["subject_code"] % 2)


def generate_clustered_codes(index, cluster_column, rng):
    """Return latent codes that depend only on `cluster_column`, plus noise."""
    cluster_centres = rng.normal(size=(len(index), 2))
    return cluster_centres[index[cluster_column]] + rng.normal(0, 0.3, (len(index), 2))


def estimate_false_positive_rate(grouping, generate_codes, run_count=60):
    p_values = []
    for seed in range(run_count):
        codes = generate_codes(np.random.RandomState(seed))
        p_values.append(run_permutation_test(codes, grouping, permutation_count=39, seed=0).p_value)
    return np.mean(np.array(p_values) <= 0.05)


def build_per_sample_grouping(values):
    """Return a grouping that permutes individual samples."""
    group_codes, _ = values.factorize()
    return Grouping(
        title="",
        unit_rows=np.arange(len(values))[:, None],
        group_codes=group_codes,
        block_codes=np.zeros_like(group_codes),
        group_names=[],
    )


@given(st.lists(st.integers(1, 30), min_size=2, max_size=5), st.integers(1, 4), st.sampled_from([0, 1, 12]))
def test_distances_match_scipy_averaged_over_dimensions(group_sizes, dimension_count, decimals):
    rng = np.random.RandomState(sum(group_sizes))
    groups = rng.permutation(np.arange(len(group_sizes)).repeat(group_sizes))
    codes = rng.normal(groups[:, None] / 2, 1 + np.arange(dimension_count)).round(decimals)
    expected = [
        np.mean([wasserstein_distance(column[groups == first], column[groups == second]) for column in codes.T])
        for first, second in combinations(range(len(group_sizes)), 2)
    ]
    assert ValueGrid.from_codes(codes).compute_distances(groups) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("index", "cluster_column", "group_column"),
    [
        pytest.param(INDEX, "trial_code", "subject", id="subjects"),
        pytest.param(INDEX, "trial_code", "label", id="labels"),
        pytest.param(IMBALANCED_INDEX, "subject_code", "label", id="labels imbalanced within subjects"),
        pytest.param(BETWEEN_SUBJECT_INDEX, "subject_code", "label", id="labels constant within subjects"),
    ],
)
def test_correlated_samples_inflate_false_positives_only_if_permuted_individually(index, cluster_column, group_column):
    generate_codes = partial(generate_clustered_codes, index, cluster_column)
    (grouping,) = build_groupings(build_samples(index), [group_column])
    per_sample_grouping = build_per_sample_grouping(index["pain" if group_column == "label" else group_column])
    assert estimate_false_positive_rate(grouping, generate_codes) <= 0.12
    assert estimate_false_positive_rate(per_sample_grouping, generate_codes) > 0.5


def test_class_with_shorter_trials_does_not_inflate_false_positives():
    index = build_cohort_index(subject_count=10, trials_per_subject=6, windows_per_trial=30)
    index = index[(index["pain"] == 0) | (index.groupby("trial").cumcount() < 2)].reset_index(drop=True)
    (grouping,) = build_groupings(build_samples(index), ["label"])
    assert estimate_false_positive_rate(grouping, lambda rng: rng.normal(size=(len(index), 8))) <= 0.12


def test_only_pairs_with_the_outlier_subject_are_significant():
    codes = generate_clustered_codes(INDEX, "trial_code", np.random.RandomState(0))
    codes[INDEX["subject_code"] == 0] += 6
    (grouping,) = build_groupings(build_samples(INDEX), ["subject"])
    outlier_group = grouping.group_codes[0]
    is_significant = run_permutation_test(codes, grouping, permutation_count=199, seed=0).pair_p_values <= 0.05
    assert is_significant.tolist() == [outlier_group in pair for pair in combinations(range(10), 2)]


def test_short_trials_are_excluded_and_other_trials_contribute_their_middle_samples():
    index = INDEX.drop([1, 2, 3, 4, *range(8, 40, 5), *range(9, 40, 5)]).reset_index(drop=True)
    (grouping,) = build_groupings(build_samples(index), ["label"])
    assert index["sample"][grouping.unit_rows[-1]].tolist() == ["secret9-5-1", "secret9-5-2", "secret9-5-3"]
    assert "Excluded 1 trial with fewer" in grouping.description


def test_class_order_is_preserved():
    target = Target(INDEX["trial_code"].to_numpy() % 3, ("none", "mild", "intense"), ordered=True)
    (grouping,) = build_groupings(replace(build_samples(INDEX), target=target), ["label"])
    assert grouping.group_names == ["none", "mild", "intense"]
    assert grouping.group_codes.tolist() == [0, 1, 2] * 20


def test_rating_that_equals_the_label_is_compared_once():
    index = INDEX.assign(vas=(INDEX["trial_code"] % 6).astype(float))
    samples = replace(build_samples(index), target=Target.of_numbers(index["vas"]))
    assert [grouping.title for grouping in build_groupings(samples, [])] == ["subject", "label"]


def test_ratings_are_split_at_the_median_and_compared_only_during_the_stimulus():
    index = INDEX.assign(valence=INDEX["trial_code"] % 6 + 1.0, period=["baseline", *["stimulus"] * 4] * 60)
    grouping = build_groupings(build_samples(index), [])[-1]
    assert (index["period"][grouping.unit_rows.ravel()] == "stimulus").all()
    is_high = index["valence"][grouping.unit_rows[:, 0]] >= 4
    assert np.take(grouping.group_names, grouping.group_codes).tolist() == np.where(is_high, "high", "low").tolist()


@pytest.mark.parametrize(
    ("index", "columns", "message"),
    [
        (INDEX.assign(trial=None), [], "trial of some samples is unknown"),
        (INDEX, ["subject_cod"], "Did you mean subject_code"),
        (INDEX, ["sample"], "varies within a trial"),
        (INDEX.assign(site="one"), ["site"], "fewer than two values"),
    ],
)
def test_invalid_grouping_raises_usage_error(index, columns, message):
    with pytest.raises(UsageError, match=message):
        build_groupings(build_samples(index), columns)


def test_column_that_identifies_subjects_is_pseudonymized():
    index = INDEX.assign(alias=INDEX["subject"].str.upper(), tag=np.take(["a", "b", "c"], INDEX["trial_code"] % 3))
    alias_grouping, tag_grouping = build_groupings(build_samples(index), ["alias", "tag"])
    assert alias_grouping.is_private is True
    assert tag_grouping.is_private is False
    assert not any("SECRET" in name for name in alias_grouping.group_names)


@pytest.mark.slow
@pytest.mark.parametrize("effect", ["subject", "label", "tag", None])
def test_only_the_grouping_with_an_injected_effect_is_significant(session, effect):
    index = build_cohort_index(subject_count=8, trials_per_subject=12, windows_per_trial=3)
    tag_codes = index["trial_code"] // 2 % 3
    index["tag"] = np.take(["calm", "sad", "glad"], tag_codes)
    codes_by_effect = {
        "subject": index["subject_code"],
        "label": index["pain"],
        "tag": tag_codes,
        None: np.zeros(len(index), dtype=int),
    }
    rng = np.random.RandomState(0)
    group_effects = rng.normal(size=(8, 32))[codes_by_effect[effect]]
    trial_effects = rng.normal(size=(len(index), 32))[index["trial_code"]]
    values = 1.5 * group_effects + trial_effects + rng.normal(0, 0.3, trial_effects.shape)
    values[0, :5] = np.nan
    samples = replace(build_samples(index), inputs=[Signals([Channel("eda", "eda", 4, values)])])

    summary, _, digits_summary = get_tables(analyze_samples(session, FAST_ANALYSIS, samples))
    assert summary["Grouped by"].tolist() == ["subject", "label", "tag"]
    assert summary["Grouped by"][summary["Beyond chance"]].tolist() == ([effect] if effect else [])
    assert digits_summary["Distance"][0] > 3 * digits_summary["Chance"][0]


@pytest.mark.slow
def test_subjects_with_one_trial_each_are_not_tested(session):
    index = build_cohort_index(subject_count=8, trials_per_subject=1, windows_per_trial=6)
    index["pain"] = index["subject_code"] % 2
    index["stratum"] = 0
    features = np.random.RandomState(0).normal(size=(len(index), 3))
    report = analyze_samples(session, FAST_ANALYSIS, build_samples(index, features))
    summary = get_tables(report)[0].set_index("Grouped by")
    assert summary["Beyond chance"]["subject"] == "invariant under permutation"


@pytest.mark.slow
def test_stress_predict_subjects_differ_more_than_labels_and_results_are_reproducible(session, real_data):
    request = Request("stress-predict", data=real_data / "stress-predict")
    summary = get_tables(analyze(session, FAST_ANALYSIS, request))[0].set_index("Grouped by")
    rerun_summary = get_tables(analyze(session, FAST_ANALYSIS, request))[0].set_index("Grouped by")
    assert summary["Excess"]["subject"] > summary["Excess"]["label"]
    assert summary.equals(rerun_summary)
