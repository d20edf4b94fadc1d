"""`parse-gym parser info`."""

import json
from typing import TYPE_CHECKING, Any

from parse_gym.cli.options import JsonOption
from parse_gym.escaping import terminal_text
from parse_gym_parser.cli.parse import ModelArgument

if TYPE_CHECKING:
    from parse_gym_parser.model.stored import Model

DEV_SCORES = {"dev_uas": "UAS", "dev_las": "LAS", "dev_las_from_words": "LAS without tags", "dev_upos": "UPOS"}


def info(model: ModelArgument, as_json: JsonOption = False) -> None:
    """Say what a parser can do, what it was trained on, and how well it scored."""
    from parse_gym_parser.model.stored import Model

    facts = describe(Model.load(model))
    print(json.dumps(facts) if as_json else "\n".join(map(terminal_text, _lines(facts))))


def describe(model: "Model") -> dict[str, Any]:
    blueprint, training = model.blueprint, model.training
    settings, report = training.get("settings", {}), training.get("report", {})
    encoder, vocabulary = blueprint.architecture.pretrained, blueprint.vocabulary
    dev = {name: report[key] for key, name in DEV_SCORES.items() if report.get(key) is not None}
    dev_name = "dev" if training.get("is_dev_apart", True) else "training sentences"
    return {
        "system": blueprint.system.name,
        **{key: settings.get(key) for key in ("recipe", "size", "oracle", "seed")},
        "encoder": encoder and encoder.source,
        "reads_text": model.segmentation is not None,
        "tag_columns": blueprint.tag_columns,
        "labels": sorted({*vocabulary.labels, *vocabulary.root_labels}),
        "treebanks": training.get("treebanks", []),
        "scores": ({dev_name: dev} if dev else {}) | training.get("scores", {}),
        "cpu_minutes": report.get("cpu_minutes"),
    }


def _lines(facts: dict[str, Any]) -> list[str]:
    keys = "system", "recipe", "size", "oracle", "seed", "encoder"
    lines = [f"{key.capitalize()}: {facts[key]}" for key in keys if facts[key] is not None]
    lines.append(f"Reads raw text: {'yes' if facts['reads_text'] else 'no'}")
    lines.append(f"Predicts: {', '.join([*facts['tag_columns'], 'heads'])} and {len(facts['labels'])} labels")
    for one in facts["treebanks"]:
        lines.append(f"Treebank: {one['name']}, {one['sentences']:,} sentences")
        lines.append(f"  Licence: {one['licence'] or 'not stated'}")
    if not facts["treebanks"]:
        lines.append("Treebank: not recorded in this file")
    for data, scores in facts["scores"].items():
        lines.append(f"Scores on {data}: {', '.join(f'{name} {value:.2f}' for name, value in scores.items())}")
    return lines
