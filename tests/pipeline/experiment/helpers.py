"""Cheap stand-ins for the two jobs, and ways to run a grid with them."""

from parse_gym.treebank import toy_treebank, write_sentences
from parse_gym_pipeline.experiment.cells import digest
from parse_gym_pipeline.experiment.corpora import Corpora, DataFacts
from parse_gym_pipeline.experiment.grid import read_grid
from parse_gym_pipeline.experiment.runners import InTurn
from parse_gym_pipeline.experiment.schedule import Schedule
from parse_gym_pipeline.experiment.store import METRICS, Result, Store
from parse_gym_pipeline.experiment.workspace import Workspace

CODE = {"version": "0.1.0", "commit": None, "sources": "0123456789"}
FACTS = DataFacts("abcdef0123", sentences=1000, words=20_000, synthetic=False)


def write_treebank(folder, sentences=12, seed=0):
    for offset, split in enumerate(["train", "dev", "test"]):
        write_sentences(toy_treebank(sentences, 3 * seed + offset), folder / f"{split}.conllu")


def grid_of(folder, text):
    (folder / "grid.toml").write_text(text, "utf-8")
    return read_grid(folder / "grid.toml")


def result_of(las, data=FACTS, oracle=None, cpu_minutes=1.0, **training):
    return Result(dict.fromkeys(METRICS, las), cpu_minutes, data, oracle, CODE, training)


def cheap_cell(cell, corpus, oracle_file, keep_in):
    return result_of(50.0 + cell.seed, corpus.facts, oracle_file and {"digest": digest(oracle_file)})


def cheap_teacher(method, pool, keep_in):
    return f"{method.system.name} from {len(pool or ())} trees".encode()


def run_grid(grid, work, runner=None, run_cell=cheap_cell, train_teacher=cheap_teacher):
    store, jobs = Store(work), {"run_cell": run_cell, "train_teacher": train_teacher}
    schedule = Schedule(Corpora(grid.folders), Workspace(grid, work), store, runner or InTurn(), print, **jobs)
    known = store.read_all(grid.cells)
    return schedule.run([cell for cell in grid.cells if cell not in known], known)
