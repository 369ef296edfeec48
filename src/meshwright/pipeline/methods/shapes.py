"""The methods that predict a whole shape."""

from meshwright.pipeline.methods.entry import Method

FAMILY = "meshwright.neural.shapes.family"


def _surface(name: str, summary: str, paper: str) -> Method:
    path = f"meshwright.neural.shapes.surfaces:{name.replace('-', '_')}"
    return Method(name, "surface", summary, paper, path, extra="neural", family=FAMILY)


METHODS: tuple[Method, ...] = (
    _surface("occnet", "occupancy from one code for the whole shape", "Mescheder et al. 2019"),
    _surface("im-net", "an implicit decoder with skip connections", "Chen and Zhang 2019"),
    _surface("deepsdf", "signed distance from a code that is fitted", "Park et al. 2019"),
)
