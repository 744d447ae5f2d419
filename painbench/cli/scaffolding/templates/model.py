"""A model for painbench."""

from painbench import Context, Model, hookimpl


def build_model(context: Context, *, trees: int = 100) -> object:
    """Return a new estimator for one fold. Keyword-only parameters are options: --model example:trees=500."""
    # Large libraries are imported lazily, so that other commands start fast.
    from sklearn.ensemble import ExtraTreesClassifier

    from painbench.toolkit.estimators import standardized

    classifier = ExtraTreesClassifier(n_estimators=trees, class_weight="balanced", random_state=context.seed)
    return standardized(context, classifier)


@hookimpl
def painbench_models() -> list[Model]:
    return [Model("example", build_model, "Extremely randomized trees.")]
