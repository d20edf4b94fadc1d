"""Treebanks: reading, writing, scoring, downloading and generating them."""

from parse_gym.treebank.collection import Treebank
from parse_gym.treebank.conllu.read import read_sentences, read_token_lines, scan_sentences, scan_token_lines
from parse_gym.treebank.conllu.sentence import InvalidSentence, Sentence
from parse_gym.treebank.conllu.write import write_sentences
from parse_gym.treebank.scoring.metrics import Score, score
from parse_gym.treebank.sources import find_splits
from parse_gym.treebank.splits import Splits
from parse_gym.treebank.toy import toy_splits, toy_treebank
from parse_gym.treebank.ud.download import download_treebank

__all__ = [
    "InvalidSentence",
    "Score",
    "Sentence",
    "Splits",
    "Treebank",
    "download_treebank",
    "find_splits",
    "read_sentences",
    "read_token_lines",
    "scan_sentences",
    "scan_token_lines",
    "score",
    "toy_splits",
    "toy_treebank",
    "write_sentences",
]
