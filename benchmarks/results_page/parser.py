"""The parser's accuracy and speed, and the annotator's loop."""

from pathlib import Path
from statistics import fmean

from parse_gym.escaping import markdown_text
from parse_gym.files import read_toml
from parse_gym_pipeline.experiment.reports import MISSING, number

from .section import HERE, NOT_RUN, Section, command, load_json, load_runs, table_section, wrapped

ANCHORS = read_toml(HERE / "paper" / "anchors.toml")
ACCURACY, ANNOTATION = "python benchmarks/parser_accuracy.py models", "python benchmarks/annotation.py models"
MODELS = {
    "base": "`base`",
    "small": "`small`",
    "parser-only": "`base --parser-only`",
    "minilm": "`base` with multilingual MiniLM",
    "xlm-r": "`base` with XLM-R",
}
PEERS = {"udpipe": "UDPipe 1.4", "udpipe-greedy": "UDPipe 1.4, greedy", "spacy": "spaCy 3.8"}


def accuracy_runs(results: Path) -> dict[tuple[str, str], list[dict]]:
    runs, order = (
        load_runs(results / "parser_accuracy.json", "treebank", "kind"),
        [*ANCHORS["udpipe"], *ANCHORS["udpipe_2"]],
    )
    return dict(sorted(runs.items(), key=lambda item: (order.index(item[0][0]), list(MODELS).index(item[0][1]))))


def mean(runs: list[dict], setting: str, metric: str) -> float:
    return fmean(run[setting][metric] for run in runs)


def udpipe(treebank: str, column: str) -> float | None:
    published = ANCHORS["udpipe"].get(treebank)
    return published and published[ANCHORS["udpipe_columns"].index(column)]


def _names(treebank: str, kind: str, runs: list[dict]) -> list[str]:
    return [markdown_text(treebank), MODELS[kind] + f", {len(runs)} seeds" * (len(runs) > 1)]


def raw_text(results: Path) -> Section:
    metrics, rows = ANCHORS["udpipe_columns"][:6], []
    for (treebank, kind), runs in accuracy_runs(results).items():
        if "raw text, greedy" in runs[0]:
            rows.append(_names(treebank, kind, runs))
            for metric in metrics:
                ours, theirs = mean(runs, "raw text, greedy", metric), udpipe(treebank, metric)
                rows[-1].append(number(ours) + ("" if theirs is None else f" ({ours - theirs:+z.1f})"))
            best = (ANCHORS["best_of_2017"] | ANCHORS["udpipe_2"])[treebank]
            rows[-1] += [number(mean(runs, "raw text, beam 8", "LAS")), number(best)]
    about = (
        "The parser gets only the text of the test set, with its paragraphs marked. Scores are F1 by the official "
        "method. In brackets is our lead over the published UDPipe 1.2, whose models were tuned for each treebank, "
        "use word vectors, and were trained on part of dev too. The last column is the best system of the CoNLL 2017 "
        "shared task or, for Hungarian-Szeged (release 2.12), UDPipe 2."
    )
    header = ["Treebank", "Model", *metrics, "LAS, beam 8", "LAS to beat"]
    return table_section("From raw text", ACCURACY, about, header, rows)


def from_words(results: Path) -> Section:
    rows = [
        [
            *_names(treebank, kind, runs),
            MISSING if kind == "parser-only" else number(mean(runs, "words, greedy", "UPOS")),
            *(number(mean(runs, f"words, {search}", "LAS")) for search in ("greedy", "beam 8")),
            number(udpipe(treebank, "LAS from words")),
            f"{fmean(run['cpu_minutes'] for run in runs):.1f}",
        ]
        for (treebank, kind), runs in accuracy_runs(results).items()
    ]
    processors = sorted({run["processor"] for runs in accuracy_runs(results).values() for run in runs})
    about = (
        "The parser gets the gold words and sentences, but no tags. Training times include a pretrained encoder's "
        f"pass over the treebank, and are of one core ({'; '.join(processors)})."
    )
    header = ["Treebank", "Model", "UPOS", "LAS", "LAS, beam 8", "LAS of UDPipe 1.2", "Training, CPU minutes"]
    return table_section("From words", ACCURACY, about, header, rows)


def gold_tags(results: Path) -> Section:
    cells = [("greedy", "LAS"), ("beam 8", "LAS"), ("greedy", "auc"), ("greedy", "calibration_error")]
    rows = [
        [*_names(treebank, kind, runs), *(number(mean(runs, f"gold tags, {search}", key)) for search, key in cells)]
        for (treebank, kind), runs in accuracy_runs(results).items()
    ]
    for run in load_json(results / "peer_accuracy.json") or []:
        rows.append([markdown_text(run["treebank"]), PEERS[run["peer"]], number(run["las"]), *[MISSING] * 3])
    for name in dict.fromkeys(treebank for treebank, _ in accuracy_runs(results) if treebank in ANCHORS["udpipe"]):
        rows.append(
            [markdown_text(name), "UDPipe 1.2, published", number(udpipe(name, "LAS with gold tags")), *[MISSING] * 3]
        )
    order = list(dict.fromkeys(row[0] for row in rows))
    about = (
        "The parser also gets the gold UPOS and FEATS. The AUC is the chance, in percent, that a right arc has a "
        "higher confidence than a wrong one. The calibration error is the mean gap between confidence and accuracy, "
        "in points. We trained UDPipe 1.4 with its default settings, which understates it, and gave spaCy's parser "
        "nine minutes."
    )
    header = ["Treebank", "Model", "LAS", "LAS, beam 8", "AUC", "Calibration error"]
    line = f"{ACCURACY}\npython benchmarks/peer_accuracy.py models"
    return table_section("With gold tags", line, about, header, sorted(rows, key=lambda row: order.index(row[0])))


