from pathlib import Path

import numpy as np
import pytest

from painbench import Target, UsageError, run_study
from painbench_analyses.selection import CAMPBELL_TASKS
from painbench_analyses.selection_search import FeatureSearch, SelectionResult, find_first_peak
from tests import sample_data
from tests.plugins.analyses.feature_data import BINARY_TARGET, INDEX, LABELS, build_feature_table, run_analysis
from tests.plugins.analyses.reports import get_tables

PROTOCOL = "group-kfold:folds=2"


def compute_stability(features_by_fold, candidate_count):
    return SelectionResult(features_by_fold, score=0, low=0, high=0).compute_stability(candidate_count)


@pytest.mark.parametrize(
    ("scores", "expected_index"), [([5], 0), ([5, 6, 7], 2), ([5, 7, 6, 9], 1), ([5, 5, 9], 0), ([9, 5, 6], 0)]
)
def test_first_peak_is_the_first_score_that_the_next_does_not_exceed(scores, expected_index):
    assert find_first_peak(np.array(scores)) == expected_index


def test_oracle_stopping_rules_ignore_floating_point_error():
    search = FeatureSearch(
        model="",
        split_description="",
        featurizer=None,
        candidate_count=2,
        chance_level=0.5,
        curve=[
            SelectionResult(["a"], score=0.3, low=0, high=1),
            SelectionResult(["ab"], score=0.1 + 0.2, low=0, high=1),
        ],
        inner_fold_results={},
    )
    assert [result.mean_feature_count for result in search.oracle_results.values()] == [1, 1]


def test_stability_equals_kuncheva_index_for_sets_of_equal_size():
    intersection_sizes = np.array([2, 1, 0])
    set_size = 3
    candidate_count = 10
    expected = np.mean((intersection_sizes * candidate_count - set_size**2) / (set_size * (candidate_count - set_size)))
    assert compute_stability(["abc", "abd", "cef"], candidate_count) == pytest.approx(expected)


def test_stability_is_one_for_equal_sets():
    assert compute_stability(["ab", "ba"], candidate_count=9) == 1


def test_stability_is_zero_for_random_sets():
    rng = np.random.RandomState(0)
    random_sets = [rng.permutation(50)[: 1 + fold_index % 9] for fold_index in range(500)]
    assert compute_stability(random_sets, candidate_count=50) == pytest.approx(0, abs=0.01)


def test_stability_is_nan_for_one_fold_or_if_all_features_are_selected():
    assert np.isnan(compute_stability(["ab"], candidate_count=9))
    assert np.isnan(compute_stability(["ab", "ab"], candidate_count=2))


def test_page_matches_leaderboard_scores_and_labels_oracle_scores_as_optimistic(session):
    features = build_feature_table(noise=0, strong=2, weaker=1.3, more_noise=0)
    report = run_analysis(session, "selection:top=1", features, protocols=[PROTOCOL])
    result_table, frequency_table = get_tables(report)
    actual = result_table.set_index(["Model", "Stop", "Decided on"])["Balanced accuracy"]

    models = ["sfs-svm", *(f"sfs-svm:stop={feature_count}" for feature_count in range(1, 5))]
    scores = session.evaluate(
        sample_data.load_samples(session, INDEX, BINARY_TARGET, [features]), PROTOCOL, models
    ).scores
    expected = scores.set_index("model")["balanced_accuracy"][models]
    assert actual["sfs-svm", "first-peak", "inner folds"] == expected["sfs-svm"]
    assert actual["sfs-svm", "best", "test scores: optimistic"] == expected[1:].max()
    assert frequency_table.set_index("Feature").loc[["strong", "weaker"]].to_numpy().tolist() == [[1, 1], [1, 1]]
    assert "No subject is in both training and test data" in report.page.read_text()


@pytest.mark.slow
def test_campbell_tasks_get_an_overview_figure_unless_a_task_is_requested(session):
    features = build_feature_table(strong=2, noise=0)
    options = {"task_names": ("extra", *CAMPBELL_TASKS), "protocols": [PROTOCOL], "models": ["ufs-svm"]}
    report = run_analysis(session, "selection:limit=1", features, **options)
    score_axes, count_axes = report.sections[1].parts[-1].axes
    expected_heights = [table["Balanced accuracy"][0] for table in get_tables(report)[::2]]
    assert [label.get_text() for label in score_axes.get_xticklabels()] == list(CAMPBELL_TASKS)
    assert [bar.get_height() for bar in score_axes.containers[0]] == expected_heights
    assert list(count_axes.lines[0].get_ydata()) == [1] * 4

    single_task_report = run_analysis(session, "selection:limit=1", features, task="extra", **options)
    assert len(single_task_report.sections) == 2


@pytest.mark.parametrize(
    ("analysis", "options", "message"),
    [
        ("selection", {"models": ["logistic"]}, "logistic does not select features"),
        ("selection", {"models": ["sfs-svm:stop=3"]}, "sets the options `stop` and `limit` itself"),
        ("selection", {"target": Target.of_numbers(LABELS)}, "whose kind is regression"),
        (
            "selection",
            {"index": INDEX.assign(subject=LABELS, trial=INDEX["sample"]), "protocols": ["loso"]},
            "no fold has two",
        ),
        ("selection:tasks=toy", {"task": "toy"}, "Both --task toy and selection:tasks=toy"),
    ],
)
def test_invalid_request_raises_usage_error(session, analysis, options, message):
    with pytest.raises(UsageError, match=message):
        run_analysis(session, analysis, build_feature_table(a=1, b=0), **options)


@pytest.mark.slow
def test_example_study_runs_four_tasks_on_seen_and_unseen_subjects(session):
    study_text = (Path(__file__).parents[3] / "examples" / "campbell2019.toml").read_text()
    Path("study.toml").write_text(study_text.replace("repeats=100", "repeats=1"))
    data_directory = session.synthesize("biovid:part=b", "biovid", subjects=3)
    results = run_study(session, "study.toml", data=data_directory)
    assert not results.failures
    assert results.scores["inputs"].dropna().str.startswith("raw").all()
    entry_counts = results.scores.groupby(["task", "holds_out"]).size().to_dict()
    assert entry_counts == {(task, held_out): 5 for task in CAMPBELL_TASKS for held_out in ("trial", "subject")}
