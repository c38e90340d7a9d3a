"""Shaders, buffers, textures and pictures, for work on the GL thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import cv2
import moderngl
import numpy as np
from jaxtyping import Float, UInt8

from egotwin_demo.arrays import Array
from egotwin_demo.render.gl import context, while_the_context_lasts

_R = TypeVar("_R")
_SHEET_PIXELS = 4096


@while_the_context_lasts
def program(source: Path, *variant: str) -> moderngl.Program:
    """Both stages from one file, told apart by the VERTEX macro. The `variant`'s are defined in both."""
    text = "".join(f"#define {name}\n" for name in variant) + source.read_text("utf-8")
    return context().program(f"#version 330\n#define VERTEX\n{text}", f"#version 330\n{text}")


def set_uniforms(shader: moderngl.Program, **values: Any) -> None:
    for name, value in values.items():
        uniform: Any = shader[name]
        if isinstance(value, np.ndarray):
            square = value.shape in ((3, 3), (4, 4))
            uniform.write((value.T if square else value).astype("f4").tobytes())
        else:
            uniform.value = value


class Canvas:
    """Makes GL objects and remembers them, so that a job frees all that it used."""

    def __init__(self) -> None:
        self.gl = context()
        self.made: list[Any] = []

    def keep(self, gl_object: _R) -> _R:
        self.made.append(gl_object)
        return gl_object

    def release(self) -> None:
        _parking().use()
        for gl_object in reversed(self.made):
            gl_object.release()

    def buffer(self, values: Array, dtype: str = "f4") -> moderngl.Buffer:
        return self.keep(self.gl.buffer(np.ascontiguousarray(values, dtype)))

    def mesh(self, shader: moderngl.Program, faces: Array, **attributes: Array) -> moderngl.VertexArray:
        content = [(self.buffer(v), f"{v.shape[-1]}f", name) for name, v in attributes.items()]
        return self.keep(self.gl.vertex_array(shader, content, self.buffer(faces, "i4")))

    def texture(self, image: Array, repeat: bool = True, levels: int = 1000) -> moderngl.Texture:
        """Row 0 of `image` is at v = 0."""
        height, width, channels = image.shape
        pixels = np.ascontiguousarray(image)
        kind = f"f{image.itemsize}"
        texture = self.keep(self.gl.texture((width, height), channels, pixels, dtype=kind))
        texture.build_mipmaps(0, levels)
        texture.repeat_x = texture.repeat_y = repeat
        return texture

    def blend(self, also: int) -> None:
        """What is drawn from now on goes over what is there, by its alpha."""
        self.gl.enable_only(moderngl.BLEND | also)
        over = moderngl.ONE_MINUS_SRC_ALPHA
        self.gl.blend_func = (moderngl.SRC_ALPHA, over, moderngl.ONE, over)  # type: ignore[assignment]

    def darken(self, triangles: moderngl.VertexArray) -> None:
        """Multiplies what is behind the triangles by their colour, and hides nothing drawn later."""
        self.gl.enable_only(moderngl.BLEND | moderngl.DEPTH_TEST)
        self.gl.blend_func = (moderngl.DST_COLOR, moderngl.ZERO)
        self.gl.fbo.depth_mask = False
        triangles.render()
        self.gl.fbo.depth_mask = True

    def views(
        self,
        draw: Callable[[int, Float[Array, "4 4"]], None],
        clip_from_world: Float[Array, "views 4 4"],
        size: int,
        with_depth: bool = False,
        width: int | None = None,
        background: tuple[float, float, float, float] = (0, 0, 0, 0),
    ) -> tuple[UInt8[Array, "views size width 4"], Float[Array, "views size width"]]:
        """Pictures, square unless given a `width`, and if asked for, depths along the optical axis.

        Views share a tall sheet, because on a GPU each read-back costs more than the drawing.
        """
        width = width or size
        per_sheet = min(len(clip_from_world), _SHEET_PIXELS // size)
        shape = (width, size * per_sheet)
        targets = [self.keep(self.gl.texture(shape, 4))]
        if with_depth:
            targets.append(self.keep(self.gl.texture(shape, 4, dtype="f4")))
        sheet = self.keep(self.gl.framebuffer(targets, self.keep(self.gl.depth_renderbuffer(shape))))
        sheet.use()
        pictures = np.empty((len(clip_from_world), size, width, 4), np.uint8)
        depths = np.empty((len(pictures) * with_depth, size, width), np.float32)
        for first in range(0, len(pictures), per_sheet):
            views = slice(first, first + per_sheet)
            sheet.clear(*background)
            for row, matrix in enumerate(clip_from_world[views]):
                sheet.viewport = (0, row * size, width, size)
                draw(first + row, matrix)
            drawn = (0, 0, width, size * len(pictures[views]))
            sheet.read_into(pictures[views], drawn, components=4)
            if with_depth:
                sheet.read_into(depths[views], drawn, components=1, attachment=1, dtype="f4")
        return pictures[:, ::-1], depths[:, ::-1]

    def smooth_views(
        self,
        draw: Callable[[int, Float[Array, "4 4"]], None],
        poses: Float[Array, "views 4 4"],
        size: int,
        zoom: float = 2,
    ) -> list[UInt8[Array, "size size 3"]]:
        """Each is drawn `zoom` times the size and shrunk: under software GL, multisampling costs more."""
        side = round(zoom * size)
        target = self.keep(
            self.gl.framebuffer(
                self.keep(self.gl.renderbuffer((side, side))),
                self.keep(self.gl.depth_renderbuffer((side, side))),
            )
        )
        large, pictures = np.empty((side, side, 4), np.uint8), []
        for index, pose in enumerate(poses):
            target.use()
            draw(index, pose)
            target.read_into(large, components=4)
            small = cv2.resize(large, (size, size), interpolation=cv2.INTER_LINEAR)
            pictures.append(cv2.flip(cv2.cvtColor(small, cv2.COLOR_RGBA2RGB), 0))
        return pictures


@while_the_context_lasts
def _parking() -> moderngl.Framebuffer:
    """moderngl rebinds its last framebuffer at will, which is an error once that has been freed."""
    return context().simple_framebuffer((1, 1))


@contextmanager
def canvas() -> Iterator[Canvas]:
    made_on = Canvas()
    made_on.gl.enable_only(moderngl.DEPTH_TEST)
    try:
        yield made_on
    finally:
        made_on.release()
