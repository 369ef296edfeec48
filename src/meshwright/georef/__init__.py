"""Scale and a place on the map for cameras, and maps of what they saw. See docs/surveys.md."""
