import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from meshwright.compute import Workers
from meshwright.compute.memory import free_memory


def most_at_once(workers):
    lock, running, counts = threading.Lock(), set(), []

    def piece(number):
        with lock:
            running.add(number)
            counts.append(len(running))
        time.sleep(0.02)
        with lock:
            running.remove(number)
        return number

    assert list(workers.map("", piece, range(8))) == list(range(8))
    return max(counts)


@pytest.mark.parametrize(("free", "fitting"), [(-5, 1), (100, 1), (300, 2)])
def test_only_as_many_pieces_run_as_fit_and_at_least_one(monkeypatch, free, fitting):
    monkeypatch.setattr("meshwright.compute.workers.free_memory", lambda: free)
    with ThreadPoolExecutor(8) as executor:
        for workers in (Workers(8), Workers(8, executor=executor)):
            assert most_at_once(workers.each_taking(100)) <= fitting < most_at_once(workers)


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/job\n",
            "sys/fs/cgroup/pod/job/memory.max": "max\n",
            "sys/fs/cgroup/pod/job/memory.current": "600\n",
            "sys/fs/cgroup/pod/memory.max": "1000\n",
            "sys/fs/cgroup/pod/memory.current": "700\n",
            "sys/fs/cgroup/pod/memory.stat": "anon 500\ninactive_file 200\n",
        },
        {
            "proc/self/cgroup": "5:cpu,cpuacct:/\n4:memory:/docker/seen-as-the-root\n0::/\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
            "sys/fs/cgroup/memory/memory.usage_in_bytes": "700\n",
            "sys/fs/cgroup/memory/memory.stat": "inactive_file 9\ntotal_inactive_file 200\n",
        },
    ],
)
def test_a_containers_limit_counts_and_its_idle_cache_does_not(tmp_path, files):
    assert free_memory(tmp_path) > 10**6
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert free_memory(tmp_path) == 500
