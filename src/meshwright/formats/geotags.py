"""Positions in the EXIF and XMP of photos."""

from PIL import ExifTags, Image

from meshwright.geometry.photo import Geotag


def read_geotag(image: Image.Image) -> Geotag | None:
    tags = Image.Image.getexif(image).get_ifd(ExifTags.IFD.GPSInfo)
    try:
        latitude, longitude = (
            sum(float(part) / 60**i for i, part in enumerate(tags[tag]))
            * (-1 if tags[tag - 1] in "SW" else 1)
            for tag in (ExifTags.GPS.GPSLatitude, ExifTags.GPS.GPSLongitude)
        )
    except (KeyError, TypeError, ValueError):
        return None
    return Geotag(latitude, longitude)
