import pandas as pd
import pytest


@pytest.fixture
def download_weights():
    """A function that downloads a network's pretrained weights, or skips the test if the model hub lacks them."""
    timm = pytest.importorskip("timm")
    hub = pytest.importorskip("huggingface_hub")

    def download_or_skip(name):
        try:
            hub.hf_hub_download(timm.get_pretrained_cfg(name).hf_hub_id, "model.safetensors")
        except (hub.errors.LocalEntryNotFoundError, hub.errors.HfHubHTTPError) as error:
            pytest.skip(f"Cannot download {name}: {error}")
        return name

    return download_or_skip


@pytest.fixture
def faces(real_data):
    """The manifest of the London faces, which is also written to faces.csv for `load_faces`."""
    rows = [(path, path.name[:3], path.parent.name) for path in sorted(real_data.glob("london-faces/*/*.jpg"))]
    manifest = pd.DataFrame(rows, columns=["file", "subject", "label"])
    manifest.to_csv("faces.csv", index=False)
    return manifest


def load_faces(session):
    return session.load("manifest:classes=neutral+smiling", data="faces.csv")
