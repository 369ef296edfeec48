import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from meshwright.errors import InputError
from meshwright.formats.control import read_control
from meshwright.formats.geotags import read_geotag
from meshwright.geometry.control import Distance, Fix, Mark, Target

PHOTOS = {"images/a b.jpg": (800, 600), "images/c.jpg": (800, 600), "blurred.jpg": None}
PHOTOS |= {"one/twice.jpg": (800, 600), "two/twice.jpg": (800, 600)}
GCP = """WGS84 UTM 32N
500000.5 5200000.25 7 10.5 20 a b.jpg t1
500000.5 5200000.25 7 30 40 c.jpg t1
"""
MARKS = Mark("images/a b.jpg", (10.5, 20)), Mark("images/c.jpg", (30, 40))
SCALE = "10.5 20 a b.jpg A\n30 40 c.jpg A\n1 2 a b.jpg B\n3 4 c.jpg B\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "control.txt").write_bytes(text.encode())
        return read_control(tmp_path / "control.txt", PHOTOS)

    return read


def separated(mark):
    head, rows = GCP.split("\n", 1)
    return f"{head}{mark}{mark}\n" + rows.replace(" ", mark).replace(f"a{mark}b", "a b")


@pytest.mark.parametrize(
    "text",
    [
        GCP,
        "\ufeff" + GCP.replace("\n", "\r\n\r\n"),
        "# by hand\nSite 7\n" + GCP.replace("N\n", "N\nx y z px py image name\n"),
        GCP.replace("WGS84 UTM 32N", "+proj=utm +zone=32 +datum=WGS84 +units=m +no_defs"),
        GCP.replace("c.jpg", "D:\\flight\\images\\C.JPG"),
        GCP.replace("c.jpg", "c").replace("a b.jpg", '"a b.jpg"'),
        GCP + "500000.5 5200000.25 7 5 5 blurred.jpg t1\n",
        separated("\t"),
        separated(","),
        separated(";").replace(".5", ",5").replace(".25", ",25"),
    ],
)
def test_a_gcp_list_as_people_save_it(read, text):
    control = read(text)
    assert control.crs == "EPSG:32632"
    assert control.targets == (Target("t1", MARKS, (500000.5, 5200000.25, 7)),)


@pytest.mark.parametrize("name", ["CHK-1", "check1", "t1 check"])
def test_check_points_are_told_by_their_name(read, name):
    assert read(GCP.replace("t1", name)).targets[0].check


@pytest.mark.parametrize("name", ["checkerboard", "t1 # check this"])
def test_other_names_are_control(read, name):
    assert not read(GCP.replace("t1", name)).targets[0].check


def test_geo_txt_has_optional_heights_and_accuracies(read):
    fixes = read("EPSG:4326\na b.jpg 8.5 47.4 450 0 0 0 0.02 0.05 label\nc.jpg 8.6 47.5\n").fixes
    assert fixes[0] == Fix("images/a b.jpg", (8.5, 47.4, 450), 0.02, 0.05)
    assert np.isnan(fixes[1].position[2]) and fixes[1].horizontal_error is None


@pytest.mark.parametrize("length", ["0.25", "25 cm", "250mm", "0,25 m"])
def test_scale_txt(read, length):
    control = read(f"{SCALE}distance A B {length}\n")
    assert control.distances == (Distance("A", "B", pytest.approx(0.25)),)
    assert control.targets[0] == Target("A", MARKS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GCP.replace("WGS84 UTM 32N", "EPSG:999999"), "line 1: 'EPSG:999999' is no known"),
        (GCP.replace("WGS84 UTM 32N", "local"), "line 1: 'local' is no known"),
        (GCP.replace("WGS84 UTM 32N", "EPSG:4978"), "line 1: .* neither"),
        (GCP.replace("WGS84 UTM 32N", "EPSG:4326"), "line 2: this is no place"),
        (GCP.split("\n", 1)[1], "line 1: a line with the CRS"),
        (GCP.replace("c.jpg", "d.jpg"), "line 3: there is no photo named d.jpg"),
        (GCP.replace("c.jpg", "twice.jpg"), "line 3: .* give its folder"),
        (GCP.replace("30 40", "3000 40"), "line 3: pixel 3000 40 is outside"),
        (GCP.replace("7 30", "8 30"), "line 3: t1 has other coordinates on line 2"),
        (GCP.replace("7 30", "30"), "line 3: expected"),
        (GCP.replace("7 30", "7 3O"), "line 3: expected"),
        ("EPSG:4326\nc.jpg 8 47\nc.jpg 9 47", "line 3: .* another position"),
        ("EPSG:4326\nc.jpg\t8\t47\t1 200", "line 2: '1 200' is not a number"),
        ("EPSG:4326\nc.jpg\t\t47\t12", "line 2: '' is not a number"),
        (SCALE + "distance A C 1", "line 5: C must be marked"),
        (SCALE + "distance A B 1 yard", "line 5: expected"),
        (SCALE + "distance A B 0", "line 5: .* positive"),
        (SCALE + "distance A B 1,250 mm", "line 5: the comma"),
    ],
)
def test_bad_files_name_the_line(read, text, message):
    with pytest.raises(InputError, match=f"control.txt, {message}"):
        read(text)


def tagged(gps, xmp=""):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.IFD.GPSInfo] = gps
    Image.new("RGB", (8, 8)).save(file, "JPEG", exif=exif, xmp=xmp.encode())
    return read_geotag(Image.open(file))


SOUTH_WEST = {1: "S", 2: (33, 30, 36), 3: "W", 4: (70, 15, 0)}


def test_exif_has_signs_and_a_phones_accuracy():
    tag = tagged(SOUTH_WEST | {5: b"\x01", 6: 12.5, 31: 4.5})
    assert (tag.latitude, tag.longitude, tag.altitude) == pytest.approx((-33.51, -70.25, -12.5))
    assert (tag.horizontal_error, tag.vertical_error, tag.ellipsoidal) == (4.5, None, False)


def test_rtk_tags_count_only_with_a_solution():
    xmp = """<rdf:Description drone-dji:RtkFlag="50" drone-dji:RtkStdLon="0.01"
        drone-dji:RtkStdLat="0.02" drone-dji:RtkStdHgt="0.03" drone-dji:AbsoluteAltitude="+9.5"
        drone-dji:GpsLatitude="-33.51000012" drone-dji:GimbalPitchDegree="-89.9"/>"""
    tag = tagged(SOUTH_WEST, xmp)
    assert (tag.latitude, tag.altitude, tag.pitch) == (-33.51000012, 9.5, -89.9)
    assert (tag.horizontal_error, tag.vertical_error, tag.ellipsoidal) == (0.02, 0.03, True)
    assert tagged(SOUTH_WEST, xmp.replace('"50"', '"0"')).horizontal_error is None


def test_xmp_alone_and_as_elements():
    xmp = """<exif:GPSLatitude>33,30.6S</exif:GPSLatitude><exif:GPSLongitude>70,15E
        </exif:GPSLongitude><Camera:GPSXYAccuracy>3/100</Camera:GPSXYAccuracy>"""
    tag = tagged({}, xmp)
    assert (tag.latitude, tag.longitude, tag.horizontal_error) == (-33.51, 70.25, 0.03)


@pytest.mark.parametrize("gps", [{}, {1: "N", 2: (0, 0, 0), 3: "E", 4: (0, 0, 0)}, {2: (9, 0, 0)}])
def test_no_fix_is_no_position(gps):
    assert tagged(gps) is None
