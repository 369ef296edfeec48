"""Each method as a choice of parts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from torch import nn

from meshwright.errors import InputError
from meshwright.neural.fields import losses, renderers, samplers
from meshwright.neural.fields.backgrounds import Contracted, Shell, Sky
from meshwright.neural.fields.bounds import Bounds
from meshwright.neural.fields.encodings import Encoding, HashGrid, Sinusoids
from meshwright.neural.fields.model import Model
from meshwright.neural.fields.networks import FEATURES, Colour, Displaced, Geometry
from meshwright.neural.fields.patches import patch_consistency
from meshwright.neural.fields.space import Space
from meshwright.neural.options import with_options


@dataclass(frozen=True)
class Recipe:
    renderer: str
    sampler: str
    network: str = "hash"
    """A hash grid, or sinusoids into a `small` network or into the `paper`'s 8 layers of 256."""
    background: str = "shell"
    """Unless every photo has a mask."""
    cones: bool = False
    displaced: bool = False
    geometric: bool = False
    """Whether sparse points and patches constrain the surface."""


CHOICES = {
    "renderer": ("density", "neus", "laplace", "occupancy"),
    "sampler": ("marched", "hierarchical", "narrowing"),
    "network": ("hash", "small", "paper"),
    "background": ("none", "sky", "shell", "contracted"),
}
_NEUS = Recipe("neus", "hierarchical")
RECIPES = {
    "nerf": Recipe("density", "hierarchical", network="small", background="sky"),
    "instant-ngp": Recipe("density", "marched", background="sky"),
    "nerf++": Recipe("density", "hierarchical", background="shell"),
    "mip-nerf": Recipe("density", "hierarchical", background="contracted", cones=True),
    "neus": _NEUS,
    "volsdf": Recipe("laplace", "hierarchical"),
    "unisurf": Recipe("occupancy", "narrowing"),
    "geo-neus": replace(_NEUS, geometric=True),
    "hf-neus": replace(_NEUS, displaced=True),
    "inerf": Recipe("density", "marched", background="sky"),
}
TAPER = 0.6
"""Of a signed field's grid. Without it, rows that two places share would pit the surface."""


def recipe_of(method: str, options: Mapping[str, Any]) -> Recipe:
    recipe = with_options(RECIPES[method], options, method)
    for name, choices in CHOICES.items():
        if getattr(recipe, name) not in choices:
            raise InputError(f"{method}'s {name} must be one of {', '.join(choices)}")
    if recipe.renderer == "density":
        if recipe.displaced or recipe.geometric or recipe.sampler == "narrowing":
            raise InputError("displaced, geometric and narrowing need a surface, and not a density")
    elif recipe.cones or recipe.background == "contracted":
        raise InputError("cones and contraction go with the density renderer only")
    return recipe


def losses_of(recipe: Recipe) -> dict[str, tuple[float, losses.Loss]]:
    """Each loss with its weight."""
    if recipe.renderer == "density":
        terms = {"colour": (1.0, losses.squared_colour), "mask": (0.1, losses.mask)}
        guide = (0.2, losses.stereo_depths)
    else:
        terms = {"colour": (1.0, losses.absolute_colour), "mask": (0.3, losses.mask)}
        terms["smoothness"] = (0.005, losses.smoothness)
        guide = (0.2, losses.stereo_points)
    if recipe.renderer in ("neus", "laplace"):
        terms["eikonal"] = (0.1, losses.eikonal)
    if recipe.geometric:
        terms |= {
            "sparse": (0.005, losses.sparse_points),
            "patches": (0.1, patch_consistency),
        }
    return terms | {"stereo": guide}


def build(recipe: Recipe, bounds: Bounds, views: int) -> Model:
    """Every size follows from how many pixels span the subject."""
    finest = round(min(max(2 * bounds.radius / bounds.footprint, 32), 1024))
    signed, contracted = recipe.renderer != "density", recipe.background == "contracted"
    space = Space(min(max(finest // 3, 24), 128), bounds.corner, signed)
    geometry, colour = _networks(recipe, finest * (1 + contracted))
    thickness = space.cell / 4, 0.8 / finest
    renderer = {
        "density": renderers.Density(),
        "neus": renderers.Neus(*thickness),
        "laplace": renderers.Laplace(*thickness),
        "occupancy": renderers.Occupancy(*thickness),
    }[recipe.renderer]
    sampler: Any = {
        "marched": samplers.marched,
        "hierarchical": samplers.Hierarchical(8 if signed else 12),
        "narrowing": samplers.Narrowing(8, *(12 * each for each in thickness)),
    }[recipe.sampler]
    background: nn.Module | None = Contracted(geometry, colour) if contracted else None
    if recipe.background in ("sky", "shell"):
        distant = Geometry(_encoding(recipe, min(finest, 255), 4), _HIDDEN["hash"], False)
        background = {"sky": Sky, "shell": Shell}[recipe.background](distant, Colour([32]))
    step = max(space.cell / 4, 2 / finest) if recipe.sampler == "marched" else space.cell / 2
    parts = geometry, colour, renderer, sampler, space, background
    return Model(*parts, step=step, cones=recipe.cones, contracted=contracted, views=views)


_HIDDEN = {"hash": [32], "small": [128] * 4, "paper": [256] * 8}


def _networks(recipe: Recipe, finest: int) -> tuple[Geometry, Colour]:
    hidden, shading = _HIDDEN[recipe.network], [128 if recipe.network == "paper" else 64]
    if recipe.renderer == "density":
        return Geometry(_encoding(recipe, finest, 8), hidden, False), Colour(shading)
    paint = (
        _encoding(recipe, finest, 4, coarsest=finest // 12) if recipe.network == "hash" else None
    )
    encoding, outputs = _encoding(recipe, finest, 6, taper=TAPER), 1 if paint else FEATURES
    if recipe.displaced:
        base = Geometry(_encoding(recipe, max(finest // 4, 24), 4, taper=TAPER), hidden, True, 1)
        return Displaced(base, encoding, hidden, outputs), Colour(shading, paint)
    return Geometry(encoding, hidden, True, outputs), Colour(shading, paint)


def _encoding(recipe: Recipe, finest: int, levels: int, **options: Any) -> Encoding:
    if recipe.network != "hash":
        return Sinusoids(finest.bit_length() - 1)
    return HashGrid(finest, levels, 2 ** min(2 * finest.bit_length() - 1, 18), **options)
