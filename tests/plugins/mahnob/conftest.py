import pytest

from tests.plugins.mahnob.sample_data import DatasetBuilder, make_bdf


@pytest.fixture(scope="session")
def default_bdf():
    return make_bdf()


@pytest.fixture
def builder(tmp_path, default_bdf, session):
    return DatasetBuilder(tmp_path / "mahnob", default_bdf, session)
