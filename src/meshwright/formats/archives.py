"""Unpacking tar and zip archives."""

import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from meshwright.errors import InputError
from meshwright.formats.names import contained
from meshwright.formats.reading import reading

SUFFIXES = (".tar.gz", ".tgz", ".tar", ".tar.bz2", ".tar.xz", ".zip")


def is_archive(path: Path) -> bool:
    return path.is_file() and path.name.lower().endswith(SUFFIXES)


def unpack(archive: Path, folder: Path, wanted: Callable[[Path], bool]) -> None:
    """Write the plain files that are wanted. None lands outside the folder."""
    with reading(archive, "an archive"):
        for name, size, content in _members(archive):
            path = folder / contained(name)
            if not wanted(path):
                continue
            if size > 0.9 * shutil.disk_usage(folder).free:
                raise InputError(f"{archive}: there is no room to unpack {name} in {folder}")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    with zipped.open(entry) as file:
                        yield entry.filename, entry.file_size, file
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, member.size, content
