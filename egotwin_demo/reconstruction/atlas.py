"""Packs many small textures into one, so that a scene takes a few draw calls and one JPEG."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from egotwin_demo.scene.mesh import merged_by_texture
from egotwin_demo.scene.objects import SceneObject

_WIDTH = 4096
_BORDER = 8  # which keeps charts apart in three levels of mipmaps
_BLOCK = 8


def with_atlas(objects: Sequence[SceneObject]) -> tuple[SceneObject, ...]:
    """Charts go on shelves, the tallest first. No mesh's texture may repeat."""
    textures = {id(mesh.texture): mesh.texture for item in objects for mesh in item.meshes}
    corners, x, y, shelf = {}, 0, 0, 0
    for key, texture in sorted(textures.items(), key=lambda entry: -len(entry[1])):
        height, width = (-(-(side + 2 * _BORDER) // _BLOCK) * _BLOCK for side in texture.shape[:2])
        if x + width > _WIDTH:
            x, y, shelf = 0, y + shelf, 0
        corners[key], x, shelf = np.array([x, y]), x + width, max(shelf, height)
    atlas = np.zeros((y + shelf, _WIDTH, 3), np.uint8)
    for key, (x, y) in corners.items():
        chart = cv2.copyMakeBorder(textures[key], _BORDER, _BORDER, _BORDER, _BORDER, cv2.BORDER_REPLICATE)
        atlas[y : y + chart.shape[0], x : x + chart.shape[1]] = chart

    def repacked(item: SceneObject) -> SceneObject:
        meshes = []
        for mesh in item.meshes:
            texels = corners[id(mesh.texture)] + _BORDER + mesh.uv * mesh.texture.shape[1::-1]
            meshes.append(replace(mesh, uv=texels / atlas.shape[1::-1], texture=atlas))
        return replace(item, meshes=merged_by_texture(meshes))

    return tuple(map(repacked, objects))
