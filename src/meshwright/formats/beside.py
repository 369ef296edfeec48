"""The files that a model names: its materials and textures."""

import io
import warnings
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

import numpy as np
from PIL import Image

from meshwright.geometry import Array


class MissingFileWarning(UserWarning):
    """A model was read without a material or a texture that it names."""


def warn_missing(model: Path, name: str, cause: str) -> None:
    message = f"{model}: its {name.strip()!r} {cause}; reading the model without it"
    warnings.warn(message, MissingFileWarning, stacklevel=2)


def as_page(model: Path, name: str, data: bytes) -> Array | None:
    """The (H, W, 3) uint8 image in a model's texture file, or None after a warning."""
    try:
        return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))
    except (OSError, Image.DecompressionBombError):
        warn_missing(model, name, "cannot be read as an image")
        return None


class Beside:
    """Reads only from a model's folder and below, whatever its names and links say.

    It serves as trimesh's resolver.
    """

    def __init__(self, model: Path) -> None:
        self.model, self.folder = model, model.parent.resolve()

    def read(self, name: str) -> bytes | None:
        """None after a warning. Exporters leave their own machine's paths, and MTL has options."""
        given = PureWindowsPath(name.strip().strip('"'))  # It splits at both kinds of slash.
        whole = given.as_posix()
        tries = whole, unquote(whole), given.name, *whole.split()[-1:]
        for path in ((self.folder / each).resolve() for each in tries):
            if path.is_relative_to(self.folder) and path.is_file():
                return path.read_bytes()
        warn_missing(self.model, name, "is not in its folder")
        return None

    def page(self, name: str) -> Array | None:
        data = self.read(name)
        return None if data is None else as_page(self.model, name, data)

    def get(self, name: str) -> bytes:
        data = self.read(name)
        is_image = Path(name.strip()).suffix.lower() in Image.registered_extensions()
        if data is None or (is_image and as_page(self.model, name, data) is None):
            raise FileNotFoundError(f"{name} is missing")
        return data

    __getitem__ = get
