import numpy as np

from parse_gym import generate_trees
from tests.reference import crossing_arcs, is_tree


def test_generated_trees_are_trees_shaped_like_a_treebanks():
    trees = [heads.tolist() for heads in generate_trees(600, seed=3)]
    assert all(map(is_tree, trees))
    words = sum(map(len, trees))
    assert 15 < words / len(trees) < 25
    assert 0.5 < sum(len(heads) - len(set(heads)) + 1 for heads in trees) / words < 0.7  # the share of leaves
    assert 0.25 < np.mean([crossing_arcs(heads) > 0 for heads in trees]) < 0.55


def test_a_seed_repeats_and_displacement_can_be_switched_off():
    assert np.array_equal(generate_trees(50, 1).heads, generate_trees(50, 1).heads)
    assert not np.array_equal(generate_trees(50, 1).heads, generate_trees(50, 2).heads)
    assert not any(crossing_arcs(heads.tolist()) for heads in generate_trees(200, displacement_rates=(0,)))


def test_select_keeps_whole_trees():
    trees = generate_trees(9)
    assert [heads.tolist() for heads in trees.select([7, 0, 7])] == [trees[index].tolist() for index in (7, 0, 7)]
