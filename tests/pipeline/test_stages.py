from functools import partial

import cv2
import numpy as np
import pytest
from threadpoolctl import threadpool_info

from meshwright.compute import Lazy
from meshwright.geometry import Frame
from meshwright.pipeline import pieces, store
from meshwright.pipeline.stages import Stages
from meshwright.pipeline.store import StoredWorkers

calls = []


@pytest.fixture(autouse=True)
def _no_calls_yet():
    calls.clear()


def square(number):
    if number < 0:
        raise KeyboardInterrupt
    calls.append(number)
    return np.full(3, number**2)


def squares(numbers, *, workers):
    calls.append("squares")
    return workers.keep("", square, numbers)


def fourth_powers(numbers, *, workers):
    return workers.keep("", square, [array[0] for array in workers.keep("", square, numbers)])


def wrapped_squares(numbers, *, workers):
    stored = workers.keep("", square, numbers)
    return Lazy(tuple(lambda load=load: -load() for load in stored.loaders), stored.keys)


def frame(x):
    return Frame((x, 0.0, 0.0), "metre")


def frames(numbers, *, workers):
    return workers.keep("", frame, numbers)


def total(arrays, *, workers):
    calls.append("total")
    return sum(arrays)


def test_only_new_pieces_are_computed_or_even_loaded(tmp_path):
    def load(number):
        calls.append(f"load {number}")
        return number

    def numbers(*values):
        return Lazy(tuple(partial(load, v) for v in values), tuple(map(str, values)))

    StoredWorkers(tmp_path, 1).keep("", square, numbers(1, 2))
    calls.clear()
    kept = StoredWorkers(tmp_path, 1).keep("", square, numbers(2, 3))
    assert calls == ["load 3", 3]
    assert isinstance(kept, Lazy)
    assert [array[0] for array in kept] == [4, 9]


def test_another_version_computes_anew(tmp_path, monkeypatch):
    StoredWorkers(tmp_path).keep("", square, [2])
    monkeypatch.setattr(store, "__version__", "99")
    StoredWorkers(tmp_path).keep("", square, [2])
    assert calls == [2, 2]


def test_an_interrupted_stage_goes_on_and_a_finished_one_is_skipped(tmp_path):
    stages = Stages(tmp_path, 1, None)
    with pytest.raises(KeyboardInterrupt):
        stages.run("a", squares, [1, 2, -1])
    for _ in range(2):
        assert stages.run("a", squares, [1, 2, 3])[2][0] == 9
    assert calls == ["squares", 1, 2, "squares", 3]
    assert [row["resumed"] for row in stages.log] == [False, True]


def test_a_damaged_piece_alone_is_redone(tmp_path):
    stages = Stages(tmp_path, 1, None)
    key = stages.run("a", squares, [1, 2, 3]).keys[1]
    path = tmp_path / "a" / f"{key}.piece"
    path.write_bytes(path.read_bytes()[:-8])
    calls.clear()
    assert stages.run("a", squares, [1, 2, 3])[1][0] == 4
    assert calls == ["squares", 2]


def test_old_pieces_are_deleted_and_nothing_else(tmp_path):
    stages = Stages(tmp_path, 1, None)
    stages.run("a", squares, [1, 2])
    for name in ("mine.piece", ".partial-0123.piece"):
        (tmp_path / "a" / name).touch()
    for numbers in ([3, 4], [5, 6], [5, 6]):
        stages.run("a", squares, numbers)
    assert len(list((tmp_path / "a").iterdir())) == 2 + 1 + 1
    assert (tmp_path / "a" / "mine.piece").exists()


def test_earlier_passes_serve_again_when_one_input_changes(tmp_path):
    assert Stages(tmp_path, 1, None).run("a", fourth_powers, [2, 3])[1][0] == 81
    calls.clear()
    assert Stages(tmp_path, 1, None).run("a", fourth_powers, [2, 5])[1][0] == 625
    assert calls == [5, 25]


def test_a_piece_whose_record_has_other_fields_by_now_is_redone(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(pieces, "_fields_of", lambda kind: ["origin"])
        Stages(tmp_path, 1, None).run("a", frames, [1.0])
    assert Stages(tmp_path, 1, None).run("a", frames, [1.0])[0].unit == "metre"


def test_a_result_that_cannot_be_stored_resumes_by_its_pieces(tmp_path):
    for _ in range(2):
        assert Stages(tmp_path, 1, None).run("a", wrapped_squares, [3])[0][0] == -9
    assert calls == [3]


def test_a_deferred_stage_runs_only_for_a_stage_that_has_to(tmp_path):
    stages = Stages(tmp_path, 1, None)
    for numbers, expected in (([1, 2], 5), ([1, 2], 5), ([1, 3], 10)):
        assert stages.run("b", total, stages.defer("a", squares, numbers))[0] == expected
    assert calls == ["squares", 1, 2, "total", "squares", 3, "total"]


def threads_in_use(*, workers):
    blas = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    return {"cv2": cv2.getNumThreads(), "blas": max(blas, default=1), "ours": workers.threads}


def test_libraries_get_one_thread_inside_a_stage_and_theirs_back_after(tmp_path):
    before = cv2.getNumThreads()
    assert Stages(tmp_path, 3, None).run("a", threads_in_use) == {"cv2": 1, "blas": 1, "ours": 3}
    assert cv2.getNumThreads() == before
