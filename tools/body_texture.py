"""Lays out and paints the body's texture, which multiplies the outfit's colours: a hand, a sleeve and cloth.

Points are in metres from the left wrist. Both arms share the left one's texels.
"""

import cv2
import numpy as np
from scipy import ndimage
from scipy.interpolate import make_interp_spline

from egotwin_demo.body import rotations as rot
from egotwin_demo.body.fingers import DIGIT_POINTS, PADS, THUMB

SIZE, HAND_SIZE, MARGIN = 1024, 768, 24
PLAIN_UV = np.array([0.97, 0.97])  # white
SKIN_HEADROOM = 1.2  # nails and palms are paler than the outfit's skin colour
SLEEVE_START, CUFF_START, CUFF_END = -0.45, -0.1, -0.062
_FOREARM_TEXEL = np.array([12, 12])
# The heart, head and life lines, as x and z in millimetres.
_PALM_LINES = (
    [(78, -46), (82, -25), (88, -5), (99, 10), (108, 14)],
    [(88, 40), (82, 20), (72, -2), (60, -20), (52, -28)],
    [(86, 40), (76, 20), (58, 5), (36, -1), (16, 1)],
    [(8, -24), (11, -10), (11, 8), (8, 24)],
)
# Tendons run from the wrist to each knuckle, and veins wander between them.
_VEINS = (
    [(-20, 14), (10, 16), (32, 10), (55, 13), (78, 11), (96, 14)],
    [(-20, -8), (8, -13), (30, -9), (52, -14), (74, -9), (94, -10)],
    [(32, 10), (44, 0), (52, -14), (64, -27), (84, -30)],
)


