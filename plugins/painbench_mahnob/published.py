"""Accuracies from the literature."""

from painbench import Published


def _build_ferdinando_score(task: str, protocol: str, *, accuracy: float, accuracy_with_reduction: float) -> Published:
    return Published(
        task=task,
        protocol=protocol,
        subjects=None,
        inputs="ECG",
        study="Ferdinando et al. 2017 (kNN)",
        metric="accuracy",
        value=accuracy,
        source="doi:10.5220/0006147801120118",
        note=f"{accuracy_with_reduction} with supervised dimensionality reduction; from the abstract",
    )


def _build_libeer_score(task: str, *, accuracy: float) -> Published:
    return Published(
        task=task,
        protocol="subject-holdout",
        subjects=None,
        inputs="EEG",
        study="LibEER (SVM)",
        metric="accuracy",
        value=accuracy,
        source="github.com/XJTU-EEG/LibEER",
        note="one 60/20/20 split of subjects",
    )


PUBLISHED_SCORES = [
    _build_ferdinando_score("arousal-3", "loso", accuracy=0.587, accuracy_with_reduction=0.696),
    _build_ferdinando_score("arousal-3", "10-fold", accuracy=0.597, accuracy_with_reduction=0.661),
    _build_ferdinando_score("valence-3", "10-fold", accuracy=0.558, accuracy_with_reduction=0.641),
    _build_libeer_score("valence:high=6", accuracy=0.7033),
    _build_libeer_score("arousal:high=6", accuracy=0.5441),
]
