"""The classical methods from cameras to a volume."""

from meshwright.pipeline.methods.entry import Method

METHODS: tuple[Method, ...] = (
    Method(
        "patchmatch",
        "depth",
        "slanted planes, propagated and refined per pixel",
        "Bleyer et al. 2011",
        "meshwright.stereo:estimate_depths",
        default=True,
    ),
    Method(
        "patch-growing",
        "depth",
        "patches grown from matched features",
        "Furukawa and Ponce 2010",
        "meshwright.stereo.growing:grow_patches",
    ),
    Method(
        "voxel-mvs",
        "depth",
        "photo-consistency and silhouettes in a volume",
        "Vogiatzis et al. 2007",
        "meshwright.stereo.voxels:carve_voxels",
    ),
    Method(
        "ad-census",
        "pair",
        "AD and census cost, cross aggregation, scanline optimisation",
        "Mei et al. 2011",
        "meshwright.stereo.pairs:match_ad_census",
        default=True,
    ),
    Method(
        "patchmatch-stereo",
        "pair",
        "slanted support windows on a rectified pair",
        "Bleyer et al. 2011",
        "meshwright.stereo.pairs:match_patchmatch",
    ),
    Method(
        "bilateral",
        "pair",
        "edge-aware least squares on a bilateral grid",
        "Barron and Poole 2016",
        "meshwright.stereo.pairs:match_bilateral",
    ),
    Method(
        "tsdf",
        "fusion",
        "weighted truncated signed distances in a sparse volume",
        "Curless and Levoy 1996",
        "meshwright.fusion:fuse_tsdf",
        default=True,
    ),
    Method(
        "tv-l1",
        "fusion",
        "a volume of least total variation and least absolute error",
        "Zach, Pock and Bischof 2007",
        "meshwright.fusion:fuse_tv_l1",
    ),
)
