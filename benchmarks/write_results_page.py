"""Fill the tables of docs/results.md and docs/results-rl.md from the files in benchmarks/results.

    python -m benchmarks.write_results_page

A table follows a line `<!-- NAME -->` of a page, where NAME is one of `TABLES`. The prose is written by hand.
"""

import json
import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median
from typing import Any

from parse_gym.files import read_toml
from parse_gym.ladder import ladder_1, ladder_2
from parse_gym.tables import markdown_table
from parse_gym_pipeline.bench.runs import SweepResult
from parse_gym_pipeline.bench.sweep_report import interquartile_mean, score_cell, write_sweep_report
from parse_gym_pipeline.experiment.comparison import Findings
from parse_gym_pipeline.experiment.grid import read_grid
from parse_gym_pipeline.experiment.jobs import Experiment
from parse_gym_pipeline.runner.figures import MISSING, margin

HERE = Path(__file__).resolve().parent
PAGES = [HERE.parent / "docs" / name for name in ("results.md", "results-rl.md")]
SWEEPS = HERE / "results" / "ladder-2"
ANCHORS, PAPER = (read_toml(HERE / "paper" / f"{name}.toml") for name in ("anchors", "table1"))
PEERS = {"udpipe": "UDPipe", "udpipe-greedy": "UDPipe, greedy"}

Rows = list[list[str]]


def load(name: str) -> Any:
    return json.loads((HERE / "results" / f"{name}.json").read_bytes())


def grouped(runs: list[dict], *keys: str) -> dict[tuple, list[dict]]:
    groups = defaultdict(list)
    for run in runs:
        groups[tuple(run[key] for key in keys)].append(run)
    return dict(groups)


def accuracy(treebank: str, kind: str, setting: str, metric: str = "LAS") -> str:
    runs = grouped(load("parser_accuracy"), "treebank", "kind").get((treebank, kind))
    return f"{fmean(run[setting][metric] for run in runs):.1f}" if runs else MISSING


def raw_text() -> Rows:
    metrics = "Words", "Sentences", "UPOS", "Lemmas", "LAS"
    rows = [["Treebank", *metrics, "Best of 2017", "With XLM-R"]]
    for name, scores in ANCHORS["udpipe"].items():
        udpipe = dict(zip(ANCHORS["udpipe_columns"], scores, strict=True))
        pairs = (f"{accuracy(name, 'base', 'raw text, greedy', metric)}/{udpipe[metric]}" for metric in metrics)
        rows.append([name, *pairs, f"{ANCHORS['best_of_2017'][name]:.1f}", accuracy(name, "xlm-r", "raw text, greedy")])
    return rows


def models() -> Rows:
    names = {"small": "`small`", "base": "`base`", "minilm": "With MiniLM", "xlm-r": "With XLM-R"}
    settings = "raw text, greedy", "raw text, beam 8", "words, greedy", "gold tags, greedy"
    runs = grouped(load("parser_accuracy"), "treebank", "kind")
    rows = [["Model", "Raw text", "Raw text, beam 8", "Gold words", "Gold tags too", "Training, CPU minutes"]]
    for kind, name in names.items():
        minutes = fmean(run["cpu_minutes"] for run in runs["hu", kind])
        rows.append([name, *(accuracy("hu", kind, setting) for setting in settings), f"{minutes:.1f}"])
    *_, from_text, from_words, with_tags = map(str, ANCHORS["udpipe"]["hu"])
    return [*rows, ["UDPipe 1.2", from_text, MISSING, from_words, with_tags, MISSING]]


def speed() -> Rows:
    runs = grouped([run for run in load("parser_speed")["runs"] if not run["beam"]], "parser", "input")
    rows = [["Parser", "Raw text", "Tagged CoNLL-U", "Peak memory, MB"]]
    for name in "base", "small", *PEERS:
        own = [runs[name, given][0] for given in ("Raw text", "Tagged CoNLL-U")]
        rates = (f"{round(run['words_a_second'], -2):,}" for run in own)
        rows.append([PEERS.get(name, f"`{name}`"), *rates, str(max(run["peak_megabytes"] for run in own))])
    return rows


