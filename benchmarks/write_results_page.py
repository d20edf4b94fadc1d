"""Write docs/results.md, and its plots, from the files in benchmarks/results. Any of them may be missing.

    python benchmarks/write_results_page.py

To add a section, write a function that returns a `Section`, and list it in `SECTIONS`.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from parse_gym.escaping import markdown_text
from parse_gym.files import atomic_write, read_toml
from parse_gym.tables import markdown_table
from parse_gym_pipeline.experiment.cells import Method
from parse_gym_pipeline.experiment.comparison import Findings, Gain, mean_interval
from parse_gym_pipeline.experiment.grid import read_grid
from parse_gym_pipeline.experiment.plot import MEAN_COLOUR, OVERALL_COLOUR, as_svg, plot_svg
from parse_gym_pipeline.experiment.reports import MISSING, gain_table, interval, mean_score, number, score_table, wins
from parse_gym_pipeline.experiment.store import Store

HERE = Path(__file__).resolve().parent
RESULTS, DOCS = HERE / "results", HERE.parent / "docs"
PAPER = read_toml(HERE / "paper" / "table1.toml")
FEWEST_OBSERVATIONS = 3
CLOSE_TO_EXACT = 0.5  # LAS; the paper names no margin
RAW_TEXT_PAIRS = 3
WORTHWHILE_GAIN = 1.0  # points, for the parsers that see less than a BiLSTM does
REGRET_TICKS = (0.01, 0.02, 0.05, 0.1)
NOT_RUN = "not yet run"

INTRODUCTION = """# Results

Yu, Vu and Kuhn (2018) report that a learned dynamic oracle teaches a better parser than the static one, from single
runs. This page tests their claims with several seeds, on UD 2.0. `python benchmarks/write_results_page.py` writes it
from the files in `benchmarks/results/`; [experiments.md](experiments.md) describes the runner.

The paper parses raw text, with predicted tokens and tags. Our scores use **gold tokens and tags** unless they say raw
text, which makes them much higher: compare the gains, not the scores. LAS is the percentage of words with the right
head and label."""

RULE = f"""\
A pair is two runs that share a treebank and a seed, and a treebank's gain is the mean difference in test LAS over its
pairs. The claims speak of treebanks in general, so **each treebank is one observation**: our figure is the mean of the
treebanks' gains, its interval is Student's t at 95% over them, and a win is a treebank with a gain. Only in the claim
about a single treebank is each seed an observation. The paper's gain is its mean on those of our treebanks that its
Table 1 has, unless the row gives only the mean of all 55. The paper's oracles learned from about 133,000 trees.

| Mark | Rule |
| --- | --- |
| reproduced | The interval lies above zero, whether or not the gain is as large as the paper's |
| not reproduced | Otherwise, if the interval lies below the paper's gain |
| within noise | The interval holds both zero and the paper's gain |
| so far; {NOT_RUN} | Only some of the planned pairs are done; there are fewer than {FEWEST_OBSERVATIONS} observations |

For "close to exact", -{CLOSE_TO_EXACT} takes the place of zero; that margin is ours.
No mark allows for the number of claims tested."""


@dataclass
class Section:
    """`claims` are rows of the table at the top, and `plots` draw the SVG file for each path under docs/."""

    title: str
    parts: list[str]
    claims: list[list[str]] = field(default_factory=list)
    plots: dict[str, Callable[[], str]] = field(default_factory=dict)


def observations(gain: Gain, by_seed: bool = False) -> list[float]:
    return gain.differences if by_seed else gain.treebank_means


def verdict(gain: Gain, floor: float, expected: float, by_seed: bool = False) -> str:
    if len(values := observations(gain, by_seed)) < FEWEST_OBSERVATIONS:
        return NOT_RUN
    low, high = mean_interval(values)
    mark = "reproduced" if low > floor else "not reproduced" if high < expected else "within noise"
    return f"**{mark}**" + " so far" * (len(gain.differences) < gain.planned)


def claim(text: str, paper: str, gain: Gain, mark: str, trees: str, raw_text: bool = False) -> list[str]:
    values = observations(gain, by_seed=raw_text)
    ours = f"{number(fmean(values), '+')} ({'raw text' if raw_text else 'gold tags'})" if values else MISSING
    pairs = f"{len(gain.differences)} of {gain.planned}"
    return [text, paper, ours, interval(mean_interval(values)), wins(values), pairs, mark, trees]


def trees_learned_from(trainings: list[dict]) -> str:
    """From what the oracles' files say of their training."""
    counts = {f"{one['trees']:,}" + " generated" * one.get("generated_trees", False) for one in trainings}
    return ", ".join(sorted(counts)) or MISSING


