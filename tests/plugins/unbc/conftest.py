import pytest

from tests.plugins.unbc.sample_archive import write_sequence


@pytest.fixture
def root(tmp_path):
    return tmp_path / "unbc"


@pytest.fixture
def archive(root):
    write_sequence(root, "ll042t1aaaff", [0, 1, 12, 2], vas=7, opr=4)
    write_sequence(root, "ll042t1aaunaff", [0, 0, 1], vas=0, opr=1)
    return root


@pytest.fixture
def load_samples(session, root):
    def load_task_samples(task="pspi", dataset="unbc", **options):
        return session.load(dataset, task=task, data=root, **options).samples

    return load_task_samples
