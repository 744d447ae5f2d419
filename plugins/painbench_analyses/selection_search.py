"""Evaluates a feature selection model on one task, with each feature count and each stopping rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched

import numpy as np
import pandas as pd

from painbench import Array, Data, Session, UsageError
from painbench_analyses.evaluation import evaluate_models, get_scores_in_request_order
from painbench_analyses.sensors import compute_feature_table

STOPPING_RULES = ("first-peak", "best")
MODELS_PER_BATCH = 25  # a leaderboard tests all pairs of entries, so several small ones are faster than a large one


@dataclass(frozen=True)
class SelectionResult:
    """The result of one value of the model option `stop`."""

    features_by_fold: Sequence[Sequence[str]]
    score: float
    low: float
    high: float

    @property
    def mean_feature_count(self) -> float:
        return float(np.mean([len(features) for features in self.features_by_fold]))

    @property
    def selection_frequencies(self) -> pd.Series:
        """The fraction of folds that selected each feature, for the features that were selected at least once."""
        selected_features = pd.Series([name for features in self.features_by_fold for name in features])
        return selected_features.value_counts() / len(self.features_by_fold)

    def compute_stability(self, candidate_count: int) -> float:
        """Return the stability index of Nogueira, Sechidis and Brown, which allows feature sets of different sizes.

        It is 1 if all folds agree, and 0 for random selection.
        """
        fold_count = len(self.features_by_fold)
        selected_fraction = self.mean_feature_count / candidate_count
        if fold_count < 2 or selected_fraction == 1:
            return np.nan
        frequencies = self.selection_frequencies
        variance = (frequencies * (1 - frequencies)).sum() / candidate_count * fold_count / (fold_count - 1)
        return float(1 - variance / (selected_fraction * (1 - selected_fraction)))


@dataclass(frozen=True, kw_only=True)
class FeatureSearch:
    model: str
    split_description: str
    featurizer: str | None
    candidate_count: int
    chance_level: float
    curve: Sequence[SelectionResult]
    """The results with 1 feature, 2 features, and so on."""
    inner_fold_results: dict[str, SelectionResult]
    """The result of each stopping rule when it is applied to the inner folds."""

    @property
    def oracle_results(self) -> dict[str, SelectionResult]:
        """The result of each stopping rule when it is applied to the test scores."""
        scores = np.round([result.score for result in self.curve], 12)  # floating-point error is not an increase
        return {"first-peak": self.curve[find_first_peak(scores)], "best": self.curve[int(scores.argmax())]}


def find_first_peak(scores: Array) -> int:
    """Return the index of the first score that the next score does not exceed."""
    return int(np.argmax(np.diff(scores, append=-np.inf) <= 0))


def run_feature_search(
    session: Session, data: Data, *, protocol: str, model: str, features: str | None, max_features: int
) -> FeatureSearch:
    evaluate_options = partial(_evaluate_options, session, data, protocol=protocol, model=model, features=features)
    rule_results, rule_scores = evaluate_options([f"stop={rule},limit={max_features}" for rule in STOPPING_RULES])

    candidate_count = compute_feature_table(session, data, features).shape[1]
    feature_counts = range(1, min(max_features, candidate_count) + 1)
    curve = []
    for batch in batched(feature_counts, MODELS_PER_BATCH, strict=False):
        batch_results, _ = evaluate_options([f"stop={feature_count}" for feature_count in batch])
        curve.extend(batch_results)

    assert data.samples.target, "the models were scored, so the task has a target"
    first_entry = rule_scores.iloc[0]
    return FeatureSearch(
        model=model,
        split_description=first_entry["split"],
        featurizer=None if pd.isna(first_entry["features"]) else first_entry["features"],
        candidate_count=candidate_count,
        chance_level=1 / len(np.unique(data.samples.target.values)),
        curve=curve,
        inner_fold_results=dict(zip(STOPPING_RULES, rule_results, strict=True)),
    )


def _evaluate_options(
    session: Session, data: Data, options: Sequence[str], *, protocol: str, model: str, features: str | None
) -> tuple[list[SelectionResult], pd.DataFrame]:
    """Evaluate `model` once with each of `options`. Return the results, and their rows of `Results.scores`."""
    separator = "," if ":" in model else ":"
    models = [f"{model}{separator}{option}" for option in options]
    results = evaluate_models(session, data, protocol, models, features)
    scores = get_scores_in_request_order(results).iloc[: len(models)]
    details = results.details.groupby("model")["details"]
    selection_results = []
    for model_name, entry in scores.iterrows():
        # A fold whose training set has one class fits no model, so it has no details.
        features_by_fold = [fold["features"] for fold in details.get_group(model_name).dropna()]
        if not features_by_fold:
            raise UsageError(
                f"With --protocol {protocol}, --model {model} reports no selected features in any fold.",
                "A possible cause is that no fold has two classes in its training set.",
                "Choose another --protocol.",
            )
        selection_results.append(
            SelectionResult(
                features_by_fold,
                score=entry["balanced_accuracy"],
                low=entry["balanced_accuracy_low"],
                high=entry["balanced_accuracy_high"],
            )
        )
    return selection_results, scores
