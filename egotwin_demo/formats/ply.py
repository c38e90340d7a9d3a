"""PLY point clouds, and Gaussian splats in the layout of the original 3DGS code, which viewers follow."""

from pathlib import Path

import numpy as np
from scipy.special import logit

from egotwin_demo.arrays import Array
from egotwin_demo.body import rotations as rot
from egotwin_demo.scene.surfels import Surfels

_FIRST_HARMONIC = 0.5 / np.pi**0.5
_SPREAD = 0.7  # standard deviations to a step between points, which leaves no gaps


def _write(groups: dict[str, Array], path: Path) -> None:
    columns = {
        name: column
        for names, values in groups.items()
        for name, column in zip(names.split(), values.T, strict=True)
    }
    kinds = {name: "uchar" if column.dtype == np.uint8 else "float" for name, column in columns.items()}
    rows = np.rec.fromarrays(
        list(columns.values()),
        [(name, {"uchar": "u1", "float": "<f4"}[kind]) for name, kind in kinds.items()],
    )
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(rows)}"]
    header += [*(f"property {kind} {name}" for name, kind in kinds.items()), "end_header\n"]
    path.write_bytes("\n".join(header).encode() + rows.tobytes())


def write_points(surfels: Surfels, path: Path) -> None:
    _write({"x y z": surfels.points, "red green blue": surfels.colours}, path)


def write_splats(surfels: Surfels, path: Path) -> None:
    """One disc for each surfel, the same colour from every side."""
    steps = np.stack([surfels.across, surfels.down], axis=-1)
    axes, lengths, _ = np.linalg.svd(steps)
    axes[..., 2] = np.cross(axes[..., 0], axes[..., 1])
    sizes = _SPREAD * np.column_stack([lengths, 0.1 * lengths[:, 1]])
    groups = {
        "x y z": surfels.points,
        "nx ny nz": rot.unit(np.cross(surfels.down, surfels.across)),
        "f_dc_0 f_dc_1 f_dc_2": (surfels.colours / 255 - 0.5) / _FIRST_HARMONIC,
        "opacity": np.full((len(sizes), 1), logit(0.98)),
        "scale_0 scale_1 scale_2": np.log(np.maximum(sizes, 1e-5)),
        "rot_0 rot_1 rot_2 rot_3": rot.to_scipy(axes).as_quat(scalar_first=True),
    }
    _write(groups, path)
