"""Run a command, and write its CPU seconds, wall seconds and peak megabytes to usage.txt.

This is a separate, small process because a child's peak RSS is initialized from its parent's.
"""

import ctypes
import os
import resource
import sys
import time
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36

if sys.platform == "linux":  # adopt workers that the command never waits for, so that their time counts
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
start_time = time.perf_counter()
exit_code = os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:])
wall_seconds = time.perf_counter() - start_time
with suppress(ChildProcessError):
    while True:
        os.wait()
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
Path("usage.txt").write_text(f"{usage.ru_utime + usage.ru_stime} {wall_seconds} {peak_bytes / 1e6}")
sys.exit(exit_code)
