"""Networks that are fitted to one scan, and need no training data."""
