"""What makes a parser's folder ready for the Hugging Face Hub: a model card, and a list of files that stay at home."""

import hashlib
import re
from pathlib import Path
from typing import Any

import tomlkit

from parse_gym.files import StrPath, atomic_write
from parse_gym_parser.description import describe, summary_lines
from parse_gym_parser.settings.stored import stored_settings
from parse_gym_parser.stored import Model

CARD_FILES = "README.md", "MODEL_CARD.md"
SEAL = b"<!-- parse-gym renews this card until someone edits it: "
HUB_LICENCE = re.compile(r"(CC BY(-NC)?(-SA)? [34]\.0)( \(see .*\))?")
HUB_NAME = re.compile(r"(hf://)?\w[\w.-]*/[\w.@-]+")
CARD = """---
library_name: parse-gym
pipeline_tag: token-classification
license: {licence}
tags: [dependency-parsing]
---

# A parse-gym dependency parser

Open it with `Parser.load("hf://OWNER/NAME")`, or give that address to `parse-gym parser parse`.

## Data and scores

The weights carry the licences of their treebanks. Scores are percentages, from gold words unless they say otherwise.

{summary}

## Settings

```toml
{settings}```

"""


def save_with_card(model: Model, folder: StrPath) -> None:
    """A README that someone has written or edited stays as it is, and the card goes beside it."""
    model.save(folder)
    if path := next(filter(_is_free, (Path(folder, name) for name in CARD_FILES)), None):
        with atomic_write(path) as stream:
            stream.write(_sealed(_card(model).encode(errors="backslashreplace")))


def keep_from_upload(path: Path) -> None:
    """For parses, whose text may be private or under another licence. The Hub obeys .gitignore, as git does."""
    with path.with_name(".gitignore").open("a+b") as stream:
        stream.seek(0)
        if (line := f"/{path.name}".encode()) not in (lines := stream.read()).splitlines():
            stream.write((b"\n" if lines and not lines.endswith(b"\n") else b"") + line + b"\n")


def _card(model: Model) -> str:
    facts, settings = describe(model), stored_settings(model).model_dump(mode="json", exclude_none=True)
    for key in settings.keys() & {"oracle", "encoder", "start_from"}:
        facts[key] = settings[key] = _without_folders(settings[key], may_be_on_the_hub=key != "oracle")
    if source := settings["network"].get("word_vectors"):
        settings["network"]["word_vectors"] = _without_folders(source, may_be_on_the_hub=True)
    summary = "\n".join(f"    {line}" for line in summary_lines(facts))  # as code, so that no name is read as markup
    return CARD.format(licence=_licence(facts["treebanks"]), summary=summary, settings=tomlkit.dumps(settings))


def _without_folders(name: str, may_be_on_the_hub: bool) -> str:
    is_on_the_hub = may_be_on_the_hub and HUB_NAME.fullmatch(name) and not Path(name).parent.exists()
    return name if is_on_the_hub else Path(name).name


def _licence(treebanks: list[dict[str, Any]]) -> str:
    """The Hub's name for it, if all treebanks have the same."""
    stated = {one["licence"] for one in treebanks} or {None}
    names = {match and match[1] for match in (HUB_LICENCE.fullmatch(one or "") for one in stated)}
    if len(names) == 1 and (name := names.pop()):
        return name.lower().replace(" ", "-")
    return "unknown" if stated == {None} else "other"


def _is_free(path: Path) -> bool:
    return not path.exists() or (path.is_file() and (old := path.read_bytes()) == _sealed(old.rpartition(SEAL)[0]))


def _sealed(text: bytes) -> bytes:
    return text + SEAL + hashlib.sha256(text).hexdigest()[:16].encode() + b" -->\n"
