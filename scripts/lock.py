"""Update requirements.lock after a change to pyproject.toml. It needs uv.

python scripts/lock.py [--upgrade]
"""

import subprocess
import sys
from pathlib import Path

# They would bring CUDA with them. test.py installs a CPU build of torch instead.
LEFT_OUT = "torch\ntorchvision\n"
COMPILE = (
    "uv pip compile pyproject.toml --extra neural --extra usd --group dev --universal "
    "--python-version 3.11 --excludes - --no-annotate --quiet --output-file requirements.lock"
)

if __name__ == "__main__":
    command = [
        *COMPILE.split(),
        "--custom-compile-command",
        "python scripts/lock.py",
        *sys.argv[1:],
    ]
    root = Path(__file__).resolve().parents[1]
    sys.exit(subprocess.run(command, cwd=root, input=LEFT_OUT, text=True).returncode)
