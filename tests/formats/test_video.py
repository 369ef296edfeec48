import shutil
import struct
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image

from meshwright.errors import InputError
from meshwright.formats.keyframes import write_keyframes
from meshwright.formats.video import open_video

CELLS = (np.random.default_rng(0).integers(15, 110, (n, 9 * n, 3), np.uint8) for n in (10, 40))
WALL = sum(cv2.resize(cells, (1080, 120), interpolation=cv2.INTER_CUBIC) for cells in CELLS)
PAN = [WALL[:, x : x + 160] for x in range(0, 900, 6)]


def film(path, frames, codec="mp4v"):
    size = frames[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), 30, size)
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    return path


def keyframes(path):
    paths = write_keyframes(open_video(path, path.name), path.with_suffix(""))
    return {int(path.stem): np.asarray(Image.open(path)).astype(int) for path in paths}


def test_keyframes_follow_motion_and_are_sharp(tmp_path):
    frames = PAN[:75] + PAN[75:76] * 150 + PAN[75:]
    shaken = [cv2.blur(f, (1, 7)) if i % 4 == 1 else f for i, f in enumerate(frames)]
    chosen = keyframes(film(tmp_path / "größer ☂.mp4", shaken))
    assert 12 <= len(chosen) <= 25
    assert sum(75 <= number < 225 for number in chosen) <= 1
    assert not any(number % 4 == 1 for number in chosen)
    assert all(np.abs(pixels - frames[number]).mean() < 8 for number, pixels in chosen.items())


def test_a_short_move_is_cut_more_finely_and_a_still_video_is_one_photo(tmp_path):
    assert len(keyframes(film(tmp_path / "short.mp4", PAN[:24]))) >= 8
    assert len(keyframes(film(tmp_path / "still.mp4", PAN[:1] * 30))) == 1


def test_rotation_is_applied(tmp_path):
    path = film(tmp_path / "a.mp4", PAN[:1] * 3)
    data = bytearray(path.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
    path.write_bytes(data)
    (pixels,) = keyframes(path).values()
    assert np.abs(pixels - np.rot90(PAN[0], -1)).mean() < 8


HLG = "zscale=tin=bt709:pin=bt709:min=bt470bg:t=arib-std-b67:p=bt2020:m=bt2020nc:npl=203"


@pytest.mark.parametrize(
    "options",
    [
        "libx264 -vf scale=120:120,setsar=4/3",
        "libx265 -pix_fmt yuv420p10le",
        f"libx265 -pix_fmt yuv420p10le -vf {HLG}",
    ],
    ids=["anamorphic H.264", "10-bit HEVC", "HLG"],
)
def test_phones_codecs_keep_their_colours(tmp_path, options):
    colours = np.uint8([[[170, 60, 50], [60, 150, 70], [50, 70, 170], [120, 120, 120]]])
    bars = colours.repeat(120, axis=0).repeat(40, axis=1)
    source, path = film(tmp_path / "bars.mp4", [bars] * 3), tmp_path / "phone.MOV"
    command = ["ffmpeg", "-i", source, "-c:v", *options.split(), path]
    if not shutil.which("ffmpeg") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("no ffmpeg with this encoder")
    (pixels,) = keyframes(path).values()
    np.testing.assert_allclose(pixels[60, 20::40], colours[0], atol=20)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5])
def test_a_truncated_video_is_refused_quietly(tmp_path, suffix, share, capfd):
    path = film(tmp_path / f"a.{suffix}", PAN[:60])
    assert open_video(path, "a").frames == 60
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"a\.{suffix}: .*(truncated|empty|damaged)"):
        open_video(path, "a")
    assert capfd.readouterr().err == ""


def test_a_video_that_is_damaged_half_way_is_refused(data, tmp_path):
    video = bytearray((data / "photos" / "video-can" / "Beer.mp4").read_bytes())
    video[1_500_000:1_600_000] = bytes(100_000)
    (tmp_path / "a.mp4").write_bytes(video)
    with pytest.raises(InputError, match=r"a\.mp4: is damaged after frame \d+"):
        open_video(tmp_path / "a.mp4", "a")
