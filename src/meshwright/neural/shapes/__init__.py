"""Recipes that learn whole shapes from a corpus of meshes. See docs/shapes.md."""
