"""Running fits in worker processes."""
