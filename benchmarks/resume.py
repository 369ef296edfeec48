"""Kill runs at random moments, resume them, and compare mesh.ply with that of an unbroken run.

python benchmarks/resume.py --runs 20

The scene is generated. Moments are even over the time from taking the output folder to the end.
"""

import argparse
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from scenes import make

from meshwright.scenes import demo_scene


def run(bench: Path, out: Path, threads: int, seconds: float | None = None) -> float | None:
    """The seconds that it worked for, or None if it was killed after `seconds`."""
    command = [sys.executable, "-m", "meshwright", "reconstruct", str(bench), "-o", str(out)]
    command += ["--threads", str(threads), "--device", "cpu"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (out / "work").exists():
            time.sleep(0.005)
        start = time.perf_counter()
        try:
            if process.wait(seconds):
                sys.exit(f"{' '.join(command)} failed")
        except subprocess.TimeoutExpired:
            process.kill()
            return None
    return time.perf_counter() - start


def pieces(out: Path) -> set[tuple[Path, int]]:
    return {(path, path.stat().st_mtime_ns) for path in out.glob("work/*/[!.]*.piece")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    lots, good = random.Random(options.seed), 0
    with TemporaryDirectory() as temporary:
        folder, bench = Path(temporary), Path(temporary, "bench")
        make(demo_scene((320, 240), views=6), bench)
        run(bench, folder / "warm", 1)
        span = run(bench, folder / "whole", 1)
        wanted, total = (folder / "whole/mesh.ply").read_bytes(), len(pieces(folder / "whole"))
        for number in range(1, options.runs + 1):
            while True:  # A run that ends before its moment does not count.
                out, moment = folder / f"{lots.getrandbits(64):x}", lots.uniform(0, span)
                if run(bench, out, lots.choice([1, 2]), moment) is None:
                    break
            done = pieces(out)
            run(bench, out, lots.choice([1, 2]))
            same, redone = (out / "mesh.ply").read_bytes() == wanted, len(done - pieces(out))
            good += same and not redone
            print(
                f"{number}: killed at {moment:.2f} s with {len(done)} of {total} pieces; "
                f"{redone} redone, {'the same' if same else 'DIFFERENT'} bytes",
                flush=True,
            )
    print(f"{good} of {options.runs} runs redid nothing and gave the same mesh.ply")
    sys.exit(good != options.runs)


if __name__ == "__main__":
    main()
