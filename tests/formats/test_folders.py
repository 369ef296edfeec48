import numpy as np
import pytest
from PIL import Image, ImageCms

from meshwright.errors import InputError
from meshwright.formats.layouts import open_capture


def fill(folder, *names, colour=(200, 40, 10), **options):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (24, 16), colour).save(folder / name, "PNG", **options)
    return folder


def names(capture):
    return [photo.name for photo in capture.photos]


def test_what_cameras_leave_beside_photos_is_ignored(tmp_path):
    twins = ("a.DNG", "raw/b.cr3", "a.MOV", "a_mask.png", "._a.JPG", "Thumbs.db", "@eaDir/a.jpg")
    capture = open_capture(fill(tmp_path, "a.JPG", "b.jpg", "c.NEF", *twins))
    assert names(capture) == ["a.JPG", "b.jpg"] and not capture.videos
    assert list(capture.left_out) == ["c.NEF"] and "develop" in capture.left_out["c.NEF"]


def test_raw_files_must_be_developed(tmp_path):
    with pytest.raises(InputError, match=r"a\.ARW: is a camera RAW file; develop"):
        open_capture(fill(tmp_path, "a.ARW", "b.ARW", "preview.jpg"))


def test_a_corrupt_video_among_photos_is_refused(tmp_path):
    (fill(tmp_path, "a.jpg", "b.jpg") / "clip.mp4").write_text("not a video")
    with pytest.raises(InputError, match=r"clip\.mp4: is not a video"):
        open_capture(tmp_path)


@pytest.mark.parametrize(
    ("limit", "message"), [("PIXELS", r"a\.png: has over"), ("PHOTOS", "has 2")]
)
def test_limits_end_the_job(tmp_path, monkeypatch, limit, message):
    Image.new("RGB", (1, 1)).save(fill(tmp_path, "a.png") / "small.png")
    monkeypatch.setattr(f"meshwright.formats.photos.MAX_{limit}", 1)
    with pytest.raises(InputError, match=message):
        open_capture(tmp_path)


def test_colour_profiles_are_applied_and_broken_ones_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")
    for name, profile in {"a.png": swapped, "b.png": srgb, "c.png": srgb[:99]}.items():
        fill(tmp_path, name, icc_profile=profile)
    colours = [photo.read()[0, 0] for photo in open_capture(tmp_path).photos]
    np.testing.assert_allclose(colours, [(40, 200, 10), (200, 40, 10), (200, 40, 10)], atol=2)


@pytest.mark.parametrize("mask", ["m/img_1.PNG", "m/IMG_1_mask.png", "IMG_1_mask.png"])
def test_masks_as_people_name_them(tmp_path, mask):
    fill(tmp_path, "IMG_1.JPG", "IMG_2.JPG", mask)
    capture = open_capture(tmp_path, masks=(tmp_path / mask).parent)
    assert [bool(photo.read_mask) for photo in capture.photos] == [True, False]


def test_one_mask_for_two_photos_of_the_same_name_is_refused(tmp_path):
    fill(tmp_path, "a/1.jpg", "b/1.jpg", "m/1.png")
    with pytest.raises(InputError, match="is named like both"):
        open_capture(tmp_path, masks=tmp_path / "m")
    fill(tmp_path, "m/a/1.png")
    assert all(photo.read_mask for photo in open_capture(tmp_path, masks=tmp_path / "m").photos)
