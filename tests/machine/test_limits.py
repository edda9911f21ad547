import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from headstart import InputError, machine

GIB = 2**30
V1 = "1 0 0:1 {root} {tree}/{name} rw shared:9 - cgroup cgroup rw,{name}"
V2 = "1 0 0:1 / {tree}/unified rw - cgroup2 cgroup2 rw,nsdelegate"
NO_LIMIT = "9223372036854771712"


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Lays out the cgroups of a process on a machine of 64 GiB and 32 cores."""

    def make(groups, root, files):
        mounts = [V1.format(root=root, tree=tmp_path, name=name) for name in ("memory", "cpu,cpuacct")]
        mounts += [V2.format(tree=tmp_path), "2 0 8:1 / / rw - ext4 /dev/sda1 rw"]
        for name, text in {"cgroup": "\n".join(groups), "mountinfo": "\n".join(mounts), **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        return machine.memory.__wrapped__() / GIB, machine.cores()

    monkeypatch.setattr(machine, "_PROCESS", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GIB))
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 32)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return make


def test_a_container_under_version_2(host):
    files = {"unified/memory.max": str(2 * GIB), "unified/cpu.max": "150000 100000"}
    assert host(["0::/"], "/", files) == (2, 2)


def test_a_container_under_version_1_sees_only_its_own_group(host):
    files = {
        "memory/memory.limit_in_bytes": str(3 * GIB),
        "cpu,cpuacct/cpu.cfs_quota_us": "400000",
        "cpu,cpuacct/cpu.cfs_period_us": "100000",
    }
    assert host(["4:memory:/docker/ab", "2:cpu,cpuacct:/docker/ab", "0::/"], "/docker/ab", files) == (3, 4)


def test_a_batch_job_has_its_limit_above_its_own_group(host):
    files = {
        "unified/slurm/job_7/memory.max": str(8 * GIB),
        "unified/slurm/job_7/cpu.max": "300000 100000",
        "unified/slurm/job_7/step_0/memory.max": "max",
        "unified/slurm/job_7/step_0/cpu.max": "max 100000",
        "unified/slurm/job_8/memory.max": str(GIB),
    }
    assert host(["0::/slurm/job_7/step_0"], "/", files) == (8, 3)


def test_a_batch_job_under_version_1(host):
    files = {
        "memory/slurm/job_7/memory.limit_in_bytes": str(5 * GIB),
        "memory/slurm/job_7/step_0/memory.limit_in_bytes": NO_LIMIT,
        "cpu,cpuacct/cpu.cfs_quota_us": "-1",
        "cpu,cpuacct/cpu.cfs_period_us": "100000",
    }
    assert host(["4:memory:/slurm/job_7/step_0", "2:cpu,cpuacct:/"], "/", files) == (5, 32)


def test_without_cgroups_the_whole_machine_counts(host):
    assert host([], "/", {"cgroup": "0::/"}) == (64, 32)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_what_ulimit_leaves_can_be_taken_and_no_more(flag):
    program = "import mmap; from headstart.machine import memory; print(memory())\n"
    program += "mmap.mmap(-1, memory() - 2**24, mmap.MAP_PRIVATE)"
    shell = f'ulimit {flag} {2**20}; exec "$0" -c "$1"'
    assert GIB / 2 < int(subprocess.check_output(["bash", "-c", shell, sys.executable, program])) < GIB


def test_a_small_limit_is_not_rounded_to_nothing(monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: 0.4 * GIB)
    with pytest.raises(InputError, match=r"about 1\.2 GiB of memory, and this machine has 0\.4\. Cut it"):
        machine.check_memory("It", 1.2 * GIB, "Cut it.")
