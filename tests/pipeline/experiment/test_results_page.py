import json
import re
from statistics import fmean

import pytest

from benchmarks import write_results_page as writer
from benchmarks.results_page import paper
from parse_gym_pipeline.experiment.comparison import Gain
from parse_gym_pipeline.experiment.store import Store
from tests.pipeline.experiment.helpers import result_of


def test_the_pages_and_the_readme_are_up_to_date():
    texts, sections = writer.documents()
    advice = "run python -m benchmarks.write_results_page"
    assert {path: path.read_text("utf-8") for path in texts} == texts, advice
    assert all((writer.DOCS / path).exists() for section in sections for path in section.plots), advice


def test_the_papers_table_gives_the_gains_that_its_text_states():
    systems = "standard", "attardi", "swap", "hybrid"
    gains = [paper.paper_gain(f"{system} learned", f"{system} static", [None]) for system in systems]
    assert gains == pytest.approx([0.33, 0.33, 0.51, 0.21])
    assert [len(row) for row in paper.PAPER["las"].values()] == [len(paper.PAPER["columns"])] * 12


@pytest.mark.parametrize(
    ("differences", "mark"),
    [
        ([], "not yet run"),
        ([5.0, 5.0], "not yet run"),
        ([0.2, 0.2, 0.3, 0.3], "**reproduced**"),
        ([0.2, 0.2, 0.3], "**reproduced** so far"),
        ([-0.1, 0.0, 0.0, 0.1], "**not reproduced**"),
        ([-3.0, -3.0, -3.1, -3.1], "**not reproduced**"),
        ([-1.0, 0.0, 1.0, 2.0], "**within noise**"),
    ],
)
def test_the_rule_for_marks(differences, mark):
    assert (
        paper.verdict(
            Gain({str(name): [one] for name, one in enumerate(differences)}, planned=4), floor=0, expected=0.5
        )
        == mark
    )


def test_more_seeds_do_not_stand_in_for_more_treebanks():
    gain = Gain({"hu": [1.0] * 20, "vi": [0.1] * 20, "et": [0.1] * 20}, planned=60)
    assert gain.interval[0] > 0
    assert paper.verdict(gain, floor=0, expected=0.5) == "**within noise**"


def test_treebanks_that_the_papers_table_lacks(tmp_path, monkeypatch):
    monkeypatch.setitem(paper.PAPER, "las", {"hu": paper.PAPER["las"]["hu"]})
    section = paper.table1(tmp_path)
    assert section.claims[0][1] == "+1.90 on hu (+0.51 on all 55)"
    assert "| swap static | – | 64.79 | – | – |" in "".join(section.parts)


@pytest.mark.parametrize(("gap", "mark"), [(0.2, "**reproduced**"), (0.55, "**not reproduced**")])
def test_a_clear_gap_to_the_exact_oracle_is_not_called_noise(tmp_path, gap, mark):
    for cell in paper.load_findings("table1", tmp_path).grid.cells:
        las = 80 - (cell.method.oracle == "learned") * (gap + (len(cell.treebank) - 4) / 200)
        Store(tmp_path / "table1").write(cell, result_of(las))
    (row,) = [row for row in paper.table1(tmp_path).claims if "close to exact" in row[0]]
    assert row[-2] == mark


def test_a_page_from_some_of_the_results(tmp_path):
    for name in "table1", "tuned":
        for cell in paper.load_findings(name, tmp_path).grid.cells:
            if cell.treebank == "hu" and cell.method.system.name == "swap":
                learned = cell.method.oracle == "learned"
                oracle = {"digest": "1", "training": {"trees": 4000}} if learned else None
                Store(tmp_path / name).write(cell, result_of(80 + learned * cell.seed / 100, oracle=oracle))
    scores = {"static": [64.0, 65.0, 66.0], "learned": [66.0, 67.1, 67.9]}
    tagging = {"tokens": 99.0, "sentences": 95.0, "upos": 90.0}
    runs = [
        {"oracle": name, "seed": seed, "las": own[seed]} | tagging for name, own in scores.items() for seed in range(3)
    ]
    settings = {"treebank": "hu", "tokenizer": "", "tagger": "", "folds": 5, "minutes": None}
    (tmp_path / "raw_text_row.json").write_text(json.dumps({"settings": settings, "runs": runs}))

    page = writer.page(writer.build_sections(tmp_path))
    assert re.search(r"\+0.01 \(gold tags\) \| – \| 1 of 1 \| 1 of \d+ \| not yet run \| 4,000 \|", page)
    assert "| swap static | 80.00 | 64.79 | – | 73.81 | – | 73.87 |" in page
    assert f"| swap learned | {fmean(scores['learned']):.2f} | 66.00, 67.10, 67.90 | 66.69 |" in page
    assert "| +2.00 (raw text) | +1.75 to +2.25 | 3 of 3 | 3 of 3 | **reproduced** |" in page
