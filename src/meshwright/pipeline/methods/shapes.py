"""The methods that predict a whole shape."""

from meshwright.pipeline.methods.entry import Method

FAMILY = "meshwright.neural.shapes.family"


def _surface(name: str, summary: str, paper: str) -> Method:
    path = f"meshwright.neural.shapes.surfaces:{name.replace('-', '_')}"
    return Method(name, "surface", summary, paper, path, extra="neural", family=FAMILY)


def _shape(name: str, place: str, summary: str, paper: str) -> Method:
    path = f"meshwright.neural.shapes.recipes.{place}"
    return Method(name, "shape", summary, paper, path, extra="neural", family=FAMILY)


METHODS: tuple[Method, ...] = (
    _surface("occnet", "occupancy from one code for the whole shape", "Mescheder et al. 2019"),
    _surface("im-net", "an implicit decoder with skip connections", "Chen and Zhang 2019"),
    _surface("deepsdf", "signed distance from a code that is fitted", "Park et al. 2019"),
    _shape("3d-r2n2", "r2n2:R2N2", "3D recurrent units fuse views into voxels", "Choy et al. 2016"),
    _shape("volt", "volt:Volt", "self-attention across views", "Wang et al. 2021"),
    _shape("voxel-vae", "voxel_vae:VoxelVae", "grids from Gaussian codes", "Brock et al. 2016"),
    _shape(
        "tl-embedding",
        "tl_embedding:TlEmbedding",
        "an image regressed into a voxel autoencoder's code",
        "Girdhar et al. 2016",
    ),
    _shape("3d-gan", "gan:Gan", "a generator of grids against a critic", "Wu et al. 2016"),
    _shape("3d-epn", "epn:EncoderPredictor", "completes a distance field", "Dai et al. 2017"),
    _shape(
        "aml-completion",
        "aml:AmortisedLikelihood",
        "completion by likelihood under a frozen prior",
        "Stutz and Geiger 2018",
    ),
    _shape("ogn", "ogn:OctreeGenerator", "only mixed cells divide", "Tatarchenko et al. 2017"),
    _shape(
        "pointnet",
        "pointnet:PointNetAutoencoder",
        "one network for every point, and max pooling",
        "Qi et al. 2017",
    ),
    _shape(
        "pointnet++",
        "pointnet:PointNetPlusPlusAutoencoder",
        "farthest-point sampling, grouped features",
        "Qi et al. 2017",
    ),
    _shape("psg", "psg:PointSetGeneration", "points from an image", "Fan et al. 2017"),
    _shape(
        "latent-points",
        "latent_points:LatentPoints",
        "a point autoencoder with a mixture over its codes",
        "Achlioptas et al. 2018",
    ),
    _shape("foldingnet", "foldingnet:FoldingNet", "a square, folded twice", "Yang et al. 2018"),
    _shape("pointflow", "pointflow:PointFlow", "continuous normalising flows", "Yang et al. 2019"),
    _shape(
        "point-diffusion",
        "point_diffusion:PointDiffusion",
        "reverse diffusion from noise",
        "Luo and Hu 2021",
    ),
    _shape("atlasnet", "atlasnet:AtlasNet", "several folded patches", "Groueix et al. 2018"),
    _shape(
        "pixel2mesh",
        "pixel2mesh:Pixel2Mesh",
        "graph convolutions deform an ellipsoid",
        "Wang et al. 2018",
    ),
    _shape(
        "pixel2mesh++",
        "pixel2mesh_views:Pixel2MeshPlusPlus",
        "several views judge where each vertex moves",
        "Wen et al. 2019",
    ),
)
