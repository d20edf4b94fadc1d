import re

import pytest

from benchmarks import write_results_page as writer


def test_the_pages_have_every_table_as_the_stored_results_give_it():
    page = "".join(page.read_text("utf-8") for page in writer.PAGES)
    assert set(re.findall(r"<!-- (\w+) -->", page)) == set(writer.TABLES)
    assert writer.filled(page) == page, "run python -m benchmarks.write_results_page"


def test_the_papers_table_gives_the_gains_that_its_text_states():
    gains = {name: float(published) for name, *_, published in writer.paper()[1:]}
    systems = "standard", "attardi", "swap", "hybrid"
    assert [gains[f"{system} learned"] for system in systems] == pytest.approx([0.33, 0.33, 0.51, 0.21])


def test_no_table_sets_ufeats_against_udpipes_whole_column():
    assert "UFeats" not in writer.ANCHORS["udpipe_columns"] + writer.raw_text()[0]
