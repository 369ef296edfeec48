"""The neural fields that are fitted to photos."""

from meshwright.pipeline.methods.entry import Method

_ROWS = (
    (
        "nerf",
        "density and colour from sinusoids, sampled coarse then fine",
        "Mildenhall et al. 2020",
    ),
    (
        "instant-ngp",
        "a hash grid of features, marched through an occupancy grid",
        "Müller et al. 2022",
    ),
    ("nerf++", "a second field for the unbounded background", "Zhang et al. 2020"),
    (
        "mip-nerf",
        "features averaged over each pixel's cone, in contracted space",
        "Barron et al. 2021, 2022, 2023",
    ),
    ("neus", "a signed distance, with weights that peak on its zero level", "Wang et al. 2021"),
    ("volsdf", "density as the Laplace distribution of a signed distance", "Yariv et al. 2021"),
    ("unisurf", "occupancy, sampled ever nearer to its surface", "Oechsle et al. 2021"),
    ("geo-neus", "neus, held by sparse points and matching patches", "Fu et al. 2022"),
    ("hf-neus", "a smooth base and a fine displacement, coarse to fine", "Wang et al. 2022"),
    ("inerf", "poses by gradient descent through a field", "Yen-Chen et al. 2021"),
)
METHODS = tuple(
    Method(
        name,
        "field",
        summary,
        paper,
        "meshwright.neural.fields:fit_field",
        extra="neural",
        family="meshwright.pipeline.field_family",
    )
    for name, summary, paper in _ROWS
)
