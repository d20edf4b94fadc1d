"""Test F1 of tokens, sentences and words from raw text: the segmenter alone, with and without frozen XLM-R.

    PARSE_GYM_UD=... python benchmarks/breaks.py [TREEBANK...]

A treebank without a train file is trained on three quarters of its dev file, and tuned on the rest. Runs that are
already in benchmarks/results/breaks.json are skipped.
"""

import sys
from functools import partial

from models import KINDS, folder_of, load_split, store

from parse_gym.treebank import score
from parse_gym.treebank.running_text import running_text
from parse_gym_parser.encoders.pretrained import PretrainedEncoder, describe_encoder
from parse_gym_parser.text.document import Document
from parse_gym_parser.text.encoded_text import ReadText
from parse_gym_parser.text.segmenter import Segmenter
from parse_gym_parser.training.segmenting import train_segmenter

TREEBANKS = ["Chinese-GSDSimp", "Hebrew-IAHLTwiki", "Vietnamese-VTB"]
DEV_SENTENCES = 400


def measure(treebank: str, read_text: ReadText | None) -> dict:
    dev, test = (list(load_split(treebank, split)) for split in ("dev", "test"))
    if any(folder_of(treebank).glob("*train*")):
        train = list(load_split(treebank, "train"))
    else:
        train, dev = dev[: len(dev) * 3 // 4], dev[len(dev) * 3 // 4 :]
    segmenter = Segmenter(train_segmenter(train, dev[:DEV_SENTENCES], read_text=read_text), read_text=read_text)
    found = Document(segmenter, "test").sentences([running_text(test)])
    chains = (one.with_tree(list(range(len(one))), ["root"] + ["dep"] * (len(one) - 1)) for one in found)
    metrics = score(test, chains).metrics  # it wants trees
    return {name.lower(): round(metrics[name].f1, 2) for name in ("Tokens", "Sentences", "Words")}


if __name__ == "__main__":
    encoder = PretrainedEncoder(describe_encoder(KINDS["xlm-r"]["encoder"], 256), "cpu", {})
    for treebank in sys.argv[1:] or TREEBANKS:
        for name, read_text in ("none", None), ("xlm-r", encoder.read_text):
            print(store("breaks").run(partial(measure, treebank, read_text), treebank=treebank, encoder=name))
