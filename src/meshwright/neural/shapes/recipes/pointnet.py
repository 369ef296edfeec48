"""PointNet and PointNet++ (Qi et al. 2017), each as the encoder of a point autoencoder."""

from meshwright.neural.shapes.options import FROM_POINTS, Options
from meshwright.neural.shapes.points import PointAutoencoder


class PointNetAutoencoder(PointAutoencoder):
    name, defaults = "pointnet", Options("autoencoding")
    tasks, point_encoders = FROM_POINTS, ("pointnet",)


class PointNetPlusPlusAutoencoder(PointAutoencoder):
    name, defaults = "pointnet++", Options("autoencoding")
    tasks, point_encoders = FROM_POINTS, ("pointnet++",)
