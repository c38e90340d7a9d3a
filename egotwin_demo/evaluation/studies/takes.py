"""Whole takes from real photos: the view against the cameras, the surfaces, and the sliders.

Run as `egotwin eval --only takes PHOTOS --out OUT`. OUT gets the takes and a contact sheet
for each photo.
"""

from pathlib import Path

import imageio.v3 as iio
import numpy as np

from egotwin_demo.evaluation import prompt_table
from egotwin_demo.evaluation.actions import does
from egotwin_demo.evaluation.options import EvalOptions
from egotwin_demo.evaluation.tracking import disagreement_degrees
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.formats.transforms_json import read_transforms
from egotwin_demo.pipeline.generate import generate
from egotwin_demo.pipeline.request import Request
from egotwin_demo.pipeline.take import Take

ACTIONS = ("walk", "turn left", "jump", "sit", "kick", "look around", "walk, turn left, wave")
PROMPTS = {action: prompt_table.PROMPTS["test"][action] for action in ACTIONS}


def frames_of(take: Take, name: str = "ego.mp4") -> np.ndarray:
    return iio.imread(take.folder / name, plugin="FFMPEG")


def measure(take: Take, photo: Path) -> dict[str, float]:
    frames, (cameras, lens) = frames_of(take), read_transforms(take.folder / "transforms.json")
    source = read_photo(photo)
    first = source.central_square(frames.shape[1])
    tracked = disagreement_degrees(frames, cameras, lens)
    return {
        "tracking_deg": np.median(tracked) if len(tracked) else np.nan,
        "frame_0_error": np.abs(frames[0] - first.astype(float)).mean(),
        "travel_m": np.linalg.norm(cameras[-1, ::2, 3] - cameras[0, ::2, 3]),
        "last_second_m": np.linalg.norm(take.motion.pelvis[-1, ::2] - take.motion.pelvis[-17, ::2]),
        "black_share": (frames.max(-1) < 4).mean(),
        "black_share_of_photo": (source.pixels.max(-1) < 4).mean(),
    }


def run(options: EvalOptions) -> None:
    assert options.out is not None
    photos, out, model = options.inputs[0], options.out, options.model
    paths = [path for path in sorted(Path(photos).iterdir()) if path.suffix in (".jpg", ".png", ".heic")]
    rows, done = [], dict.fromkeys(PROMPTS, 0)
    for seed, photo in enumerate(paths):
        strips = []
        for index, (action, wordings) in enumerate(PROMPTS.items()):
            prompt = wordings[seed % len(wordings)]
            folder = Path(out, f"{photo.stem}-{index}")
            take = generate(Request(image=photo, prompt=prompt, out=folder, seed=seed, model=model))
            rows.append(measure(take, photo))
            done[action] += does(action, take.motion)
            print(photo.name, action, {name: round(float(v), 3) for name, v in rows[-1].items()}, flush=True)
            frames = frames_of(take, "side_by_side.mp4")[:, ::3, ::3]
            strips.append(np.hstack(list(frames[np.linspace(0, len(frames) - 1, 6).astype(int)])))
        iio.imwrite(Path(out, f"{photo.stem}.png"), np.vstack(strips))
    print(f"done as asked, of {len(paths)}:", done)
    for name in rows[0]:
        print(name, "min, median, max:", np.nanpercentile([row[name] for row in rows], [0, 50, 100]).round(3))

    def turning(name: str, **more: float) -> Take:
        prompt = "walk forward, then turn left and wave"
        return generate(Request(image=paths[0], prompt=prompt, out=Path(out, name), model=model, **more))

    usual = turning("usual", seed=0)
    for name in ("seed", "text_scale", "video_scale", "motion_scale"):
        other = turning(name, **{"seed": 0, name: 4})
        moved = np.linalg.norm(other.motion.positions - usual.motion.positions, axis=-1).mean()
        changed = np.abs(frames_of(other) - frames_of(usual).astype(float)).mean()
        print(f"{name} = 4: joints move {1000 * moved:.1f} mm, pixels change by {changed:.1f} of 255")
