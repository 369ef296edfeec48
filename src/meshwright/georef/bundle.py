"""The photos' part of a bundle adjustment: its unknowns, and its normal equations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from meshwright.geometry import Array, Camera, Intrinsics, SparseModel

_CELLS, _PER_PAIR = 12, 15
_BATCH = 50_000
_STEP = 1e-6
_CAUCHY = 2.5
"""In standard deviations."""


def lens_values(lens: Intrinsics) -> Array:
    return np.array([lens.fx, lens.cx, lens.cy, *lens.distortion])


def _lens_moved(lens: Intrinsics, step: Array) -> Intrinsics:
    values = lens_values(lens)
    fx, cx, cy, *distortion = (values + step[: len(values)]).tolist()
    fy = fx * (lens.fy / lens.fx)
    return replace(lens, fx=fx, fy=fy, cx=cx, cy=cy, distortion=tuple(distortion))


@dataclass(frozen=True, eq=False)
class Unknowns:
    """Where each is in the vector of unknowns. Tie points are eliminated, and so not in it."""

    poses: Array
    """(N, 6): a turn in the camera's frame, and its centre."""
    lenses: Array
    """(N,) the first of a camera's `lens_values`. Cameras with one lens share them."""
    targets: Array
    """(K, 3)."""
    shift: Array
    """(3,) by how much all GPS positions are off."""

    @staticmethod
    def of(cameras: Sequence[Camera], targets: int) -> "Unknowns":
        lenses, count = {}, 6 * len(cameras)
        for lens in dict.fromkeys(camera.intrinsics for camera in cameras):
            lenses[lens] = count
            count += len(lens_values(lens))
        rest = count + np.arange(3 * targets + 3).reshape(-1, 3)
        poses = np.arange(6 * len(cameras)).reshape(-1, 6)
        return Unknowns(
            poses, np.array([lenses[c.intrinsics] for c in cameras]), rest[:-1], rest[-1]
        )

    @property
    def count(self) -> int:
        return int(self.shift[-1]) + 1

    def moved(self, cameras: Sequence[Camera], step: Array) -> tuple[Camera, ...]:
        turns = Rotation.from_rotvec(step[self.poses[:, :3]]).as_matrix()
        moved = []
        for camera, turn, pose, lens in zip(cameras, turns, self.poses, self.lenses, strict=True):
            rotation, centre = turn @ camera.rotation, camera.centre + step[pose[3:]]
            matrix = np.column_stack([rotation, -rotation @ centre])
            moved.append(Camera(camera.name, _lens_moved(camera.intrinsics, step[lens:]), matrix))
        return tuple(moved)


def pixel_error(model: SparseModel) -> float:
    """The standard deviation of a tie. Residuals show only part of it."""
    return max(2 * float(np.nanmedian(model.reprojection_errors())), 0.2)


