"""The neural methods from points to a surface."""

from meshwright.pipeline.methods.entry import Method
from meshwright.pipeline.methods.shapes import FAMILY

_PRIORS = "meshwright.neural.priors"


def _fitted(name: str, module: str, summary: str, paper: str) -> Method:
    path = f"{_PRIORS}.fitted.{module}:{name}"
    return Method(name, "surface", summary, paper, path, extra="neural")


def _trained(name: str, summary: str, paper: str) -> Method:
    path = f"{_PRIORS}.trained:{name.replace('-', '_')}"
    return Method(name, "surface", summary, paper, path, extra="neural", family=FAMILY)


METHODS: tuple[Method, ...] = (
    Method(
        "learned",
        "surface",
        "a prior that ships, for sparse or noisy scans",
        "",
        f"{_PRIORS}.learned.surface:learned_surface",
        extra="neural",
        family=f"{_PRIORS}.learned.family",
    ),
    _fitted("siren", "siren", "a network of sines, fitted to the scan", "Sitzmann et al. 2020"),
    _fitted("sal", "sal", "a signed field from unsigned distances", "Atzmon and Lipman 2020"),
    _fitted("ndf", "unsigned", "unsigned distance, for open surfaces", "Chibane et al. 2020"),
    _fitted("dude", "unsigned", "unsigned distance and normals", "Venkatesh et al. 2020"),
    _fitted("point2mesh", "point2mesh", "a network shrinks a hull", "Hanocka et al. 2020"),
    _trained("convonet", "occupancy from a grid of features and a U-Net", "Peng et al. 2020"),
    _trained("if-net", "occupancy from features at several scales", "Chibane et al. 2020"),
    _trained("lig", "overlapping codes of parts, fitted to the scan", "Jiang et al. 2020"),
    _trained("deepls", "a grid of local distance codes, fitted to the scan", "Chabra et al. 2020"),
    _trained("points2surf", "distance from a patch, sign from the whole", "Erler et al. 2020"),
)
