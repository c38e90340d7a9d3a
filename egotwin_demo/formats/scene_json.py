"""`scene.json`: all of a scene but its meshes and its photo."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from egotwin_demo.arrays import Array
from egotwin_demo.errors import Refusal
from egotwin_demo.scene.camera import Lens, PanoramaLens
from egotwin_demo.scene.lighting import Lighting
from egotwin_demo.scene.mesh import Mesh
from egotwin_demo.scene.objects import Handle, Joint, Origin, SceneObject, Seat
from egotwin_demo.scene.scene import Scene

FORMAT_VERSION = 1
MAX_COORDINATE = 1e7

_Number = Annotated[float, Field(gt=-MAX_COORDINATE, lt=MAX_COORDINATE)]
_Tangent = Annotated[float, Field(gt=1e-3, lt=1e3)]
_Name = Annotated[str, Field(min_length=1, max_length=200)]
_Three = tuple[_Number, _Number, _Number]
_Four = tuple[_Number, _Number, _Number, _Number]
_Matrix = tuple[_Four, _Four, _Four, _Four]


class _Articulation(BaseModel):
    pivot: _Three
    axis: _Three
    travel: _Number


class _Handle(BaseModel):
    centre: _Three
    outwards: _Three
    along: _Three
    radius_m: _Number


class _Seat(BaseModel):
    centre: _Three
    facing: _Three


class _Lighting(BaseModel):
    from_above: _Three
    from_below: _Three
    key: _Three
    to_key: _Three


class _Lens(BaseModel):
    tangents: tuple[_Tangent, _Tangent]
    panorama: bool = False


class _Object(BaseModel):
    id: _Name
    name: _Name
    origin: Origin
    joint: Literal["free", "hinge", "slide"] | None = None
    articulation: _Articulation | None = None
    handle: _Handle | None = None
    seat: _Seat | None = None
    parent: _Name | None = None
    box: _Four | None = None
    score: _Number = 1.0


class SceneRecord(BaseModel):
    format_version: int
    objects: Annotated[list[_Object], Field(min_length=1, max_length=20_000)]
    lighting: _Lighting
    T_world_camera: _Matrix
    lens: _Lens
    has_photo: bool = False
    T_world_file: _Matrix | None = None
    notes: Annotated[tuple[_Name, ...], Field(max_length=10)] = ()


def scene_json(scene: Scene) -> str:
    """One line for each key and each object."""
    record = {
        "format_version": FORMAT_VERSION,
        "T_world_camera": scene.T_world_camera.tolist(),
        "lens": {
            "tangents": [float(scene.lens.tan_x), float(scene.lens.tan_y)],
            "panorama": isinstance(scene.lens, PanoramaLens),
        },
        "has_photo": scene.photo is not None,
        "lighting": _lists(scene.lighting),
        "T_world_file": None if scene.T_world_file is None else scene.T_world_file.tolist(),
        "notes": scene.notes or None,
    }
    lines = [f' "{key}": {json.dumps(value)},' for key, value in record.items() if value is not None]
    objects = ",\n".join(f"  {json.dumps(_object_record(item))}" for item in scene.objects)
    return "\n".join(["{", *lines, ' "objects": [', objects, " ]", "}", ""])


def _lists(values: NamedTuple) -> dict[str, Any]:
    return {name: np.asarray(value).tolist() for name, value in values._asdict().items()}


def _object_record(item: SceneObject) -> dict[str, Any]:
    jointed = item.joint is not None and item.joint.kind != "free"
    articulation = _lists(item.joint) if item.joint and jointed else {}
    articulation.pop("kind", None)
    optional = {
        "articulation": articulation,
        "handle": item.handle and _lists(item.handle),
        "seat": item.seat and _lists(item.seat),
        "parent": item.parent,
        "box": None if item.box is None else [float(edge) for edge in item.box],
    }
    return {
        "id": item.id,
        "name": item.name,
        "origin": item.origin,
        "bounds": item.bounds.astype(float).round(4).tolist(),
        "joint": item.joint and item.joint.kind,
        "score": float(item.score),
    } | {key: value for key, value in optional.items() if value}


def parse_scene_json(text: bytes) -> SceneRecord:
    """A refusal's message follows the file's name."""
    try:
        record = SceneRecord.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its text"
        raise Refusal(f"is damaged at {place:.80}: {first['msg']:.120}") from error
    if record.format_version != FORMAT_VERSION:
        raise Refusal(f"has format version {record.format_version}, and this release reads {FORMAT_VERSION}")
    R = np.array(record.T_world_camera)[:3, :3]
    if not np.allclose(R @ R.T, np.eye(3), atol=0.01):
        raise Refusal("has a T_world_camera that is not a rigid transform")
    _check_objects(record.objects)
    return record


def _check_objects(objects: list[_Object]) -> None:
    parents = {item.id: item.parent for item in objects}
    if len(parents) < len(objects):
        raise Refusal("gives two objects the same id")
    for item in objects:
        if item.joint in ("hinge", "slide") and item.articulation is None:
            raise Refusal(f"gives {item.id!r} a {item.joint} but no articulation")
        ancestor = item.parent
        for _ in range(32):
            if ancestor in parents:
                ancestor = parents[ancestor]
        if ancestor is not None:
            raise Refusal(f"gives {item.id!r} a parent that is missing, or is its own ancestor")


def recorded_scene(record: SceneRecord, meshes: Mapping[str, tuple[Mesh, ...]], photo: Array | None) -> Scene:
    """`meshes` are by object id."""
    objects = tuple(
        SceneObject(
            item.name,
            item.origin,
            meshes[item.id],
            Joint(item.joint, **_arrays(item.articulation)) if item.joint else None,
            Handle(**_arrays(item.handle)) if item.handle else None,
            Seat(**_arrays(item.seat)) if item.seat else None,
            item.parent,
            item.box,
            item.score,
            item.id,
        )
        for item in record.objects
    )
    return Scene(
        objects,
        Lighting(**_arrays(record.lighting)),
        np.array(record.T_world_camera),
        (PanoramaLens if record.lens.panorama else Lens)(*record.lens.tangents),
        photo,
        None if record.T_world_file is None else np.array(record.T_world_file),
        record.notes,
    )


def _arrays(record: BaseModel | None) -> dict[str, Any]:
    return {name: np.array(value) if isinstance(value, tuple) else value for name, value in record or ()}
