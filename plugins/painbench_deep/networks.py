"""Small networks for features, signals, sequences and low-resolution images."""

from itertools import pairwise
from math import ceil

import torch
from torch import Tensor, nn

from painbench.toolkit.neural import Layout
from painbench_deep.options import FusionMode

DROPOUT_PROBABILITY = 0.2
KERNEL_SIZE = 7


def build_perceptron(layout: Layout, width: int, layer_count: int) -> nn.Module:
    layer_sizes = [layout.shape[0]] + [width] * layer_count
    hidden_layers: list[nn.Module] = []
    for input_size, output_size in pairwise(layer_sizes):
        hidden_layers += [nn.Linear(input_size, output_size), nn.ReLU(), nn.Dropout(DROPOUT_PROBABILITY)]
    return nn.Sequential(*hidden_layers, nn.Linear(width, layout.outputs))


class SignalEncoder(nn.Module):
    """Strided convolutions that reduce a window to at most 8 time steps, then global mean and max pooling."""

    def __init__(self, channel_count: int, step_count: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        while step_count > 8 or not self.layers:
            stride = 4 if step_count > 32 else 2
            filter_count = 2 * width if self.layers else width
            convolution = nn.Conv2d(
                channel_count,
                filter_count,
                kernel_size=(1, KERNEL_SIZE),
                stride=(1, stride),
                padding=(0, KERNEL_SIZE // 2),
                bias=False,
            )
            self.layers.extend([convolution, nn.BatchNorm2d(filter_count), nn.ReLU()])
            channel_count = filter_count
            step_count = ceil(step_count / stride)
        self.output_size = 2 * channel_count

    def forward(self, windows: Tensor) -> Tensor:
        # Viewed as images of height 1, [n, steps, channels] is already channels-last, which has the fastest kernels.
        feature_maps = self.layers(windows[:, None].permute(0, 3, 1, 2))
        return torch.cat([feature_maps.mean(dim=(2, 3)), feature_maps.amax(dim=(2, 3))], dim=1)


class FusionNetwork(nn.Module):
    """Encoders and heads for multichannel signals, arranged according to `mode`.

    early: one encoder for all channels, and one head.
    intermediate: one encoder per sensor, and one shared head.
    late: one encoder and one head per sensor.
    """

    def __init__(self, layout: Layout, mode: FusionMode, width: int) -> None:
        super().__init__()
        step_count, channel_count = layout.shape
        self.has_head_per_sensor = mode == "late"
        if mode == "early":
            self.channel_groups = [list(range(channel_count))]
        else:
            self.channel_groups = group_channels_by_sensor(layout.kinds)
        encoders = [SignalEncoder(len(channels), step_count, width) for channels in self.channel_groups]
        encoding_sizes = [encoder.output_size for encoder in encoders]
        head_input_sizes = encoding_sizes if self.has_head_per_sensor else [sum(encoding_sizes)]
        self.encoders = nn.ModuleList(encoders)
        self.heads = nn.ModuleList(
            build_perceptron(Layout((input_size,), layout.outputs), width=2 * width, layer_count=1)
            for input_size in head_input_sizes
        )

    def forward(self, windows: Tensor) -> Tensor:
        encodings = [
            encoder(windows[..., channels])
            for encoder, channels in zip(self.encoders, self.channel_groups, strict=True)
        ]
        head_inputs = encodings if self.has_head_per_sensor else [torch.cat(encodings, dim=1)]
        head_outputs = [head(head_input) for head, head_input in zip(self.heads, head_inputs, strict=True)]
        return torch.stack(head_outputs, dim=1)


def group_channels_by_sensor(kinds: tuple[str, ...]) -> list[list[int]]:
    """Return the channel indices of each sensor.

    Channels of one kind, such as EEG electrodes, form one sensor. Each channel of kind "other" is a separate sensor.
    """
    channels_by_sensor: dict[str | int, list[int]] = {}
    for channel_index, kind in enumerate(kinds):
        sensor_key = channel_index if kind == "other" else kind
        channels_by_sensor.setdefault(sensor_key, []).append(channel_index)
    return list(channels_by_sensor.values())


class RecurrentNetwork(nn.Module):
    """An LSTM whose head gets the last state and each unit's maximum, because pain can appear in any frame."""

    def __init__(self, layout: Layout, width: int, layer_count: int) -> None:
        super().__init__()
        self.projection = nn.Sequential(nn.Linear(layout.shape[1], width), nn.Dropout(DROPOUT_PROBABILITY))
        self.lstm = nn.LSTM(width, width, num_layers=layer_count, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(DROPOUT_PROBABILITY), nn.Linear(2 * width, layout.outputs))

    def forward(self, frames: Tensor) -> Tensor:
        states, _ = self.lstm(self.projection(frames))
        outputs: Tensor = self.head(torch.cat([states[:, -1], states.amax(dim=1)], dim=1))
        return outputs


def build_lenet(layout: Layout) -> nn.Module:
    feature_map_size = (layout.shape[-1] - 12) // 4
    return nn.Sequential(
        nn.Conv2d(3, 6, kernel_size=5),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(6, 16, kernel_size=5),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(16 * feature_map_size**2, 120),
        nn.ReLU(),
        nn.Linear(120, 84),
        nn.ReLU(),
        nn.Linear(84, layout.outputs),
    )
