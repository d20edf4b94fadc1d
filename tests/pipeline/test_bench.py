import json
from xml.etree import ElementTree

import pytest

from parse_gym import ParseGymError
from parse_gym_agents.baselines import BASELINES
from parse_gym_pipeline.bench.report import Report
from parse_gym_pipeline.commands.bench import bench

USERS_AGENT = """
import pathlib
import parse_gym

def train(level, seed):
    with pathlib.Path(__file__).with_name("calls").open("a") as calls:
        print(level.name, level.steps, seed, file=calls)
    return parse_gym.load_oracle({oracle!r})
"""


def test_a_users_agent_is_scored_once_until_its_file_changes(tmp_path, capsys):
    def run(oracle, seeds):
        (tmp_path / "a&b.py").write_text(USERS_AGENT.format(oracle=oracle))
        bench([f"{tmp_path}/a&b.py:train"], ["tree-short"], seeds, out=str(tmp_path / "out"), as_json=True)
        return [one["excess_loss_percent"] for one in json.loads(capsys.readouterr().out)]

    assert (run("exact", 1), run("exact", 2)) == ([0], [0, 0])
    assert (tmp_path / "calls").read_text() == "tree-short 100000 0\ntree-short 100000 1\n"
    assert "| tree-short | 0.0 | 0.0 ± 0.0 |" in (tmp_path / "out" / "table.md").read_text(encoding="utf-8")
    assert "a&b.py:train" in "".join(ElementTree.parse(tmp_path / "out" / "plot.svg").getroot().itertext())
    assert run("static", 1)[0] > 0


def test_every_baseline_runs_and_dagger_beats_random_moves(tmp_path, capsys):
    bench(level=["words-short"], seeds=1, steps=1500, out=str(tmp_path), as_json=True)
    scores = {run["agent"]: run["excess_loss_percent"] for run in json.loads(capsys.readouterr().out)}
    assert list(scores) == list(BASELINES)
    bench(["dagger"], ["words-short"], seeds=1, steps=10_000, out=str(tmp_path), as_json=True)
    assert json.loads(capsys.readouterr().out)[0]["excess_loss_percent"] < scores["random"] / 2


def test_the_table_has_students_interval():
    run = {"ladder": 1, "steps": 10, "level": "one", "agent": "mine", "optimum": 0.5}
    report = Report([run | {"seed": seed, "excess_loss_percent": 1 + seed} for seed in range(3)])
    assert report.text().splitlines()[-1].split() == ["one", "0.5", "2.0", "±", "2.5"]  # 4.303 / sqrt(3)


def test_refusals_come_before_any_training(tmp_path):
    (tmp_path / "empty.py").touch()
    (tmp_path / "runs.json").write_text("[")
    for agents, levels, message in [
        (["random", "ppo"], None, "unknown agent"),
        (["random"], ["easy"], "unknown level"),
        ([f"{tmp_path}/empty.py:train"], None, "has no function"),
        (["random"], None, "runs.json: is not valid JSON"),
    ]:
        with pytest.raises(ParseGymError, match=message):
            bench(agents, levels, out=str(tmp_path))
