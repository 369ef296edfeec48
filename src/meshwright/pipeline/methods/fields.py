"""The neural fields that are fitted to photos."""

from meshwright.pipeline.methods.entry import Method

METHODS: tuple[Method, ...] = ()
