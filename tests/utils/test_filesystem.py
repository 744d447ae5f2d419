from pathlib import Path

import pytest

from painbench._utils.filesystem import write_bytes


def test_interrupted_write_leaves_the_previous_content_and_no_other_file(monkeypatch):
    def write_partially(path, content):
        path.write_text("partial")
        raise KeyboardInterrupt

    path = Path("record.json")
    path.write_text("previous")
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(KeyboardInterrupt):
        write_bytes(path, b"new")
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"record.json": "previous"}
