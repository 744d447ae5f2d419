import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from painbench_deep import embedding


@pytest.mark.parametrize(("device", "expected_concurrency"), [("mps", 1), ("cpu", 4)])
def test_inference_is_serialized_only_on_mps(monkeypatch, device, expected_concurrency):
    active_calls = []
    concurrency_samples = []

    def record_concurrency(*_):
        active_calls.append(None)
        time.sleep(0.2)
        concurrency_samples.append(len(active_calls))
        active_calls.pop()
        return np.zeros((1, 1))

    def embed_image(_):
        embedding.embed_images([0], name="name", size=8, weights=None, batch_size=2, device=device, precision="float32")

    monkeypatch.setattr(embedding, "infer", record_concurrency)
    monkeypatch.setattr(embedding, "_load_frozen_network", lambda *_: (None, None))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(embed_image, range(4)))
    assert max(concurrency_samples) == expected_concurrency
