import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from parse_gym.treebank import toy_treebank
from parse_gym_parser import Parser
from parse_gym_parser.compiled import first_words
from tests.parser.conftest import tiny
from tests.parser.systems import ALL_SYSTEMS, blueprint_of, random_model, with_random_weights

STORED = Path(__file__).parent / "stored"
PROGRAM = """
import pickle, sys
from parse_gym_parser.compiled import first_words
parsers, sentences = pickle.load(sys.stdin.buffer)
first_words.INTERPRETED_WORDS = len(parsers) * sum(map(len, sentences))
parses = [one.parse(sentences, tag=bool(one.tag_columns)) for one in parsers]
assert "numba" not in sys.modules
parsers[0].parse([["More"]])
assert "numba" in sys.modules
pickle.dump(parses, sys.stdout.buffer)
"""


@pytest.mark.slow
def test_the_first_words_need_no_numba_and_get_the_very_same_parses(monkeypatch):
    models = [random_model(name, 0, incremental=name == "arc-eager") for name in ALL_SYSTEMS]
    models.append(with_random_weights(blueprint_of(ALL_SYSTEMS["swap"], tiny(), {"network.hidden_layers": 2})))
    rng = np.random.default_rng(0)
    parsers = [Parser(replace(one, calibration=rng.normal(0, 0.1, len(one.calibration)))) for one in models]
    parsers += [Parser.load(STORED / name) for name in ("paper-v1", "stems-v2", "tagger-v3")]
    sentences = [["Alone"], *(one.forms for one in toy_treebank(4, 5))]
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", PROGRAM]
    interpreted = pickle.loads(subprocess.check_output(command, input=pickle.dumps((parsers, sentences))))
    monkeypatch.setattr(first_words, "INTERPRETED_WORDS", 0)
    for parser, parses in zip(parsers, interpreted, strict=True):
        compiled = parser.parse(sentences, tag=bool(parser.tag_columns))
        assert [(one.to_conllu(), one.confidences) for one in parses] == [
            (one.to_conllu(), one.confidences) for one in compiled
        ]
