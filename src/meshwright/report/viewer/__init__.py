"""`meshwright view`, on viser. The scene is in the unit ball of the model's stance, with z up."""

from meshwright.report.viewer.app import Viewer

__all__ = ["Viewer"]
