"""Plain ways to do two of our jobs, to time beside ours."""

from collections.abc import Iterator

import numpy as np
import torch
import trimesh
from torch import nn

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.body.mesh import OUTFIT, body_mesh
from egotwin_demo.body.motion import Motion
from egotwin_demo.render.gl import context, on_gl_thread

_MDM_FEATURES, _MDM_WIDTH, _MDM_FRAMES, _MDM_STEPS = 263, 512, 100, 50


class MdmSized(nn.Module):
    """MDM's shape with random weights, and without its text encoder: 8 layers at width 512."""

    def __init__(self) -> None:
        super().__init__()
        layer = nn.TransformerEncoderLayer(_MDM_WIDTH, 4, 1024, activation="gelu", batch_first=True)
        self.embed, self.out = nn.Linear(_MDM_FEATURES, _MDM_WIDTH), nn.Linear(_MDM_WIDTH, _MDM_FEATURES)
        self.layers = nn.TransformerEncoder(layer, 8)

    @torch.no_grad()
    def sample(self) -> Array:
        """The passes with and without the text are batched, as ours are."""
        x = self.embed.weight.new_empty(1, _MDM_FRAMES, _MDM_FEATURES).normal_()
        conditions = x.new_empty(2, 1, _MDM_WIDTH).normal_()
        for step in range(_MDM_STEPS):
            tokens = torch.cat([conditions, self.embed(x).expand(2, -1, -1)], dim=1)
            plain, worded = self.out(self.layers(tokens)[:, 1:]).chunk(2)
            x = x.lerp(plain.lerp(worded, 2.5), 1 / (_MDM_STEPS - step))
        return x.cpu().numpy()


def _full_meshes(motion: Motion) -> Iterator[trimesh.Trimesh]:
    """Each of our triangles in four gives about the count of the mesh that ours was decimated from."""
    mesh = body_mesh()
    for frame in range(len(motion)):
        attributes = {"colour": OUTFIT[mesh.garment]}
        points, faces, finer = trimesh.remesh.subdivide(
            mesh.posed(motion, frame)[0], mesh.faces, None, attributes
        )
        yield trimesh.Trimesh(points, faces, vertex_colors=finer["colour"], process=False)


class PlainPyrender:
    """A lit mesh for each frame, on a floor, with no shadows. The posing is done beforehand."""

    def __init__(self, motion: Motion) -> None:
        self.meshes = list(_full_meshes(motion))

    @on_gl_thread
    def render(self, size: int) -> list[Array]:
        context()
        import pyrender

        renderer, scene = pyrender.Renderer(size, size), pyrender.Scene(ambient_light=[0.3] * 3)
        T_world_camera = rot.rigid(rot.about("x", -0.24), np.array([0, 1.8, 3.6]))
        scene.add(pyrender.PerspectiveCamera(np.radians(36)), pose=T_world_camera)
        scene.add(pyrender.DirectionalLight(intensity=3), pose=T_world_camera)
        scene.add(pyrender.Mesh.from_trimesh(trimesh.creation.box((11, 0.01, 11))))
        frames = []
        for mesh in self.meshes:
            node = scene.add(pyrender.Mesh.from_trimesh(mesh.copy()))
            frames.append(renderer.render(scene, pyrender.RenderFlags.OFFSCREEN)[0])
            scene.remove_node(node)
        renderer.delete()
        return frames
