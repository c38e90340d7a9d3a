"""Everything drawn with OpenGL."""