def oracles() -> Rows:
    rows = [["System", "Suboptimal, %", "Baseline, %", "Worst treebank, %", "Parser's LAS"]]
    parsers = grouped(load("parser_systems"), "system", "treebank")
    for system, own in load("oracle_shipped").items():
        worst = max(one["suboptimal_percent"] for name, one in own.items() if name not in ("all", "up to 20 words"))
        shares = own["all"]["suboptimal_percent"], own["all"]["baseline_suboptimal_percent"], worst
        las = parsers[system, "hu"][0]["test_las"]
        rows.append([f"`{system}`", *(f"{share:.3f}" for share in shares), f"{las:.1f}"])
    return rows


def with_margin(gains: list[float]) -> str:
    return f"{fmean(gains):+.2f}±{margin(gains):.2f}"


def grid_gains(name: str) -> dict[str, list[float]]:
    """Each treebank's mean gain, for each method that has a baseline."""
    grid = read_grid(HERE / "grids" / f"{name}.toml")
    findings, found = Findings(grid, Experiment(grid, None, None).stored_results()), {}
    for method in findings.baselines:
        label = f"{method.system.name} {method.oracle}" + (", all trees" if method.all_trees else "")
        found[label] = list(map(fmean, findings.gains(method).values()))
    return found


def gains() -> Rows:
    students = {
        "unseen": "Default parser, unseen treebanks",
        "tuned": "Default parser, tuning treebanks",
        "incremental": "Incremental parser",
    }
    rows = [["Student", "Treebanks", "Gain", "Grid"]]
    for name, student in students.items():
        (gain,) = grid_gains(name).values()
        rows.append([student, str(len(gain)), with_margin(gain), f"`{name}`"])
    runs = grouped(load("perceptron_gain")["runs"], "treebank", "oracle")
    uas = {key: fmean(run["test_uas"] for run in own) for key, own in runs.items()}
    perceptron = [uas[name, "learned"] - uas[name, "static"] for name, oracle in uas if oracle == "static"]
    return [*rows, ["Perceptron, in UAS", str(len(perceptron)), with_margin(perceptron), MISSING]]


def paper() -> Rows:
    published = dict(zip(PAPER["columns"], PAPER["average_of_55"], strict=True))
    published["standard learned, all trees"] = published["standard static"] + PAPER["all_trees_gain"]
    shared = [dict(zip(PAPER["columns"], PAPER["las"][name], strict=True)) for name in ("hu", "cs_cltt", "en_partut")]
    rows = [["System and oracle", "Ours, gold tags", "Ours, raw text", "Paper, three", "Paper, all 55"]]
    from_text = grid_gains("raw-text")
    for name, gain in grid_gains("table1").items():
        static = f"{name.split()[0]} static"
        on_three = f"{fmean(one[name] - one[static] for one in shared):+.2f}" if name in shared[0] else MISSING
        raw = with_margin(from_text[name]) if name in from_text else MISSING
        rows.append([name, with_margin(gain), raw, on_three, f"{published[name] - published[static]:+.2f}"])
    return rows


def scores_of(runs: list[dict]) -> list[float]:
    return [run["excess_loss_percent"] for run in runs]


def mean_cell(scores: list[float]) -> str:
    return f"{fmean(scores):.1f}±{margin(scores):.1f}" if scores else MISSING


def ladder() -> Rows:
    runs = grouped(load("ladder/runs"), "level", "agent")
    levels, agents = (list(dict.fromkeys(names)) for names in zip(*runs, strict=True))
    rows = [["Level", "optimum", *agents]]
    for level in levels:
        means = (fmean(scores_of(runs[level, agent])) for agent in agents)
        rows.append([level, *(f"{one:.1f}" for one in (runs[level, agents[0]][0]["optimum"], *means))])
    return rows


def ladder_runs() -> dict[tuple, list[dict]]:
    """By level, agent and settings, without the rivals' trials."""
    runs = [run | {"settings": json.dumps(run["settings"])} for run in load("dqn_rivals") if run["seed"] < 100]
    return grouped(runs, "level", "agent", "settings")


