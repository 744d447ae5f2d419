"""The toolkit's neural estimator and tensor functions, with networks small enough to inspect."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from painbench import Channel, Context, Signals, TaskInfo
from painbench.toolkit.neural import NeuralModel
from painbench.toolkit.tensors import Scaler, distort, stacked
from painbench.toolkit.training import Schedule, seeded

ROWS = np.arange(200)
CONTEXT = Context(
    seed=0,
    task=TaskInfo("classes", ("no", "yes")),
    device="cpu",
    threads=1,
    columns=(),
    groups=ROWS // 20,
    own=np.zeros(len(ROWS), bool),
)
SCHEDULE = Schedule(epochs=15, batch=50, rate=0.1)
FEATURES = np.random.RandomState(0).normal(size=(200, 1))
IS_POSITIVE = FEATURES[:, 0] > 0
NO_DISTORTION = {"degrees": 0, "shift": 0, "shear": 0, "zoom": 0}


def build_linear(layout):
    return nn.Linear(*layout.shape, layout.outputs)


class SpyInputs:
    """Inputs that record which rows were read for a training step."""

    def __init__(self, values):
        self.values = values
        self.last_rows = None
        self.training_rows = set()

    def __len__(self):
        return len(self.values)

    def __getitem__(self, rows):
        self.last_rows = rows
        return self.values[rows]

    def record_batch(self, batch):
        self.training_rows |= set(self.last_rows)
        return batch


def test_validation_set_has_complete_groups_and_is_not_augmented():
    inputs = SpyInputs(FEATURES)
    model = NeuralModel(CONTEXT, build_linear, SCHEDULE, augment=inputs.record_batch).fit(inputs, ROWS % 2)
    model.predict(inputs)
    assert inputs.training_rows == set(ROWS[~np.isin(ROWS // 20, [0, 5])])
    assert model.details_["validation"]


def test_class_present_in_only_one_group_is_not_held_out():
    inputs = SpyInputs(FEATURES)
    labels = np.where(ROWS < 10, 2, ROWS % 2)
    NeuralModel(CONTEXT, build_linear, SCHEDULE, augment=inputs.record_batch).fit(inputs, labels)
    assert set(range(10)) <= inputs.training_rows
    assert inputs.training_rows != set(ROWS)


def test_single_group_disables_early_stopping_with_warning():
    context = replace(CONTEXT, groups=np.zeros_like(ROWS))
    with pytest.warns(UserWarning, match="too few groups"):
        model = NeuralModel(context, build_linear, SCHEDULE).fit(FEATURES, ROWS % 2)
    assert model.details_["kept"] == SCHEDULE.epochs


def test_minority_and_majority_classes_are_weighted_equally():
    inputs = np.zeros_like(FEATURES)
    labels = (ROWS % 10 == 0).astype(int)
    model = NeuralModel(CONTEXT, build_linear, SCHEDULE).fit(inputs, labels)
    assert model.predict_proba(inputs)[0] == pytest.approx([0.5, 0.5], abs=0.1)


def test_regression_predictions_are_in_target_units():
    model = NeuralModel(replace(CONTEXT, task=TaskInfo("regression")), build_linear, SCHEDULE)
    model.fit(1e4 + FEATURES, 5000 + 300 * FEATURES[:, 0])
    assert model.predict(1e4 + np.array([[0.0], [1.0]])) == pytest.approx([5000, 5300], abs=15)


@pytest.mark.parametrize(
    ("personal", "adapt", "expected_predictions", "expected_row_count"),
    [(True, 30, [1, 0], 20), (True, 0, [0, 1], 0), (False, 30, [0, 1], 0)],
)
def test_model_is_fine_tuned_on_single_test_subject(personal, adapt, expected_predictions, expected_row_count):
    is_test_subject = ROWS >= 180
    labels = (IS_POSITIVE ^ is_test_subject).astype(int)  # the test subject's labels are inverted
    context = replace(CONTEXT, own=is_test_subject, personal=personal)
    model = NeuralModel(context, build_linear, SCHEDULE, adapt=adapt).fit(FEATURES, labels)
    assert model.predict(np.array([[-2.0], [2.0]])).tolist() == expected_predictions
    assert model.details_["adapted_on"] == expected_row_count


def test_model_is_not_fine_tuned_on_single_class_subject():
    is_test_subject = ROWS >= 190
    labels = (IS_POSITIVE | is_test_subject).astype(int)
    context = replace(CONTEXT, own=is_test_subject, personal=True)
    model = NeuralModel(context, build_linear, SCHEDULE, adapt=100).fit(FEATURES, labels)
    assert model.predict(np.array([[-1.0], [1.0]])).tolist() == [0, 1]
    assert model.details_["adapted_on"] == 0


def test_prediction_reflects_in_place_mutation_of_inputs():
    model = NeuralModel(CONTEXT, build_linear, SCHEDULE).fit(FEATURES, IS_POSITIVE.astype(int))
    inputs = np.array([[2.0]])
    assert model.predict(inputs) == [1]
    inputs *= -1
    assert model.predict(inputs) == [0]


def test_heads_are_trained_independently_and_their_probabilities_averaged():
    class TwoHeadNetwork(nn.Module):
        def __init__(self, layout):
            super().__init__()
            self.input_head = build_linear(layout)
            self.constant_head = build_linear(layout)

        def forward(self, batch):
            return torch.stack([self.input_head(batch), self.constant_head(torch.zeros_like(batch))], dim=1)

    model = NeuralModel(CONTEXT, TwoHeadNetwork, SCHEDULE).fit(FEATURES, IS_POSITIVE.astype(int))
    assert model.predict_proba(np.array([[9.0]]))[0, 1] == pytest.approx((1 + 0.5) / 2, abs=0.05)


def test_scaler_imputes_mean_and_zeroes_constant_features():
    scaler = Scaler.from_rows(np.array([[1, 7, np.nan], [3, 7, np.nan], [np.nan, 7, np.nan]]), "cpu")
    assert scaler(np.array([[4, 9, 1], [np.nan, 7, np.nan]])).tolist() == [[2, 0, 0], [0, 0, 0]]


def test_stacking_centers_windows_and_upsamples_low_rate_channels():
    high_rate_values = np.array([[10.0, 12, np.nan, 14]])
    low_rate_values = np.array([[60.0, 68]])
    signals = Signals([Channel("a", "eda", 2, high_rate_values), Channel("b", "heart-rate", 1, low_rate_values)])
    np.testing.assert_array_equal(stacked(signals, centre=True)[0].T, [[-2, 0, np.nan, 2], [-4, -2, 2, 4]])
    np.testing.assert_array_equal(stacked(signals, centre=False)[0].T, [high_rate_values[0], [60, 62, 66, 68]])


def test_augmentation_flips_about_half_of_images_and_adds_no_zero_padding():
    images = torch.arange(1.0, 9).expand(200, 3, 8, 8)
    with seeded(0):
        flipped = distort(images, **NO_DISTORTION)
        rotated = distort(images, degrees=45)
    is_flipped = flipped[:, 0, 0, 0] > 4
    assert 70 < is_flipped.sum() < 130
    assert torch.allclose(flipped, torch.where(is_flipped[:, None, None, None], images.flip(3), images))
    assert rotated.min() >= 0.999


def test_augmentation_resamples_only_about_half_of_images():
    # The stripes are horizontal, so a horizontal flip does not change them.
    stripes = (torch.arange(8.0) % 2)[:, None].expand(200, 3, 8, 8)
    with seeded(0):
        augmented = distort(stripes)
    is_unchanged = (augmented - stripes).abs().amax(dim=(1, 2, 3)) < 1e-4
    assert 70 < is_unchanged.sum() < 130


@pytest.mark.parametrize(
    ("option", "limit", "expected_displacement"), [("shift", 0.1, 4), ("degrees", 30, 5), ("shear", 0.2, 2)]
)
def test_maximum_horizontal_displacement_matches_limit(option, limit, expected_displacement):
    images = torch.zeros(300, 1, 40, 40)
    images[..., 9:11, 19:21] = 1  # a dot 10 pixels above the center
    with seeded(0):
        column_sums = distort(images, **NO_DISTORTION | {option: limit}).sum(dim=(1, 2))
    displacements = (column_sums * (torch.arange(40) - 19.5)).sum(dim=1) / column_sums.sum(dim=1)
    assert displacements.abs().max() == pytest.approx(expected_displacement, abs=0.2)
