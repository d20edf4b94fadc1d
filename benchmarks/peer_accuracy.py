"""Test accuracy and training time of UDPipe's and spaCy's parsers, on gold tokens and tags.

    PARSE_GYM_UD=... python benchmarks/peer_accuracy.py MODELS_FOLDER

Runs that are already in benchmarks/results/peer_accuracy.json are skipped.
"""

import io
import sys
from functools import partial
from pathlib import Path

from models import folder_of, load_split, store
from peers import PEERS, parse_with_peer, split_text, trained_peer

from parse_gym.treebank import score

RUNS = {"hu": list(PEERS), "cs_cltt": ["udpipe", "udpipe-greedy"], "vi": ["udpipe", "udpipe-greedy"]}


def measure(peer: str, treebank: str, models: Path) -> dict[str, float]:
    model, minutes = trained_peer(PEERS[peer], folder_of(treebank), models)
    parsed = parse_with_peer(peer, model, split_text(folder_of(treebank), "test"))
    result = score(load_split(treebank, "test"), io.StringIO(parsed))
    return {"uas": round(result.uas, 2), "las": round(result.las, 2), "cpu_minutes": round(minutes, 2)}


if __name__ == "__main__":
    for name, peers in RUNS.items():
        for one in peers:
            print(store("peer_accuracy").run(partial(measure, one, name, Path(sys.argv[1])), treebank=name, peer=one))
