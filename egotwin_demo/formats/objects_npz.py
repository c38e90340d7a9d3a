"""`objects.npz`: where each moved object is at each pose."""

from pathlib import Path

import numpy as np

from egotwin_demo.errors import UNREADABLE_ARRAYS, Refusal
from egotwin_demo.formats.npz import open_npz
from egotwin_demo.scene.scene import Displacements


def write_objects_npz(displacements: Displacements, path: Path) -> None:
    stacked = np.array(list(displacements.values())) if displacements else np.empty((0, 0, 4, 4))
    np.savez_compressed(
        path, ids=np.array(list(displacements), str), displacements=stacked.astype(np.float32)
    )


def read_objects_npz(path: Path) -> Displacements:
    try:
        with open_npz(path) as stored:
            ids, Ts = stored["ids"], stored["displacements"].astype(float)
    except Refusal:
        raise
    except UNREADABLE_ARRAYS as error:
        raise Refusal(f"{path.name} is missing or damaged") from error
    if ids.dtype.kind != "U" or Ts.shape[2:] != (4, 4) or ids.shape != Ts.shape[:1]:
        raise Refusal(f"{path.name} must hold N ids and displacements of shape (N, poses, 4, 4)")
    Rs = Ts[..., :3, :3]
    if not ((np.abs(Ts) < 1e5).all() and np.allclose(Rs @ Rs.mT, np.eye(3), atol=0.05)):
        raise Refusal(f"{path.name} holds a displacement that is not a rigid transform")
    return dict(zip(ids.tolist(), Ts, strict=True))
