"""Writing the formats that are a header and rows: XYZ, PCD and OFF."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from meshwright.compute import spans
from meshwright.formats import shapes
from meshwright.formats.atomic import atomic_path
from meshwright.geometry import Array, Mesh, PointCloud


def write_xyz(cloud: PointCloud, path: Path) -> None:
    """x y z, then any colours and normals, with no header: the form that most programs take."""
    columns = [(cloud.colours, "%d"), (cloud.normals, "%.6f")]
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        _write_rows(file, [_world(cloud), *columns])


def write_off(mesh: Mesh, path: Path) -> None:
    """As COFF if it has colours. A texture becomes colours."""
    colours, count = shapes.vertex_colours(mesh), len(mesh.vertices)
    opaque = None if colours is None else np.full((count, 1), 255)
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        file.write(f"{'C' * (colours is not None)}OFF\n{count} {len(mesh.faces)} 0\n".encode())
        _write_rows(file, [_world(mesh), (colours, "%d"), (opaque, "%d")])
        _write_rows(file, [(np.insert(mesh.faces, 0, 3, axis=1), "%d")])


def write_pcd(cloud: PointCloud, path: Path) -> None:
    """Binary, with doubles if the frame has an origin."""
    columns = shapes.coordinates(cloud.points, cloud.frame)
    if cloud.normals is not None:
        columns.update(zip(("normal_x", "normal_y", "normal_z"), cloud.normals.T, strict=True))
    if cloud.colours is not None:
        packed = cloud.colours.astype(np.uint32) @ np.array([1 << 16, 1 << 8, 1], np.uint32)
        columns["rgb"] = packed.view(np.float32)
    rows = shapes.records(shapes.with_attributes(columns, cloud, path))
    kinds = [rows.dtype[name] for name in rows.dtype.names or ()]
    header = {
        "VERSION": ["0.7"],
        "FIELDS": rows.dtype.names or (),
        "SIZE": [kind.itemsize for kind in kinds],
        "TYPE": [kind.kind.upper() for kind in kinds],
        "COUNT": [1] * len(kinds),
        "WIDTH": [len(rows)],
        "HEIGHT": [1],
        "VIEWPOINT": [0, 0, 0, 1, 0, 0, 0],
        "POINTS": [len(rows)],
        "DATA": ["binary"],
    }
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        file.write("".join(f"{k} {' '.join(map(str, v))}\n" for k, v in header.items()).encode())
        rows.tofile(file)


def _world(shape: Mesh | PointCloud) -> tuple[Array, str]:
    points = shapes.positions(shape)
    return shape.frame.to_world(points), f"%.{shapes.decimals(points)}f"


def _write_rows(file: BinaryIO, columns: list[tuple[Array | None, str]]) -> None:
    """(N, C) tables side by side, each with its format. One `%` for many rows is the fast way."""
    present = [(table, form) for table, form in columns if table is not None]
    line = " ".join(form for table, form in present for _ in range(table.shape[1])) + "\n"
    for span in spans(len(present[0][0]), 65536):
        block = np.hstack([table[span] for table, _ in present])
        file.write((line * len(block) % tuple(block.ravel().tolist())).encode())
