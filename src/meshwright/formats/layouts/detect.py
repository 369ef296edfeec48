"""The layouts in order of preference, and finding their camera files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from meshwright.errors import InputError
from meshwright.formats.layouts.colmap import COLMAP, ETH3D
from meshwright.formats.layouts.idr import IDR
from meshwright.formats.layouts.listing import IncompleteError, Layout, Listing, files_in
from meshwright.formats.layouts.llff import LLFF
from meshwright.formats.layouts.middlebury import MIDDLEBURY
from meshwright.formats.layouts.mvsnet import MVSNET
from meshwright.formats.layouts.nerf import NERF
from meshwright.formats.layouts.strecha import STRECHA
from meshwright.formats.layouts.tanks import TANKS
from meshwright.formats.photos import name_in
from meshwright.geometry import SparseModel

LAYOUTS = (COLMAP, NERF, LLFF, IDR, MVSNET, MIDDLEBURY, STRECHA, ETH3D, TANKS)

_BY_SUFFIX = {".json": NERF, ".npy": LLFF, ".npz": IDR, ".log": TANKS}


def find_sources(root: Path, skip: Iterable[Path] = ()) -> Iterator[tuple[Layout, Path]]:
    """Each layout's camera files and folders in a data set, the preferred one first."""
    base = root.resolve()
    inside = [path for path in map(Path.resolve, skip) if base in path.parents]
    for layout in LAYOUTS:
        matches = ([root] if p == "." else files_in(root, p) for p in layout.sources)
        for source in dict.fromkeys(path for paths in matches for path in paths):
            if layout.accepts(source) and not any(map(source.resolve().is_relative_to, inside)):
                yield layout, source


def read_cameras(path: Path) -> SparseModel:
    """The cameras of a data set's folder or of a camera file, as the files give them.

    The photos need not exist. Cameras whose photos do are named by their path in the data set.
    """
    return read_listing(path).model


def read_listing(path: Path) -> Listing:
    """As `read_cameras`, with what else the files say."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    root = path if path.is_dir() else path.parent
    if path.is_file() and path.suffix in _BY_SUFFIX:
        sources = [(_BY_SUFFIX[path.suffix], path)]
    else:
        sources = [found for found in find_sources(root) if path == root or _in(path, found[1])]
    errors = []
    for layout, source in sources:
        try:
            listing = layout.read(source, root)
        except IncompleteError as error:
            errors.append(error)
            continue
        pairs = zip(listing.model.cameras, listing.paths, strict=True)
        cameras = (replace(c, name=name_in(root, photo)) if photo else c for c, photo in pairs)
        return replace(listing, model=replace(listing.model, cameras=tuple(cameras)))
    names = ", ".join(layout.name for layout in LAYOUTS)
    raise errors[0] if errors else InputError(f"{path}: has no cameras in a known layout ({names})")


def _in(file: Path, source: Path) -> bool:
    """Whether a file is the source, or one of the camera files that make it up."""
    parts = ("cameras.*", "images.*", "*.camera", "*_cam.txt")
    return source == file or (source == file.parent and any(map(file.match, parts)))
