"""What a run makes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from meshwright.geometry import Array, Camera, DepthMap, Mesh, PointCloud, SparseModel


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """All in one frame. What lies beyond `until` is empty or None."""

    model: SparseModel = field(default_factory=lambda: SparseModel(()))
    """It has no cameras if the input was scans."""
    depths: Sequence[DepthMap] = field(default=(), repr=False)
    """One per camera, read from OUT/work when asked for."""
    cloud: PointCloud | None = None
    mesh: Mesh | None = None
    report: dict[str, Any] = field(default_factory=dict, repr=False)
    """The contents of report.json."""
    trajectory: tuple[Array, Array] | None = field(default=None, repr=False)
    """A depth camera's (N, 3, 4) `world_from_cam` poses, and their times."""

    @property
    def cameras(self) -> tuple[Camera, ...]:
        return self.model.cameras

    def _repr_html_(self) -> str:
        """What a notebook shows: the main facts, and a preview that can be turned."""
        from meshwright.report.notebook import result_as_html

        return result_as_html(self.report, self.mesh or self.cloud, self.model)
