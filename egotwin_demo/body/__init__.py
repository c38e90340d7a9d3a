"""The skeleton, motion on it, and the body that it carries. NumPy only."""
