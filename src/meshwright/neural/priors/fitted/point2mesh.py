"""Point2Mesh (Hanocka et al. 2020): a network on a mesh's edges shrinks a hull onto the scan.

Its input is fixed noise and all edges share its weights, so it makes what repeats before it makes
the scan's noise. The mesh is made anew and finer between rounds, and so is the network.
"""

from dataclasses import replace

import numpy as np
import torch
from scipy.spatial import ConvexHull
from torch import Tensor, nn
from torch.nn import functional

from meshwright.geometry import Array, Mesh
from meshwright.geometry.nearby import nearby
from meshwright.geometry.neighbours import nearest
from meshwright.geometry.topology import opposites
from meshwright.geometry.tree import Tree
from meshwright.geometry.winding import contains
from meshwright.neural.extraction import extract_field
from meshwright.neural.priors.fitted.fitting import FittedMethod, Fitting
from meshwright.neural.trainer import Step
from meshwright.surface import remove_floaters

_ROUNDS = ((1500, 0.2), (3000, 0.3), (7000, 0.5))
"""About how many faces the mesh has, and the share of the budget."""
_SAMPLES = 3000
_BLURS = (8, 24, 80, 300)
"""The noise has several scales, which stands in for the pooling of edges."""


class SelfPrior(nn.Module):
    """MeshCNN's convolutions, from noise on the edges to moves of their ends."""

    def __init__(self, mesh: Mesh, width: int = 16, depth: int = 4) -> None:
        super().__init__()
        twins = opposites(mesh.faces)
        halves = np.flatnonzero(twins > np.arange(len(twins)))
        edge = np.zeros(len(twins), int)
        edge[halves] = edge[twins[halves]] = np.arange(len(halves))
        turned = [
            each // 3 * 3 + (each + k) % 3 for each in (halves, twins[halves]) for k in (1, 2)
        ]
        ends = mesh.faces.ravel()[np.column_stack([halves, twins[halves]])]
        self.around = nn.Buffer(torch.from_numpy(edge[np.concatenate(turned)]))
        self.ends = nn.Buffer(torch.from_numpy(ends.ravel()).long())
        self.start = nn.Buffer(torch.from_numpy(mesh.vertices))
        self.degrees = nn.Buffer(self.ends.bincount(minlength=len(self.start)).clamp(min=1))
        self.outward = nn.Buffer(torch.from_numpy(mesh.vertex_normals()))
        self.noise = nn.Buffer(torch.cat([self._noise(width // 4, n) for n in _BLURS], 1))
        self.layers = nn.ModuleList(nn.Linear(5 * width, width) for _ in range(depth))
        self.last = nn.Linear(width, 8)
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)

    def forward(self) -> Tensor:
        """(V, 3) vertices."""
        x = self.noise
        for layer in self.layers:
            a, b, c, d = x.index_select(0, self.around).chunk(4)
            x = x + layer(torch.cat([x, a + c, b + d, (a - c).abs(), (b - d).abs()], 1)).relu()
            x = (x - x.mean(0)) / x.std(0).detach().clamp(min=1e-3)
        moves = x.new_zeros(len(self.start), 4).index_add(0, self.ends, self.last(x).view(-1, 4))
        moves = moves / self.degrees[:, None]
        return self.start + 0.1 * moves[:, :1] * self.outward + 0.02 * moves[:, 1:]

    def _noise(self, width: int, blurs: int) -> Tensor:
        noise = torch.randn(len(self.around) // 4, width)
        for _ in range(blurs):
            noise = noise.index_select(0, self.around).view(4, -1, width).mean(0)
        return (noise - noise.mean(0)) / noise.std(0)


@FittedMethod
def point2mesh(scan: Fitting) -> Mesh:
    hull = ConvexHull(scan.points, qhull_options="QJ")
    mesh = Mesh(scan.points, hull.simplices.astype(np.int32))
    inward = np.sum(mesh.face_vectors() * hull.equations[:, :3], axis=1) < 0
    mesh = replace(mesh, faces=np.where(inward[:, None], mesh.faces[:, ::-1], mesh.faces))
    for faces, share in _ROUNDS:
        mesh = _shrunk(_remeshed(mesh, faces, scan), scan, share)
    return mesh


def _shrunk(mesh: Mesh, scan: Fitting, share: float) -> Mesh:
    prior, faces = SelfPrior(mesh), torch.from_numpy(mesh.faces).long().to(scan.device)
    twins = torch.from_numpy(opposites(mesh.faces) // 3).long().to(scan.device)

    def losses(step: Step) -> dict[str, Tensor]:
        corners = prior().index_select(0, faces.ravel()).view(-1, 3, 3)
        vectors = torch.linalg.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals = functional.normalize(vectors)
        chosen = torch.multinomial(vectors.detach().norm(dim=1), _SAMPLES, replacement=True)
        weights = scan.tensor(step.rng.dirichlet(np.ones(3), _SAMPLES))
        samples = (corners.index_select(0, chosen) * weights[..., None]).sum(1)
        places = samples.detach().cpu().numpy()
        some = scan.points[step.rng.integers(len(scan.points), size=_SAMPLES)]
        closest = torch.from_numpy(nearest(some, Tree.of(places))[1]).to(scan.device)
        aims = _aims(places, normals[chosen].detach().cpu().numpy(), scan)
        folds = 1 - (normals.index_select(0, twins).view(-1, 3, 3) * normals[:, None]).sum(2)
        return {
            "to_scan": (samples - scan.tensor(aims)).norm(dim=1).mean(),
            "from_scan": (samples.index_select(0, closest) - scan.tensor(some)).norm(dim=1).mean(),
            "folds": 0.05 * folds.square().mean(),
        }

    scan.fit(prior, losses, rate=1e-2, share=share)
    return Mesh(prior().detach().cpu().numpy(), mesh.faces)


def _aims(samples: Array, normals: Array, scan: Fitting) -> Array:
    """The nearest points; but over a gap, the first that a beam along the normal meets.

    That leads the mesh into hollows, whose rims are nearer than their floors.
    """
    distances, rows = nearest(samples, scan.tree)
    loose = np.flatnonzero(distances > 2 * (scan.spacing + scan.noise)[rows])[:200]
    beams = samples[loose, None] - normals[loose, None] * np.linspace(0.02, 0.4, 12)[:, None]
    gaps, met = (each.reshape(-1, 12) for each in nearby(beams.reshape(-1, 3), scan.tree, 1))
    hits = gaps < np.maximum(scan.spacing[met], 0.018)
    struck = np.flatnonzero(hits.any(axis=1))
    rows[loose[struck]] = met[struck, hits[struck].argmax(axis=1)]
    return np.asarray(scan.points[rows])


def _remeshed(mesh: Mesh, faces: int, scan: Fitting) -> Mesh:
    """Closed, with even faces. It swells near the scan, so only webs over nothing vanish."""
    cell, tree = float(np.sqrt(3 * mesh.face_areas().sum() / faces)), Tree.of(mesh)

    def field(points: Array) -> Array:
        distances = nearest(points, tree)[0] * np.where(contains(mesh, points), -1, 1)
        return distances - 0.6 * cell * np.clip(3 - nearest(points, scan.tree)[0] / cell, 0, 1)

    box = np.array([scan.points.min(axis=0) - 2 * cell, scan.points.max(axis=0) + 2 * cell])
    return remove_floaters(extract_field(field, box, int(np.ptp(box, axis=0).max() / cell)))
