"""The depth methods side by side: time, memory and the score of the textured mesh.

python benchmarks/dense.py fountain art tabletop

A bench is a folder, or a name in SHARED/data/bench.
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from compare import BESIDE, HERE, execute, score

METHODS = ("patchmatch", "patch-growing", "voxel-mvs")


def reconstruct(bench: Path, out: Path, method: str, quality: str) -> list[dict]:
    """The report's stages."""
    options = "--method", method, "--quality", quality, "--device", "cpu", "--threads", 1
    execute(sys.executable, "-m", "meshwright", "reconstruct", bench, "-o", out, *options)
    return json.loads((out / "report.json").read_text())["stages"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benches", nargs="+", type=Path)
    parser.add_argument("--method", action="append", choices=METHODS)
    parser.add_argument("--quality", default="default", choices=("draft", "default", "high"))
    parser.add_argument("--shared", type=Path, default=BESIDE / "shared", help="tools/ and data/")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the results")
    options = parser.parse_args()
    methods = options.method or METHODS
    benches = [b if b.is_dir() else options.shared / "data" / "bench" / b for b in options.benches]
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already, and a resumed run would time nothing")
    with TemporaryDirectory() as temporary:
        small = Path(temporary, "small")
        print("Warming the kernels", file=sys.stderr)
        execute(sys.executable, HERE / "scenes.py", "make", "demo", small, "--width", 120)
        for method in methods:
            reconstruct(small, small / method, method, "draft")
        for bench in benches:
            for method in methods:
                out = (options.keep or Path(temporary)) / f"{bench.name}-{method}"
                stages = reconstruct(bench, out, method, options.quality)
                depth = next(row for row in stages if row["name"] == "depth")
                scores = score(out / "mesh.glb", bench, options.shared)
                print(
                    f"{bench.name}, {method}: depth {depth['cpu_seconds']:.1f} CPU s and "
                    f"{depth['peak_memory_mb']} MB, all stages "
                    f"{sum(row['cpu_seconds'] for row in stages):.1f} CPU s;",
                    ", ".join(f"{name} {value:.3f}" for name, value in scores.items()),
                    flush=True,
                )


if __name__ == "__main__":
    main()
