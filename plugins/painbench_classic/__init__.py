"""The classic models. Each fits its imputation and scaling on the training set, and weights all classes equally."""

from typing import Final

from painbench import Model, hookimpl
from painbench_classic import builders

ALL_TASK_KINDS: Final = ("classes", "regression")


@hookimpl
def painbench_models() -> list[Model]:
    return [
        Model(
            "dummy",
            builders.build_dummy,
            "The baseline: predicts the task's most frequent class, or its median label.",
            accepts=(),
            tasks=ALL_TASK_KINDS,
            baseline=True,
        ),
        Model(
            "logistic",
            builders.build_logistic_regression,
            "Logistic regression; ridge replaces it on regression tasks.",
            counterpart="ridge",
        ),
        Model(
            "ridge",
            builders.build_ridge,
            "Ridge regression; logistic replaces it on classification tasks.",
            tasks=("regression",),
            counterpart="logistic",
        ),
        Model("lda", builders.build_lda, "Linear discriminant analysis."),
        Model("naive-bayes", builders.build_naive_bayes, "Gaussian naive Bayes."),
        Model("linear-svm", builders.build_linear_svm, "A linear support vector machine.", tasks=ALL_TASK_KINDS),
        Model("ufs-svm", builders.build_ufs_svm, "A linear SVM on the features with the highest ANOVA F."),
        Model("sfs-svm", builders.build_sfs_svm, "A linear SVM after forward feature selection with naive Bayes."),
        Model(
            "rbf-svm",
            builders.build_rbf_svm,
            "A support vector machine with a Gaussian kernel.",
            tasks=ALL_TASK_KINDS,
            max_default_samples=25_000,
        ),
        Model("knn", builders.build_knn, "Nearest neighbours.", tasks=ALL_TASK_KINDS),
        Model("random-forest", builders.build_random_forest, "A random forest.", tasks=ALL_TASK_KINDS),
        Model(
            "gradient-boosting",
            builders.build_gradient_boosting,
            "Histogram-based gradient-boosted trees.",
            tasks=ALL_TASK_KINDS,
        ),
    ]
