import json
import shutil
from pathlib import Path

import pytest

from parse_gym.errors import FileError
from parse_gym.oracles.loading import SHIPPED
from parse_gym_pipeline.experiment.corpora import Corpora
from parse_gym_pipeline.experiment.cost import CostModel
from parse_gym_pipeline.experiment.schedule import changed_cells
from parse_gym_pipeline.experiment.store import Store
from parse_gym_pipeline.experiment.workspace import Workspace
from tests.pipeline.experiment.helpers import (
    FACTS,
    cheap_cell,
    cheap_teacher,
    grid_of,
    result_of,
    run_grid,
    write_treebank,
)

PAPER = 'treebanks = ["a", "b"]\nrecipes = "paper"\nsystems = ["swap", "hybrid"]\nseeds = [1, 2]'


@pytest.fixture
def grid(tmp_path):
    write_treebank(tmp_path / "a", 5)
    write_treebank(tmp_path / "b", 7, seed=1)
    return grid_of(tmp_path, PAPER)


def test_an_oracle_is_trained_once_a_system_from_the_pool(grid, tmp_path):
    trained, taught = [], set()

    def teacher(method, *rest):
        trained.append(method.system.name)
        return cheap_teacher(method, *rest)

    def cell(cell, corpus, oracle_file, keep_in):
        taught.add((cell.method.system.name, cell.method.oracle, oracle_file))
        return cheap_cell(cell, corpus, oracle_file, keep_in)

    assert run_grid(grid, tmp_path, run_cell=cell, train_teacher=teacher).finished == list(grid.cells)
    more_seeds = grid_of(tmp_path, PAPER.replace("[1, 2]", "[1, 2, 3]"))
    assert {one.seed for one in run_grid(more_seeds, tmp_path, run_cell=cell, train_teacher=teacher).finished} == {3}
    assert trained == ["swap", "hybrid"]
    assert taught == {
        ("swap", "static", None),
        ("hybrid", "static", None),
        ("swap", "learned", b"swap from 12 trees"),
        ("hybrid", "learned", b"hybrid from 12 trees"),
    }


def test_a_ready_oracle_is_used_as_it_is_but_not_under_the_wrong_recipe(grid, tmp_path):
    (tmp_path / "oracles").mkdir()
    ready = Path(shutil.copy(SHIPPED / "swap.safetensors", tmp_path / "oracles" / "paper-swap.safetensors"))
    workspace, learned = Workspace(grid, tmp_path), grid.methods[1]
    assert (workspace.oracle_path(learned), workspace.missing_oracle(learned)) == (ready, None)
    with pytest.raises(FileError, match="is an oracle of the recipe tuned"):
        workspace.check_ready_oracle(learned)


def test_a_failed_cell_stops_nothing_else_and_is_tried_again(grid, tmp_path):
    doomed = grid.cells[2]

    def cell(cell, *rest):
        return 1 / 0 if cell == doomed else cheap_cell(cell, *rest)

    outcome = run_grid(grid, tmp_path, run_cell=cell)
    assert (list(outcome.failed), len(outcome.finished)) == ([doomed], 15)
    (details,) = (tmp_path / "failures").iterdir()
    assert "1 / 0" in details.read_text()
    assert run_grid(grid, tmp_path).finished == [doomed]
    assert not details.exists()


def test_a_failed_oracle_fails_only_its_cells(grid, tmp_path):
    tries = []

    def teacher(method, *rest):
        tries.append(method.system.name)
        return 1 / 0 if method.system.name == "swap" else cheap_teacher(method, *rest)

    outcome = run_grid(grid, tmp_path, train_teacher=teacher)
    assert {cell.method.label for cell in outcome.failed} == {"swap learned (paper)"}
    assert (len(outcome.finished), tries) == (12, ["swap", "hybrid"])