def teachers_trees(findings: Findings, method: Method) -> str:
    oracles = [result.oracle for cell, result in findings.results.items() if cell.method == method and result.oracle]
    return trees_learned_from([oracle["training"] for oracle in oracles])


def paper_las(column: str, treebank: str | None = None) -> float:
    return (PAPER["las"][treebank] if treebank else PAPER["average_of_55"])[PAPER["columns"].index(column)]


def paper_gain(column: str, baseline: str, treebanks: list) -> float:
    return fmean(paper_las(column, treebank) - paper_las(baseline, treebank) for treebank in treebanks)


def column_of(method: Method) -> str:
    return f"{method.system.name} {method.oracle}" + ", all trees" * method.all_trees


def load_findings(name: str, results: Path) -> Findings:
    grid = read_grid(HERE / "grids" / f"{name}.toml")
    return Findings(grid, Store(results / name).read_all(grid.cells))


def load_json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else None


def command(text: str) -> str:
    return f"```sh\n{text}\n```"


def grid_section(title: str, about: str, findings: Findings, tables: list[str], claims: list[list[str]]) -> Section:
    name, hours = findings.grid.name, sum(result.cpu_minutes for result in findings.results.values()) / 60
    status = f"{len(findings.results)} of {len(findings.grid.cells)} cells are done, in {hours:.1f} CPU hours."
    parts = [command(f"parse-gym experiment benchmarks/grids/{name}.toml"), about]
    section = Section(
        title, [*parts, " ".join([status, *map(markdown_text, findings.cautions(about_code=False))]), *tables], claims
    )
    if any(findings.gain(*pair).differences for pair in findings.comparisons()):
        path = f"images/{name}-gains.svg"
        section.parts += [gain_table(findings), f"![Gains over the static oracle, on gold tags]({path})"]
        section.plots[path] = partial(plot_svg, findings)
    return section


def table1_claims(findings: Findings) -> list[list[str]]:
    def row(text: str, method: Method, baseline: Method, floor: float = 0) -> list[str]:
        gain, columns = findings.gain(method, baseline), (column_of(method), column_of(baseline))
        if method.all_trees:
            expected = PAPER["all_trees_gain"]
            paper = f"{expected:+.2f} on all 55"
        else:
            ours = list(gain.by_treebank or findings.grid.treebanks)
            shared = [name for name in ours if name in PAPER["las"]]
            expected, overall = paper_gain(*columns, shared or [None]), paper_gain(*columns, [None])
            where = "" if shared == ours else f" on {', '.join(shared)}"
            paper = f"{expected:+.2f}{where} ({overall:+.2f} on all 55)" if shared else f"{overall:+.2f} on all 55"
        return claim(text, paper, gain, verdict(gain, floor, expected), teachers_trees(findings, method))

    rows, methods = [], {column_of(method): method for method in findings.grid.methods}
    for method, baseline in findings.comparisons():
        teacher = method.oracle + " on all trees (ADO\\*)" * method.all_trees
        rows.append(row(f"{method.system.name}: {teacher} beats static", method, baseline))
    closeness = methods["hybrid learned"], methods["hybrid exact"], -CLOSE_TO_EXACT
    return [*rows, row("hybrid: learned is close to exact", *closeness)]


