"""Set up .venv from the lock file and run the tests. It needs only Python 3.11 or later and pip.

python scripts/test.py [PYTEST ARGUMENTS]
python scripts/test.py --all    also check style, types and imports

The tests of the viewer and the report need Chromium or Chrome on PATH, and those of GLB files npm.
"""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if sys.platform == "win32" else "bin")
# Plain `torch` is a CUDA build of several gigabytes on Linux, and a CPU build elsewhere.
TORCH = "torch==2.13.0+cpu" if sys.platform == "linux" else "torch==2.13.0"
TOOLS, VALIDATOR = ROOT / ".tools", "gltf-validator@2.0.0-dev.3.10"
CHECKS = (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",))
SIDE_BY_SIDE = ("--numprocesses=auto", "--maxprocesses=4", "--dist=loadgroup")


def run(program: str, *arguments: str, quiet: bool = False) -> bool:
    """Whether a program in .venv succeeded."""
    command = [str(PROGRAMS / program), *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=quiet).returncode == 0


def pip_install(*arguments: str, quiet: bool = False) -> bool:
    return run("python", "-m", "pip", "install", "--quiet", *arguments, quiet=quiet)


def set_up() -> None:
    """Install, unless the same requirements were installed before."""
    wanted = "".join((ROOT / n).read_text("utf-8") for n in ("requirements.lock", "pyproject.toml"))
    stamp = VENV / "installed.txt"
    if stamp.exists() and stamp.read_text("utf-8") == wanted:
        return
    print(f"Installing into {VENV}", flush=True)
    if not PROGRAMS.exists():
        venv.create(VENV, symlinks=sys.platform != "win32")
    if not (
        (run("python", "-m", "pip", "--version", quiet=True) or run("python", "-m", "ensurepip"))
        and pip_install("--no-deps", "--requirement", "requirements.lock")
        and pip_install("--no-deps", "--editable", ".")
    ):
        sys.exit("The installation failed.")
    if not pip_install("--constraint", "requirements.lock", TORCH, quiet=True):
        print(f"pip could not install {TORCH}, so the tests that need it are skipped.", flush=True)
    stamp.write_text(wanted, "utf-8")


def set_up_validator() -> None:
    """Khronos' glTF validator is an npm package."""
    if (TOOLS / "node_modules" / "gltf-validator").is_dir():
        return
    options = "--no-save", "--no-package-lock", "--ignore-scripts", "--no-audit", "--silent"
    npm = shutil.which("npm")
    if not npm or subprocess.call([npm, "install", "--prefix", str(TOOLS), *options, VALIDATOR]):
        print(f"npm could not install {VALIDATOR}, so the tests that need it are skipped.")


def main() -> None:
    arguments = [argument for argument in sys.argv[1:] if argument != "--all"]
    set_up()
    set_up_validator()
    commands = [*(CHECKS if "--all" in sys.argv else ()), ("pytest", *(arguments or SIDE_BY_SIDE))]
    failed = [" ".join(command) for command in commands if not run(*command)]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
