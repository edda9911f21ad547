import json
import os
import subprocess
import sys
import threading

import lightgbm  # noqa: F401
import pytest
import sklearn.cluster  # noqa: F401
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from headstart import machine
from headstart.threads import pools, spinning


def sizes(kind=None):
    return {pool["num_threads"] for pool in threadpool_info() if kind in (None, pool["user_api"])} - {0}


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 2)
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    with threadpool_limits(2):
        yield
    torch.set_num_threads(before)


def test_every_library_has_one_thread_and_is_left_as_it_was(two_threads):
    @machine.one_thread()
    def fail():
        raise KeyError(sizes(), torch.get_num_threads())

    environment = dict(os.environ)
    for _ in range(2):
        with pytest.raises(KeyError) as caught:
            fail()
        assert caught.value.args == ({1}, 1)
        assert (sizes(), torch.get_num_threads()) == ({2}, 2)
    assert os.environ == environment


def test_many_rows_get_the_cores_but_no_more_than_the_user_allows(two_threads):
    with machine.one_thread():
        with machine.threads_for(10**6):
            assert (sizes(), torch.get_num_threads()) == ({2}, 2)
        with machine.threads_for(100):
            assert sizes() == {1}
        assert sizes() == {1}
    with threadpool_limits(1), machine.one_thread(), machine.threads_for(10**6):
        assert sizes() == {1}


def test_blocks_that_overlap_in_two_threads_do_not_undo_each_other(two_threads):
    entered = threading.Event()
    leave = threading.Event()

    def other():
        with machine.one_thread():
            entered.set()
            leave.wait()

    thread = threading.Thread(target=other)
    with machine.one_thread():
        thread.start()
        entered.wait()
    meanwhile = sizes("blas"), sizes("openmp")
    leave.set()
    thread.join()
    assert meanwhile == ({1}, {2})
    assert (sizes(), torch.get_num_threads()) == ({2}, 2)


def test_libraries_are_not_searched_for_again(monkeypatch):
    with machine.one_thread():
        pass
    monkeypatch.setattr(pools, "ThreadpoolController", None)
    with machine.one_thread():
        assert sizes() == {1}


LATE = """
import json, lightgbm
from headstart import machine
with machine.one_thread():
    import torch
    torch.ones(99, 99).sum()
    with machine.threads_for(100):
        inside = torch.get_num_threads()
print(json.dumps([inside, torch.get_num_threads(), torch.__config__.parallel_info()]))
"""


@pytest.mark.skipif(os.cpu_count() < 2, reason="one core")
def test_torch_that_is_loaded_within_a_block_has_its_own_threads_afterwards():
    environment = {name: value for name, value in os.environ.items() if name not in machine.THREAD_VARIABLES}
    output = subprocess.check_output([sys.executable, "-c", LATE], env=environment | {"OMP_NUM_THREADS": "2"})
    inside, after, details = json.loads(output)
    assert (inside, after) == (1, 2)
    assert "max_threads() : 1" not in details


@pytest.mark.skipif(sys.platform != "linux", reason="GNU OpenMP")
def test_a_spare_team_is_kept_only_while_the_machine_is_busy(monkeypatch):
    def running():
        return set(os.listdir("/proc/self/task"))  # noqa: PTH208

    before = running()
    counts = []
    finished = threading.Event()

    def busy_once(threads, done):
        counts.append(len(running() - before))
        if len(counts) > 2:
            finished.set()
            done.wait()
        return len(counts) == 2

    monkeypatch.setattr(spinning, "_is_busy", busy_once)
    python_threads = threading.active_count()
    with spinning.sleep_when_busy(2):
        finished.wait()
    assert counts[:2] == [1, 1]
    assert counts[2] > len(os.sched_getaffinity(0)) + 1
    assert threading.active_count() == python_threads


@pytest.mark.parametrize(("cores", "busy"), [(2, False), (1.5, True), (1, True)])
def test_the_machine_is_busy_if_it_has_too_few_cores_on_offer(monkeypatch, cores, busy):
    class Clock:
        now = 0

        def monotonic(self):
            return self.now

        def wait(self, seconds):
            self.now += seconds

    clock = Clock()
    monkeypatch.setattr(spinning, "time", clock)
    monkeypatch.setattr(spinning, "_seconds_on_offer", lambda: cores * clock.now)
    assert spinning._is_busy(2, clock) is busy