def table1(results: Path) -> Section:
    findings = load_findings("table1", results)
    treebanks, rows = findings.grid.treebanks, []
    for method in findings.grid.methods:
        rows.append([column := column_of(method)])
        for name in treebanks:
            paper = paper_las(column, name) if column in PAPER["columns"] and name in PAPER["las"] else None
            rows[-1] += [mean_score(findings, method, name), number(paper)]
    header = [f"{name}: {source}" for name in treebanks for source in ("ours, gold tags", "paper, raw text")]
    tables = [markdown_table(["Test LAS", *header], rows)]
    about = (
        f"The `paper` recipe on {len(treebanks)} small treebanks. Our scores are means over seeds, and the paper's\n"
        "are from its Table 1. ADO\\* is its name for a learned oracle that also teaches the trees that the system\n"
        "cannot derive."
    )
    return grid_section("The paper's table", about, findings, tables, table1_claims(findings))


def raw_text(results: Path) -> Section:
    stored = load_json(results / "raw_text_row.json") or {"runs": []}
    las: dict[str, dict[int, float]] = {"static": {}, "learned": {}}
    for run in stored["runs"]:
        las[run["oracle"]][run["seed"]] = run["las"]
    differences = [score - las["static"][seed] for seed, score in las["learned"].items() if seed in las["static"]]
    gain = Gain({"hu": differences} if differences else {}, max(RAW_TEXT_PAIRS, len(differences)))
    expected = paper_gain("swap learned", "swap static", ["hu"])
    rows = [
        [
            f"swap {oracle}",
            number(fmean(scores.values()) if scores else None),
            ", ".join(map(number, scores.values())) or MISSING,
            number(paper_las(f"swap {oracle}", "hu")),
        ]
        for oracle, scores in las.items()
    ]
    parts = [
        command("python benchmarks/raw_text_row.py hu"),
        "The one setting in which scores compare: the `paper` recipe, tokens and tags from a UDPipe trained on\n"
        "the same training set, jack-knifed tags for training, and the official scorer.\n"
        "The paper used the shared task's UDPipe models.",
        markdown_table(["Test LAS on hu", "Ours, raw text", "By seed", "Paper, raw text"], rows),
    ]
    if stored["runs"]:
        run, settings = stored["runs"][0], stored["settings"]
        if settings["treebank"] not in ("hu", "Hungarian-Szeged"):
            raise SystemExit(f"error: raw_text_row.json is for {settings['treebank']}, not hu")
        options = ", ".join(f"{key} {settings[key] or 'default'}" for key in ("tokenizer", "tagger", "folds"))
        budget = "" if settings["minutes"] is None else f" Each parser had {settings['minutes']:g} minutes."
        scores = f"{run['tokens']:.2f} on tokens, {run['sentences']:.2f} on sentences and {run['upos']:.2f} on UPOS"
        parts.append(f"Our UDPipe ({options}) has an F1 of {scores}.{budget}")
    text, mark = "swap: learned beats static on hu, from raw text", verdict(gain, 0, expected, by_seed=True)
    digest = stored.get("settings", {}).get("oracle")
    oracles = [result.oracle for result in load_findings("table1", results).results.values() if result.oracle]
    trees = trees_learned_from([oracle["training"] for oracle in oracles if oracle["digest"] == digest])
    return Section(
        "Hungarian from raw text", parts, [claim(text, f"{expected:+.2f}", gain, mark, trees, raw_text=True)]
    )


def tuned(results: Path) -> Section:
    about = (
        "The shipped swap oracle against the static one, with the same parser and the same number of steps.\n"
        "The teaching was chosen on the dev sets of these treebanks."
    )
    return tuned_section("The tuned recipe", about, "`tuned` recipe", load_findings("tuned", results))


