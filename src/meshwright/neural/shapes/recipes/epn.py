"""3D-EPN (Dai et al. 2017): an encoder and a predictor with skips complete a distance field."""

from torch import Tensor, nn

from meshwright.geometry import Mesh
from meshwright.neural.data import REACH
from meshwright.neural.data.grids import BAND, SIDE
from meshwright.neural.shapes.batch import Batch, Given
from meshwright.neural.shapes.meshing import mesh_of_distances
from meshwright.neural.shapes.neighbours import nearness_grids
from meshwright.neural.shapes.options import FROM_POINTS, Options
from meshwright.neural.shapes.recipe import Recipe
from meshwright.neural.shapes.voxels import GridEncoder, Seed, Upsampler


class EncoderPredictor(Recipe):
    name, defaults = "3d-epn", Options("completion", batch=8, rate=3e-3)
    tasks, point_encoders = FROM_POINTS, ()

    def __init__(self, options: Options, shapes: int) -> None:
        super().__init__(options, shapes)
        channels = options.width // 2
        self.reader = GridEncoder(options.code, options.width)
        self.seed = nn.Sequential(nn.LeakyReLU(0.1), Seed(options.code, channels))
        self.predictor = Upsampler(channels, start=0.5)

    def encode(self, given: Given) -> Tensor:
        """The completed fields themselves, as the skips pass by the narrowest layer."""
        fine, coarse = self.reader.maps(nearness_grids(given.cloud, SIDE, REACH))
        seed = self.seed(self.reader.linear(coarse.flatten(1)))
        return BAND * self.predictor(seed + coarse, skip=fine)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        truth = batch.distance_fields()
        errors = self.encode(batch.given) - truth
        far = truth.abs() > BAND - 0.01  # There, any distance beyond the band is right.
        weights = (~far | (errors * truth < 0)) * (1 + 2 * (truth < 1))  # Or thin parts vanish.
        return {"distance": (weights * errors.abs()).mean()}

    def mesh(self, code: Tensor) -> Mesh:
        return mesh_of_distances(code.clamp(-BAND, BAND).cpu().numpy() - 0.2)
