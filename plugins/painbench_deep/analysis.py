"""The analysis `training`: curves by epoch, training against test scores, confidence and calibration."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from painbench import Request, Section, Session, UsageError
from painbench_deep.calibration import compute_calibration_error, compute_reliability_curve
from painbench_deep.figures import plot_confidence, plot_subset_scores, plot_training_curves

METRIC_LABELS = {"balanced_accuracy": "Balanced accuracy", "mae": "MAE"}


def analyze_training(session: Session, request: Request) -> Iterator[Section]:
    data = request.load(session)
    for protocol in request.protocols or ["group-kfold"]:
        for model in request.models or ["mlp"]:
            results = session.evaluate(data, protocol, model, features=request.features)
            if results.failures:
                raise UsageError(str(results.failures[0]))

            # The baseline has no training history, and neither has a fold whose training set has a single class.
            has_history = [isinstance(details, dict) and "trained" in details for details in results.details["details"]]
            trained_folds = results.details[has_history]
            if trained_folds.empty:
                message = f"--model {model} is not a network that painbench trains, so it has no training curves."
                raise UsageError(message, remedy="Choose a --model such as mlp, cnn1d, lstm or lenet.")

            model_name = trained_folds["model"].iloc[0]
            histories = trained_folds["details"].tolist()
            (entry,) = results.scores[results.scores["model"] == model_name].to_dict("records")
            metric = "mae" if "mae" in histories[0]["trained"] else "balanced_accuracy"
            primary_metric = results.leaderboards[0].primary_metric
            title = _format_title(entry)

            yield Section(f"{title}: learning", [results.statements[0], *_report_learning(histories, metric, title)])
            overfitting_parts = _report_overfitting(
                histories, entry, metric=metric, primary_metric=primary_metric, title=title
            )
            yield Section(f"{title}: training against test", overfitting_parts)
            if metric != "mae":
                predictions = results.predictions[results.predictions["model"] == model_name]
                yield Section(f"{title}: confidence", _report_confidence(predictions, title))


def _format_title(entry: dict[Any, Any]) -> str:
    if pd.notna(entry["features"]):
        return f"{entry['model']} on {entry['features']} under {entry['protocol']}"
    return f"{entry['model']} under {entry['protocol']}"


def _report_learning(histories: list[dict[str, Any]], metric: str, title: str) -> list[Any]:
    selected_epochs = [history["kept"] for history in histories]
    paragraphs = [
        f"Each line is one of {len(histories)} folds, trained on {histories[0]['device']} in "
        f"{histories[0]['precision']}. The validation set is split from the training set in the same way as the "
        "protocol splits off the test set. A dot marks the selected epoch, which has the lowest validation loss; it "
        f"ranges from {min(selected_epochs)} to {max(selected_epochs)}. Training curves are measured during training, "
        "with dropout and augmentation enabled."
    ]
    unvalidated_count = sum(not history["validation"] for history in histories)
    if unvalidated_count:
        paragraphs.append(
            f"{unvalidated_count} of the folds had too few groups for a validation set, and use their last epoch."
        )
    fine_tuned_count = sum(bool(history["adapted_on"]) for history in histories)
    if fine_tuned_count:
        paragraphs.append(f"{fine_tuned_count} of the folds were then fine-tuned, which affects only the test scores.")
    figure = plot_training_curves(histories, {"loss": "Loss", metric: METRIC_LABELS[metric]}, title)
    return [*paragraphs, figure]


def _report_overfitting(
    histories: list[dict[str, Any]], entry: dict[Any, Any], *, metric: str, primary_metric: str, title: str
) -> list[Any]:
    scores_by_subset = {
        "Training": [history["trained"][metric] for history in histories],
        "Inner validation": [
            history["validation"][history["kept"] - 1][metric] for history in histories if history["validation"]
        ],
    }
    rows = [
        (subset, np.mean(scores), min(scores), max(scores), "range over folds")
        for subset, scores in scores_by_subset.items()
        if scores
    ]
    # If the leaderboard does not rank by the pooled score, the pooled score is misleading.
    test_metric = primary_metric if primary_metric.endswith(f"_{metric}") else metric
    rows.append(("Test", entry[test_metric], entry[f"{test_metric}_low"], entry[f"{test_metric}_high"], "95% interval"))
    table = pd.DataFrame(rows, columns=["Subset", METRIC_LABELS[metric], "Lower", "Upper", "Bounds"])
    text = (
        "Report only the test score. The training score is computed on a subsample of the training set. The "
        "validation score is optimistically biased too, because the validation set selected the epoch."
    )
    return [text, table, plot_subset_scores(table, title)]


def _report_confidence(predictions: pd.DataFrame, title: str) -> list[Any]:
    confidence = predictions.filter(regex="^score_").max(axis=1).to_numpy()
    is_correct = (predictions["prediction"] == predictions["truth"]).to_numpy()
    class_sizes = predictions.groupby("truth", observed=True)["truth"].transform("size").to_numpy(float)
    curves = {
        "Unweighted": compute_reliability_curve(confidence, is_correct, weights=np.ones(len(predictions))),
        "Class-balanced": compute_reliability_curve(confidence, is_correct, weights=1 / class_sizes),
    }
    rows = [
        {
            "Weighting": weighting,
            "Mean confidence": curve["fraction"] @ curve["confidence"],
            "Accuracy": curve["fraction"] @ curve["accuracy"],
            "Calibration error": compute_calibration_error(curve),
        }
        for weighting, curve in curves.items()
    ]
    text = (
        "Confidence is the probability of the predicted class, on the test set. The calibration error is the mean "
        "absolute difference between confidence and accuracy, over 10 bins. Training weights all classes equally, so "
        "the probability of a rare class is overestimated."
    )
    return [text, pd.DataFrame(rows), plot_confidence(confidence, is_correct, curves, title)]