def unseen(results: Path) -> Section:
    about = "The same comparison, on treebanks that had no part in choosing the teaching."
    setting = "`tuned` recipe, other treebanks"
    return tuned_section("The tuned recipe on other treebanks", about, setting, load_findings("unseen", results))


def tuned_section(title: str, about: str, setting: str, findings: Findings) -> Section:
    (pair,) = findings.comparisons()
    gain, expected = findings.gain(*pair), paper_gain("swap learned", "swap static", [None])
    tables = [f"Test LAS, on gold tags:\n\n{score_table(findings)}"] if findings.results else []
    if len(means := gain.treebank_means) >= FEWEST_OBSERVATIONS:
        size = "is smaller than" if fmean(means) < expected else "reaches"
        tables.append(f"The mean gain, {number(fmean(means), '+')}, {size} the paper's {expected:+.2f} on all 55.")
    text, mark = f"swap: learned beats static, {setting}", verdict(gain, 0, expected)
    row = claim(text, f"{expected:+.2f} on all 55", gain, mark, teachers_trees(findings, pair[0]))
    return grid_section(title, about, findings, tables, [row])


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
    treebanks = " ".join(dict.fromkeys(run["treebank"] for run in stored) if stored else ["hu", "vi"])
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
        rows[-1] += [number(mean(system, key)) for key in ("dev_las", "steps_a_word")]
        rows[-1].append(f"{round(speed, -3):,.0f} ({speed / mean('swap', 'words_a_second'):.2f}×)")
    leads = {system: mean(system, "dev_las") - mean("swap", "dev_las") for system in runs}
    ahead = ", ".join(f"`{system}` ({number(lead, '+')})" for system, lead in leads.items() if lead > 0)
    parts += [
        "The `small` parser with each system's shipped oracle, on gold tags. Steps and speed are means over the\n"
        "test sets. Speed is the best of five turns of `Parser.parse` on one core, with its ratio to `swap`.",
        markdown_table([*header, "Mean dev LAS", "Steps a word", "Words a second"], rows),
        (f"Ahead of `swap` on dev: {ahead}." if ahead else "No system is ahead of `swap` on dev.")
        + " Each score is of one seed, so a few tenths of a point mean nothing.",
    ]
    return Section(title, parts)


def recovery(results: Path) -> Section:
    limit, stored = PAPER["grc_recovery_error_percent"], load_json(results / "recovery_grc.json")
    parts = [
        command(
            "parse-gym parser train grc/test.conllu.gz --oracle static --size small --minutes 1 --out model\n"
            "parse-gym oracle eval learned grc/dev.conllu.gz --parser model --recovery --max-states 5000 --json \\\n"
            "  > benchmarks/results/recovery_grc.json"
        ),
        "The swap oracle takes over from a parser in mid-sentence, on Ancient Greek ([the test](measuring.md)).\n"
        "That parser is trained for one minute on the test file, and run on the dev file.\n"
        f"The paper's oracle gets {limit}% of its arcs wrong. That is reproduced if our figure, rounded, is no higher.",
    ]
    ours, mark = MISSING, NOT_RUN
    if stored:
        if (stored["system"], stored["oracle"]) != ("swap", "learned"):
            raise SystemExit("error: recovery_grc.json must be the test of a learned swap oracle")
        (test,) = stored["recovery"]
        ours, mark = f"{test['error_percent']:.2f}%", f"**{'not ' * (round(test['error_percent']) > limit)}reproduced**"
        figures = [number(test[f"{key}_percent"]) for key in ("non_projective_arcs", "error", "avoidable")]
        header = ["Oracle", "Takes over from", "Non-projective arcs, %", "Wrong arcs, %", "Avoidably wrong, %"]
        names = [markdown_text(text) for text in (f"{stored['system']} {stored['oracle']}", stored["states_from"])]
        parts.append(markdown_table(header, [[*names, *figures]]))
    row = [
        "swap: the oracle recovers from mistakes on grc",
        f"{limit}% wrong",
        ours,
        MISSING,
        MISSING,
        MISSING,
        mark,
        MISSING,
    ]
    return Section("Recovery from mistakes", parts if stored else [*parts, f"{NOT_RUN.capitalize()}."], [row])


