import numpy as np
import pytest
from conftest import ROOM_PHOTO, random_motion, random_rotations
from numpy.testing import assert_allclose
from PIL import ExifTags, Image, ImageCms, ImageOps
from pygltflib import GLTF2
from scipy.spatial.transform import Rotation

from egotwin_demo import Refusal
from egotwin_demo.body import rotations as rot
from egotwin_demo.formats.bvh import parse_bvh, write_bvh
from egotwin_demo.formats.glb import write_glb
from egotwin_demo.formats.motion_npz import read_motion_npz, write_motion_npz
from egotwin_demo.formats.photo import read_photo
from egotwin_demo.formats.transforms_json import read_transforms, write_transforms
from egotwin_demo.scene.camera import LEVEL_MOUNT, Lens

BVH = """HIERARCHY
ROOT hip { OFFSET 0 0 0 CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT knee { OFFSET 0 -40 0 CHANNELS 3 Xrotation Yrotation Zrotation End Site { OFFSET 0 -45 0 } }
  JOINT spine { OFFSET 0 20 0 CHANNELS 3 Xrotation Yrotation Zrotation } }
MOTION
Frames: 1
Frame Time: 0.05
1 2 3 90 30 0 0 0 0 0 0 0
"""


@pytest.fixture
def picture():
    return Image.open(ROOM_PHOTO).resize((240, 160))


def test_motion_round_trips(rng, tmp_path):
    motion = random_motion(rng)
    write_motion_npz(motion, tmp_path / "motion.npz")
    assert_allclose(read_motion_npz(tmp_path / "motion.npz").positions, motion.positions, atol=1e-5)


def test_glb_holds_the_animation_and_the_camera(rng, tmp_path):
    motion = random_motion(rng)
    write_glb(motion, LEVEL_MOUNT, Lens.from_fov(70), tmp_path / "motion.glb")
    file = GLTF2.load_binary(tmp_path / "motion.glb")

    def values(accessor):
        view = file.bufferViews[file.accessors[accessor].bufferView]
        return np.frombuffer(file.binary_blob(), "<f4", view.byteLength // 4, view.byteOffset)

    root, *joints = file.animations[0].samplers
    assert_allclose(values(root.input), np.arange(13) / 16)
    assert_allclose(values(root.output).reshape(-1, 3), motion.pelvis, atol=1e-6)
    quaternions = np.stack([values(joint.output).reshape(-1, 4) for joint in joints[:23]], axis=1)
    assert_allclose(Rotation.from_quat(quaternions).as_matrix(), motion.Rs_parent_joint, atol=1e-5)
    assert np.degrees(file.cameras[0].perspective.yfov) == pytest.approx(70)


def test_cameras_round_trip(rng, tmp_path):
    cameras, lens = (
        rot.rigid(random_rotations(rng, 5), rng.normal(size=(5, 3))),
        Lens.from_fov(rng.uniform(30, 100)),
    )
    write_transforms(cameras, lens, (480, 480), 8, tmp_path / "transforms.json")
    read_cameras, read_lens = read_transforms(tmp_path / "transforms.json")
    assert_allclose(read_cameras, cameras)
    assert read_lens.fov_degrees == pytest.approx(lens.fov_degrees)


def test_bvh_channels_multiply_in_the_order_written():
    rig = parse_bvh(BVH)
    assert (rig.names, rig.parents, rig.fps) == (["hip", "knee", "knee end", "spine"], [-1, 0, 1, 0], 20)
    assert_allclose(rig.rest[3], [0, 20, 0])
    assert_allclose(
        rig.Rs_world_joint[0, 0], rot.about("z", np.pi / 2) @ rot.about("x", np.pi / 6), atol=1e-12
    )
    assert_allclose(rig.positions[0, 1], [1, 2, 3] + rig.Rs_world_joint[0, 0] @ [0, -40, 0])


def test_exif_gives_the_orientation_and_the_lens(picture, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 18
    picture.rotate(90, expand=True).save(tmp_path / "sideways.png", exif=exif)
    photo = read_photo(tmp_path / "sideways.png")
    assert (photo.pixels == np.asarray(picture)).all()
    assert photo.fov_degrees == pytest.approx(90, abs=0.1)
    photo.save_png(tmp_path / "kept.png")
    kept = read_photo(tmp_path / "kept.png")
    assert (kept.pixels == photo.pixels).all() and kept.focal_mm == 18


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.JPG", "CMYK"), ("a.png", "RGBA"), ("a.webp", "RGB"), ("a.heic", "RGB"), ("a.avif", "RGB")],
)
def test_other_formats_give_the_same_picture(picture, tmp_path, name, mode):
    picture.convert(mode).save(tmp_path / name, quality=95)
    assert np.abs(read_photo(tmp_path / name).pixels - np.asarray(picture, float)).mean() < 3


def test_16_bit_grey_keeps_its_tones(picture, tmp_path):
    grey = np.asarray(picture.convert("L"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert (read_photo(tmp_path / "deep.png").pixels[..., 1] == grey).all()


@pytest.mark.parametrize(
    ("size", "cause"), [((20, 20), "at least 64"), ((900, 100), "4 times"), ((12000, 11000), "megapixels")]
)
def test_photos_past_the_limits_are_refused(tmp_path, size, cause):
    Image.new("1", size).save(tmp_path / "odd.png")
    with pytest.raises(Refusal, match=cause):
        read_photo(tmp_path / "odd.png")


def test_a_cut_off_photo_is_refused(tmp_path):
    (tmp_path / "half.jpg").write_bytes(ROOM_PHOTO.read_bytes()[:20000])
    with pytest.raises(Refusal, match=r"half\.jpg could not be read"):
        read_photo(tmp_path / "half.jpg")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_of_a_large_jpeg_reads_upright(picture, tmp_path, orientation):
    upright, exif = picture.resize((6400, 1800)), Image.Exif()
    exif[ExifTags.Base.Orientation] = {6: 8, 8: 6}.get(orientation, orientation)
    upright.info["exif"] = exif.tobytes()
    stored = ImageOps.exif_transpose(upright)
    exif[ExifTags.Base.Orientation] = orientation
    stored.save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert (
        np.abs(read_photo(tmp_path / "a.jpg").pixels - np.asarray(upright.resize((3072, 864)), float)).mean()
        < 2
    )


def test_a_colour_profile_is_applied(picture, tmp_path):
    """This one is sRGB with red and blue exchanged."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "odd ".encode("utf-16-be"))
    Image.merge("RGB", picture.split()[::-1]).save(tmp_path / "a.png", icc_profile=swapped)
    assert np.abs(read_photo(tmp_path / "a.png").pixels - np.asarray(picture, float)).max() <= 1


def test_a_bvhs_zero_rotations_are_an_upright_t_pose(rng, tmp_path):
    write_bvh(random_motion(rng), tmp_path / "a.bvh")
    rig = parse_bvh((tmp_path / "a.bvh").read_text())
    head, foot, arm, hand = (
        rig.rest[rig.names.index(name)] for name in ("Head", "LeftFoot", "LeftArm", "LeftHand")
    )
    assert head[1] - foot[1] > 1.4 and hand[0] - arm[0] > 0.5 and hand[1] == pytest.approx(arm[1])
