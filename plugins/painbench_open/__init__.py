"""Openly licensed datasets, downloaded on first use."""

from functools import partial
from typing import TYPE_CHECKING

from painbench import Dataset, Task, hookimpl
from painbench_open.download import Repository, download_files

if TYPE_CHECKING:
    from painbench import Samples, Source

SHOCK_SCR = Repository(
    dataset="shock-scr",
    name="GNilsonne/Data-and-analysis-code-Oxazepam-and-emotion",
    commit="af10b1ed55a5f53169c4160815caa986bc45f8b5",
)
STRESS_PREDICT = Repository(
    dataset="stress-predict",
    name="italha-d/Stress-Predict-Dataset",
    commit="f49d2eae603f90c3f0140fbbbae7c0480d651023",
)


def _load_shock_scr(source: Source) -> Samples:
    from painbench_open.shock_scr import load_samples

    return load_samples(source)


def _load_stress_predict(source: Source) -> Samples:
    from painbench_open.stress_predict import load_samples

    return load_samples(source)


@hookimpl
def painbench_datasets() -> list[Dataset]:
    return [
        Dataset(
            "shock-scr",
            [Task("low-vs-high", _load_shock_scr, "Classify weak versus strong electric shocks by the response.")],
            "Skin-conductance responses of 67 subjects to electric shocks: one value per trial.",
            title="Shock SCR",
            citation="Nilsonne et al. 2015, doi:10.6084/m9.figshare.1558201 (CC0).",
            access=f"It is the file SCR.csv of {SHOCK_SCR}.",
            notes=["Some subjects had taken oxazepam."],
            lineup=[(None, model) for model in ("logistic", "naive-bayes", "rbf-svm", "knn")],
            download=partial(download_files, SHOCK_SCR),
        ),
        Dataset(
            "stress-predict",
            [Task("rest-vs-stress", _load_stress_predict, "Classify rest versus stress in windows of 30 s.")],
            "Wrist skin conductance, heart rate and temperature of 34 subjects at rest and under stress.",
            title="Stress-Predict",
            citation="Iqbal et al. 2022, doi:10.3390/s22218135 (MIT licence).",
            access=f"It is the directories Raw_data and Processed_data of {STRESS_PREDICT}.",
            notes=[
                "The labels are stress, not pain. The dataset is included because its signals are real and open.",
                "All subjects did the tasks in the same order, so any drift over time correlates with the label.",
            ],
            lineup=[("statistical", model) for model in ("logistic", "lda", "random-forest")],
            download=partial(download_files, STRESS_PREDICT),
        ),
    ]
