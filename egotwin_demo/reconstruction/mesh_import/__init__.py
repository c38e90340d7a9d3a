"""The steps that turn a mesh file into a scene."""