def rivals() -> Rows:
    runs, rows, middles = ladder_runs(), [], []
    for level in ladder_1.LEVELS:
        (rival,) = (own for (name, agent, _), own in runs.items() if name == level.name and agent != "trace-dqn")
        sides = runs[level.name, "trace-dqn", "{}"], rival
        middles.append([interquartile_mean(scores_of(own))[0] for own in sides])
        times = ([run["cpu_seconds"] for run in own if run["processor"] == rival[-1]["processor"]] for own in sides)
        seconds = "/".join(f"{median(own):.0f}" for own in times)
        rows.append([level.name, *(score_cell(scores_of(own), 10, 2) for own in sides), rival[0]["agent"], seconds])
    means = ["Mean", *(f"{fmean(side):.2f}" for side in zip(*middles, strict=True)), "", ""]
    return [["Level", "trace-dqn", "Tuned rival", "Which", "CPU seconds"], *rows, means]


def ablations() -> Rows:
    runs = {(level, change): own for (level, agent, change), own in ladder_runs().items() if agent == "trace-dqn"}
    levels = list(dict.fromkeys(level for level, change in runs if change != "{}"))
    rows = [["Change", *levels]]
    for change in dict.fromkeys(change for _, change in runs):
        name = "".join(f"`{key}={value}`" for key, value in json.loads(change).items()) or "None"
        scores = (scores_of(runs.get((level, change), [])) for level in levels)
        rows.append([name, *map(mean_cell, scores)])
    return rows


def shipped_runs() -> dict[str, dict]:
    return {run["task"]: run for run in load("shipped")}


def english() -> Rows:
    runs, metrics = shipped_runs(), ("Words", "Sentences", "UPOS", "UFeats", "Lemmas", "UAS", "LAS")
    searches = {"Greedy": runs["english"], "Beam 8": runs["english-beam"]}
    return [["Search", *metrics], *([name, *(f"{run[one]:.2f}" for one in metrics)] for name, run in searches.items())]


def unseen() -> Rows:
    columns = {"before": "As it is", "after": "After 50 sentences", "alone": "XLM-R with those alone"}
    runs = {task.removeprefix("unseen-"): run for task, run in shipped_runs().items() if task.startswith("unseen-")}
    runs["Mean"] = {key: fmean(run[key] for run in runs.values()) for key in columns}
    return [["Treebank", *columns.values()], *([name, *(f"{runs[name][key]:.1f}" for key in columns)] for name in runs)]


def sweep_runs() -> list[SweepResult]:
    return [SweepResult.model_validate_json(path.read_bytes()) for path in sorted(SWEEPS.glob("runs/*.json"))]


def sweeps() -> Rows:
    runs, scores = sweep_runs(), defaultdict(list)
    for run in runs:
        scores[run.settings["level"], run.settings["agent"]].append(run.excess_loss_percent)
    agents = sorted({agent for _, agent in scores})
    rows = [[level.name, *(score_cell(scores[level.name, agent], 1) for agent in agents)] for level in ladder_2.LEVELS]
    return [["Level", *agents], *(row for row in rows if set(row[1:]) != {MISSING})]


def imitation() -> Rows:
    runs = grouped(load("imitation_words"), "system", "learner")
    systems, learners = (list(dict.fromkeys(names)) for names in zip(*runs, strict=True))
    rows = [["System", *learners]]
    for system in systems:
        scores = ([run["test_uas"] for run in runs[system, learner]] for learner in learners)
        rows.append([f"`{system}`", *map(mean_cell, scores)])
    return rows


def environments() -> Rows:
    systems = [own for own in load("env_speed").values() if isinstance(own, dict)]
    columns = {"single": "One env", "batched": "1,024 envs", "words": "1,024 word envs"}
    ratios = ([own[f"{key}_to_cartpole"] for own in systems] for key in columns)
    return [list(columns.values()), [f"{min(own):.1f}–{max(own):.1f}" for own in ratios]]


OF_PARSING = english, unseen, raw_text, models, speed, oracles, gains, paper
OF_AGENTS = ladder, rivals, ablations, sweeps, imitation, environments
TABLES = {table.__name__: table for table in (*OF_PARSING, *OF_AGENTS)}


def filled(page: str) -> str:
    def table(found: re.Match) -> str:
        header, *rows = TABLES[found[1]]()
        return f"<!-- {found[1]} -->\n{markdown_table(header, rows)}\n"

    return re.sub(r"^<!-- (\w+) -->\n(?:\|.*\n)*", table, page, flags=re.MULTILINE)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page.read_text("utf-8")), "utf-8")
    write_sweep_report(sweep_runs(), SWEEPS)
