import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from painbench import UsageError
from painbench.toolkit.hardware import Hardware
from painbench.toolkit.training import Schedule, infer, seeded, train

X = torch.linspace(-1, 1, 40)[:, None]
ALL_INDICES = np.arange(40)


def train_linear_model(targets, train_indices=ALL_INDICES, validation_indices=None, seed=0, rate=0.05, **options):
    with seeded(seed):
        network = nn.Linear(1, 1)

        def compute_loss(indices):
            return (network(X[indices]) - targets[indices]).square().mean()

        schedule = Schedule(batch=8, rate=rate, **options)
        history = train(network, compute_loss, train_indices, validation_indices, schedule)
    return network, history


def test_training_recovers_slope_and_intercept():
    network, history = train_linear_model(3 * X + 1, epochs=50, decay=0)
    assert network.weight.item() == pytest.approx(3, abs=0.01)
    assert network.bias.item() == pytest.approx(1, abs=0.01)
    assert history.kept == 50
    assert len(history.training) == 50
    assert history.validation == []


def test_early_stopping_restores_best_epoch():
    # The slope passes the validation set's optimum, 2, while it converges to the training set's, 6.
    targets = torch.where(torch.arange(40)[:, None] % 2 == 0, 6 * X, 2 * X)
    network, history = train_linear_model(targets, ALL_INDICES[::2], ALL_INDICES[1::2], epochs=200, patience=3)
    validation_losses = [metrics["loss"] for metrics in history.validation]
    assert len(validation_losses) - 3 == history.kept == np.argmin(validation_losses) + 1
    assert network.weight.item() == pytest.approx(2, abs=0.15)
    final_loss = (network(X[1::2]) - targets[1::2]).square().mean().item()
    assert final_loss == pytest.approx(min(validation_losses), rel=1e-4)


def test_seed_determines_weights_and_global_state_is_restored():
    def train_weight(seed):
        network, _ = train_linear_model(X, seed=seed, epochs=1)
        return network.weight.item()

    original_rng_state = torch.get_rng_state()
    original_thread_count = torch.get_num_threads()
    assert train_weight(seed=1) == train_weight(seed=1) != train_weight(seed=2)
    assert torch.equal(torch.get_rng_state(), original_rng_state)
    assert torch.get_num_threads() == original_thread_count


@given(st.integers(2, 60), st.integers(2, 20))
def test_epoch_visits_each_sample_once_and_has_no_singleton_batch(sample_count, batch_size):
    network = nn.Linear(1, 1)
    batches = []

    def compute_loss(indices):
        batches.append(indices)
        return {"loss": network.weight.sum(), "mean_index": torch.tensor(indices.mean())}

    history = train(network, compute_loss, np.arange(sample_count), None, Schedule(epochs=1, batch=batch_size))
    assert sorted(np.concatenate(batches)) == list(range(sample_count))
    assert all(2 <= len(indices) <= max(batch_size, 3) for indices in batches)
    assert history.training[0]["mean_index"] == pytest.approx((sample_count - 1) / 2, rel=1e-5)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_batch_norm_statistics_can_be_frozen(is_frozen):
    network = nn.BatchNorm1d(1)

    def compute_loss(indices):
        return network(X[indices] + 5).mean()

    train(network, compute_loss, ALL_INDICES, None, Schedule(epochs=1), freeze_statistics=is_frozen)
    assert (network.running_mean.item() == 0) == is_frozen


def test_convolutions_run_channels_last_at_requested_precision():
    network = nn.Conv2d(3, 4, 3)
    outputs = []

    def compute_loss(indices):
        outputs.append(network(torch.ones(len(indices), 3, 5, 5)))
        return outputs[-1].float().mean()

    train(network, compute_loss, ALL_INDICES, None, Schedule(epochs=1), Hardware("cpu", "bfloat16"))
    assert outputs[0].dtype == torch.bfloat16
    assert network.weight.dtype == torch.float32
    assert outputs[0].is_contiguous(memory_format=torch.channels_last)


def test_out_of_memory_error_names_batch_option():
    def exhaust_memory(_indices):
        return torch.empty(2**60, dtype=torch.uint8)

    with pytest.raises(UsageError, match="option batch, as in batch=16"):
        train(nn.Linear(1, 1), exhaust_memory, ALL_INDICES, None, Schedule(batch=64))
    with pytest.raises(UsageError, match="option batch"):
        infer(exhaust_memory, count=4, batch=2)
    with pytest.raises(RuntimeError, match="shapes"):
        infer(lambda _: X @ X, count=4, batch=2)


def test_non_finite_loss_error_names_rate_option():
    with pytest.raises(UsageError, match="option rate"):
        train_linear_model(X, rate=1e30)
