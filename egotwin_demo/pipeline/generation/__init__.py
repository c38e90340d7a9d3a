"""Samples and refines a take's motion and video, one window of the DiT at a time."""
