"""PatchMatch multi-view stereo, as passes over all views."""

from collections.abc import Sequence
from functools import partial

from meshwright.compute import Workers
from meshwright.geometry import DepthMap, Photo, SparseModel
from meshwright.stereo.devices import choose_device
from meshwright.stereo.levels import Estimate
from meshwright.stereo.matching import match_view
from meshwright.stereo.rig import Rig


def estimate_depths(
    photos: Sequence[Photo],
    model: SparseModel,
    *,
    quality: str = "default",
    device: str = "auto",
    seed: int = 0,
    workers: Workers | None = None,
) -> Sequence[DepthMap]:
    """A depth map for each photo that shares sparse points with another, in the cameras' order."""
    device, rig = choose_device(device), Rig(photos, model, quality, workers)
    passes = rig.work.passes
    estimates: Sequence[Estimate] = []
    for number, steps in enumerate(passes, 1):
        match = partial(match_view, steps, number == len(passes), device, seed * 16 + number)
        estimates = rig.each_view(f"Stereo, pass {number} of {len(passes)}", match, estimates)
    return rig.checked(estimates)
