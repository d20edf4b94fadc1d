"""Every kind of move and every slot, and parsers with random weights for them."""

from functools import cache

import numpy as np

from parse_gym.transitions.system import LEFT, LEFT_HYBRID, RIGHT, SHIFT, SWAP_BUFFER, SYSTEMS, Move, System
from parse_gym.treebank import toy_treebank
from parse_gym_parser.heads.built_in import REQUIRED, with_heads
from parse_gym_parser.heads.labels import signal_count
from parse_gym_parser.model.blueprint import Blueprint
from parse_gym_parser.model.vocabulary import Vocabulary
from parse_gym_parser.settings import parser_settings
from parse_gym_parser.stored import Model
from tests.parser.conftest import tiny

FAR_ARCS = [Move("left-3", "attach", "s0", "s3"), Move("right-3", "attach-return", "s3", "s0")]
ALL_SYSTEMS = SYSTEMS | {
    "returning": System("returning", [SHIFT, LEFT, RIGHT, Move("right-2", "attach-return", "s2", "s0")]),
    "buffer-swapping": System("buffer-swapping", [SHIFT, LEFT_HYBRID, RIGHT, SWAP_BUFFER]),
    "far": System("far", [SHIFT, LEFT_HYBRID, RIGHT, *FAR_ARCS]),
}


def blueprint_of(system, *configs, sentences=None):
    network, sentences = parser_settings(*configs).network, sentences or toy_treebank(30)
    blueprint = Blueprint(system, network, Vocabulary.collect(network, sentences))
    return with_heads(blueprint, [*REQUIRED, *network.heads], sentences)


def with_random_weights(blueprint, seed=0):
    rng = np.random.default_rng(seed)
    weights = {name: rng.normal(0, 0.3, sizes).astype(np.float32) for name, sizes in blueprint.weight_shapes.items()}
    weights["learned_rows.weight"] /= 3  # so that the words decide
    return Model(blueprint, weights, np.zeros(signal_count(blueprint)))


@cache
def _tiny_blueprint(name, incremental):
    return blueprint_of(ALL_SYSTEMS[name], tiny(), {"incremental": incremental})


def random_model(name, seed, incremental=False, favourite=None):
    """The action `favourite` is taken whenever it is allowed."""
    model = with_random_weights(_tiny_blueprint(name, incremental), seed)
    if favourite is not None:
        model.weights["actions.bias"][favourite] = 1e4
    return model
