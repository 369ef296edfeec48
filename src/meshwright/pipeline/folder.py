"""The output folder: one run at a time, and results that appear together or not at all."""

import errno
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from meshwright.errors import InputError
from meshwright.formats.atomic import atomic_path
from meshwright.pipeline.ownership import MARKER, REPORT, STAGING, describe, our_files, sealed
from meshwright.pipeline.pieces import FORMAT
from meshwright.report import to_html
from meshwright.report.preview import Preview

_LOCK = ".lock"


class OutputFolder:
    """Making one writes nothing, and raises if a name that we need is taken."""

    def __init__(self, path: Path) -> None:
        self.path, self.work = path, path / "work"
        self.staging = self.work / STAGING
        """Outputs are written here, and moved into place by `publish`."""
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; the output must be a folder")
        our_files(path)

    @contextmanager
    def claimed(self, keep_if: Callable[[], bool]) -> Iterator[None]:
        """Hold the folder for one run.

        After bad input the folders that it made are removed, unless their work is worth keeping.
        """
        made = [folder for folder in (self.work, *self.work.parents) if not folder.exists()]
        with ExitStack() as stack:
            try:
                self.work.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.work / _LOCK, blocking=False))
                if not (self.path / MARKER).exists():
                    with atomic_path(self.path / MARKER) as marker:
                        _write_marker(marker, [])
            except Timeout:
                raise InputError(f"{self.path} is in use by another run of meshwright") from None
            except OSError as error:
                raise InputError(f"cannot write to {self.path}: {error.strerror}") from None
            self._clear_staging()
            stack.callback(self._clear_staging)
            try:
                yield
            except InputError:
                if made and not keep_if():
                    self._empty_work()  # Under the lock, as another run may be about to start.
                    stack.close()
                    (self.work / _LOCK).unlink(missing_ok=True)
                    _remove_empty(made)
                raise
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                advice = "Finished work is kept: make room, and run the same command to resume"
                raise OSError(error.errno, f"{error.strerror}. {advice}", str(self.path)) from error

    def publish(self, report: dict[str, Any], preview: Preview | None = None) -> dict[str, Any]:
        """Replace the earlier outputs by the staged ones, and return the report as written.

        The old report goes last and the new one comes first, so that a report vouches for every
        file in OUT wherever the run is killed.
        """
        report = report | {"files": self._staged()}
        page = self.staging / "report.html"
        page.write_text(to_html(report, preview), "utf-8", "backslashreplace")
        report = sealed(report | {"files": [*report["files"], describe(page, self.staging)]})
        (self.staging / REPORT).write_text(json.dumps(report, indent=2) + "\n", "ascii")
        with atomic_path(self.path / MARKER) as marker:
            _write_marker(marker, report["files"])  # The last write: a full disk has cost nothing.
            for path in our_files(self.path):
                if path != self.path / REPORT:
                    path.unlink()
                    _remove_empty([p for p in path.parents if self.path in p.parents])
        for name in (REPORT, *(row["path"] for row in report["files"])):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.staging / name).replace(self.path / name)
        return report

    def _staged(self) -> list[dict[str, Any]]:
        return [describe(p, self.staging) for p in sorted(self.staging.rglob("*")) if p.is_file()]

    def _empty_work(self) -> None:
        for path in list(self.work.iterdir()):
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name != _LOCK:
                path.unlink()

    def _clear_staging(self) -> None:
        shutil.rmtree(self.staging, ignore_errors=True)


def _write_marker(path: Path, files: list[dict[str, Any]]) -> None:
    path.write_text(json.dumps({"format": FORMAT, "files": files}), "ascii")


def _remove_empty(folders: list[Path]) -> None:
    """Innermost first; it stops at the first that holds anything."""
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
