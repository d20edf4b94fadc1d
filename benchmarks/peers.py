"""The parsers that we compare with, UDPipe 1 and spaCy, on one core.

    python benchmarks/peers.py udpipe|udpipe-greedy MODEL INPUT OUTPUT [--text]

A trained peer is kept in a folder of models with its CPU time, and is not trained again.
"""

import gzip
import json
import os
import random
import sys
import time
from functools import partial
from pathlib import Path

SPACY_CPU_MINUTES = 9
PEERS = {"udpipe": "udpipe", "udpipe-greedy": "udpipe", "spacy": "spacy"}  # each with the model that it runs


def split_text(treebank: Path, split: str) -> str:
    (path,) = treebank.glob(f"*{split}.conllu*")
    data = path.read_bytes()
    return (gzip.decompress(data) if path.suffix == ".gz" else data).decode()


def udpipe_sentences(conllu: str):
    from ufal import udpipe

    reader, found = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    reader.setText(conllu)
    while reader.nextSentence(sentence := udpipe.Sentence()):
        found.append(sentence)
    return found


def train_udpipe(treebank: Path, model: Path, options: tuple[str, str, str] = ("none", "none", "")) -> None:
    """The options are those of the tokenizer, the tagger and the parser."""
    from ufal import udpipe

    train, dev = (udpipe_sentences(split_text(treebank, split)) for split in ("train", "dev"))
    trained = udpipe.Trainer.train("morphodita_parsito", train, dev, *options)
    model.write_bytes(trained)


def spacy_docs(vocab, text: str, *, trees: bool):
    """One spaCy document a sentence, with the file's words, UPOS and FEATS."""
    from spacy.tokens import Doc

    for block in text.split("\n\n"):
        rows = [row for line in block.split("\n") if (row := line.split("\t"))[0].isdigit()]
        if not rows:
            continue
        tree = {}
        if trees:
            tree["heads"] = [(int(row[6]) or int(row[0])) - 1 for row in rows]
            tree["deps"] = ["ROOT" if row[6] == "0" else row[7] for row in rows]
        yield Doc(
            vocab,
            words=[row[1] for row in rows],
            pos=[row[3] for row in rows],
            morphs=[row[5] for row in rows],
            sent_starts=None if trees else [True] + [False] * (len(rows) - 1),
            **tree,
        )


def train_spacy(treebank: Path, model: Path) -> None:
    """spaCy's `efficiency` parser with POS and MORPH added to its inputs, at its best epoch on dev."""
    from spacy import util
    from spacy.cli.init_config import init_config
    from spacy.training import Example

    util.fix_random_seed(0)
    config = init_config(lang="xx", pipeline=["parser"], optimize="efficiency")
    embed = config["components"]["tok2vec"]["model"]["embed"]
    embed["attrs"] += ["POS", "MORPH"]
    embed["rows"] += [100, 2500]
    nlp = util.load_model_from_config(config, auto_fill=True)

    def examples(split: str) -> list[Example]:
        text = split_text(treebank, split)
        return list(map(Example, spacy_docs(nlp.vocab, text, trees=False), spacy_docs(nlp.vocab, text, trees=True)))

    train, dev = examples("train"), examples("dev")
    optimizer = nlp.initialize(lambda: train)
    best, deadline = -1.0, time.process_time() + 60 * SPACY_CPU_MINUTES
    while time.process_time() < deadline:
        random.shuffle(train)
        for batch in util.minibatch(train, 24):
            nlp.update([Example(one.x.copy(), one.y) for one in batch], sgd=optimizer, drop=0.1)
        las = nlp.evaluate([Example(one.x.copy(), one.y) for one in dev])["dep_las"]
        if las > best:
            best = las
            nlp.to_disk(model)


def trained_peer(peer: str, treebank: Path, models: Path) -> tuple[Path, float]:
    """The peer's model for this treebank, and the CPU minutes that its training took."""
    model = models / f"{treebank.name}.{peer}"
    record = models / f"{model.name}.json"
    if not record.exists():
        models.mkdir(parents=True, exist_ok=True)
        start = time.process_time()
        whole = partial(train_udpipe, options=("epochs=1", "iterations=1", "iterations=1"))  # only its speed counts
        {"udpipe": train_udpipe, "udpipe-pipeline": whole, "spacy": train_spacy}[peer](treebank, model)
        record.write_text(json.dumps({"cpu_minutes": (time.process_time() - start) / 60}))
    return model, json.loads(record.read_text())["cpu_minutes"]


def parse_with_udpipe(model: Path, text: str, options: str, is_raw: bool) -> str:
    from ufal import udpipe

    loaded = udpipe.Model.load(str(model))
    steps = ("tokenize", udpipe.Pipeline.DEFAULT) if is_raw else ("conllu", udpipe.Pipeline.NONE)
    return udpipe.Pipeline(loaded, *steps, options, "conllu").process(text)


def parse_with_spacy(model: Path, text: str) -> str:
    import spacy

    nlp, lines = spacy.load(model), []
    for doc in nlp.pipe(spacy_docs(nlp.vocab, text, trees=False), batch_size=256):
        root = next(token.i for token in doc if token.head.i == token.i)
        for token in doc:
            head, label = token.head.i + 1, token.dep_
            if token.head.i == token.i:  # the scorer takes one root only
                head, label = (0, "root") if token.i == root else (root + 1, "parataxis")
            lines.append(f"{token.i + 1}\t{token.text}\t_\t{token.pos_}\t_\t_\t{head}\t{label}\t_\t_\n")
        lines.append("\n")
    return "".join(lines)


def parse_with_peer(peer: str, model: Path, text: str, is_raw: bool = False) -> str:
    """CoNLL-U in and out. UDPipe also takes raw text."""
    if peer == "spacy":
        return parse_with_spacy(model, text)
    return parse_with_udpipe(model, text, {"udpipe": "", "udpipe-greedy": "beam_search=1"}[peer], is_raw)


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    name, stored, source, output, *flags = sys.argv[1:]
    parsed = parse_with_peer(name, Path(stored), Path(source).read_text("utf-8"), is_raw="--text" in flags)
    Path(output).write_text(parsed, "utf-8")
