"""Accuracies reported in the dataset's paper."""

from painbench import Published


def _build_result(model: str, accuracy: float, alternative_accuracy: float | None = None) -> Published:
    return Published(
        task="four-level",
        protocol="no split by infant described",
        subjects=120,
        inputs="images",
        study=f"IFEPI paper: {model}",
        metric="accuracy",
        value=accuracy,
        source="PeerJ Computer Science",
        note=f"the paper also reports {alternative_accuracy}" if alternative_accuracy else "",
    )


PUBLISHED = [
    _build_result("logistic regression", 0.5616),
    _build_result("SVM", 0.4806),
    _build_result("k-nearest neighbours", 0.7921),
    _build_result("random forest", 0.8443, alternative_accuracy=0.7921),
    _build_result("LeNet", 0.8487),
    _build_result("AlexNet", 0.9073),
    _build_result("VGG-16", 0.9487),
    _build_result("InceptionV3", 0.8491),
    _build_result("DenseNet121", 0.9393),
    _build_result("DenseNet201", 0.9495, alternative_accuracy=0.9595),
    _build_result("EfficientNetB0", 0.8661),
    _build_result("EfficientNetB7", 0.9461),
]
