"""The encoders that recipes share, by name. Each is called with a `Given`."""

from collections.abc import Callable
from typing import Any

from meshwright.neural.shapes import image_encoders, point_encoders
from meshwright.neural.shapes.options import Options

ENCODERS: dict[str, Callable[[int, int], Any]] = {
    "cnn": image_encoders.SmallCnn,
    "resnet18": image_encoders.ResNet18,
    "pointnet": point_encoders.PointNet,
    "pointnet++": point_encoders.PointNetPlusPlus,
    "graph": point_encoders.GraphEncoder,
    "voxels": point_encoders.VoxelEncoder,
}


def encoder_for(options: Options, size: int | None = None) -> Any:
    """The one that the options name. Its codes have `size` numbers, by default `options.code`."""
    return ENCODERS[options.encoder](size or options.code, options.width)
