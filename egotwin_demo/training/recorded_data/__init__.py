"""Clips cut from recordings: Nymeria, or a folder of video, motion and text."""
