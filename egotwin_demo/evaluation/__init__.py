"""Measurements of takes and weights."""
