"""A camera's path from video."""
