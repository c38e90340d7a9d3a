"""From a photo, a panorama or a mesh to a Scene."""
