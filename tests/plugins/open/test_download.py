import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

URL_PATHS = {
    "shock-scr": "GNilsonne/Data-and-analysis-code-Oxazepam-and-emotion/af10b1ed55a5f53169c4160815caa986bc45f8b5",
    "stress-predict": "italha-d/Stress-Predict-Dataset/f49d2eae603f90c3f0140fbbbae7c0480d651023",
}
RUN_COMMAND = "run --json --protocol group-kfold --model dummy --dataset"


@pytest.fixture
def mirror_directory(tmp_path, monkeypatch, empty_cache):
    directory = tmp_path / "mirror"
    directory.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PAINBENCH_MIRROR", f"http://127.0.0.1:{server.server_port}")
        yield directory
        server.shutdown()


@pytest.mark.parametrize("dataset", URL_PATHS)
@pytest.mark.slow
def test_download_is_cached_and_matches_local_copy(cli, mirror_directory, real_data, dataset):
    shutil.copytree(real_data / dataset, mirror_directory / URL_PATHS[dataset])
    downloaded = cli(RUN_COMMAND, dataset)
    shutil.rmtree(mirror_directory / URL_PATHS[dataset])
    local = cli(RUN_COMMAND, dataset, "--data", real_data / dataset)
    assert downloaded.boards[0]["id"] == cli(RUN_COMMAND, dataset).boards[0]["id"] == local.boards[0]["id"]


def test_download_with_wrong_checksum_is_rejected_and_deleted(cli, mirror_directory, empty_cache):
    (mirror_directory / URL_PATHS["shock-scr"]).mkdir(parents=True)
    (mirror_directory / URL_PATHS["shock-scr"] / "SCR.csv").write_text(
        "Subject,Condition,Stimulus,SCR\n1,Self,High,1\n"
    )
    assert "SHA256" in cli(RUN_COMMAND, "shock-scr", status=2).err
    assert not list(empty_cache.rglob("SCR.csv"))


def test_offline_error_explains_manual_download(cli, empty_cache):
    message = cli(RUN_COMMAND, "stress-predict", status=2).err
    for expected in ("Cannot download", "github.com/italha-d", "--data", "data/stress-predict"):
        assert expected in message


def test_corrupt_signal_file_is_reported(cli, real_data, tmp_path):
    data_directory = shutil.copytree(real_data / "stress-predict", tmp_path / "copy", copy_function=shutil.copyfile)
    (data_directory / "Raw_data/S05/HR.csv").write_text("1644227584\n1\n70\ninvalid\n")
    assert "S05/HR.csv" in cli(RUN_COMMAND, "stress-predict", "--data", data_directory, status=2).err
    assert cli(RUN_COMMAND, "stress-predict", "--data", data_directory, "--skip-unreadable").boards[0]["subjects"] == 33
