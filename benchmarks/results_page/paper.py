"""The claims of Yu, Vu and Kuhn (2018), and the rule by which they are judged."""

from pathlib import Path
from statistics import fmean

from parse_gym.escaping import markdown_text
from parse_gym.files import read_toml
from parse_gym.tables import markdown_table
from parse_gym_pipeline.experiment.cells import Method
from parse_gym_pipeline.experiment.comparison import Findings, Gain, mean_interval
from parse_gym_pipeline.experiment.reports import MISSING, interval, mean_score, number, score_table, wins

from .section import FEWEST_OBSERVATIONS, HERE, NOT_RUN, Section, command, grid_section, load_findings, load_json

PAPER = read_toml(HERE / "paper" / "table1.toml")
CLOSE_TO_EXACT = 0.5  # LAS; the paper names no margin
RAW_TEXT_PAIRS = 3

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


def raw_text_columns(results: Path) -> Section:
    findings = load_findings("raw-text", results)
    methods, rows = findings.grid.methods, []
    for name in findings.grid.treebanks:
        rows.append([markdown_text(name)])
        for method in methods:
            rows[-1] += [mean_score(findings, method, name), number(paper_las(column_of(method), name))]
    header = [f"{column_of(method)}: {source}" for method in methods for source in ("ours", "paper")]
    about = (
        "The `paper` recipe, scored [from raw text](experiments.md#from-raw-text) as in the paper's Table 1. Our\n"
        "tokens and tags come from our own `small` model, and the paper's from UDPipe. Each score is of one seed."
    )
    tables = [markdown_table(["Test LAS from raw text", *header], rows)]
    return grid_section("The swap columns from raw text", about, findings, tables, [])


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
        "The setting that is closest to the paper's: the `paper` recipe, tokens and tags from a UDPipe trained on\n"
        "the same training set, jack-knifed tags for training, and the official scorer.\n"
        "The paper used the shared task's UDPipe models. This oracle's pool was not topped up with generated trees.",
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
        "The learned swap oracle against the static one, with the same parser and the same number of steps.\n"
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
