import json
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from parse_gym import ParseGymError, load_level
from parse_gym_pipeline.bench.report import write_report
from parse_gym_pipeline.bench.runs import RunJob, RunResult, baselines, measure
from parse_gym_pipeline.bench.sweep_report import interquartile_mean, write_sweep_report
from parse_gym_pipeline.commands.bench import bench
from parse_gym_pipeline.runner.digests import path_digest

STORED = Path(__file__).with_name("stored")
USERS_AGENT = """
import pathlib
import parse_gym

HERE = pathlib.Path(__file__).parent

def train(level, seed):
    from choices.oracle import NAME
    (HERE / "options.txt").read_text()
    with (HERE / "calls").open("a") as calls:
        print(level.name, level.steps, seed, file=calls)
    print("This is no JSON.", (HERE / "calls").read_text())
    return parse_gym.load_oracle(NAME)
"""


def job_of(agent, out, seed=0):
    return RunJob(agent, load_level("tree-short"), seed, out)


@pytest.mark.slow
def test_a_users_agent_is_scored_once_until_a_file_that_it_uses_changes(tmp_path, capfd):
    agent, out, imported = f"{tmp_path}/a&b.py:train", tmp_path / "out", tmp_path / "choices" / "oracle.py"
    imported.parent.mkdir()
    imported.write_text("NAME = 'exact'")
    (tmp_path / "a&b.py").write_text(USERS_AGENT)
    (tmp_path / "options.txt").write_text("one")

    def run(seeds):
        bench([agent], ["tree-short"], seeds, out=str(out), as_json=True)
        return [one["excess_loss_percent"] for one in json.loads(capfd.readouterr().out)]

    assert (run(2), run(2)) == ([0, 0], [0, 0])
    assert (tmp_path / "calls").read_text() == "tree-short 100000 0\ntree-short 100000 1\n"
    assert "| tree-short | 0.0 | 0.0 ± 0.0 |" in (out / "table.md").read_text(encoding="utf-8")
    assert "a&b.py:train" in "".join(ElementTree.parse(out / "plot.svg").getroot().itertext())
    for seed in 0, 1:
        assert set(map(Path, job_of(agent, out, seed).stored.inputs)) == set(
            map(Path, ["a&b.py", "choices/oracle.py", "options.txt"])
        )

    imported.write_text("NAME = 'static'")
    assert run(1)[0] > 0
    assert not job_of(agent, out).is_outdated()
    (tmp_path / "options.txt").write_text("two")
    assert job_of(agent, out).is_outdated()


@pytest.mark.slow
def test_a_missing_function_is_named(tmp_path):
    (tmp_path / "empty.py").touch()
    with pytest.raises(ParseGymError, match=r"1 of 1 jobs failed(?s:.*)empty.py: has no function train"):
        bench([f"{tmp_path}/empty.py:train"], ["tree-short"], 1, out=str(tmp_path))


@pytest.mark.slow
def test_every_baseline_runs_and_dagger_beats_random_moves():
    def score(agent, steps):
        return measure(None, {"agent": agent, "level": "words-short", "steps": steps, "seed": 0}).excess_loss_percent

    scores = {agent: score(agent, 1500) for agent in baselines(1)}
    assert score("dagger", 10_000) < scores["random"] / 2


@pytest.mark.slow
def test_the_runs_of_the_last_release_open_and_are_not_made_again(tmp_path, capsys):
    """The files under stored/ must never be rewritten: they stand for results that users have."""
    shutil.copy(STORED / "format-1-bench" / "runs.json", tmp_path)
    bench(["random"], ["tree-short"], 2, out=str(tmp_path), as_json=True)
    expected = json.loads((STORED / "format-1-bench" / "runs.json").read_text())
    assert json.loads(capsys.readouterr().out) == [run | {"version": "0.1.0"} for run in expected]
    assert "parse-gym 0.1.0 made: 2" in (tmp_path / "table.md").read_text(encoding="utf-8")
    assert not (tmp_path / "runs").exists()
    assert job_of("random", tmp_path).is_due(redo_other_releases=True)


