"""The wall clock and the peak memory of a command, with all its processes."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil


def timed(arguments, **options):
    """Seconds, the greatest sum of resident gigabytes, and standard output."""
    started, peak, output = time.perf_counter(), 0, None
    with psutil.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True, **options
    ) as process:
        while output is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(True))))
            with suppress(subprocess.TimeoutExpired):
                output = process.communicate(timeout=0.1)[0]
    if process.returncode:
        raise SystemExit(f"{arguments} failed.")
    return time.perf_counter() - started, peak / 1e9, output


def headstart(*arguments, **options):
    return timed(["-m", "headstart", *arguments], **options)
