"""Write the pages docs/results*.md, their plots and the README's figures, from the files in benchmarks/results.

    python -m benchmarks.write_results_page

To add a section, write a function that returns a `Section`, and list it in `SECTIONS` or `OTHER_PAGES`.
"""

import re
from pathlib import Path

from benchmarks.results_page import agents, headlines, oracles, paper, parser, teaching
from benchmarks.results_page.section import HERE, Section, wrapped
from parse_gym.files import atomic_write
from parse_gym.tables import markdown_table

RESULTS, DOCS = HERE / "results", HERE.parent / "docs"

INTRODUCTION = """# Measurements of teaching

Yu, Vu and Kuhn (2018) report that a learned dynamic oracle teaches a better parser than the static one, from single
runs. This page tests their claims on UD 2.0, and measures what the oracles add to other parsers.
[Experiments](experiments.md) describes the runner, and the [glossary](glossary.md) defines the terms.

The paper parses raw text, with predicted tokens and tags. Our scores use **gold tokens and tags** unless they say raw
text, which makes them much higher: compare the gains, not the scores."""
ORIGIN = """`python -m benchmarks.write_results_page` writes this page from the files in `benchmarks/results/`.
The commands on it expect `PARSE_GYM_UD` to name a folder with one subfolder for each treebank of UD 2.0."""
README_FIGURES = re.compile(r"(?<=write_results_page.py -->\n).*?(?=<!-- end of the figures)", re.DOTALL)

SECTIONS = [paper.table1, paper.raw_text_columns, paper.raw_text, paper.tuned, paper.unseen, paper.recovery]
SECTIONS += [teaching.incremental, teaching.perceptron, teaching.systems]
OTHER_PAGES = {
    "results-parser.md": (
        "# Measurements of the parser\n\nAll scores are on test sets, with the default settings, which were chosen on "
        "the dev sets of hu and et. They are of one\nseed unless a row says otherwise, and seeds differ by a few "
        "tenths of a point. Search is greedy unless a column\nsays beam. [Scoring](scoring.md) defines the metrics.",
        [
            parser.raw_text,
            parser.from_words,
            parser.gold_tags,
            parser.speed,
            parser.products,
            parser.encoders,
            parser.annotation,
            parser.training_layers,
        ],
    ),
    "results-oracles.md": (
        "# Measurements of the oracles\n\nA choice is *suboptimal* if its exact cost is above 0. The *baseline* "
        "follows the static oracle's rules in the same states, and has learned nothing. *Coverage* is the share of "
        "states whose exact costs were found. [Measuring](measuring.md#the-figures) has the details.",
        [oracles.shipped, oracles.lazy, oracles.invented, oracles.paper, oracles.speed, oracles.reach],
    ),
    "results-agents.md": (
        "# Measurements of agents\n\nAgents are scored by their [excess loss](measuring.md#the-fair-score): the heads "
        "that they get wrong beyond the fewest\npossible, per hundred words.",
        [agents.ladder, agents.imitation, agents.ablations, agents.simple_players, agents.env_speed],
    ),
}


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
    return _page([INTRODUCTION, ORIGIN, "## Claims", claims, paper.RULE], sections)


def _page(opening: list[str], sections: list[Section]) -> str:
    return "\n\n".join([*opening, *(part for one in sections for part in (f"## {one.title}", *one.parts))]) + "\n"


def documents() -> tuple[dict[Path, str], list[Section]]:
    """The text that each file should have, and all the sections."""
    sections, readme = build_sections(), DOCS.with_name("README.md")
    texts = {DOCS / "results.md": page(sections)}
    for name, (opening, builders) in OTHER_PAGES.items():
        sections += (own := [build(RESULTS) for build in builders])
        texts[DOCS / name] = _page([wrapped(opening), ORIGIN], own)
    texts[readme] = README_FIGURES.sub(lambda _: f"\n{headlines.figures(RESULTS)}\n\n", readme.read_text("utf-8"))
    return texts, sections


def main() -> None:
    texts, sections = documents()
    plots = {DOCS / path: draw() for section in sections for path, draw in section.plots.items()}
    for path, text in (plots | texts).items():
        with atomic_write(path) as stream:
            stream.write(text.encode())


if __name__ == "__main__":
    main()
