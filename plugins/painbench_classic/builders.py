"""The builder of each classic model: its options, its estimator, and the grid that `tune=true` searches."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from annotated_types import Gt, Interval

from painbench import Context

PositiveFloat = Annotated[float, Gt(0)]
PositiveInt = Annotated[int, Interval(ge=1, le=100_000)]
Fraction = Annotated[float, Interval(ge=0, le=1)]
StoppingRule = Literal["first-peak", "best"] | PositiveInt

_C_FACTORS = (1, 0.001, 0.01, 0.1, 10)


def build_dummy(context: Context) -> Any:
    from painbench_classic.baseline import ConstantPredictor

    return ConstantPredictor(context.task)


def build_logistic_regression(context: Context, *, c: PositiveFloat = 1.0, tune: bool = False) -> Any:
    from sklearn.linear_model import LogisticRegression

    estimator = LogisticRegression(alpha=1 / c, class_weight="balanced", max_iter=1000)
    grid = {"alpha": [1 / candidate for candidate in _scale_by_factors(c, _C_FACTORS)]}
    return _build_pipeline(context, estimator, grid, tune=tune)


def build_ridge(context: Context, *, c: PositiveFloat = 1.0, tune: bool = False) -> Any:
    from sklearn.linear_model import Ridge

    grid = {"alpha": _scale_by_factors(1 / c, (1, 10, 100, 1000, 10_000, 0.1))}
    return _build_pipeline(context, Ridge(alpha=1 / c), grid, tune=tune)


def build_lda(context: Context, *, shrinkage: Fraction = 0.0, tune: bool = False) -> Any:
    from painbench_classic.balanced import EqualPriorsLDA

    estimator = EqualPriorsLDA(solver="lsqr", shrinkage=shrinkage) if shrinkage or tune else EqualPriorsLDA()
    grid = {"shrinkage": [shrinkage, 0.01, 0.1, 0.5, 0.9]}
    return _build_pipeline(context, estimator, grid, tune=tune)


def build_naive_bayes(context: Context, *, smoothing: PositiveFloat = 1e-9, tune: bool = False) -> Any:
    from painbench_classic.balanced import EqualPriorsNB

    grid = {"var_smoothing": [smoothing, 0.01, 0.1, 1]}
    return _build_pipeline(context, EqualPriorsNB(var_smoothing=smoothing), grid, tune=tune)


def build_linear_svm(context: Context, *, c: PositiveFloat = 1.0, tune: bool = False) -> Any:
    from sklearn.svm import LinearSVR

    if context.task.classes:
        estimator = _build_linear_svc(context, c)
    else:
        estimator = LinearSVR(C=c, loss="squared_epsilon_insensitive", random_state=context.seed)
    grid = {"C": _scale_by_factors(c, _C_FACTORS)}
    return _build_pipeline(context, estimator, grid, tune=tune)


def build_ufs_svm(
    context: Context, *, stop: StoppingRule = "first-peak", limit: PositiveInt = 20, c: PositiveFloat = 1.0
) -> Any:
    from painbench_classic.feature_selection import FeatureSelectionClassifier

    classifier = _build_linear_svc(context, c)
    return FeatureSelectionClassifier(context, classifier, method="univariate", stop=stop, max_features=limit)


def build_sfs_svm(
    context: Context, *, stop: StoppingRule = "first-peak", limit: PositiveInt = 20, c: PositiveFloat = 1.0
) -> Any:
    from painbench_classic.feature_selection import FeatureSelectionClassifier

    classifier = _build_linear_svc(context, c)
    return FeatureSelectionClassifier(context, classifier, method="forward", stop=stop, max_features=limit)


def build_rbf_svm(
    context: Context, *, c: PositiveFloat = 1.0, gamma: PositiveFloat | None = None, tune: bool = False
) -> Any:
    from sklearn.svm import SVC, SVR

    initial_gamma = gamma or "scale"
    if context.task.classes:
        estimator = SVC(C=c, gamma=initial_gamma, class_weight="balanced")
    else:
        estimator = SVR(C=c, gamma=initial_gamma)
    feature_count = len(context.columns) or 1000
    numeric_gamma = gamma or 1 / feature_count
    grid: dict[str, Sequence[object]] = {
        "C": _scale_by_factors(c, (1, 0.1, 10)),
        "gamma": [initial_gamma, *_scale_by_factors(numeric_gamma, (0.2, 5))],
    }
    return _build_pipeline(context, estimator, grid, tune=tune)


def build_knn(context: Context, *, k: PositiveInt = 5, tune: bool = False) -> Any:
    from sklearn.neighbors import KNeighborsRegressor

    from painbench_classic.balanced import BalancedKNN

    if tune and context.groups.any():
        max_neighbors = min(len(train_rows) for train_rows, _ in context.inner_folds())
    else:
        max_neighbors = len(context.groups)
    neighbor_counts = [min(k * factor, max_neighbors) for factor in (1, 3, 9, 27)]
    estimator_class = BalancedKNN if context.task.classes else KNeighborsRegressor
    estimator = estimator_class(n_neighbors=neighbor_counts[0])
    return _build_pipeline(context, estimator, {"n_neighbors": neighbor_counts}, tune=tune)


def build_random_forest(
    context: Context, *, trees: PositiveInt = 100, leaf: PositiveInt = 1, tune: bool = False
) -> Any:
    from sklearn.ensemble import RandomForestRegressor

    from painbench_classic.balanced_trees import BalancedForest

    estimator_class = BalancedForest if context.task.classes else RandomForestRegressor
    estimator = estimator_class(
        n_estimators=trees, min_samples_leaf=leaf, max_features="sqrt", random_state=context.seed
    )
    grid = {"min_samples_leaf": [leaf, 5 * leaf, 25 * leaf]}
    return _build_pipeline(context, estimator, grid, tune=tune)


def build_gradient_boosting(
    context: Context, *, trees: PositiveInt = 100, rate: PositiveFloat = 0.1, tune: bool = False
) -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor

    from painbench_classic.balanced_trees import BalancedBoosting

    if context.task.classes:
        estimator = BalancedBoosting(max_iter=trees, learning_rate=rate, random_state=context.seed)
    else:
        # Early stopping would validate on random rows, and therefore on subjects that are in the training set.
        estimator = HistGradientBoostingRegressor(
            max_iter=trees, learning_rate=rate, early_stopping=False, random_state=context.seed
        )
    grid: dict[str, Sequence[object]] = {"learning_rate": _scale_by_factors(rate, (1, 0.3)), "max_leaf_nodes": [31, 7]}
    return _build_pipeline(context, estimator, grid, tune=tune)


def _build_linear_svc(context: Context, c: float) -> Any:
    from sklearn.svm import LinearSVC

    return LinearSVC(C=c, class_weight="balanced", random_state=context.seed)


def _scale_by_factors(value: float, factors: Sequence[float]) -> list[float]:
    return [value * factor for factor in factors]


def _build_pipeline(context: Context, estimator: Any, grid: Mapping[str, Sequence[object]], *, tune: bool) -> Any:
    from painbench.toolkit.estimators import standardized, tuned

    return tuned(context, estimator, grid) if tune else standardized(context, estimator)
