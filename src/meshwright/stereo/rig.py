"""What all depth methods share: the views, whom each is matched with, and the final check."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from meshwright.compute import Workers, select
from meshwright.errors import InputError
from meshwright.geometry import DepthMap, Photo, SparseModel
from meshwright.geometry.view import lazy_views, working_camera
from meshwright.stereo.check import cross_check
from meshwright.stereo.levels import Estimate
from meshwright.stereo.plan import plan_views
from meshwright.stereo.schedule import bytes_to_match, schedule_for

R = TypeVar("R")


class Rig:
    """The photos that share sparse points with another, at working size, in the cameras' order."""

    def __init__(
        self, photos: Sequence[Photo], model: SparseModel, quality: str, workers: Workers | None
    ) -> None:
        self.work = work = schedule_for(photos, quality)
        plans = plan_views(model, work.sources)
        views = lazy_views(photos, model.cameras, work.max_pixels)
        used = [index for index, plan in enumerate(plans) if plan.neighbours]
        if len(used) < 2:
            raise InputError(
                "no two photos show the same surface from different places; "
                "take overlapping photos, and move between them"
            )
        self.photos, self.plans = select(photos, used), select(plans, used)
        self.cameras = [working_camera(model.cameras[index], work.max_pixels) for index in used]
        self._views = select(views, used)
        place = {index: position for position, index in enumerate(used)}
        self._groups = [[place[j] for j in (i, *plans[i].neighbours) if j in place] for i in used]
        self._workers = (workers or Workers()).each_taking(bytes_to_match(photos, work))

    def each_view(
        self, label: str, function: Callable[..., R], earlier: Sequence[Estimate] = ()
    ) -> Sequence[R]:
        """Keep `function(plan, views, estimates)`: the view comes first, and then its sources."""
        groups = [group[: 1 + self.work.sources] for group in self._groups]
        return self._workers.keep(
            label,
            function,
            self.plans,
            [select(self._views, group) for group in groups],
            [select(earlier, group if earlier else ()) for group in groups],
        )

    def checked(self, estimates: Sequence[Estimate]) -> Sequence[DepthMap]:
        """Of each view's planes, what the other views confirm."""
        return self._workers.keep(
            "Checking depths",
            cross_check,
            [select(self._views, group[:1]) for group in self._groups],
            [select(self.cameras, group) for group in self._groups],
            [select(estimates, group) for group in self._groups],
        )
