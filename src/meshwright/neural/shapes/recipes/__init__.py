"""One recipe to a file. Any subclass of `Recipe` that is defined here is found by its `name`."""
