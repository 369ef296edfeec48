"""The methods that find features and cameras."""

from meshwright.pipeline.methods.entry import Method

METHODS: tuple[Method, ...] = (
    Method(
        "sift",
        "features",
        "difference-of-Gaussian keypoints, gradient histograms",
        "Lowe 2004",
        "meshwright.sfm:detect_sift",
        default=True,
    ),
    Method(
        "incremental",
        "mapper",
        "registers, triangulates and adjusts view by view",
        "Schönberger and Frahm 2016",
        "meshwright.sfm:map_incremental",
    ),
    Method(
        "global",
        "mapper",
        "averages rotations, then finds all positions at once",
        "Pan et al. 2024",
        "meshwright.sfm:map_global",
    ),
)
