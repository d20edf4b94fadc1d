from dataclasses import replace

import pytest

from parse_gym import load_oracle
from parse_gym.treebank import toy_treebank
from parse_gym_parser import train_parser
from parse_gym_parser.training import recipes
from parse_gym_parser.training.schedules import EarlyStopping, FixedEpochs
from tests.parser.lemmatized import lemmatized


def shrunk(recipe, **changes):
    shape = recipe.architecture
    inputs, encoder = replace(shape.inputs, form=16, upos=16, feats=16), replace(shape.encoder, units=16)
    shape = replace(shape, inputs=inputs, encoder=encoder, state_features=replace(shape.state_features, units=32))
    return replace(recipe, architecture=shape, **changes)


TINY = {"tuned": shrunk(recipes.SMALL), "tagger": shrunk(recipes.with_tagger(recipes.SMALL))}


@pytest.fixture(scope="session")
def train():
    """`train_parser` with tiny networks and short schedules, on toy sentences unless told otherwise."""
    toy = {"train": toy_treebank(80, 0), "dev": toy_treebank(30, 1)}

    def run(out, *, recipe="tuned", oracle="static", system="swap", epochs=2, patience=5, **options):
        stopping = EarlyStopping(most_steps=8 * epochs, check_steps=(8, 8), patience=patience)
        tiny = {
            **{name: replace(one, schedule=FixedEpochs(epochs)) for name, one in TINY.items()},
            "paper": shrunk(recipes.PAPER, schedule=stopping, learning_rate=0.02),
        }
        teacher = load_oracle(oracle, system) if isinstance(oracle, str) else oracle
        return train_parser(**(toy | options), recipe=tiny.get(recipe, recipe), oracle=teacher, out=out)

    return run


@pytest.fixture(scope="session")
def folders(train, tmp_path_factory):
    """A trained parser of each recipe."""
    found = {recipe: tmp_path_factory.mktemp(recipe) for recipe in ("tuned", "paper", "tagger")}
    train(found["tuned"], oracle="learned", epochs=20)
    train(found["paper"], recipe="paper", epochs=60, patience=60)  # so small a dev set would stop it by chance
    train(found["tagger"], recipe="tagger", train=lemmatized(toy_treebank(200, 0)), epochs=25)
    return found


@pytest.fixture(scope="session")
def held_out():
    return toy_treebank(100, 2)
