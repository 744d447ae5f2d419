import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from painbench import Channel, PluginError, Signals, Target, UsageError
from tests import sample_data
from tests.plugins.analyses.feature_data import INDEX, LABELS, build_feature_table, run_analysis
from tests.plugins.analyses.reports import get_tables

TWO_FOLDS = ["group-kfold:folds=2"]


def get_ablation_table(report):
    return get_tables(report)[0].set_index("Sensors")


def build_signals():
    """`emg` is a prefix of `emg_neck`, and only `emg_neck` depends on the label."""
    values = np.random.RandomState(0).normal(size=(3, 320, 16))
    values[1] += 2 * LABELS[:, None]
    return Signals(
        [
            Channel("emg", "emg", 16, values[0]),
            Channel("emg_neck", "emg", 16, values[1]),
            Channel("gsr", "eda", 16, values[2]),
        ]
    )


def test_subset_scores_match_scikit_learn_and_only_the_informative_sensor_is_significant(session):
    features = build_feature_table(gsr_a=1.5, gsr_b=1, ecg_a=0, emg_a=0)
    table = get_ablation_table(run_analysis(session, "ablation", features, protocols=["loso"]))
    pipeline = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
    for subset, columns in {"all sensors": [0, 1, 2, 3], "only ecg": [2], "without ecg": [0, 1, 3]}.items():
        predictions = cross_val_predict(
            pipeline, features.values[:, columns], LABELS, groups=INDEX["subject"], cv=LeaveOneGroupOut()
        )
        assert table["Score"][subset] == pytest.approx(balanced_accuracy_score(LABELS, predictions))
    expected_differences = table["Score"][1:] - table["Score"].iloc[0]
    assert table["Difference"][1:].tolist() == pytest.approx(expected_differences.tolist())
    # From the minimum possible p-value, 2 of 256 sign flips, to 0.05.
    assert table["p"]["without gsr"] == pytest.approx(0.029, abs=0.021)
    assert table["p"]["without ecg"] > 0.05


@pytest.mark.parametrize(
    ("analysis", "expected_counts"),
    [
        ("ablation", {"only emg": 18, "only emg_neck": 18, "without emg": 36}),
        ("ablation:sensors=eda", {"only eda": 18, "only other": 36}),
        ("ablation:sensors=emg+gsr", {"only emg": 36, "only gsr": 18}),
    ],
)
def test_sensors_default_to_channels_and_follow_the_sensors_option(session, analysis, expected_counts):
    report = run_analysis(session, analysis, build_signals(), features="statistical", protocols=TWO_FOLDS)
    assert get_ablation_table(report)["Features"][list(expected_counts)].to_dict() == expected_counts


@pytest.mark.slow
def test_channels_are_ablated_for_a_signal_model(session):
    source = """
        class ThresholdClassifier:
            def fit(self, inputs, labels):
                return self

            def predict(self, inputs):
                return sum(channel.values.mean(axis=1) for channel in inputs.channels) > 1

        @hookimpl
        def painbench_models():
            return [Model("threshold", build_model, accepts=["signals"])]

        def build_model(context):
            return ThresholdClassifier()
        """
    session.add_plugin(sample_data.write_plugin(source))
    report = run_analysis(session, "ablation", build_signals(), models=["threshold"], protocols=TWO_FOLDS)
    table = get_ablation_table(report)
    assert table["Channels"].tolist() == [3, 1, 1, 1, 2, 2, 2]
    assert table["Score"]["only emg_neck"] == 1
    assert table["Score"]["without emg_neck"] < 0.52


@pytest.mark.slow
def test_regression_is_scored_by_mae_and_four_subjects_give_no_p_value(session):
    report = run_analysis(
        session,
        "ablation",
        build_feature_table(gsr=5, ecg=0),
        target=Target.of_numbers(LABELS),
        index=INDEX.assign(subject=np.arange(320) // 80),
        protocols=["loso"],
    )
    table = get_ablation_table(report)
    assert table["Difference"]["only ecg"] > 0.25
    assert table["p"].isna().all()
    assert "The score is MAE." in report.page.read_text()


@pytest.mark.slow
def test_model_failure_stops_the_analysis(session):
    session.add_plugin(sample_data.write_model_plugin(fit="inputs[:, 1]"))
    with pytest.raises(PluginError, match="IndexError"):
        run_analysis(session, "ablation", build_feature_table(a=1, b=1), models=["mine"], protocols=TWO_FOLDS)


@pytest.mark.parametrize(
    ("analysis", "columns", "model", "message"),
    [
        ("ablation", ["gsr_a", "gsr_b"], "lda", "come from 1: gsr"),
        ("ablation", "abcdefghijklm", "lda", "come from 13"),
        ("ablation:sensors=ekg", ["gsr_a", "ecg_a"], "lda", "Did you mean ecg"),
        ("ablation", "ab", "dummy", "Cannot ablate sensors for --model dummy"),
    ],
)
def test_invalid_request_raises_usage_error(session, analysis, columns, model, message):
    with pytest.raises(UsageError, match=message):
        run_analysis(session, analysis, build_feature_table(**dict.fromkeys(columns, 1)), models=[model])
