"""Write a synthetic export of the feature table: noise with injected effects, the label leak and invalid cells."""

from pathlib import Path

import numpy as np
import pandas as pd

from painbench_biovid.constants import (
    NON_RESPONDERS,
    TABLE_CHANNELS,
    TABLE_LABELS,
    TABLE_NAME,
    TABLE_START_COLUMN,
    TABLE_SUBJECT_COUNT,
    TRIALS_PER_LEVEL,
)
from painbench_biovid.synthetic import DEFAULT_SUBJECT_COUNT, create_rng, generate_subject_names

_ECG_FEATURES = ["meanRR", "rmssd", "slopeRR"]
_WAVEFORM_FEATURES = """
    A-PEAK A-P2P A-RMS A-MAV A-MLocMaxV A-MINLocMinV A-MAVFD A-MAVSD A-MAVFDN A-MAVSDN F-zc F-fmode F-fmean F-fmed F-bw
    F-cf S-median S-freqpond S-area S-areapond S-me S-sd E-Aprox E-Sample E-Fuzzy E-Shannon E-Spectral L-ldf L-pldf
    V-var V-std V-range V-intrange Sim-cohe_F_median Sim-cohe_mean Sim-cohe_pond_mean Sim-cohe_areapond Sim-corr
    Sim-MutInfo
    """.split()
_FEATURE_COLUMNS = pd.Index(
    [
        f"CH{code}_{feature}"
        for code, channel in TABLE_CHANNELS.items()
        for feature in (_ECG_FEATURES if channel == "ecg" else _WAVEFORM_FEATURES)
    ]
)


def write_table(directory: Path, *, subject_count: int | None, full: bool) -> None:
    default_count = TABLE_SUBJECT_COUNT if full else DEFAULT_SUBJECT_COUNT
    subjects = sorted(generate_subject_names(subject_count or default_count))
    table = pd.concat(map(_simulate_subject_rows, subjects))
    table_directory = directory / "PartB_PLOS_ONE_2015_biofeatures"
    table_directory.mkdir()
    table.to_csv(table_directory / f"{TABLE_NAME}.csv", index=False)


def _simulate_subject_rows(subject: str) -> pd.DataFrame:
    rng = create_rng(subject, "table")
    levels = rng.permutation(np.repeat(range(len(TABLE_LABELS)), TRIALS_PER_LEVEL))
    sensitivity = rng.uniform(0.8, 1.6) * (0.25 if subject in NON_RESPONDERS else 1)
    intensities = sensitivity * (levels / 4) ** 1.4
    values = rng.standard_normal((len(levels), len(_FEATURE_COLUMNS)))
    values[:, _FEATURE_COLUMNS.str.contains("_[AV]-")] += 1.5 * rng.normal(intensities, 0.45)[:, None]
    values[:, _FEATURE_COLUMNS.str.contains("_Sim-")] += np.where(levels == 0, 0.5, 0)[:, None]
    z_scores = (values - values.mean(axis=0)) / values.std(axis=0)
    features = pd.DataFrame(z_scores, columns=_FEATURE_COLUMNS).round(4)
    invalid_row = rng.randint(len(levels))
    features.loc[invalid_row, ["CH24_L-pldf", "CH26_L-pldf", "CH26_S-areapond"]] = np.nan, np.inf, 1e15
    metadata = {
        "Filename": f"2012{subject[:4]}-{subject[4:]}",
        "Label": np.take(TABLE_LABELS, levels),
        TABLE_START_COLUMN: 14 * np.arange(len(levels)),
    }
    return pd.concat([pd.DataFrame(metadata), features], axis=1)