def test_a_damaged_treebank_fails_only_its_cells(grid, tmp_path):
    (tmp_path / "a" / "dev.conllu").write_text("1\tword\t_\t_\t_\t_\t7\troot\t_\t_\n\n")
    outcome = run_grid(grid_of(tmp_path, 'treebanks = ["a", "b"]'), tmp_path)
    assert [cell.treebank for cell in [*outcome.failed, *outcome.finished]] == ["a", "a", "b", "b"]
    assert all("dev.conllu, line 1" in failure.message for failure in outcome.failed.values())


def test_two_runs_share_a_grid_and_do_no_cell_twice(grid, tmp_path):
    second_runs = []

    def cell(cell, *rest):
        second_runs.append(run_grid(grid, tmp_path))
        return cheap_cell(cell, *rest)

    first = run_grid(grid, tmp_path, run_cell=cell)
    (second,) = second_runs
    assert first.finished == second.left == [grid.cells[0]]
    assert first.left == second.finished == list(grid.cells[1:])


def test_an_interrupted_run_keeps_its_finished_cells(grid, tmp_path):
    def cell(cell, *rest):
        if cell == grid.cells[3]:
            raise KeyboardInterrupt
        return cheap_cell(cell, *rest)

    with pytest.raises(KeyboardInterrupt):
        run_grid(grid, tmp_path, run_cell=cell)
    assert run_grid(grid, tmp_path).finished == list(grid.cells[3:])


def test_changed_treebanks_and_oracles_are_noticed(grid, tmp_path):
    run_grid(grid, tmp_path)
    workspace = Workspace(grid, tmp_path)

    def changed():
        return changed_cells(Store(tmp_path).read_all(grid.cells), Corpora(grid.folders), workspace)

    assert changed() == []
    workspace.oracle_path(grid.methods[1]).write_bytes(b"other weights")
    write_treebank(tmp_path / "b", 7, seed=2)
    assert changed() == [cell for cell in grid.cells if cell.treebank == "b" or cell.method == grid.methods[1]]


def test_a_result_of_format_version_1_opens(tmp_path):
    """The files in format-1 must never be rewritten: they stand for results that users have."""
    grid = grid_of(tmp_path, 'treebanks = "toy"\nrecipes = "paper"\nminutes = 0.01\noracle_minutes = 0.02')
    (cell, result), *others = Store(Path(__file__).with_name("format-1")).read_all(grid.cells).items()
    assert (cell.label, others) == ("toy swap learned (paper, 0.01 min) seed 0", [])
    assert (result.scores["test_las"], result.cpu_minutes, result.data.words) == (0.1852, 0.0078, 7484)
    assert (result.oracle["digest"], result.code["version"]) == ("5a899355a4", "0.1.0")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda record: json.dumps(record)[:100], "is damaged"),
        (lambda record: "[]", "is damaged"),
        (lambda record: json.dumps(record | {"scores": {}}), "is damaged"),
        (lambda record: json.dumps(record | {"cpu_minutes": float("nan")}), "is damaged"),
        (lambda record: json.dumps(record | {"format_version": 2}), "upgrade parse-gym"),
        (lambda record: json.dumps(record | {"settings": record["settings"] | {"seed": 9}}), "holds another cell"),
    ],
)
def test_a_result_that_cannot_be_trusted_is_refused(grid, tmp_path, change, cause):
    store, cell = Store(tmp_path), grid.cells[0]
    store.write(cell, result_of(50.0))
    assert store.read(cell) == result_of(50.0)
    store.path(cell).write_text(change(json.loads(store.path(cell).read_text())))
    with pytest.raises(FileError, match=cause):
        store.read(cell)


def test_stored_times_correct_the_estimate_and_a_budget_caps_it(tmp_path):
    first, second, *_, capped = grid_of(tmp_path, 'treebanks = "hu"\n[[block]]\n[[block]]\nminutes = 7').cells
    costs = CostModel(lambda _: FACTS, {first: result_of(50.0, cpu_minutes=40.0)})
    assert (costs.cell_minutes(second), costs.cell_minutes(capped)) == (pytest.approx(40), 7)
