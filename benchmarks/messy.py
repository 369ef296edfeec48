"""Make fountain-P11 as messy as people's folders are, place its cameras and score them.

python benchmarks/messy.py [--keep FOLDER]

Writing HEIC takes pillow-heif, which is no dependency. Without it, that photo is a JPEG.
"""

import argparse
import shutil
import time
from dataclasses import replace
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from cameras import SHARED, run_tool
from PIL import ExifTags, Image, ImageCms, ImageFilter

import meshwright as mw
from meshwright.formats.colmap import write_colmap

HEIC = "HEIC" if find_spec("pillow_heif") else "jpeg"
PHOTOS = [  # Name, EXIF orientation, camera, width, and what else is done to it.
    ("Day 1/IMG_0001.JPG", 1, "A", 1536, ""),
    ("Day 1/IMG_0002.jpg", 2, "A", 1536, "profile"),
    ("Day 1/IMG_0003.jpeg", 3, "A", 1536, "blur"),
    ("Day 1/img 0004.WEBP", 4, "A", 1536, ""),
    ("Tag 2 größer/IMG_0001.JPG", 5, "B", 1152, ""),
    ("Tag 2 größer/IMG_0002.jpg", 6, "B", 1152, "copy"),
    ("Tag 2 größer/噴水.PNG", 7, "B", 1152, ""),
    ("phone/48 megapixels.jpg", 8, "C", 8496, ""),
    (f"phone/IMG_0003.{HEIC}", 1, "D", 1536, ""),
    ("scans/sixteen bits.TIF", 1, None, 1536, ""),
    ("scans/zoomed, no exif.jpg", 1, None, 1536, "zoom"),
]
TO_STORED = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}  # Pillow's numbers for the transposes.


def write_photo(
    image: Image.Image, path: Path, orientation: int, camera: str | None, **more: bytes
) -> None:
    exif = Image.Exif()
    if camera:
        exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Model] = orientation, camera
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 32
    if orientation > 1:
        image = image.transpose(Image.Transpose(TO_STORED[orientation]))
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".TIF":
        tifffile.imwrite(path, np.asarray(image).astype(np.uint16) * 257)
    elif path.suffix == ".HEIC":
        import pillow_heif

        pillow_heif.from_pillow(image).save(path, quality=80, exif=exif.tobytes())
    else:
        image.save(path, quality=92, exif=exif.tobytes() if camera else b"", **more)


def make_messy(data: Path, folder: Path) -> None:
    with Image.open(data / "formats" / "images" / "IMG_5195.HEIC") as phone:
        display_p3 = phone.info["icc_profile"]
    sources = sorted((data / "photos" / "fountain-P11" / "images").iterdir())
    for source, (name, orientation, camera, width, flaw) in zip(sources, PHOTOS, strict=True):
        image, path, more = Image.open(source), folder / name, {}
        box = (192, 128, 1344, 896) if flaw == "zoom" else None
        image = image.resize((width, width * 2 // 3), Image.Resampling.LANCZOS, box)
        if flaw == "blur":
            image = image.filter(ImageFilter.BoxBlur((6, 1)))
        if flaw == "profile":
            image = ImageCms.profileToProfile(
                image, ImageCms.createProfile("sRGB"), BytesIO(display_p3)
            )
            more = {"icc_profile": display_p3}
        write_photo(image, path, orientation, camera, **more)
        if flaw == "copy":
            shutil.copy(path, path.with_stem(f"{path.stem} - Copy"))
        for litter in (f"._{path.name}", "Thumbs.db", ".DS_Store"):
            path.with_name(litter).write_bytes(b"\0\5\26\7 not a photo")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--keep", type=Path, help="a folder for the photos and the result")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--shared", type=Path, default=SHARED, help="tools/ and data/")
    options = parser.parse_args()
    truth = options.shared / "data" / "photos" / "fountain-P11"
    with TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        make_messy(options.shared / "data", folder / "photos")
        start = time.process_time()
        result = mw.reconstruct(
            folder / "photos", folder / "out", until="cameras", threads=options.threads
        )
        print(
            f"{time.process_time() - start:.1f} CPU s",
            result.report["photos"],
            *result.report["notes"],
        )
        names = {row[0]: f"{number:04}.jpg" for number, row in enumerate(PHOTOS)}
        cameras = tuple(replace(camera, name=names[camera.name]) for camera in result.cameras)
        write_colmap(replace(result.model, cameras=cameras), Path(scratch) / "renamed")
        print(run_tool(options, "score.py", "cameras", Path(scratch) / "renamed", truth))


if __name__ == "__main__":
    main()
