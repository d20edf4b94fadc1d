import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest
from threadpoolctl import threadpool_info

from parse_gym_pipeline.experiment.process_pool import WORKER_DIED, ProcessPool

# Says when its worker is up, and waits for a job that does not end.
PARENT = """
import contextlib, os, signal, time
from parse_gym_pipeline.experiment.process_pool import ProcessPool
signal.signal(signal.SIGINT, signal.default_int_handler)
with contextlib.suppress(KeyboardInterrupt), contextlib.closing(ProcessPool(1)) as pool:
    pool.start(0, os.getpid)
    pool.wait()
    pool.start(1, time.sleep, 1000)
    print(flush=True)
    pool.wait()
"""


def test_a_dying_worker_costs_only_its_own_job(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    with closing(ProcessPool(2)) as pool:
        pool.start("bystander", time.sleep, 1000)
        pool.start("victim", os._exit, 9)
        assert pool.wait() == [("victim", WORKER_DIED)]
        pool.start("fails", int, "x")
        assert pool.wait()[0][1].message.startswith("ValueError")
        pool.start("next", threadpool_info)
        ((key, libraries),) = pool.wait()
    assert (key, {library["num_threads"] for library in libraries}) == ("next", {1})


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_no_worker_outlives_its_parent(how):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    parent = subprocess.Popen([sys.executable, "-c", PARENT], start_new_session=True, **pipes)
    assert parent.stdout.readline() == b"\n"
    os.killpg(parent.pid, signal.SIGINT) if how == "ctrl-c" else parent.kill()
    _, errors = parent.communicate(timeout=120)  # an orphan would hold the pipes open
    assert b"Traceback" not in errors
