"""The analysis `split-luck`: how scores and rankings vary with the held-out subjects."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from painbench import Data, Request, Results, Section, Session, UsageError, counted, format_interval
from painbench_analyses.evaluation import evaluate_models
from painbench_analyses.split_luck_figures import plot_score_distributions, plot_win_rates

DEFAULT_MODELS = {"classes": ["logistic", "lda", "naive-bayes"], "regression": ["ridge", "knn"]}  # fast to fit
MAX_FOLDS = 5
MAX_LOSO_SUBJECTS = 100


def build_sections(
    session: Session, request: Request, *, holdout_size: int, holdout_count: int, seed_count: int
) -> Iterator[Section]:
    data = request.load(session)
    _validate_holdout_size(data, holdout_size)
    subject_count = data.samples.index["subject"].nunique()
    fold_count = min(MAX_FOLDS, subject_count)
    default_protocol = "loso" if subject_count <= MAX_LOSO_SUBJECTS else "group-kfold:folds=10"
    models = request.models or DEFAULT_MODELS[data.task.spec.kind or "classes"]

    evaluate_protocol = partial(evaluate_models, session, data, models=models, features=request.features)
    holdout_results = evaluate_protocol(f"subject-holdout:n={holdout_size},repeats={holdout_count}")
    kfold_results = [evaluate_protocol(f"group-kfold:folds={fold_count},seed={seed}") for seed in range(seed_count)]
    reference_results = [evaluate_protocol(protocol) for protocol in request.protocols or [default_protocol]]

    reference_estimates = {
        results.leaderboards[0].protocol: _tabulate_estimates(results) for results in reference_results
    }
    reference_protocol = next(iter(reference_estimates))
    reference_scores = reference_estimates[reference_protocol]["value"]
    model_names = reference_scores.index
    metric = holdout_results.leaderboards[0].metric
    fold_metrics = {
        results.leaderboards[0].fold_metric for results in (holdout_results, *kfold_results, *reference_results)
    }
    if len(fold_metrics) > 1:
        raise UsageError(
            f"The task's metric is undefined for the test subjects with n={holdout_size} and draws={holdout_count}.",
            remedy="Increase the option `n` or `draws`.",
        )
    holdout_scores = _tabulate_fold_scores(holdout_results)[model_names].dropna()
    kfold_scores = pd.DataFrame([_tabulate_estimates(results)["value"] for results in kfold_results])[model_names]
    draw_scores = {
        f"{counted(holdout_size, 'subject')} held out": holdout_scores,
        f"grouped {fold_count}-fold": kfold_scores,
    }

    explanation = (
        f"Each of {holdout_count} draws tests on {holdout_size} of the {subject_count} subjects and trains on the "
        f"rest. Grouped {fold_count}-fold tests all subjects, and is run with {counted(seed_count, 'seed')}. Metric: "
        f"{metric.label}. Every seed tests the same subjects, so a narrow range over seeds does not make a score "
        "precise: the confidence interval shows how much it could change with other subjects."
    )
    undefined_count = holdout_count - len(holdout_scores)
    if undefined_count:
        explanation += f" Excluded {counted(undefined_count, 'draw')} whose test labels make the score undefined."
    statements = []
    for results in (holdout_results, kfold_results[0], *reference_results):
        statements.extend(results.statements)
    figure = plot_score_distributions(draw_scores, reference_estimates, metric.label)
    table = _summarize_scores(draw_scores, reference_estimates)
    yield Section("Variability of the score", [explanation, figure, table, *statements])

    if len(model_names) > 1:
        sign = 1 if metric.is_error else -1
        draw_losses = {split: sign * scores for split, scores in draw_scores.items()}
        yield _build_ranking_section(draw_losses, sign * reference_scores, reference_protocol)


def _validate_holdout_size(data: Data, holdout_size: int) -> None:
    subjects = data.samples.index["subject"]
    if subjects.notna().all() and subjects.nunique() <= holdout_size:  # the protocol reports unknown subjects
        raise UsageError(
            f"n={holdout_size} leaves no training subjects: the data has {counted(subjects.nunique(), 'subject')}.",
            remedy="Hold out fewer subjects, with split-luck:n=N.",
        )


def _tabulate_estimates(results: Results) -> pd.DataFrame:
    """Return the columns value, low and high of the per-fold metric, for each model except the baseline."""
    (leaderboard,) = results.leaderboards
    rows = [row for row in leaderboard.entries if not row.is_baseline] or leaderboard.entries
    return pd.DataFrame(
        {leaderboard.get_label(row): vars(row.get_estimate(leaderboard.fold_metric)) for row in rows}, dtype=float
    ).T


def _tabulate_fold_scores(results: Results) -> pd.DataFrame:
    (leaderboard,) = results.leaderboards
    return pd.DataFrame({leaderboard.get_label(row): row.fold_scores for row in leaderboard.entries}, dtype=float)


def _summarize_scores(
    draw_scores: Mapping[str, pd.DataFrame], reference_estimates: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    model_names = next(iter(reference_estimates.values())).index
    rows: list[Sequence[object]] = []
    for model in model_names:
        for split, table in draw_scores.items():
            scores = table[model]
            rows.append((model, split, len(scores), scores.mean(), scores.std(), scores.min(), scores.max(), None))
        for split, estimates in reference_estimates.items():
            confidence_interval = format_interval(estimates["low"][model], estimates["high"][model])
            rows.append((model, split, 1, estimates["value"][model], np.nan, np.nan, np.nan, confidence_interval))
    return pd.DataFrame(rows, columns=["Model", "Split", "Draws", "Mean", "SD", "Minimum", "Maximum", "95% interval"])


def _build_ranking_section(
    draw_losses: Mapping[str, pd.DataFrame], reference_losses: pd.Series, reference_protocol: str
) -> Section:
    reference_ranks = reference_losses.round(9).rank(method="min")
    win_rates_by_split = {}
    match_summaries = []
    for split, losses in draw_losses.items():
        ranks = losses.round(9).rank(axis=1, method="min")
        is_first = ranks == 1
        win_rates_by_split[split] = is_first.div(is_first.sum(axis=1), axis=0).mean()
        match_count = (ranks == reference_ranks).all(axis=1).sum()
        match_summaries.append(f"{match_count} of {len(ranks)} draws ({split})")
    win_rates = pd.DataFrame(win_rates_by_split)

    explanation = (
        f"The full ranking equals that of {reference_protocol} in {' and in '.join(match_summaries)}. The table gives "
        "the fraction of draws in which each model ranks first; tied models split a draw equally. The ranking under "
        f"{reference_protocol} is also an estimate: its leaderboard shows which entries differ significantly."
    )
    table = win_rates.add_prefix("First, ")
    table.insert(0, f"Rank, {reference_protocol}", reference_ranks.astype(int))
    figure = plot_win_rates(win_rates)
    return Section("Variability of the ranking", [explanation, table.reset_index(names="Model"), figure])
