"""The paper's setting on one treebank: swap parsers of the paper recipe, scored from raw text by the official scorer.

    python benchmarks/raw_text_row.py $PARSE_GYM_UD/hu

A UDPipe tokenizer and tagger are trained on the treebank's own training set. The parsers train on jack-knifed tags, so
that they meet the tagger's errors. The learned oracle is that of benchmarks/grids/table1.toml. Every model is kept in
the work folder and every score in the results file, so a stopped run goes on where it was.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from peers import udpipe_sentences
from ufal import udpipe

from parse_gym import Treebank, load_oracle
from parse_gym.cli.console import progress_bar
from parse_gym.errors import FileError, ParseGymError
from parse_gym.files import atomic_write
from parse_gym.treebank import find_splits, read_sentences, write_sentences
from parse_gym_parser import train_parser
from parse_gym_pipeline.experiment.cells import digest, settings_digest
from parse_gym_pipeline.experiment.grid import read_grid
from parse_gym_pipeline.experiment.version import code_version
from parse_gym_pipeline.experiment.workspace import Workspace

HERE = Path(__file__).parent
OFFICIAL_METRICS = {"Tokens": "tokens", "Sentences": "sentences", "UPOS": "upos", "UAS": "uas", "LAS": "las"}


def cached(path: Path, make) -> Path:
    if not path.exists():
        print(f"making {path}", file=sys.stderr)
        content = make()
        with atomic_write(path) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
    return path


def conllu(sentences) -> str:
    return "".join(sentence.to_conllu() for sentence in sentences)


def train_udpipe(train, dev, tokenizer: str, tagger: str) -> bytes:
    splits, error = (udpipe_sentences(conllu(split)) for split in (train, dev)), udpipe.ProcessingError()
    model = udpipe.Trainer.train("morphodita_parsito", *splits, tokenizer, tagger, "none", error)
    if error.occurred():
        raise ParseGymError(f"UDPipe could not be trained: {error.message}")
    return model


def run_udpipe(model: Path, text: str, *, tokenize: bool) -> str:
    """Tokenize raw text, or else tag CoNLL-U, which keeps its trees."""
    loaded, error = udpipe.Model.load(str(model)), udpipe.ProcessingError()
    steps = ("tokenize", udpipe.Pipeline.NONE) if tokenize else ("conllu", udpipe.Pipeline.DEFAULT)
    output = udpipe.Pipeline(loaded, *steps, udpipe.Pipeline.NONE, "conllu").process(text, error)
    if error.occurred():
        raise FileError(model, error.message)
    return output


def raw_text(sentences) -> str:
    """One stream in which only paragraphs are marked, so that sentences have to be found too."""
    pieces = []
    for sentence in sentences:
        texts = [line.partition("=")[2].strip() for line in sentence.comments if line.startswith("# text =")]
        if not texts:
            raise FileError(sentence.source, "this sentence has no '# text' line", sentence.line)
        starts_paragraph = any(line.startswith(("# newpar", "# newdoc")) for line in sentence.comments)
        pieces += ["\n\n" if starts_paragraph else " ", texts[0]]
    return "".join(pieces).strip() + "\n"


def jackknifed(train, dev, folds: int, options: str, folder: Path) -> str:
    """Each stretch of the training set, tagged by a model of the others. Stretches keep documents apart."""
    parts = []
    for fold in range(folds):
        start, end = (len(train) * edge // folds for edge in (fold, fold + 1))
        rest = [*train[:start], *train[end:]]
        model = cached(folder / f"fold-{fold}.udpipe", lambda rest=rest: train_udpipe(rest, dev, "none", options))
        parts.append(run_udpipe(model, conllu(train[start:end]), tokenize=False))
    return "".join(parts)


def predict_tags(train, dev, test, settings: dict, folder: Path) -> list[Path]:
    """Files for the parser: train and dev with their gold tokens and trees, and test from raw text."""
    tokenizer = cached(folder / "tokenizer.udpipe", lambda: train_udpipe(train, dev, settings["tokenizer"], "none"))
    tagger = cached(folder / "tagger.udpipe", lambda: train_udpipe(train, dev, "none", settings["tagger"]))
    tokens = run_udpipe(tokenizer, raw_text(test), tokenize=True)
    return [
        cached(folder / "train.conllu", lambda: jackknifed(train, dev, settings["folds"], settings["tagger"], folder)),
        cached(folder / "dev.conllu", lambda: run_udpipe(tagger, conllu(dev), tokenize=False)),
        cached(folder / "test.conllu", lambda: run_udpipe(tagger, tokens, tokenize=False)),
    ]


def official_scores(gold: Path, parsed: Path) -> dict[str, float]:
    """F1 in percent. The scorer is GPL, so it runs as a program."""
    command = [Path(sys.executable).with_name("udeval"), "--verbose", gold, parsed]
    table = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    rows = [[cell.strip() for cell in line.split("|")] for line in table.splitlines()]
    return {OFFICIAL_METRICS[row[0]]: float(row[3]) for row in rows if row[0] in OFFICIAL_METRICS}


def table1_oracle() -> Path:
    grid = read_grid(HERE / "grids" / "table1.toml")
    (method,) = (one for one in grid.methods if (one.system.name, one.oracle) == ("swap", "learned"))
    path = Workspace(grid).oracle_path(method)
    if not path.exists():
        raise FileError(path, "is missing: give --oracle, or run table1.toml with --only system=swap")
    return path


def parse_arguments() -> argparse.Namespace:
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("treebank", help="a folder or a UD name")
    options.add_argument("--oracle", type=Path, help="a swap oracle of the paper recipe")
    options.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options.add_argument("--folds", type=int, default=5, help="for jack-knifing; each trains a tagger")
    options.add_argument("--tokenizer", default="", help="UDPipe's training options, such as epochs=20")
    options.add_argument("--tagger", default="", help="likewise, such as iterations=10")
    options.add_argument("--minutes", type=float, help="a budget for each parser")
    options.add_argument("--tags-only", action="store_true", help="stop before the parsers")
    options.add_argument("--work", type=Path, default=Path("runs", "raw_text_row"))
    options.add_argument("--results", type=Path, default=HERE / "results" / "raw_text_row.json")
    arguments = options.parse_args()
    if arguments.folds < 2:
        options.error("--folds must be at least 2")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    splits = find_splits(arguments.treebank)
    train, dev, test = (Treebank.load(files) for files in (splits.train, splits.dev, splits.test))
    tagging = {key: getattr(arguments, key) for key in ("folds", "tokenizer", "tagger")}
    tagging |= {"treebank": splits.name, "data": digest(conllu([*train, *dev, *test]).encode())}
    folder = arguments.work / settings_digest(tagging)
    if arguments.tags_only:
        predict_tags(train, dev, test, tagging, folder)
        return

    learned = arguments.oracle or table1_oracle()
    oracles = {"static": load_oracle("static", "swap"), "learned": load_oracle(learned, "swap")}
    if oracles["learned"].recipe != "paper":
        raise FileError(learned, "is not an oracle of the paper recipe")
    settings = tagging | {"minutes": arguments.minutes, "oracle": digest(learned.read_bytes())}
    results = {"settings": settings, "runs": []}
    if arguments.results.exists():
        results = json.loads(arguments.results.read_bytes())
    if changed := [key for key, value in settings.items() if results["settings"].get(key) != value]:
        raise FileError(arguments.results, f"was made with another {', '.join(changed)}: delete it, or give --results")

    tagged_train, tagged_dev, tagged_test = predict_tags(train, dev, test, tagging, folder)
    gold, code = cached(folder / "gold.conllu", lambda: conllu(test)), code_version()
    for seed in arguments.seeds:
        for name, oracle in oracles.items():
            if any((run["oracle"], run["seed"]) == (name, seed) for run in results["runs"]):
                continue
            out = folder / f"{name}-{seed}-{settings_digest([settings, code['sources']])}"
            options = {"recipe": "paper", "seed": seed, "minutes": arguments.minutes, "resume": True}
            with progress_bar(f"{name}, seed {seed}") as bar:
                parser, report = train_parser(tagged_train, tagged_dev, oracle=oracle, out=out, progress=bar, **options)
            write_sentences(parser.parse(read_sentences(tagged_test)), out / "test.parsed.conllu")
            run = {"oracle": name, "seed": seed} | official_scores(gold, out / "test.parsed.conllu")
            results["runs"].append(run | {"cpu_minutes": round(report.cpu_minutes, 2), "code": code})
            with atomic_write(arguments.results) as stream:
                stream.write(f"{json.dumps(results, indent=1)}\n".encode())
            print(run)


if __name__ == "__main__":
    try:
        main()
    except ParseGymError as error:
        sys.exit(f"error: {error}")
