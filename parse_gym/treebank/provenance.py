"""Where a treebank's sentences came from, for the record of a model."""

from collections import Counter
from pathlib import Path
from typing import Any

from parse_gym.treebank.collection import Treebank
from parse_gym.treebank.licences import licence_in
from parse_gym.treebank.splits import SPLIT_FILE


def describe_sources(treebank: Treebank) -> list[dict[str, Any]]:
    """The name, licence and size of each. A training file has its folder's name and licence. No path is kept."""
    sizes: Counter[tuple[str, str | None]] = Counter()
    for (source, is_synthetic), count in Counter((one.source, one.synthetic) for one in treebank).items():
        path = Path(source or treebank.name)
        if is_synthetic:
            sizes["synthetic sentences", None] += count
        elif source and SPLIT_FILE.fullmatch(path.name):
            sizes[path.resolve().parent.name, licence_in(path.parent)] += count
        else:
            sizes[path.name, None] += count
    return [{"name": name, "licence": licence, "sentences": count} for (name, licence), count in sizes.items()]
