"""Folders of photos, with the cameras that a data set's layout gives. See docs/layouts.md."""

from meshwright.formats.layouts.capture import Capture, open_capture
from meshwright.formats.layouts.detect import read_cameras, read_listing
from meshwright.formats.layouts.nerf import write_transforms

__all__ = ["Capture", "open_capture", "read_cameras", "read_listing", "write_transforms"]
