"""The methods from points to a surface."""

from meshwright.pipeline.methods.entry import Method

METHODS: tuple[Method, ...] = (
    Method(
        "poisson",
        "surface",
        "an indicator function from oriented points, drawn to them",
        "Kazhdan and Hoppe 2013",
        "meshwright.surface:poisson_surface",
        default=True,
    ),
    Method(
        "ball-pivoting",
        "surface",
        "a rolling ball joins the points that it touches",
        "Bernardini et al. 1999",
        "meshwright.surface:pivot_ball",
    ),
    Method(
        "delaunay",
        "surface",
        "tetrahedra labelled in or out; a 2.5D TIN for terrain",
        "",
        "meshwright.surface:delaunay_surface",
    ),
)