@pytest.mark.slow
def test_a_run_of_format_2_opens():
    assert job_of("random", STORED / "format-2-bench").stored.excess_loss_percent == 70.105


@pytest.mark.parametrize(("source", "holds"), [("import json", True), ("import helper", False)])
def test_an_old_run_of_a_users_agent_holds_only_if_its_one_digest_covers_the_agent(tmp_path, source, holds):
    (tmp_path / "helper.py").touch()
    (file := tmp_path / "mine.py").write_text(source)
    run, _ = json.loads((STORED / "format-1-bench" / "runs.json").read_text())
    (tmp_path / "runs.json").write_text(json.dumps([run | {"agent": f"{file}:train", "code": path_digest(file)}]))
    assert job_of(f"{file}:train", tmp_path).is_outdated() != holds
    file.write_text("import os")
    assert job_of(f"{file}:train", tmp_path).is_outdated()


def test_the_table_has_students_interval_and_says_what_is_missing(tmp_path):
    def run(level, agent, seed):
        settings = {"ladder": 1, "steps": 10, "level": level, "agent": agent, "seed": seed}
        return RunResult(settings=settings, inputs={}, excess_loss_percent=1 + seed, optimum=0.5, cpu_seconds=0)

    write_report([*(run("one", "mine", seed) for seed in range(3)), run("two", "yours", 0)], tmp_path)
    lines = (tmp_path / "table.md").read_text("utf-8").splitlines()
    assert lines[-2:] == ["| one | 0.5 | 2.0 ± 2.5 | – |", "| two | 0.5 | – | 1.0 (1 of 3) |"]  # 4.303 / sqrt(3)


@pytest.mark.slow
def test_on_ladder_2_a_tracked_agent_is_stopped_at_the_budget_and_any_other_fails(tmp_path, monkeypatch):
    def run(agent):
        job = RunJob(agent, replace(load_level("delay-1"), steps=100), 0, tmp_path)
        job.keep(job.work(None)())
        return job.read()

    runs = [run("recurrent-ppo"), run("dagger")]
    assert [(one.steps_taken, one.asked_expert, max(one.curve)) for one in runs] == [
        (64, False, 64),
        (64, True, 64),
    ]
    assert write_sweep_report(runs, tmp_path).splitlines()[-1].split()[-2:] == ["64", "64"]
    for name in "plot.svg", "curves.svg":
        assert "dagger (expert)" in "".join(ElementTree.parse(tmp_path / name).getroot().itertext())
    monkeypatch.setattr(type(load_level("memory-1")), "track", lambda *_: None)
    with pytest.raises(ParseGymError, match="asked for more than 100 steps"):
        run("dagger")


def test_the_interquartile_mean_ignores_outliers_and_its_interval_is_the_bootstraps():
    assert interquartile_mean([100, 1, 2, 3, 4, 5, 6, -100])[0] == 3.5
    assert interquartile_mean([0, 3, 9]) == (4, 0, 9)  # one resample in 27 is all of one end, which is over 2.5%
    assert interquartile_mean([1] * 9 + [50]) == pytest.approx((1, 1, 1 + 49 / 6))  # three of 50 in 7%, four in 1.3%


@pytest.mark.slow
def test_refusals_come_before_any_training(tmp_path):
    for agents, levels, message in [
        (["random", "ppo"], None, "unknown agent"),
        (["random"], ["easy"], "unknown level"),
        (["random"], ["memory"], "memory is not on ladder 1: give --ladder 2"),
        (["recurrent-ppo"], None, "unknown agent 'recurrent-ppo' on ladder 1"),
        (["random", "nowhere.py:train"], None, "nowhere.py: no such file"),
    ]:
        with pytest.raises(ParseGymError, match=message):
            bench(agents, levels, out=str(tmp_path))
    assert not any(tmp_path.iterdir())
    (tmp_path / "runs.json").write_text("[")
    with pytest.raises(ParseGymError, match=r"runs\.json: is not valid JSON"):
        bench(["random"], out=str(tmp_path))
