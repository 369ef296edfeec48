"""The map files of a georeferenced result."""

from functools import partial
from typing import Any

from meshwright.formats.geotiff import write_geotiff
from meshwright.formats.scans.las import write_las
from meshwright.geometry import PointCloud
from meshwright.geometry.crs import title_of
from meshwright.georef.maps import make_maps
from meshwright.pipeline.job import Job


def write_maps(job: Job, cloud: PointCloud, crs: str, **from_photos: Any) -> dict[str, Any]:
    """Stage the GeoTIFFs and cloud.laz, and return their facts. `make_maps` has the options."""
    folder = job.stages.staging
    with job.stages.step("maps") as workers:
        maps = make_maps(cloud, crs=crs, **from_photos, workers=workers)
        named = {"orthophoto": maps.orthophoto, "dsm": maps.dsm, "dtm": maps.dtm}
        jobs = [partial(write_geotiff, m, folder / f"{name}.tif") for name, m in named.items() if m]
        jobs.append(partial(write_las, maps.cloud, folder / "cloud.laz"))
        workers.run("Writing maps", lambda write: write(), jobs)
    facts = {"cell": round(maps.cell, 5), "ground_share": round(maps.ground_share, 3)}
    return {"crs": crs, "crs_name": title_of(crs), **facts}
