"""From raw scans to clean points with outward normals."""

from meshwright.clouds.prepare import Prepared, prepare_cloud, prepared

__all__ = ["Prepared", "prepare_cloud", "prepared"]
