"""What the recipes that decode a grid of occupancies share."""

from collections.abc import Sequence
from typing import ClassVar

from torch import Tensor, nn

from meshwright.geometry import Mesh
from meshwright.neural.shapes.batch import Batch
from meshwright.neural.shapes.meshing import mesh_of_logits
from meshwright.neural.shapes.recipe import Recipe
from meshwright.neural.shapes.voxels import occupancy_loss


class VoxelRecipe(Recipe):
    """Its decoder takes codes to (B, 32, 32, 32) logits."""

    point_encoders: ClassVar[Sequence[str]] = ("voxels", "pointnet", "pointnet++", "graph")
    decoder: nn.Module

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return {"occupancy": occupancy_loss(self.decoder(self.encode(batch.given)), batch.voxels())}

    def mesh(self, code: Tensor) -> Mesh:
        return mesh_of_logits(self.decoder(code[None])[0])
