"""A frozen pretrained network as a featurizer."""

from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from threading import Lock

import torch
from torch import Tensor, nn

from painbench import Array, Images, Table
from painbench.toolkit.hardware import Hardware
from painbench.toolkit.images import decode
from painbench.toolkit.tensors import Scaler
from painbench.toolkit.training import infer, limit_threads, move_to_device
from painbench_deep.vision import build_timm_network

_LOAD_LOCK = Lock()
_MPS_LOCK = Lock()  # the MPS command queue aborts the process if several threads use it concurrently


def embed_images(
    images: Images, *, name: str, size: int, weights: Path | None, batch_size: int, device: str, precision: str
) -> Table:
    hardware = Hardware(device, precision)
    device_lock = _MPS_LOCK if device == "mps" else nullcontext()
    # The harness parallelizes over batches. With one torch thread each, results do not depend on the thread count.
    with limit_threads(1), device_lock:
        with _LOAD_LOCK:
            weights_ctime = weights.stat().st_ctime_ns if weights else None
            network, scaler = _load_frozen_network(name, size, hardware, weights, weights_ctime)

        def embed_batch(rows: Array) -> Tensor:
            pixels = decode(images.take(rows), size)
            batch_embeddings: Tensor = network(scaler(pixels))
            return batch_embeddings

        embeddings = infer(embed_batch, len(images), batch_size, hardware)
    return Table(embeddings, [f"embedding_{index}" for index in range(embeddings.shape[1])])


@lru_cache(maxsize=1)
def _load_frozen_network(
    name: str, size: int, hardware: Hardware, weights: Path | None, _weights_ctime: int | None
) -> tuple[nn.Module, Scaler]:
    """Return the network and the input scaling that it was trained with. `_weights_ctime` is only a cache key."""
    network = build_timm_network(name, size=size, output_count=0, pretrained=True, weights=weights)
    config: dict[str, tuple[float, ...]] = vars(network)["pretrained_cfg"]
    mean = 255 * torch.tensor(config["mean"], device=hardware.device)
    std = 255 * torch.tensor(config["std"], device=hardware.device)
    return move_to_device(network, hardware).eval(), Scaler(mean, std)
