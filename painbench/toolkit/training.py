"""A training loop for any PyTorch module and loss function."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from painbench._utils.errors import UsageError
from painbench._utils.types import Array
from painbench.toolkit.hardware import Hardware

Loss = Callable[[Array], Tensor | Mapping[str, Tensor]]
"""A function from a batch's sample indices to its mean loss, or to named mean metrics that include ``"loss"``."""

CPU = Hardware()


@dataclass(frozen=True)
class Schedule:
    """The hyperparameters of a training run.

    Attributes
    ----------
    epochs : int, default 30
        The maximum number of epochs.
    batch : int, default 64
        The batch size.
    rate : float, default 0.001
        The learning rate.
    decay : float, default 0.01
        The weight decay.
    patience : int, default 5
        The number of consecutive epochs without a lower validation loss after which training stops.
    """

    epochs: int = 30
    batch: int = 64
    rate: float = 1e-3
    decay: float = 0.01
    patience: int = 5


@dataclass(frozen=True)
class History:
    """The learning curves of a training run.

    Attributes
    ----------
    training : list of dict
        For each epoch, the mean of each metric over the training batches.
    validation : list of dict
        For each epoch, the mean of each metric on the validation set. Empty if there was no validation set.
    kept : int
        The epoch whose weights the network has, counted from 1.
    """

    training: list[dict[str, float]]
    validation: list[dict[str, float]]
    kept: int


def train(
    network: nn.Module,
    loss: Loss,
    fit: Array,
    validate: Array | None,
    schedule: Schedule,
    hardware: Hardware = CPU,
    *,
    freeze_statistics: bool = False,
) -> History:
    """Train a network in place with AdamW and early stopping.

    On return, the network is on the device, in evaluation mode, with the weights of its best validation epoch.

    Parameters
    ----------
    network : torch.nn.Module
        The network to train.
    loss : callable
        Maps a batch's sample indices to its mean loss, or to named mean metrics that include ``"loss"``.
    fit : ndarray of int
        The indices of the training samples.
    validate : ndarray of int or None
        The indices of the validation samples. If ``None``, every epoch runs and the final weights are kept.
    schedule : Schedule
        The hyperparameters.
    hardware : Hardware, optional
        The device and precision. The default is float32 on the CPU.
    freeze_statistics : bool, default False
        Whether to keep the running statistics of batch normalization layers fixed.

    Returns
    -------
    History
        The learning curves and the selected epoch.

    Raises
    ------
    UsageError
        If the loss is not finite, or training runs out of memory.
    """
    training_curve = []
    validation_curve = []
    best_epoch = schedule.epochs
    best_loss = math.inf
    best_state = None
    with explain_memory_errors(schedule.batch):
        network_parameters = move_to_device(network, hardware).parameters()
        trainable_parameters = [parameter for parameter in network_parameters if parameter.requires_grad]
        optimizer = torch.optim.AdamW(trainable_parameters, lr=schedule.rate, weight_decay=schedule.decay, fused=True)
        for epoch in range(1, schedule.epochs + 1):
            network.train()
            if freeze_statistics:
                _freeze_batch_norm(network)
            shuffled_indices = fit[torch.randperm(len(fit)).numpy()]
            training_metrics = _run_epoch(loss, shuffled_indices, schedule.batch, hardware, optimizer=optimizer)
            _check_loss_is_finite(training_metrics["loss"], epoch, schedule)
            training_curve.append(training_metrics)
            if validate is None:
                continue
            validation_metrics = measure(network, loss, validate, schedule.batch, hardware)
            _check_loss_is_finite(validation_metrics["loss"], epoch, schedule)
            validation_curve.append(validation_metrics)
            if validation_metrics["loss"] < best_loss:
                best_epoch = epoch
                best_loss = validation_metrics["loss"]
                best_state = {name: value.to("cpu", copy=True) for name, value in network.state_dict().items()}
            elif epoch - best_epoch >= schedule.patience:
                break
    if best_state:
        network.load_state_dict(best_state)
    network.eval()
    return History(training=training_curve, validation=validation_curve, kept=best_epoch)


def measure(network: nn.Module, loss: Loss, rows: Array, batch: int, hardware: Hardware = CPU) -> dict[str, float]:
    """Compute the mean loss and metrics of a network, which is put in evaluation mode.

    Parameters
    ----------
    network : torch.nn.Module
        The network, already on the device.
    loss : callable
        Maps a batch's sample indices to its mean loss, or to named mean metrics that include ``"loss"``.
    rows : ndarray of int
        The indices of the samples.
    batch : int
        The batch size.
    hardware : Hardware, optional
        The device and precision. The default is float32 on the CPU.

    Returns
    -------
    dict of str to float
        The mean of each metric over the samples.

    Raises
    ------
    UsageError
        If evaluation runs out of memory.
    """
    network.eval()
    with torch.no_grad(), explain_memory_errors(batch):
        return _run_epoch(loss, rows, batch, hardware, optimizer=None)


