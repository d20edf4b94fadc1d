"""What `make demo` runs: a parse of real English, and then the loop of Yu, Vu and Kuhn (2018) in small."""

from tempfile import TemporaryDirectory

import rich

from parse_gym import evaluate_oracle, generate_trees
from parse_gym.pictures.diagram import sentence_diagram
from parse_gym.pictures.terminal import diagram_text
from parse_gym.treebank import score, toy_treebank
from parse_gym_parser import Parser

(sentence,) = Parser.load("english").parse_text("The committee that met on Monday approved Dr. Okafor's plan.")
print("1. The shipped parser `english` split, tagged and parsed this sentence:", flush=True)
rich.print(diagram_text(sentence_diagram(sentence)))

print("Now the method behind it, in small. The first run compiles, and takes a few minutes.", flush=True)
from parse_gym_agents import train_oracle  # noqa: E402 (parsing needed no torch)
from parse_gym_parser import train_parser  # noqa: E402

oracle = train_oracle("swap", size="small", updates=1_000)
errors = evaluate_oracle(oracle, treebank=generate_trees(200, seed=1))
print(
    f"2. A DQN learned an oracle from generated trees: {errors['suboptimal_percent']:.2f}% of its moves lose an arc "
    f"needlessly, against {errors['baseline_suboptimal_percent']:.2f}% for the static oracle's rules.",
    flush=True,
)

with TemporaryDirectory() as folder:
    settings = {"size": "small", "parser_only": True, "training.epochs": 15}
    parser, _ = train_parser(toy_treebank(200, seed=0), oracle=oracle, config=settings, out=folder)
unseen = toy_treebank(200, seed=1)
print(
    f"3. That oracle taught a new parser on 200 synthetic sentences: of the words of 200 others, "
    f"{score(unseen, parser.parse(unseen)).las:.1f}% get the right head and label."
)
