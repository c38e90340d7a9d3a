"""`egotwin data` on Nymeria's layout and on a plain folder."""

import shutil
from random import Random

import imageio.v3 as iio
import numpy as np
import pytest
from nymeria_data import MARK, R_HEAD_CAMERA, red_at

from egotwin_demo.body.head_centric import from_features, start_frame
from egotwin_demo.cli import main
from egotwin_demo.evaluation.paper_table import read_trials
from egotwin_demo.training.recorded_data.cutting import clip_frames
from egotwin_demo.training.recorded_data.recording import Source
from egotwin_demo.training.recorded_data.split import choose_held_out
from egotwin_demo.training.shards import read_shard, shard_paths


def gap_m(features, motion):
    wanted = motion.transformed(np.linalg.inv(start_frame(motion)))
    return np.abs(from_features(features.astype(float))[0].positions - wanted.positions).max()


def test_a_nymeria_clips_frames_body_and_words_are_of_the_same_moment(nymeria_cache, recorded_motion):
    [shard] = shard_paths(nymeria_cache / "windows")
    arrays, captions = read_shard(shard)
    assert captions == [["the person walks, and the person's head turns."], ["the person looks up."]]
    for row, start_s in enumerate((0.5, 2)):
        frames = clip_frames(shard, row, 480)
        assert frames.shape == (41, 480, 480, 3)
        red = frames[:, 300:400, 100:200, 0].mean((1, 2))
        assert np.abs(red - red_at(start_s + np.arange(41) / 8)).max() < 5  # a frame later differs by 12
        assert gap_m(arrays["features"][row], recorded_motion[round(16 * start_s) :][:81]) < 0.02


def test_a_nymeria_frame_is_upright_and_undistorted_and_its_mount_is_found(nymeria_cache):
    [shard] = shard_paths(nymeria_cache / "windows")
    rows, columns = np.nonzero(clip_frames(shard, 0, 480)[20, ..., 1] > 150)
    assert np.abs(np.array([columns.mean(), rows.mean()]) + 0.5 - 480 * np.array(MARK)).max() < 1.5
    assert np.abs(read_shard(shard)[0]["T_head_camera"][0, :3, :3] - R_HEAD_CAMERA).max() < 0.02
    assert [trial.video.shape for trial in read_trials(nymeria_cache / "held_out")] == [(41, 224, 224, 3)] * 2


@pytest.mark.parametrize("seed", range(5))
def test_no_person_and_no_place_is_on_both_sides(seed):
    rng = Random(seed)
    homes = {str(person): rng.sample(range(20), rng.choice((1, 1, 2))) for person in range(60)}
    sources = [
        Source("", person, str(rng.choice(own)), None) for person, own in homes.items() for _ in range(4)
    ]
    held = choose_held_out(sources, seed)
    train, test = ([source for source in sources if held.side(source) is side] for side in (False, True))
    assert len(train) > 170 and len(test) >= 20
    assert not {s.person for s in train} & {s.person for s in test}
    assert not {s.place for s in train} & {s.place for s in test}


def test_a_plain_folder_gives_clips_and_names_what_it_leaves_out(take, tmp_path, capfd):
    source, cache = tmp_path / "mine", tmp_path / "cache"
    source.mkdir()
    for name in ("Walk.MP4", "no words.mp4"):
        shutil.copy(take.folder / "ego.mp4", source / name)
        shutil.copy(take.folder / "motion.bvh", (source / name.lower()).with_suffix(".bvh"))
    (source / "walk.txt").write_text("walk and\r\nwave\r\n", "utf-8-sig")
    (source / "split").mkdir()
    cache.mkdir()
    (cache / "split.json").write_text('{"people": [], "places": []}')
    assert main(["data", "--source", str(source), "--cache", str(cache), "--workers", "1"]) == 0
    assert "no words.mp4 was left out. It needs one .txt or .csv" in capfd.readouterr().err
    [shard] = shard_paths(cache / "windows")
    arrays, captions = read_shard(shard)
    assert captions == [["walk and wave"]] and gap_m(arrays["features"][0], take.motion) < 0.02
    assert np.abs(clip_frames(shard, 0, 480) - iio.imread(take.folder / "ego.mp4").astype(float)).mean() < 3
    assert main(["data", "--source", str(source / "split"), "--cache", str(cache)]) == 1
