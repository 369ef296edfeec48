"""From matches to models, one for each group of photos that hangs together."""

from dataclasses import replace

from meshwright.compute import Workers
from meshwright.errors import InputError
from meshwright.geometry import Camera, SparseModel
from meshwright.sfm.adjust import adjust
from meshwright.sfm.doubts import contradicted, count_tears, rigid_part
from meshwright.sfm.graph import ViewGraph
from meshwright.sfm.lenses import with_zooms
from meshwright.sfm.mappers import Mapper, map_global, map_incremental
from meshwright.sfm.structure import matches_explained, with_points

_ENOUGH_REGISTERED = 0.95
_MIN_GROUP = 3
_SEQUENCE = 5


def find_models(
    graph: ViewGraph, mapper: Mapper | None, seed: int, workers: Workers
) -> tuple[ViewGraph, list[SparseModel]]:
    """The graph less the pairs that proved false, and its models, the largest first.

    If the order of the photos shows a model to be folded, they are placed in sequence first, and
    only the loops that agree with that are closed.
    """
    models = _each_group(graph, mapper, seed, workers)
    if not models or not (tears := count_tears(graph, models[0])):
        return graph, models
    chains = _each_group(graph.in_sequence(_SEQUENCE), mapper, seed, workers)
    false = {pair for chain in chains for pair in contradicted(graph, chain)}
    sound = replace(graph, pairs=tuple(pair for pair in graph.pairs if pair not in false))
    unfolded = _each_group(sound, mapper, seed, workers)
    whole = unfolded and len(unfolded[0].cameras) >= 0.9 * len(models[0].cameras)
    return (
        (sound, unfolded) if whole and count_tears(graph, unfolded[0]) < tears else (graph, models)
    )


def _each_group(
    graph: ViewGraph, mapper: Mapper | None, seed: int, workers: Workers
) -> list[SparseModel]:
    models: list[SparseModel] = []
    while graph.largest_group() >= (_MIN_GROUP if models else 2):
        if (model := _best_model(graph, mapper, seed, workers)) is None:
            break
        models.append(model)
        graph = graph.without({camera.name for camera in model.cameras})
    return sorted(models, key=lambda model: -len(model.cameras))


def _best_model(
    graph: ViewGraph, mapper: Mapper | None, seed: int, workers: Workers
) -> SparseModel | None:
    models = []
    for method in [mapper] if mapper else [map_incremental, map_global]:
        cameras = workers.keep("Placing cameras", _run, [method], [graph], [seed])[0]
        if len(cameras) >= 2 and len((model := with_points(graph, cameras, workers)).points):
            rigid = tuple(cameras[i] for i in rigid_part(model))
            models.append(
                model if len(rigid) == len(cameras) else with_points(graph, rigid, workers)
            )
        if len(cameras) >= _ENOUGH_REGISTERED * graph.largest_group():
            break
    return max(models, key=matches_explained, default=None)


def _run(mapper: Mapper, graph: ViewGraph, seed: int) -> tuple[Camera, ...]:
    cameras = mapper(graph, seed)
    if unknown := {camera.name for camera in cameras} - {view.name for view in graph.views}:
        raise InputError(f"the mapper returned a camera for {min(unknown)}, which is no photo")
    return adjust(graph, with_zooms(graph, cameras))
