"""Parametric furniture, and rooms furnished with it."""
