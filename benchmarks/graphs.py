"""Enhanced graphs from raw text, beside a copy of the tree, and the time that they add.

    parse-gym parser train FINNISH_TDT/dev.conllu --size small --set training.epochs=25 --out finnish
    python -m benchmarks.graphs finnish FINNISH_TDT/test.conllu
    python -m benchmarks.graphs english ENGLISH_EWT/test.conllu

The figures are added to benchmarks/results/graphs.json.
"""

import sys
import time
from dataclasses import replace

from benchmarks.models import processor, store
from parse_gym import Treebank
from parse_gym.treebank import score
from parse_gym.treebank.running_text import running_text
from parse_gym_parser import Parser
from parse_gym_parser.stored import Model

ROUNDS = 5


def measure(model: Model, gold: Treebank) -> dict:
    heads = [head for head in model.blueprint.heads if head.name != "graph"]
    parsers = {"graph": Parser(model), "tree": Parser(replace(model, blueprint=replace(model.blueprint, heads=heads)))}
    text, seconds, parsed = "".join(running_text(gold)), dict.fromkeys(parsers, float("inf")), {}
    for _ in range(ROUNDS):
        for name, parser in parsers.items():
            start = time.process_time()
            parsed[name] = parser.parse_text(text)
            seconds[name] = min(seconds[name], time.process_time() - start)
    copies = [one.with_columns(deps=[f"{word.head}:{word.deprel}" for word in one]) for one in parsed["tree"]]
    metrics = score(gold, parsed["graph"]).metrics
    figures = {name: round(metrics[name].f1, 2) for name in ("LAS", "ELAS", "EULAS")}
    figures["ELAS of a copy"] = round(score(gold, copies).metrics["ELAS"].f1, 2)
    return figures | {"time ratio": round(seconds["graph"] / seconds["tree"], 3), "processor": processor()}


if __name__ == "__main__":
    model, gold = Model.load(sys.argv[1]), Treebank.load(sys.argv[2])
    print(store("graphs").run(lambda: measure(model, gold), treebank=model.training["treebanks"][0]["name"]))
