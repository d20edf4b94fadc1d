"""The README's figures."""

from pathlib import Path
from statistics import fmean

from parse_gym.tables import markdown_table
from parse_gym_pipeline.experiment.reports import MISSING, interval, number

from . import parser
from .section import load_findings, load_json, load_runs, wrapped


def figures(results: Path) -> str:
    about, table = _parser(results)
    return "\n\n".join(
        [wrapped(about), table, "\n".join(wrapped(one(results)) for one in (_oracles, _teaching, _agents))]
    )


def _parser(results: Path) -> list[str]:
    runs, rows = parser.accuracy_runs(results), []
    speeds = {
        run["parser"]: run for run in load_json(results / "parser_speed.json")["runs"] if run["input"] == "Raw text"
    }

    def speed(name: str) -> str:
        return f"{round(speeds[name]['words_a_second'], -2):,.0f}" if name in speeds else MISSING

    for kind, search in ("xlm-r", "beam 8"), ("base", "greedy"), ("small", "greedy"):
        scores = (number(parser.mean(runs["hu", kind], f"raw text, {search}", key)) for key in ("UPOS", "LAS"))
        rows.append([parser.MODELS[kind] + f", {search}" * (search != "greedy"), *scores, speed(kind)])
    rows.append(["UDPipe 1", *(number(parser.udpipe("hu", key)) for key in ("UPOS", "LAS")), speed("udpipe")])
    rows.append(["The best system of CoNLL 2017", MISSING, number(parser.ANCHORS["best_of_2017"]["hu"]), MISSING])
    return [
        "[The parser](docs/results-parser.md) on the Hungarian test set of UD 2.0, from raw text. UPOS is the "
        "percentage of words with the right part of speech, and LAS of those with the right head and label. The last "
        "two rows' scores are published ones.",
        markdown_table(["Model", "UPOS", "LAS", "Words a second on one core"], rows),
    ]


def _oracles(results: Path) -> str:
    shipped = [own["all"] for own in load_json(results / "oracle_shipped.json").values()]
    minutes = max(own["cpu_minutes"] for own in load_json(results / "oracle_invented.json").values())
    return (
        f"- Each of the {len(shipped)} [shipped oracles](docs/results-oracles.md) chooses a suboptimal move in at most "
        f"{max(own['suboptimal_percent'] for own in shipped):.3f}% of its states, over 22 treebanks. "
        f"Three further systems each got their oracle in at most {minutes:g} CPU minutes."
    )


def _teaching(results: Path) -> str:
    def gain(grid: str) -> str:
        findings = load_findings(grid, results)
        found = findings.gain(*findings.comparisons()[0])
        mean, doubt = fmean(found.treebank_means), interval(found.interval_across_treebanks)
        return f"{mean:.2f} LAS (95% interval over treebanks {doubt})"

    return (
        "- Most of the parser's lead comes from its network. [The learned oracle adds](docs/results.md) "
        f"{gain('tuned')} over the static one, and {gain('incremental')} to a parser that reads from left to right."
    )


def _agents(results: Path) -> str:
    speed, imitation = (
        load_json(results / "env_speed.json")["swap"],
        load_runs(results / "imitation_words.json", "system", "learner"),
    )
    cloned, dagger = (
        fmean(run["test_uas"] for run in imitation["arc-eager", name]) for name in ("BehaviourCloning", "DAgger")
    )
    return (
        f"- [The environment](docs/results-agents.md) makes {speed['batched_to_cartpole']:.0f} times as many steps a "
        f"second as CartPole, in batches of 1,024. On Hungarian words in `arc-eager`, DAgger gets {dagger:.1f}% of "
        f"heads right, and cloning the expert {cloned:.1f}%."
    )
