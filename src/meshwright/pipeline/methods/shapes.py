"""The methods that predict a whole shape."""

from meshwright.pipeline.methods.entry import Method

METHODS: tuple[Method, ...] = ()
