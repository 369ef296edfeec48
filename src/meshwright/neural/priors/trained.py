"""The trained recipes with local features, as surface methods."""

from meshwright.neural.shapes.surfaces import trained_surface

convonet = trained_surface("convonet")
if_net = trained_surface("if-net")
lig = trained_surface("lig")
deepls = trained_surface("deepls")
points2surf = trained_surface("points2surf")
