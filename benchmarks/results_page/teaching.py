"""What the learned oracles add to other parsers, and how the systems compare."""

from pathlib import Path
from statistics import fmean

import numpy as np

from parse_gym.tables import markdown_table
from parse_gym_pipeline.experiment.comparison import Gain
from parse_gym_pipeline.experiment.reports import interval, number, score_table, wins

from .section import FEWEST_OBSERVATIONS, NOT_RUN, Section, command, grid_section, load_findings, load_json

WORTHWHILE_GAIN = 1.0  # points, for the parsers that see less than a BiLSTM does


def worthwhile(gain: Gain, measure: str) -> str:
    """The rule for our own claims, which the paper does not make."""
    if len(means := gain.treebank_means) < FEWEST_OBSERVATIONS:
        return f"{NOT_RUN.capitalize()}."
    low, high = gain.interval_across_treebanks
    mark = "met" if fmean(means) >= WORTHWHILE_GAIN and low > 0 else "not met"
    return (
        f"The learned oracle gains **{number(fmean(means), '+')} {measure}**, with a 95% interval over treebanks of "
        f"{interval((low, high))}.\nOur bar is {WORTHWHILE_GAIN:+.1f} with an interval above zero: "
        f"**{mark}**{' so far' * (len(gain.differences) < gain.planned)}."
    )


def incremental(results: Path) -> Section:
    findings = load_findings("incremental", results)
    about = (
        "The [incremental parser](parser.md#a-word-at-a-time) at the size `small`. Both oracles teach the same\n"
        "network for the same steps. The system and the teaching were chosen on the dev sets of hu and et."
    )
    (pair,) = findings.comparisons()
    tables = [worthwhile(findings.gain(*pair), "LAS"), f"Test LAS, on gold tags:\n\n{score_table(findings)}"]
    return grid_section("The incremental parser", about, findings, tables, [])


def perceptron(results: Path) -> Section:
    title, stored = "A perceptron", load_json(results / "perceptron_gain.json")
    parts = [command("python benchmarks/perceptron_gain.py path/to/ud-2.0")]
    if not stored:
        return Section(title, [*parts, f"{NOT_RUN.capitalize()}."])
    uas: dict[str, dict[str, list[float]]] = {}
    for run in sorted(stored["runs"], key=lambda run: run["seed"]):
        uas.setdefault(run["treebank"], {"static": [], "learned": []})[run["oracle"]].append(run["test_uas"])
    gains = {name: np.subtract(own["learned"], own["static"]).tolist() for name, own in uas.items()}
    rows = [
        [name, *(number(fmean(own)) for own in uas[name].values()), number(fmean(gain), "+"), wins(gain)]
        for name, gain in gains.items()
    ]
    parts += [
        f"The [example](your-own-parser.md) of a parser from outside, in `{stored['system']}`, with the same epochs\n"
        "for both oracles. UAS is the percentage of words with the right head. Means over seeds, on gold tags.",
        worthwhile(Gain(gains, len(stored["runs"]) // 2), "UAS"),
        markdown_table(["Treebank", "Test UAS, static", "Test UAS, learned", "Gain", "Wins"], rows),
    ]
    return Section(title, parts)


def systems(results: Path) -> Section:
    title, stored = "The seven systems", load_json(results / "parser_systems.json")
    treebanks = " ".join(dict.fromkeys(run["treebank"] for run in stored) if stored else ["hu"])
    parts = [command(f"python benchmarks/parser_systems.py path/to/ud-2.0 work {treebanks}")]
    if not stored:
        return Section(title, [*parts, f"{NOT_RUN.capitalize()}."])
    runs: dict[str, list[dict]] = {}
    for run in stored:
        runs.setdefault(run["system"], []).append(run)

    def mean(system: str, key: str) -> float:
        return fmean(run[key] for run in runs[system])

    header, rows = ["System"], []
    header += [f"{split} LAS, {run['treebank']}" for split in ("Dev", "Test") for run in runs["swap"]]
    for system, own in runs.items():
        speed = mean(system, "words_a_second")
        rows.append([f"`{system}`", *(number(run[key]) for key in ("dev_las", "test_las") for run in own)])
        rows[-1].append(number(mean(system, "steps_a_word")))
        rows[-1].append(f"{round(speed, -3):,.0f} ({speed / mean('swap', 'words_a_second'):.2f}×)")
    leads = {system: mean(system, "dev_las") - mean("swap", "dev_las") for system in runs}
    ahead = ", ".join(f"`{system}` ({number(lead, '+')})" for system, lead in leads.items() if lead > 0)
    parts += [
        "The `small` parser with each system's shipped oracle, on gold tags. Steps and speed are measured on the\n"
        "test data. Speed is the best of five turns of `Parser.parse` on one core, with its ratio to `swap`.",
        markdown_table([*header, "Steps a word", "Words a second"], rows),
        (f"Ahead of `swap` on dev: {ahead}." if ahead else "No system is ahead of `swap` on dev.")
        + " Each score is of one seed, so a few tenths of a point mean nothing.",
    ]
    return Section(title, parts)
