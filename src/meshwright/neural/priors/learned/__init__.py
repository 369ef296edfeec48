"""The prior that ships: a sparse U-Net from a noisy scan to signed distances near it."""
