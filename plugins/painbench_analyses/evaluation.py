"""Helpers for the analyses that fit models."""

from collections.abc import Sequence

import pandas as pd

from painbench import Data, PluginError, Request, Results, Session, UsageError


def get_protocols(request: Request) -> Sequence[str]:
    """Default to `group-kfold`, which is fast and tests on unseen subjects."""
    return request.protocols or ["group-kfold"]


def evaluate_models(
    session: Session, data: Data, protocol: str, models: Sequence[str], features: str | None
) -> Results:
    """Raise if any model fails: a leaderboard can omit a failed entry, but a curve or a comparison cannot."""
    results = session.evaluate(data, protocol, models, features=features)
    if results.failures:
        message = f"The analysis stopped because a model failed: {results.failures[0]}"
        raise PluginError(message, remedy="Choose another --model.")
    if len(results.leaderboards) > 1:
        raise UsageError(
            f"The analysis cannot compare {', '.join(models)}: different caveats apply to them.",
            remedy="Analyze transductive models, and models that use baseline recordings, separately from the others.",
        )
    return results


def get_scores_in_request_order(results: Results) -> pd.DataFrame:
    """Return the scores indexed by model, in the order in which the models were requested.

    The requested names cannot be used as keys, because leaderboards omit options that equal their default.
    """
    return results.scores.set_index("model").reindex(results.details["model"].unique())