def agents(results: Path) -> Section:
    def spread(values: list[float]) -> str:
        return f"{fmean(values):.3f}" + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")

    runs: dict[str, list[dict]] = {}
    for run in load_json(results / "rl_curves.json") or []:
        runs.setdefault(run["agent"], []).append(run)
    measures = {
        "mean_regret": "Regret, arcs",
        "suboptimal_percent": "Suboptimal, %",
        "wrong_heads_percent": "Wrong heads, %",
    }
    title, parts, path = "Agents and ablations", [command("python benchmarks/rl_curves.py")], "images/rl-curves.svg"
    if not runs:
        return Section(title, [*parts, f"{NOT_RUN.capitalize()}."])
    finals = [
        [markdown_text(name), str(len(own)), *(spread([run["final"][key] for run in own]) for key in measures)]
        for name, own in runs.items()
    ]
    seconds = max(run["curve"][-1]["cpu_seconds"] for own in runs.values() for run in own)
    parts += [
        f"On `ParseEnv-Swap-v0`, with synthetic trees and {seconds} CPU seconds for each run.\n"
        "Means ± standard deviations over seeds, at the end:",
        markdown_table(["Agent", "Seeds", *measures.values()], finals),
        f"![Each agent's regret as its training goes on]({path})",
    ]
    return Section(title, parts, plots={path: partial(as_svg, partial(draw_curves, runs))})


def draw_curves(runs: dict[str, list[dict]]) -> Figure:
    """One panel for each rival of the first agent."""
    ours, *rivals = runs
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    panels = figure.subplots(2, -(-max(len(rivals), 1) // 2), sharex=True, sharey=True, squeeze=False).ravel()
    for panel, rival in zip(panels, rivals, strict=False):
        for name, colour in (ours, MEAN_COLOUR), (rival, OVERALL_COLOUR):
            seconds = [point["cpu_seconds"] for point in runs[name][0]["curve"]]
            regrets = np.array([[point["mean_regret"] for point in run["curve"]] for run in runs[name]])
            panel.loglog(seconds, regrets.mean(axis=0), ".-", color=colour, label=name)
            panel.fill_between(seconds, regrets.min(axis=0), regrets.max(axis=0), color=colour, alpha=0.2, linewidth=0)
        panel.minorticks_off()
        panel.set_xticks(seconds[::2], map(str, seconds[::2]))
        panel.set_yticks(REGRET_TICKS, map(str, REGRET_TICKS))
        panel.legend(frameon=False, fontsize=9)
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("CPU seconds", fontsize=10)
    figure.supylabel("Regret of a choice, in arcs: mean and range of seeds", fontsize=10)
    return figure


SECTIONS = [table1, raw_text, tuned, unseen, incremental, perceptron, systems, recovery, agents]


def build_sections(results: Path = RESULTS) -> list[Section]:
    return [build(results) for build in SECTIONS]


def page(sections: list[Section]) -> str:
    header = [
        "Claim",
        "Paper (raw text)",
        "Ours",
        "95% interval",
        "Wins",
        "Pairs done",
        "Mark",
        "Trees that our oracle learned from",
    ]
    claims = markdown_table(header, [row for section in sections for row in section.claims])
    bodies = [part for section in sections for part in (f"## {section.title}", *section.parts)]
    return "\n\n".join([INTRODUCTION, "## Claims", claims, RULE, *bodies]) + "\n"


def main() -> None:
    sections = build_sections()
    plots = {path: draw() for section in sections for path, draw in section.plots.items()}
    for path, text in (plots | {"results.md": page(sections)}).items():
        with atomic_write(DOCS / path) as stream:
            stream.write(text.encode())


if __name__ == "__main__":
    main()
