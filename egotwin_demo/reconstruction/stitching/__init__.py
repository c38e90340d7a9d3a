"""Joins pictures that were taken by turning on one spot into a partial panorama."""
