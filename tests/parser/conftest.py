from dataclasses import replace

import pytest

from parse_gym import load_oracle
from parse_gym.treebank import toy_treebank
from parse_gym_parser import train_parser
from parse_gym_parser.training import recipes


def shrunk(recipe, **changes):
    shape = replace(recipe.architecture, form=16, upos=16, feats=16, lstm=16, hidden=32)
    return replace(recipe, architecture=shape, **changes)


@pytest.fixture(scope="session")
def train():
    """`train_parser` with tiny networks and short schedules, on toy sentences unless told otherwise."""
    toy = {"train": toy_treebank(80, 0), "dev": toy_treebank(30, 1)}

    def run(out, *, oracle="static", system="swap", epochs=2, patience=recipes.PAPER.patience, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(recipes.RECIPES, ("tuned", "base"), shrunk(recipes.SMALL, epochs=epochs))
            paper = shrunk(recipes.PAPER, learning_rate=0.02, most_steps=8 * epochs, check_steps=(8, 8))
            patch.setitem(recipes.RECIPES, ("paper", "base"), replace(paper, patience=patience))
            teacher = load_oracle(oracle, system) if isinstance(oracle, str) else oracle
            return train_parser(**(toy | options), oracle=teacher, out=out)

    return run


@pytest.fixture(scope="session")
def folders(train, tmp_path_factory):
    """A trained parser of each recipe."""
    found = {recipe: tmp_path_factory.mktemp(recipe) for recipe in ("tuned", "paper")}
    train(found["tuned"], oracle="learned", epochs=20)
    train(found["paper"], recipe="paper", epochs=60, patience=60)  # so small a dev set would stop it by chance
    return found


@pytest.fixture(scope="session")
def held_out():
    return toy_treebank(100, 2)
