"""Run the grid in a folder on a two-node Ray cluster, killing a worker in mid-cell. Prints what happened, as JSON."""

import json
import os
import signal
import sys
import time
from pathlib import Path
from threading import Thread

from parse_gym.files import atomic_write
from parse_gym_pipeline.experiment.grid import read_grid
from parse_gym_pipeline.experiment.ray_runner import QUIET_HEAD, QUIET_NODE, quiet_ray, ray_runner
from tests.pipeline.experiment.helpers import cheap_cell, run_grid

FOLDER = Path(sys.argv[1])
GRID = read_grid(FOLDER / "grid.toml")
VICTIM, FAILING = GRID.cells[0], GRID.cells[-1]
STARTS, VICTIMS_PID = FOLDER / "starts.txt", FOLDER / "victim.pid"


def cell_job(cell, corpus, oracle_file, keep_in):
    import ray

    with STARTS.open("a") as log:
        log.write(f"{cell.name} {ray.get_runtime_context().get_node_id()}\n")
    if cell == VICTIM and not VICTIMS_PID.exists():
        with atomic_write(VICTIMS_PID) as stream:
            stream.write(str(os.getpid()).encode())
        signal.pause()
    if cell == FAILING:
        raise MemoryError("on purpose")
    assert keep_in is None
    return cheap_cell(cell, corpus, oracle_file, keep_in)


def kill_victim():
    """While the victim holds one node, the other has to finish a cell."""
    while not (VICTIMS_PID.exists() and any(FOLDER.glob("cells/*.json"))):
        time.sleep(0.05)
    os.kill(int(VICTIMS_PID.read_text()), signal.SIGKILL)


with quiet_ray():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        for options in QUIET_HEAD, QUIET_NODE:
            cluster.add_node(node_ip_address="127.0.0.1", num_cpus=1, **options)
        Thread(target=kill_victim, daemon=True).start()
        with ray_runner(address := cluster.address, None) as runner:
            slots, outcome = runner.slots(), run_grid(GRID, FOLDER, runner, run_cell=cell_job)
    finally:
        cluster.shutdown()
failed = {cell.name: failure.message for cell, failure in outcome.failed.items()}
print(json.dumps({"address": address, "slots": slots, "failed": failed}))
