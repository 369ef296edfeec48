"""The photos' keypoints and the matches between them: what a mapper starts from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from threadpoolctl import threadpool_limits

from meshwright.compute import Workers, select
from meshwright.errors import InputError
from meshwright.geometry import Array, Intrinsics, Photo
from meshwright.sfm.features import Features, reduction
from meshwright.sfm.matching import match_photo
from meshwright.sfm.pairs import choose_pairs

_WEAK = 0.25
_OVERLAP = "Take sharp photos in which each part of the subject appears at least three times"


@dataclass(frozen=True, eq=False)
class View:
    name: str
    intrinsics: Intrinsics
    """The first guess."""
    lens: int
    """Views with the same number share their intrinsics."""
    focal_known: bool
    keypoints: Array
    """(N, 2) float32."""
    colours: Array
    """(N, 3) uint8."""
    pixel: float = 1.0
    """The size of the detector's pixels in the photo. Tolerances and errors are in those."""
    sharpness: float = 1.0


@dataclass(frozen=True, eq=False)
class Pair:
    first: int
    second: int
    matches: Array
    """(M, 2) int32 rows of the two views' keypoints, consistent with one relative pose."""


@dataclass(frozen=True, eq=False)
class ViewGraph:
    views: tuple[View, ...]
    pairs: tuple[Pair, ...]

    def matched_pixels(self, pair: Pair) -> tuple[Array, Array]:
        """The (M, 2) float64 keypoints of a pair's matches, in each of its views."""
        here, there = self.views[pair.first].keypoints, self.views[pair.second].keypoints
        return here[pair.matches[:, 0]].astype(float), there[pair.matches[:, 1]].astype(float)

    def largest_group(self) -> int:
        """How many views the pairs join at most."""
        ends = np.array([(pair.first, pair.second) for pair in self.pairs], int).reshape(-1, 2)
        return int(np.bincount(_components(ends, len(self.views))).max())

    def without(self, names: Collection[str]) -> "ViewGraph":
        """Without the pairs that any of these views is in."""
        gone = {number for number, view in enumerate(self.views) if view.name in names}
        return replace(self, pairs=tuple(p for p in self.pairs if not gone & {p.first, p.second}))

    def in_sequence(self, reach: int) -> "ViewGraph":
        """Only the pairs of views that are at most so far apart in their order."""
        return replace(self, pairs=tuple(p for p in self.pairs if p.second - p.first <= reach))

    def with_pairs(self, pairs: Sequence[Pair]) -> "ViewGraph":
        """With these too, unless their views have more matches already."""
        by_size = sorted([*self.pairs, *pairs], key=lambda pair: len(pair.matches))
        best = {(pair.first, pair.second): pair for pair in by_size}
        return replace(self, pairs=tuple(best[ends] for ends in sorted(best)))

    def strong(self) -> "ViewGraph":
        """Without the pairs that are far weaker than the best ones of both of their views.

        Repeated patterns make such pairs between photos of different places. Those that the graph
        needs to stay in one piece are kept.
        """
        counts = np.zeros((len(self.views),) * 2)
        for pair in self.pairs:
            counts[pair.first, pair.second] = counts[pair.second, pair.first] = len(pair.matches)
        third_best = np.sort(counts, axis=1)[:, -min(3, len(counts))]
        tree = minimum_spanning_tree(-counts).toarray() != 0
        kept = (counts >= _WEAK * np.minimum.outer(third_best, third_best)) | tree | tree.T
        return replace(self, pairs=tuple(p for p in self.pairs if kept[p.first, p.second]))

    def thinned(self, per_pair: int) -> "ViewGraph":
        """Only the tracks that are among some pair's `per_pair` best, so weak pairs stay whole."""
        sizes = [len(view.keypoints) for view in self.views]
        starts = np.cumsum([0, *sizes])
        links = [pair.matches + starts[[pair.first, pair.second]] for pair in self.pairs]
        tracks = _components(np.concatenate(links), starts[-1])
        lengths = np.bincount(tracks)
        in_views = np.unique(tracks * np.int64(len(sizes)) + np.repeat(range(len(sizes)), sizes))
        sound = np.bincount(in_views // len(sizes)) == lengths
        # Longer is better only up to a point: the longest tracks crowd in one part of a scene.
        merit = sound * np.minimum(lengths, 4) + np.random.default_rng(0).random(len(lengths))
        kept = np.zeros(len(lengths), bool)
        of_pairs = [tracks[link[:, 0]] for link in links]
        for mine in of_pairs:
            kept[mine[np.argsort(-merit[mine])[:per_pair]]] = True
        pairs = zip(self.pairs, of_pairs, strict=True)
        return replace(self, pairs=tuple(replace(p, matches=p.matches[kept[t]]) for p, t in pairs))


def _components(links: Array, count: int) -> Array:
    graph = coo_array((np.ones(len(links), bool), tuple(links.T)), (count, count))
    return connected_components(graph, directed=False)[1]


def require_two(photos: Sequence[Photo], remark: str = "") -> None:
    if len(photos) < 2:
        found = f"{photos[0].name} is the only photo" if photos else "there are no photos"
        raise InputError(f"{found}{remark}, and depth takes at least two. {_OVERLAP}")


def build_graph(
    photos: Sequence[Photo],
    lenses: Sequence[Intrinsics] | None,
    features: Sequence[Features],
    workers: Workers,
) -> ViewGraph:
    """Match the features. Without `lenses`, intrinsics are guessed from EXIF or from the size."""
    guesses, pixels = lenses or [_guess(photo) for photo in photos], list(map(reduction, photos))
    with threadpool_limits(1, "blas"):
        chosen = choose_pairs(features, workers)
        groups = [[i, *np.flatnonzero(row).tolist()] for i, row in enumerate(chosen) if row.any()]
        columns = ([select(c, group) for group in groups] for c in (features, guesses, pixels))
        matches = workers.keep("Matching photos", match_photo, *columns)
    pairs = [
        Pair(first, second, rows)
        for (first, *others), results in zip(groups, matches, strict=True)
        for second, rows in zip(others, results, strict=True)
        if len(rows)
    ]
    if not pairs:
        raise InputError(
            f"no two of the {len(photos)} photos overlap: they share no detail, "
            f"or are copies of one view. {_OVERLAP}"
        )
    numbers: dict[tuple[Intrinsics, str], int] = {}
    views = []
    for photo, guess, found, pixel in zip(photos, guesses, features, pixels, strict=True):
        lens, known = numbers.setdefault((guess, photo.device), len(numbers)), lenses or photo.focal
        seen = found.keypoints, found.colours, pixel, found.sharpness
        views.append(View(photo.name, guess, lens, bool(known), *seen))
    return ViewGraph(tuple(views), tuple(pairs))


def _guess(photo: Photo) -> Intrinsics:
    width, height = photo.width, photo.height
    focal = photo.focal or 1.2 * max(width, height)
    return Intrinsics(width, height, focal, focal, width / 2, height / 2, "SIMPLE_RADIAL", (0.0,))
