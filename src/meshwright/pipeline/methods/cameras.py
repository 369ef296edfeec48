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
        "harris",
        "features",
        "corner response from the structure tensor",
        "Harris and Stephens 1988",
        "meshwright.sfm:detect_harris",
    ),
    Method(
        "harris-laplace",
        "features",
        "Harris corners at the Laplacian's characteristic scale",
        "Mikolajczyk and Schmid 2001",
        "meshwright.sfm:detect_harris_laplace",
    ),
    Method(
        "fast",
        "features",
        "segment test on a circle",
        "Rosten and Drummond 2006",
        "meshwright.sfm:detect_fast",
    ),
    Method(
        "orb",
        "features",
        "oriented FAST with rotated binary tests",
        "Rublee et al. 2011",
        "meshwright.sfm:detect_orb",
    ),
    Method(
        "surf",
        "features",
        "box-filter Hessian on an integral image, Haar descriptor",
        "Bay et al. 2008",
        "meshwright.sfm:detect_surf",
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
