"""What the report adds to a default run, in CPU seconds, with its imports.

python benchmarks/report.py INPUT NEW_OUT
"""

import argparse
import json
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

SHARED = ("formats.files", "formats.layouts", "render", "sfm", "texture")
"""Modules that the report uses, and that a run imports in any case."""


def measure(source: Path, out: Path) -> dict[str, float]:
    spent = []

    def timed(function: Callable) -> Callable:
        def call(*arguments, **options):
            start = time.process_time()
            result = function(*arguments, **options)
            spent.append(time.process_time() - start)
            return result

        return call

    for name in SHARED:
        import_module(f"meshwright.{name}")
    for name in ("report", "report.coverage"):
        timed(import_module)(f"meshwright.{name}")
    job, folder = (import_module(f"meshwright.pipeline.{n}") for n in ("reconstruct", "folder"))
    job.Preview.of_run, job.summarise = timed(job.Preview.of_run), timed(job.summarise)
    folder.to_html = timed(folder.to_html)
    stages = job.reconstruct(source, out).report["stages"]
    if any(stage["resumed"] for stage in stages):
        raise SystemExit(f"{out} held an earlier run")
    rest = time.process_time() - sum(spent)
    return {
        "report_seconds": sum(spent),
        "other_seconds": rest,
        "percent_added": 100 * sum(spent) / rest,
        "megabytes": (out / "report.html").stat().st_size / 1e6,
        "uncertainty_seconds": sum(s["cpu_seconds"] for s in stages if s["name"] == "uncertainty"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("out", type=Path)
    given = parser.parse_args()
    print(json.dumps({name: round(v, 2) for name, v in measure(given.input, given.out).items()}))
