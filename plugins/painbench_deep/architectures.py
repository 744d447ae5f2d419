"""The image networks that the IFEPI paper compares."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal


@dataclass(frozen=True)
class Architecture:
    library: Literal["painbench", "torchvision", "timm"]
    name: str
    """The network's name in `library`."""
    summary: str = ""
    _: KW_ONLY
    default_size: int = 224
    """The height and width of its input images, in pixels."""
    min_size: int = 4
    learning_rate: float = 1e-3


# AlexNet and VGG have no batch normalization, so they need a lower learning rate.
ARCHITECTURES = {
    "lenet": Architecture("painbench", "lenet", "LeNet-5, with ReLU and max pooling.", default_size=32, min_size=16),
    "alexnet": Architecture("torchvision", "alexnet", "AlexNet.", min_size=63, learning_rate=1e-4),
    "vgg16": Architecture("timm", "vgg16.tv_in1k", "VGG-16.", min_size=32, learning_rate=1e-4),
    "inception-v3": Architecture("timm", "inception_v3.tv_in1k", "Inception v3.", default_size=299, min_size=75),
    "densenet121": Architecture("timm", "densenet121.ra_in1k", "DenseNet-121.", min_size=32),
    "densenet201": Architecture("timm", "densenet201.tv_in1k", "DenseNet-201.", min_size=32),
    "efficientnet-b0": Architecture("timm", "efficientnet_b0.ra_in1k", "EfficientNet-B0.", min_size=32),
    "efficientnet-b7": Architecture("timm", "tf_efficientnet_b7.ra_in1k", "EfficientNet-B7.", min_size=32),
}
