"""Scores from the literature."""

from painbench import Published
from painbench_unbc.constants import SUBJECT_COUNT


def _build_lucey_result(inputs: str, auc: float) -> Published:
    return Published(
        task="frame:threshold=1",
        protocol="loso",
        subjects=SUBJECT_COUNT,
        inputs=inputs,
        study="Lucey et al. 2012",
        metric="auc",
        value=auc,
        source="doi:10.1016/j.imavis.2011.12.003",
    )


PUBLISHED = [
    _build_lucey_result("landmarks", auc=0.769),
    _build_lucey_result("appearance", auc=0.809),
    _build_lucey_result("landmarks, appearance", auc=0.839),
    Published(
        task="six-level",
        protocol="loso",
        subjects=SUBJECT_COUNT,
        inputs="images",
        study="Wang et al. 2017",
        metric="mae",
        value=0.389,
        source="doi:10.1109/icip.2017.8296449",
        note="mean over subjects",
    ),
    Published(
        task="vas",
        protocol="group-kfold",
        subjects=SUBJECT_COUNT,
        inputs="landmarks, personal features",
        study="Liu et al. 2017 (DeepFaceLIFT)",
        metric="mae",
        value=2.18,
        source="PMLR 66:1-16",
        note="ICC 0.35; a constant prediction has MAE 2.44",
    ),
    Published(
        task="vas",
        protocol="group-kfold",
        subjects=SUBJECT_COUNT,
        inputs="images",
        study="Xu et al. 2020",
        metric="mae",
        value=1.95,
        source="PMLR 116:141-154",
        note="ICC 0.43",
    ),
]
