"""iNeRF (Yen-Chen et al. 2021): a photo's pose, by gradient descent through a fitted field."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from meshwright.geometry import Array, Camera, Photo
from meshwright.geometry.view import View, undistort, working_camera
from meshwright.neural.fields.field import Field
from meshwright.neural.fields.rays import Rays

RAYS = 512
THUMBNAIL = 48 * 48


def find_pose(
    field: Field, photo: Photo, guess: Camera, steps: int = 200, rate: float = 0.01, seed: int = 0
) -> Camera:
    """The camera, from a guess near it. The first steps turn by about `rate` radians."""
    lens = field.cameras[0].intrinsics
    view = undistort(photo, guess, lens.width * lens.height)
    image, rng = _over_white(view), np.random.default_rng(seed)
    (rays, _), interesting = field.rays(view.camera), _interest(image)
    colours = torch.from_numpy(image.reshape(-1, 3) / np.float32(255)).to(field.device)
    # A turn of the camera, a shift, and an orbit about the subject, which is a hard mix of the two.
    motion = torch.zeros(3, 3, device=field.device, requires_grad=True)

    def error(rows: Array, motion: Tensor) -> Tensor:
        picked = torch.from_numpy(rows).to(field.device)
        drawn = field.model.over_white(field.model(_moved(rays[picked], motion)))
        return ((drawn - colours[picked]).square().sum(1) + 0.01).sqrt().mean()

    adam = torch.optim.Adam([motion], betas=(0.8, 0.99))
    with torch.enable_grad():
        for step in range(steps):
            adam.param_groups[0]["lr"] = rate * 0.01 ** ((step / steps) ** 2)
            adam.zero_grad()
            error(np.sort(rng.choice(interesting, RAYS)), motion).backward(inputs=[motion])
            adam.step()
    with torch.no_grad():
        check = np.sort(rng.choice(interesting, 8 * RAYS))
        if error(check, motion) >= error(check, 0 * motion):
            return guess
        turn, centre = (a.double().cpu().numpy() for a in _motion(rays.origins[0], motion))
    rotation = guess.rotation @ Rotation.from_matrix(turn).as_matrix().T
    return _posed(guess, rotation, field.bounds.to_world(centre))


def rough_pose(field: Field, photo: Photo, guesses: Sequence[Camera]) -> Camera:
    """The guess that looks most like the photo, once turned to where it matches best.

    Descent sees only a few pixels ahead, and a turn of 10 degrees moves a picture by far more.
    """
    thumbnail = _over_white(undistort(photo, guesses[0], THUMBNAIL))
    found = []
    for guess in guesses:
        lens = working_camera(guess, THUMBNAIL).intrinsics
        margin = round(0.3 * lens.focal) if len(guesses) == 1 else lens.width // 8
        wide = replace(
            lens,
            width=lens.width + 2 * margin,
            height=lens.height + 2 * margin,
            cx=lens.cx + margin,
            cy=lens.cy + margin,
        )
        drawn = field.draw(guess.with_intrinsics(wide)).colour
        error, _, corner, _ = cv2.minMaxLoc(cv2.matchTemplate(drawn, thumbnail, cv2.TM_SQDIFF))
        x, y = (np.array(corner) - margin) / lens.focal
        turn = Rotation.from_rotvec(np.arctan([y, -x, 0])).as_matrix()
        found.append((error, _posed(guess, turn @ guess.rotation, guess.centre)))
    return min(found, key=lambda pair: pair[0])[1]


def _posed(camera: Camera, rotation: Array, centre: Array) -> Camera:
    return replace(camera, cam_from_world=np.column_stack([rotation, -rotation @ centre]))


def _over_white(view: View) -> Array:
    return (
        view.image
        if view.mask is None
        else np.where(view.mask[..., None], view.image, np.uint8(255))
    )


def _interest(image: Array) -> Array:
    """The paper's interest regions: the pixels about corners. Plain ones say little of a pose."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    corners = cv2.goodFeaturesToTrack(grey, 500, 0.01, 3)
    if corners is None:
        return np.arange(grey.size)
    marks, reach = np.zeros_like(grey), max(grey.shape) // 30 | 1
    marks[*corners[:, 0, ::-1].astype(int).T] = 1
    return np.flatnonzero(cv2.dilate(marks, np.ones((reach, reach), np.uint8)))


def _motion(centre: Tensor, motion: Tensor) -> tuple[Tensor, Tensor]:
    """The rotation of the camera's axes, and its new centre."""
    basis = torch.eye(3, device=motion.device)
    turn, orbit = (
        torch.matrix_exp(torch.linalg.cross(basis, axis[None]))
        for axis in (0.2 * motion[0], motion[2])
    )
    return orbit @ turn, orbit @ (centre + motion[1])


def _moved(rays: Rays, motion: Tensor) -> Rays:
    turn, centre = _motion(rays.origins[0], motion)
    return Rays(centre.expand_as(rays.origins), rays.directions @ turn.T, rays.spreads)