def _sightings(model: SparseModel, sigma: float) -> Iterator[tuple[Array, ...]]:
    """In batches that share a lens: N rows of the tracks, and their (N, 2) residuals with the
    derivatives by the point, (N, 2, 3), and by pose and lens.

    All are in standard deviations, and scaled down where the residual is too large to believe.
    """
    poses = np.array([camera.cam_from_world for camera in model.cameras])
    by_lens = defaultdict(list)
    for camera, rows in zip(model.cameras, model.observations(), strict=True):
        by_lens[camera.intrinsics].append(rows)
    for lens, parts in by_lens.items():
        for rows in np.array_split(np.concatenate(parts), sum(map(len, parts)) // _BATCH + 1):
            pose = poses[model.track_cameras[rows]]
            points = model.points[model.track_points[rows]]
            local = np.einsum("nij,nj->ni", pose[..., :3], points) + pose[..., 3]
            seen, by_local, by_values = _projected(lens, local)
            by_point, residuals = by_local @ pose[..., :3], seen - model.track_pixels[rows]
            by_camera = np.dstack([np.cross(local[:, None], by_local), -by_point, by_values])
            weights = 1 / np.sqrt(sigma**2 + np.sum(residuals**2, axis=1) / _CAUCHY**2)
            weights = weights[:, None, None]
            found = residuals * weights[:, 0], by_point * weights, by_camera * weights
            lost = ~(np.isfinite(by_camera).all(axis=(1, 2)) & (local[:, 2] > 0))
            for each in found:
                each[lost] = 0
            yield rows, *found


def _projected(lens: Intrinsics, local: Array) -> tuple[Array, Array, Array]:
    """Pixels, with their derivatives by the points and by `lens_values`, for any lens model."""
    seen, reach = lens.to_pixels(local), _STEP * local[:, 2:]
    by_local = [(lens.to_pixels(local + reach * axis) - seen) / reach for axis in np.eye(3)]
    steps = _STEP * np.eye(len(lens_values(lens)))
    by_values = [(_lens_moved(lens, step).to_pixels(local) - seen) / _STEP for step in steps]
    return seen, np.dstack(by_local), np.dstack(by_values)


def linearise(
    model: SparseModel, sigma: float, unknowns: Unknowns
) -> tuple[Array, sparse.csr_array, sparse.csr_array]:
    """The (2 T,) residuals of a model's tracks, and their Jacobians by unknowns and by points."""
    residuals, by_cameras, by_points = [], [], []
    for rows, own, by_point, by_camera in _sightings(model, sigma):
        cameras, points = model.track_cameras[rows], model.track_points[rows, None, None]
        lenses = unknowns.lenses[cameras, None] + np.arange(by_camera.shape[2] - 6)
        columns = np.hstack([unknowns.poses[cameras], lenses])[:, None]
        residuals.append(own.ravel())
        by_cameras.append(jacobian(by_camera, columns, unknowns.count))
        by_points.append(jacobian(by_point, 3 * points + np.arange(3), model.points.size))
    return (
        np.concatenate(residuals),
        sparse.vstack(by_cameras, "csr"),
        sparse.vstack(by_points, "csr"),
    )


def jacobian(values: Array, columns: Array, width: int) -> sparse.csr_array:
    """A sparse matrix with a row for each vector along the last axis of `values`."""
    starts = np.arange(0, values.size + 1, values.shape[-1])
    entries = values.ravel(), np.broadcast_to(columns, values.shape).ravel(), starts
    return sparse.csr_array(entries, shape=(len(starts) - 1, width))


def point_covariances(by_point: sparse.csr_array) -> sparse.csr_array:
    """The inverse of `by_point.T @ by_point`, which has a 3x3 block for each point."""
    count, rows = by_point.shape[1] // 3, by_point.data.reshape(-1, 3)
    blocks = np.zeros((count, 3, 3))
    np.add.at(blocks, by_point.indices[::3] // 3, rows[:, :, None] * rows[:, None])
    return jacobian(_inverses(blocks), np.arange(3 * count).reshape(-1, 1, 3), 3 * count)


def _inverses(blocks: Array) -> Array:
    """More damping than this would hold the whole model against its control."""
    damping = 1e-12 * np.einsum("nii->n", blocks) + 1e-30
    return np.linalg.inv(blocks + damping[:, None, None] * np.eye(3))


def refitted(model: SparseModel, sigma: float) -> SparseModel:
    """With each point moved to where the cameras, held fixed, see it."""
    for tolerance in (100 * sigma, sigma):
        blocks, slopes = np.zeros((len(model.points), 3, 3)), np.zeros((len(model.points), 3))
        for rows, residuals, by_point, _ in _sightings(model, tolerance):
            seen = model.track_points[rows]
            np.add.at(blocks, seen, by_point.mT @ by_point)
            np.add.at(slopes, seen, np.einsum("nij,ni->nj", by_point, residuals))
        model = replace(
            model, points=model.points - (_inverses(blocks) @ slopes[..., None])[..., 0]
        )
    return model


def thinned(model: SparseModel, per_cell: int) -> SparseModel:
    """Only the points with the longest tracks, in each part of a photo and between two photos.

    Without the latter, a weak link between groups of photos could be lost.
    """
    order = np.lexsort([model.track_cameras, model.track_points])
    points, cameras = model.track_points[order], model.track_cameras[order].astype(int)
    lengths = np.bincount(points)

    def longest(points: Array, groups: Array, count: int) -> Array:
        order = np.lexsort([-lengths[points], groups])
        rank = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        return points[order[rank < count]]

    sizes = np.array([(c.intrinsics.width, c.intrinsics.height) for c in model.cameras])
    column, row = (_CELLS * model.track_pixels[order] / sizes[cameras]).astype(int).T
    spread = longest(points, (cameras * _CELLS + row) * _CELLS + column, per_cell)
    linked = points[1:] == points[:-1]
    pairs = (cameras[1:] * len(sizes) + cameras[:-1])[linked]
    kept = np.union1d(spread, longest(points[1:][linked], pairs, _PER_PAIR))
    rows = np.isin(model.track_points, kept)
    tracks = np.searchsorted(kept, model.track_points[rows]), model.track_cameras[rows]
    return SparseModel(
        model.cameras, model.points[kept], model.colours[kept], *tracks, model.track_pixels[rows]
    )