def hand_uv(corner_uv: np.ndarray, nails: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """MakeHuman's hand island and its nail mask, moved to fill the hand's square. The forearm is plain."""
    on_island = corner_uv[:, 0, 1] > 0.7
    low = corner_uv[on_island].min((0, 1))
    scale = (HAND_SIZE - 2 * MARGIN) / (corner_uv[on_island] - low).max()
    texels = np.where(on_island[:, None, None], MARGIN + scale * (corner_uv - low), _FOREARM_TEXEL)
    theirs = ((np.mgrid[:HAND_SIZE, :HAND_SIZE].T + 0.5 - MARGIN) / scale + low) * len(nails) - 0.5
    return texels / SIZE, cv2.remap(nails, theirs.astype(np.float32), None, cv2.INTER_CUBIC).clip(0, 1)


def sleeve_uv(x: np.ndarray, angle: np.ndarray) -> np.ndarray:
    across = HAND_SIZE + 8 + angle / (2 * np.pi) * (SIZE - HAND_SIZE - 16)
    return np.stack([across, 8 + (x - SLEEVE_START) / (CUFF_END - SLEEVE_START) * 880], axis=-1) / SIZE


def cloth_uv(vertices: np.ndarray) -> np.ndarray:
    """Of world points, projected at a slant so that no upright side is edge-on."""
    across = (vertices[:, 0] + 0.45 * vertices[:, 2]) / 0.8 + 0.5
    return np.column_stack([8 + vertices[:, 1] / 1.75 * 752, HAND_SIZE + 8 + 240 * across]) / SIZE


def sleeve_folds_m(x: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """Slanting folds that bunch above the cuff and at the elbow."""
    bunched = 0.35 + bump(x + 0.135, 0.04) + 0.8 * bump(x + 0.25, 0.05)
    first = np.sin(x * 135 + 2.4 * np.sin(angle + 0.6) + 0.9 * np.sin(2 * angle + 25 * x))
    second = np.sin(x * 83 - 2 * angle + 1.5 * np.sin(angle - 31 * x))
    free = rot.ease((x - SLEEVE_START - 0.05) / 0.05) * rot.ease((CUFF_START - x) / 0.012)
    return 0.0021 * bunched * free * (first + 0.8 * second)


def bump(distance: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-((distance / width) ** 2))


def noise(shape: tuple[int, ...], sigma: float | tuple[float, float], seed: int) -> np.ndarray:
    blurred = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma, mode="wrap")
    return blurred / blurred.std()


def painted(
    points: np.ndarray, normals: np.ndarray, faces: np.ndarray, uv: np.ndarray, nails: np.ndarray
) -> np.ndarray:
    atlas = np.ones((SIZE, SIZE, 3))
    surface = _rasterised(np.hstack([points, normals]), faces, uv * SIZE)
    atlas[:HAND_SIZE, :HAND_SIZE] = _skin(surface[..., :3], rot.unit(surface[..., 3:]), nails) / SKIN_HEADROOM
    atlas[:MARGIN, :MARGIN] = 1 / SKIN_HEADROOM
    atlas[:896, HAND_SIZE:] = _sleeve()[..., None]
    shape = (SIZE - HAND_SIZE, HAND_SIZE)
    creases = np.abs(noise(shape, (22, 7), 1)).clip(0, 1) ** 0.7
    atlas[HAND_SIZE:, :HAND_SIZE] = (0.85 + 0.11 * creases + 0.025 * noise(shape, 0.6, 2))[..., None]
    return (255 * atlas.clip(0, 1)).round().astype(np.uint8)


def _rasterised(values: np.ndarray, faces: np.ndarray, texels: np.ndarray) -> np.ndarray:
    """Vertex values at each texel of the hand's square. Outside the island, those of its nearest texel."""
    faces = faces[np.ptp(texels[faces], axis=1).max(1) > 0]
    owner = np.full((HAND_SIZE, HAND_SIZE), -1, np.int32)
    for index, corners in enumerate(texels[faces]):
        cv2.fillConvexPoly(owner, (16 * (corners - 0.5)).round().astype(np.int32), index, shift=4)
    rows, columns = ndimage.distance_transform_edt(owner < 0, return_distances=False, return_indices=True)
    to_shares = np.linalg.pinv(np.insert(texels[faces], 2, 1, axis=2).mT)[owner[rows, columns]]
    shares = rot.apply(to_shares, np.stack([columns + 0.5, rows + 0.5, np.ones(rows.shape)], -1)).clip(0, 1)
    shares /= shares.sum(-1, keepdims=True)
    return np.einsum("rck,rckv->rcv", shares, values[faces[owner[rows, columns]]])


def _distance_to_line(points: np.ndarray, line: np.ndarray) -> np.ndarray:
    offsets, steps = points[..., None, :] - line[:-1], np.diff(line, axis=0)
    fractions = ((offsets * steps).sum(-1) / (steps**2).sum(-1)).clip(0, 1)
    return np.linalg.norm(offsets - fractions[..., None] * steps, axis=-1).min(-1)


def _skin(points: np.ndarray, normals: np.ndarray, nails: np.ndarray) -> np.ndarray:
    shape, plan = (
        nails.shape,
        points[..., ::2] + 0.0003 * np.dstack([noise(nails.shape, 12, s) for s in (3, 4)]),
    )
    digit = np.argmin([_distance_to_line(points, line) for line in DIGIT_POINTS], axis=0)
    on_thumb = (digit == THUMB) * rot.ease(
        (_distance_to_line(points, DIGIT_POINTS[THUMB, 1:]) - 0.024) / -0.01
    )
    pads = rot.unit(PADS[0] + on_thumb[..., None] * (PADS[THUMB] - PADS[0]))
    palmar = rot.ease((normals * pads).sum(-1) / 0.9 + 0.45)
    dorsal = rot.ease(-(normals * pads).sum(-1) / 0.7 - 0.1)

    red, lines, tendons = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for index, joints in enumerate(DIGIT_POINTS):
        own = digit == index
        red += 0.9 * bump(np.linalg.norm(points - joints[3], axis=-1), 0.017) * own
        for number in (1, 2) if index == THUMB else (0, 1, 2):
            offsets = points - joints[number]
            along = offsets @ rot.unit(joints[number + 1] - joints[number]) + 0.0003 * noise(shape, 4, 5)
            near = bump(np.linalg.norm(offsets, axis=-1), 0.016)
            red += (1.5, 1.2, 0.8)[number] * near * dorsal
            # Wrinkles bow round the back of a joint; creases run straight across its inside.
            wrinkles = np.cos(np.pi * along / (0.0014 + 0.0014 * dorsal**3)) ** 4
            lines += own * (0.15, 0.9, 0.55)[number] * dorsal * wrinkles * bump(along, 0.0055) * (near > 0.2)
            crease = along - (0.016 if number == 0 else 0)
            creases = bump(crease, 0.0007) + (number < 2) * 0.6 * bump(crease + 0.0024, 0.0006)
            lines += own * palmar * creases * (near > 0.05)
        if index != THUMB:
            tendon = np.array([[0.02, 0.3 * joints[0, 2]], joints[0, ::2]])
            tendons += bump(_distance_to_line(points[..., ::2], tendon), 0.0035) * rot.ease(
                points[..., 0] / 0.05 - 0.6
            )

    def drawn(curves: tuple, width: float) -> np.ndarray:
        smooth = [
            make_interp_spline(np.linspace(0, 1, len(own)), own)(np.linspace(0, 1, 12)) for own in curves
        ]
        return np.max([bump(_distance_to_line(plan, 1e-3 * own), width) for own in smooth], axis=0)

    lines += palmar * (1 - on_thumb) * (0.5 * drawn(_PALM_LINES, 0.0008) + 0.25 * drawn(_PALM_LINES, 0.004))
    red += 0.13 * noise(shape, 9, 6) + 0.3 * palmar
    layers = (
        (palmar, [0.1, 0.13, 0.15]),
        (red, [-0.005, -0.06, -0.045]),
        (lines, [-0.11, -0.18, -0.18]),
        (dorsal * tendons, [0.035, 0.045, 0.04]),
        (dorsal * drawn(_VEINS, 0.0028) * rot.ease((0.1 - points[..., 0]) / 0.04), [-0.045, -0.025, -0.005]),
        (noise(shape, 0.8, 7) + 0.6 * noise(shape, 4, 8), [0.009, 0.012, 0.012]),
    )
    # It fades to the forearm's plain colour where the island ends.
    strength = rot.ease((points[..., :1] + 0.004) / 0.03)
    skin = 1 + strength * sum(amount[..., None] * colour for amount, colour in layers)

    to_tip = np.linalg.norm(points - DIGIT_POINTS[digit, 3], axis=-1)
    labels, count = ndimage.label(nails > 0.5)
    nearest = np.append(0, ndimage.minimum(to_tip, labels, range(1, count + 1)))[
        ndimage.grey_dilation(labels, 7)
    ]
    free_edge = 1 - rot.ease((to_tip - nearest - 0.0008) / 0.0012)
    nail = [1.1, 1.05, 1.17] + free_edge[..., None] * [0.06, 0.15, 0.03]
    rim = ndimage.gaussian_filter(nails, 1.6) * (1 - nails)
    return (skin + nails[..., None] * (nail - skin)) * (1 - rim[..., None] * [0.3, 0.5, 0.5])


def _sleeve() -> np.ndarray:
    rows, columns = np.mgrid[:896, : SIZE - HAND_SIZE] + 0.5
    x = SLEEVE_START + (rows - 8) / 880 * (CUFF_END - SLEEVE_START)
    angle = (columns - 8) / (SIZE - HAND_SIZE - 16) * 2 * np.pi
    on_cuff = rot.ease((x - CUFF_START) / 0.001)
    valleys = rot.ease(-sleeve_folds_m(x, angle) / 0.005)
    gathers = (
        rot.ease(np.sin(13 * angle + 2 * np.sin(5 * angle))) * bump(x - CUFF_START, 0.014) * (1 - on_cuff)
    )
    knit = 0.03 * noise(x.shape, (2.5, 0.5), 9) + 0.012 * noise(x.shape, (6, 3), 10)
    ribs = on_cuff * (0.1 + 0.09 * np.sin(40 * angle))
    return 0.94 + knit - 0.17 * valleys - 0.16 * gathers - ribs - 0.25 * bump(x - CUFF_START, 0.0016)
