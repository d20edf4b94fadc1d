"""Write docs/results.md, and its plots, from the files in benchmarks/results. Any of them may be missing.

    python -m benchmarks.write_results_page

To add a section, write a function that returns a `Section`, and list it in `SECTIONS`.
"""

from pathlib import Path

from benchmarks.results_page import agents, paper, teaching
from benchmarks.results_page.section import HERE, Section
from parse_gym.files import atomic_write
from parse_gym.tables import markdown_table

RESULTS, DOCS = HERE / "results", HERE.parent / "docs"

INTRODUCTION = """# Results

Yu, Vu and Kuhn (2018) report that a learned dynamic oracle teaches a better parser than the static one, from single
runs. This page tests their claims with several seeds, on UD 2.0. `python -m benchmarks.write_results_page` writes it
from the files in `benchmarks/results/`; [experiments.md](experiments.md) describes the runner.

The paper parses raw text, with predicted tokens and tags. Our scores use **gold tokens and tags** unless they say raw
text, which makes them much higher: compare the gains, not the scores. LAS is the percentage of words with the right
head and label."""

SECTIONS = [paper.table1, paper.raw_text, paper.tuned, paper.unseen, paper.recovery]
SECTIONS += [teaching.incremental, teaching.perceptron, teaching.systems]
SECTIONS += [agents.ladder, agents.imitation, agents.ablations]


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
    return "\n\n".join([INTRODUCTION, "## Claims", claims, paper.RULE, *bodies]) + "\n"


def main() -> None:
    sections = build_sections()
    plots = {path: draw() for section in sections for path, draw in section.plots.items()}
    for path, text in (plots | {"results.md": page(sections)}).items():
        with atomic_write(DOCS / path) as stream:
            stream.write(text.encode())


if __name__ == "__main__":
    main()
