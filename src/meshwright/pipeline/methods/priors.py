"""The neural methods from points to a surface."""

from meshwright.pipeline.methods.entry import Method

METHODS: tuple[Method, ...] = ()
