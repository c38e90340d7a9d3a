"""Makes scene objects of meshes, and groups of objects that belong together."""

from collections.abc import Sequence
from dataclasses import replace

from egotwin_demo.rooms.shapes import Point, pose
from egotwin_demo.scene.mesh import Mesh, merged_by_texture
from egotwin_demo.scene.objects import Handle, Joint, SceneObject, Seat

Group = list[SceneObject]


def made(
    name: str,
    meshes: Sequence[Mesh],
    joint: Joint | None = None,
    handle: Handle | None = None,
    seat: Seat | None = None,
) -> SceneObject:
    return SceneObject(name, "made-up", merged_by_texture(meshes), joint, handle, seat)


def grouped(root: SceneObject, *children: Group) -> Group:
    """One group, in which `root` is the parent of each child object that had none."""
    members = [replace(root, id="root")]
    for number, child in enumerate(children):
        members += [
            replace(
                item, id=f"{number}/{item.id}", parent=f"{number}/{item.parent}" if item.parent else "root"
            )
            for item in child
        ]
    return members


def placed(group: Group, at: Point, yaw: float = 0.0) -> Group:
    T_new_old = pose(at, yaw)
    return [item.transformed(T_new_old) for item in group]
