"""An exported feature table keeps its synthetic flag and its caveats."""

import pytest

from painbench import DataError
from tests import sample_data

EXPORTED_DATASET = "table:subject=subject,label=label"


@pytest.fixture
def features(session):
    return session.featurize(session.load("biovid", synthetic=True), normalize="subject")


@pytest.mark.parametrize("transform", [lambda frame: frame, lambda frame: frame.iloc[:200, :9].copy()])
def test_dataframe_preserves_metadata(session, features, transform):
    data = session.load(EXPORTED_DATASET, data=transform(features))
    results = session.run(data, "group-kfold:folds=2", "dummy", normalize="subject")
    (leaderboard,) = results.as_json()["boards"]
    assert leaderboard["synthetic"]
    assert leaderboard["page"].startswith("leaderboards/synthetic/")
    (caveat,) = leaderboard["caveats"]
    assert caveat.startswith("Features were z-scored with")


def test_parquet_file_written_by_pandas_preserves_metadata(session, features):
    features.to_parquet("saved.parquet")
    assert session.load(EXPORTED_DATASET, data="saved.parquet").synthetic


@pytest.mark.parametrize("path", ["export/features.csv", "export"])
def test_exported_file_preserves_metadata_until_overwritten_with_real_data(cli, session, path):
    cli("features --dataset biovid --synthetic --normalize subject --to export/features.csv")
    data = session.load(EXPORTED_DATASET, data=path)
    assert data.synthetic is True
    assert len(data.samples.caveats) == 1

    cli("features --to export/features.csv --dataset", sample_data.TABLE, "--data", sample_data.save_table())
    data = session.load(EXPORTED_DATASET, data=path)
    assert data.synthetic is False
    assert len(data.samples.caveats) == 0


def test_corrupt_sidecar_raises_data_error(session):
    sample_data.save_table().with_name("table.csv.painbench.json").write_text("{")
    with pytest.raises(DataError, match="stores the synthetic flag and the caveats"):
        session.load(sample_data.TABLE, data="table.csv")
