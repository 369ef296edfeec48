"""Local maxima of a detector's response, to a fraction of a pixel."""

import cv2
import numpy as np

from meshwright.geometry import Array


def refined_peaks(response: Array, floor: float | Array) -> tuple[Array, Array]:
    """(N, 2) peaks above `floor`, with pixel centres at integers, and their heights."""
    peaks = (response == cv2.dilate(response, None)) & (response > floor)
    y, x = np.add(np.nonzero(peaks[1:-1, 1:-1]), 1)
    heights = response[y, x]
    across = vertex(response[y, x - 1], heights, response[y, x + 1])
    along = vertex(response[y - 1, x], heights, response[y + 1, x])
    return np.column_stack([x + across, y + along]), heights


def vertex(before: Array, peak: Array, after: Array) -> Array:
    """Where the parabola through three values peaks, from the middle one."""
    return (after - before) / np.maximum(2 * (2 * peak - before - after), 1e-20)
