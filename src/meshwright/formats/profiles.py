"""Colour profiles, such as phones' Display P3 and cameras' Adobe RGB."""

from functools import lru_cache
from io import BytesIO

from PIL import Image, ImageCms


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An 8-bit image in mode RGB and in sRGB, which is also what one without a profile is in."""
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("L" if image.mode == "LA" else "RGB")
    if profile and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(8)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a profile that is damaged or not for this mode, which viewers
    ignore too."""
    try:
        source = ImageCms.ImageCmsProfile(BytesIO(profile))
        if ImageCms.getProfileDescription(source).startswith("sRGB IEC"):
            return None
        # Without its cache of the last pixel, a transform can serve several threads.
        target, flags = ImageCms.createProfile("sRGB"), ImageCms.Flags.NOCACHE
        return ImageCms.buildTransform(source, target, mode, "RGB", flags=flags)
    except (OSError, ImageCms.PyCMSError):
        return None
