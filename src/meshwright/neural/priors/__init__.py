"""Neural surfaces from points: fitted to one scan, or from a prior that was trained."""