def speed(results: Path) -> Section:
    stored = load_json(results / "parser_speed.json") or {"runs": [], "processor": "", "words": 0}
    rows = [
        [
            run["input"],
            (MODELS | PEERS)[run["parser"]] + ", beam 8" * run["beam"],
            f"{round(run['words_a_second'], -2):,.0f}",
            f"{run['to_greedy_udpipe']:.2f}×",
            f"{run['start_up_seconds']:.1f}",
            f"{run['peak_megabytes']:,}",
        ]
        for run in stored["runs"]
    ]
    about = (
        f"Whole processes from file to file, start-up included, on one core ({stored['processor']}). The input is "
        f"{stored['words']:,} words of Hungarian in which no sentence repeats. From raw text, both parsers split, "
        "tag, lemmatize and parse. UDPipe was trained on the same data, for one pass, which leaves its networks' "
        "sizes as they are."
    )
    header = ["Input", "Parser", "Words a second", "To greedy UDPipe", "Start-up, seconds", "Peak memory, MB"]
    return table_section("Speed", "python benchmarks/parser_speed.py models", about, header, rows)


def products(results: Path) -> Section:
    stored = load_json(results / "products.json") or {"runs": {}, "processor": "", "has_avx512": False}
    shapes = list(stored["runs"].values())
    rows = [
        [name, *(str(shape[name]["billions_a_second"]) for shape in shapes), number(own["error_percent"])]
        for shape in shapes[:1]
        for name, own in shape.items()
    ]
    about = (
        "Matrix products take about a third of a long parse. These are billions of multiplications a second on "
        f"one core ({stored['processor']}{', with AVX-512' * stored['has_avx512']}), for random matrices of two "
        "shapes. The error is the first shape's, as a share of the results' standard deviation."
    )
    line = "OMP_NUM_THREADS=1 python benchmarks/products.py"
    return table_section("Matrix products", line, about, ["Product", *stored["runs"], "Error, %"], rows)


def encoders(results: Path) -> Section:
    runs, parts = load_runs(results / "encoders.json", "task"), []
    for run in runs.get("speed", []):
        parts.append(
            f"With XLM-R and beam 8, the parser tags and parses {run['ours']:,} words a second on one core "
            f"({run['processor']}). That is {run['ours'] / run['plain']:.1f} times as many as the plain 32-bit "
            f"transformers model encodes in the same run, in batches of 32 sentences as they come."
        )
    for run in runs.get("distillation", []):
        parts.append(
            f"On en_partut, from words alone, `base` has {run['base']:.2f} LAS and a teacher with XLM-R "
            f"{run['teacher']:.2f}. With {run['words']:,} words of other English text, the student reaches "
            f"{run['student']:.2f}, at {run['student_speed'] / run['base_speed']:.2f} times the speed of `base`. "
            "The two were timed in turns, and the best of five counts."
        )
    if "distillation" not in runs:
        parts.append(f"Distillation: {NOT_RUN}.")
    return Section("Pretrained encoders", [*map(wrapped, parts), command("python benchmarks/encoders.py models")])


def annotation(results: Path) -> Section:
    runs = load_runs(results / "annotation.json", "task")
    tasks = {
        "keep": (
            "With a random 40% of the test arcs given, this is the UAS of the other words.",
            {
                "greedy": "Without --keep",
                "beam 8": "With --beam 8",
                "keep": "With --keep",
                "kept_percent": "Arcs kept, %",
            },
        ),
        "partial": (
            "This is the test LAS after training on all the annotation, or on a random half of it. These models\n"
            "have the inputs `affixes-2`, without stems.",
            {"all": "All", "half the heads": "Half the heads and labels", "half the sentences": "Half the sentences"},
        ),
        "from": (
            "A model goes on training with 200 sentences of English-EWT's dev set. These are test LAS.",
            {"new_before": "EWT before", "new_after": "EWT after", "old_before": "Own before", "old_after": "Own after"}
            | {"cpu_minutes": "CPU minutes", "base_cpu_minutes": "Those of its first training"},
        ),
        "check": (
            "1% of the test words get a random head, or the label of a random word. This is the percentage of\n"
            "`parser check`'s top 1% that are those words.",
            {"heads": "Heads", "deprels": "Labels"},
        ),
    }
    section = Section("The annotator's loop", ["All of these use `base` with gold tags."])
    for task, (about, columns) in tasks.items():
        rows = [[markdown_text(run["treebank"]), *(number(run[key]) for key in columns)] for run in runs.get(task, [])]
        *parts, line = table_section("", ANNOTATION, about, ["Treebank", *columns.values()], rows).parts
        section.parts += parts
    section.parts.append(line)
    return section


def training_layers(results: Path) -> Section:
    stored, names = load_json(results / "training_layers.json") or {}, {"bilstm": "BiLSTM", "convolve": "Character CNN"}
    rows = [
        [
            f"`{recipe}`",
            name,
            *(f"{one['cpu_seconds']:.1f}" for one in (runs["hand-derived"], own)),
            number(own["ratio"]),
        ]
        for recipe, runs in stored.items()
        for layer, name in names.items()
        if isinstance(runs, dict) and (own := runs.get(f"torch's {layer}"))
    ]
    about = (
        "CPU seconds of whole runs on Hungarian, with a layer whose gradients are derived by hand, and with torch's."
    )
    header = ["Recipe", "Layer", "Hand-derived", "Torch's", "Ratio"]
    return table_section("Training layers", "python benchmarks/training_layers.py path/to/ud-2.0", about, header, rows)
