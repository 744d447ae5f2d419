"""The analysis `selection`: which features are selected, how stably, and how many are needed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import pandas as pd

from painbench import Data, Model, Request, Section, Session, UsageError, counted, format_interval
from painbench_analyses.evaluation import get_protocols
from painbench_analyses.selection_figures import plot_task, plot_task_overview
from painbench_analyses.selection_search import FeatureSearch, run_feature_search

DEFAULT_MODELS = ("ufs-svm", "sfs-svm")
CAMPBELL_TASKS = ("bl1-vs-pa1", "bl1-vs-pa4", "three-level", "five-level")  # Campbell, Phinyomark and Scheme 2019
EXPLANATION = (
    "A model adds features one at a time, and stops at the first peak or at the maximum of its score. If the inner "
    "folds decide where to stop, no test sample affects the decision, and the score can be reported. If the test "
    "scores decide, as in many papers, the score is optimistically biased, and its interval does not correct for that.",
    "Stability is the index of Nogueira, Sechidis and Brown: 1 if every fold selects the same features, and about 0 "
    "for random selection. Folds share training data, so independent samples would agree less, especially under loso. "
    "Near-duplicate features are interchangeable, which lowers the index although the information is the same.",
)


def build_sections(
    session: Session, request: Request, *, task_names: Sequence[str], max_features: int, max_plotted_features: int
) -> Iterator[Section]:
    models = list(dict.fromkeys(request.models or DEFAULT_MODELS))
    _validate_models(session, models)
    task_data = _load_tasks(session, request, task_names)
    run_search = partial(run_feature_search, session, features=request.features, max_features=max_features)
    yield Section("Interpretation", EXPLANATION)
    for protocol in get_protocols(request):
        searches_by_task = {}
        for data in task_data:
            searches_by_task[data.task.text] = [run_search(data, protocol=protocol, model=model) for model in models]
        if len(searches_by_task) > 1:
            yield _build_overview_section(searches_by_task, protocol)
        for task, searches in searches_by_task.items():
            yield _build_task_section(f"{task} under {protocol}", searches, max_plotted_features)


def _validate_models(session: Session, models: Sequence[str]) -> None:
    for model in models:
        if re.search(r"[:,]\s*(stop|limit)\s*=", model):
            raise UsageError(
                f"Cannot analyze --model {model}: this analysis sets the options `stop` and `limit` itself.",
                remedy="Remove both from --model. To change the maximum feature count, use selection:limit=N.",
            )
    for model in models:
        option_names = session.get_component(Model, model).options.values.keys()
        if not option_names >= {"stop", "limit"}:
            message = f"--model {model} does not select features: it lacks the options `stop` and `limit`."
            raise UsageError(message, remedy=f"Use {' or '.join(DEFAULT_MODELS)}, or omit --model.")


def _load_tasks(session: Session, request: Request, task_names: Sequence[str]) -> list[Data]:
    """Load the requested tasks. Default to CAMPBELL_TASKS if the dataset has them, and else to its first task."""
    if task_names and request.task:
        message = f"Both --task {request.task} and selection:tasks={'+'.join(task_names)} were given."
        raise UsageError(message, remedy="Remove one of them.")
    if not task_names:
        data = request.load(session)
        available_tasks = {task.name for task in data.dataset.spec.tasks}
        if request.task or not available_tasks.issuperset(CAMPBELL_TASKS):
            return [data]
    return [request.load(session, task) for task in dict.fromkeys(task_names or CAMPBELL_TASKS)]


def _build_overview_section(searches_by_task: Mapping[str, Sequence[FeatureSearch]], protocol: str) -> Section:
    explanation = (
        "Every stopping point in this figure was decided on the inner folds. Each task's section describes its split."
    )
    return Section(f"All tasks under {protocol}", [explanation, plot_task_overview(searches_by_task, protocol)])


def _build_task_section(title: str, searches: Sequence[FeatureSearch], max_plotted_features: int) -> Section:
    frequencies = pd.DataFrame(
        {search.model: search.inner_fold_results["first-peak"].selection_frequencies for search in searches}
    )
    frequencies = frequencies.fillna(0).sort_index()
    max_frequencies = frequencies.max(axis=1).sort_values(ascending=False, kind="stable")
    frequencies = frequencies.loc[max_frequencies.index]

    first_search = searches[0]
    max_features = len(first_search.curve)
    candidates = counted(first_search.candidate_count, "feature")
    if first_search.featurizer:
        candidates += f" from {first_search.featurizer}"
    return Section(
        title,
        [
            first_search.split_description,
            f"Up to {max_features} of {candidates} were selected. To reproduce these scores on a leaderboard, set the "
            f"model option limit={max_features}. The chance level is {first_search.chance_level:.3f}.",
            pd.DataFrame([row for search in searches for row in _build_result_rows(search)]),
            plot_task(title, searches, frequencies[:max_plotted_features]),
            "The fraction of folds that selected each feature, stopping at the first peak on the inner folds. "
            "Features that no fold selected are omitted.",
            frequencies.rename_axis("Feature").reset_index(),
        ],
    )


def _build_result_rows(search: FeatureSearch) -> Iterator[dict[str, object]]:
    results_by_criterion = {"inner folds": search.inner_fold_results, "test scores: optimistic": search.oracle_results}
    for criterion, results_by_rule in results_by_criterion.items():
        for rule, result in results_by_rule.items():
            yield {
                "Model": search.model,
                "Stop": rule,
                "Decided on": criterion,
                "Balanced accuracy": result.score,
                "95% interval": format_interval(result.low, result.high),
                "Mean features": result.mean_feature_count,
                "Stability": result.compute_stability(search.candidate_count),
            }
