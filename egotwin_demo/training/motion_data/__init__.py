"""Captioned motion windows from motion capture."""