def infer(forward: Callable[[Array], Tensor], count: int, batch: int, hardware: Hardware = CPU) -> Array:
    """Run a forward pass over all samples, in batches and without gradients.

    Parameters
    ----------
    forward : callable
        Maps a batch's sample indices to a tensor with one row per sample.
    count : int
        The number of samples. ``forward`` receives the indices 0 to ``count - 1``.
    batch : int
        The batch size.
    hardware : Hardware, optional
        The device and precision. The default is float32 on the CPU.

    Returns
    -------
    ndarray
        The concatenated outputs, as float32.

    Raises
    ------
    UsageError
        If inference runs out of memory.
    """
    batches = _split_into_batches(np.arange(count), batch)
    with torch.no_grad(), explain_memory_errors(batch), _create_autocast(hardware):
        return np.concatenate([forward(batch_indices).float().cpu().numpy() for batch_indices in batches])


def move_to_device(network: nn.Module, hardware: Hardware) -> nn.Module:
    """Move a network to a device, and convert its 2-D convolution weights to the channels-last memory format.

    Parameters
    ----------
    network : torch.nn.Module
        The network, which is modified in place.
    hardware : Hardware
        Specifies the device.

    Returns
    -------
    torch.nn.Module
        The same network.
    """
    return nn.utils.convert_conv2d_weight_memory_format(network.to(hardware.device), torch.channels_last)


@contextmanager
def seeded(seed: int, threads: int = 1) -> Iterator[None]:
    """Make PyTorch deterministic within a ``with`` block, and restore its CPU random state afterwards.

    A network that is built and trained within the block gets the same weights on every run on one machine.

    Parameters
    ----------
    seed : int
        The seed of PyTorch's random number generators.
    threads : int, default 1
        The number of CPU threads.
    """
    deterministic_cudnn = torch.backends.cudnn.flags(
        enabled=True, benchmark=False, deterministic=True, allow_tf32=False
    )
    with torch.random.fork_rng(devices=[]), deterministic_cudnn, limit_threads(threads):
        torch.manual_seed(seed)
        yield


@contextmanager
def limit_threads(thread_count: int) -> Iterator[None]:
    """Set PyTorch's number of CPU threads within a ``with`` block.

    Parameters
    ----------
    thread_count : int
        The number of threads.
    """
    previous_thread_count = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    try:
        yield
    finally:
        torch.set_num_threads(previous_thread_count)


@contextmanager
def explain_memory_errors(batch_size: int) -> Iterator[None]:
    """Convert an out-of-memory error within a ``with`` block to an error that suggests a smaller batch size.

    Parameters
    ----------
    batch_size : int
        The batch size in use.

    Raises
    ------
    UsageError
        If the block runs out of memory on any device.
    """
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not _is_out_of_memory(error):
            raise
        smaller_batch_size = max(batch_size // 4, 2)
        raise UsageError(
            f"Ran out of memory with batch={batch_size}.",
            remedy=f"Lower the option batch, as in batch={smaller_batch_size}, or lower --jobs or the input size.",
        ) from error


def _is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, MemoryError | torch.OutOfMemoryError):
        return True
    # Only CUDA's allocator has its own exception type.
    return "out of memory" in str(error) or "DefaultCPUAllocator" in str(error)


def _check_loss_is_finite(loss_value: float, epoch: int, schedule: Schedule) -> None:
    if not math.isfinite(loss_value):
        raise UsageError(
            f"Training diverged: the loss was not finite in epoch {epoch}.",
            remedy=f"Lower the option rate, which is {schedule.rate:g}.",
        )


def _freeze_batch_norm(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm):
            layer.eval()


def _run_epoch(
    loss: Loss, indices: Array, batch_size: int, hardware: Hardware, *, optimizer: torch.optim.Optimizer | None
) -> dict[str, float]:
    """Return the mean of each metric over `indices`. With an `optimizer`, also take a step per batch."""
    totals: dict[str, Tensor | float] = defaultdict(float)  # kept on the device, to avoid synchronizing in each step
    for batch_indices in _split_into_batches(indices, batch_size):
        with _create_autocast(hardware):
            loss_output = loss(batch_indices)
        metrics = {"loss": loss_output} if isinstance(loss_output, Tensor) else loss_output
        if optimizer:
            torch.autograd.backward(metrics["loss"])
            optimizer.step()
            optimizer.zero_grad()
        for name, batch_mean in metrics.items():
            totals[name] += batch_mean.detach().float() * len(batch_indices)
    return {name: float(total) / len(indices) for name, total in totals.items()}


def _split_into_batches(indices: Array, batch_size: int) -> list[Array]:
    """Return batches of nearly equal size."""
    batch_count = math.ceil(len(indices) / batch_size)
    max_batch_count = len(indices) // 2  # batch normalization cannot train on a batch of one sample
    return np.array_split(indices, max(min(batch_count, max_batch_count), 1))


def _create_autocast(hardware: Hardware) -> torch.autocast:
    if hardware.precision == "bfloat16":
        return torch.autocast(hardware.device, dtype=torch.bfloat16)
    return torch.autocast(hardware.device, enabled=False)
