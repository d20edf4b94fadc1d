import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from parse_gym import ParseGymError, System, evaluate_oracle, generate_trees, load_oracle
from parse_gym.transitions.system import LEFT_2, LEFT_HYBRID, RIGHT, SHIFT
from parse_gym.treebank import toy_treebank, write_sentences
from parse_gym_agents import train_oracle
from parse_gym_agents.checkpoints import oracle_run
from parse_gym_agents.recipes import PAPER, TUNED
from tests.reference import crossing_arcs
from tests.states import noisy_states, suboptimal_share

TREES = generate_trees(2000, seed=9, median_length=7, max_length=15)


def small(recipe, **changes):
    agent = recipe.agent_arguments | {"batch_size": 128, "learning_starts": 256, "policy_kwargs": {"net_arch": [64]}}
    return replace(recipe, **{"agent_arguments": agent, "updates": 30, "updates_per_check": 10} | changes)


class Stopped(Exception):
    pass


def test_an_invented_system_gets_an_oracle_that_counts_arcs():
    system = System("invented", [RIGHT, LEFT_2, SHIFT, LEFT_HYBRID])
    oracle = train_oracle(system, TREES, recipe=small(TUNED, updates=600, updates_per_check=600))
    states = noisy_states(system, generate_trees(200, seed=10, max_length=8))
    exact, legal = load_oracle("exact", system).costs(states), states.action_masks == 1
    assert suboptimal_share(oracle, states) < 0.02
    assert np.abs(oracle.costs(states)[legal] - exact[legal]).mean() < 0.15
    assert (oracle.unit, oracle.recipe) == ("arcs", "tuned")


@pytest.mark.parametrize("recipe", [PAPER, TUNED], ids=["paper", "tuned"])
def test_a_seed_repeats_to_the_byte(recipe, tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        train_oracle("hybrid", TREES, recipe=small(recipe, updates=5), seed=seed, out=tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


def test_the_paper_recipe_filters_and_tops_up_only_a_pool_and_stops_early_on_a_dev_set():
    frozen = small(PAPER, learning_rate=lambda _: 0.0, updates=10_000, updates_per_check=1, patience=3)
    crossing = sum(crossing_arcs(heads.tolist()) > 0 for heads in TREES)
    for pool, size, trees in (False, 1000, len(TREES)), (True, 10, crossing), (True, 1000, 1000):
        oracle = train_oracle("swap", TREES, dev=[[2, 0]], pool=pool, recipe=replace(frozen, pool_size=size))
        assert (oracle.training["trees"], oracle.training["updates"]) == (trees, 4)


def test_a_very_long_sentence_is_set_aside_with_a_notice(caplog):
    trees = [*TREES[:300], list(range(5000))]
    oracle = train_oracle("hybrid", trees, dev=trees, recipe=small(TUNED, updates=2))
    assert oracle.training["trees"] == evaluate_oracle(oracle, None, trees, max_states=10)["sentences"] == 300
    assert [record.message[:19] for record in caplog.records].count("Sentences set aside") == 3


@pytest.mark.parametrize("recipe", [PAPER, TUNED], ids=["paper", "tuned"])
def test_a_stopped_training_keeps_an_oracle_and_resumes_its_schedule(recipe, tmp_path):
    out, shares = tmp_path / "oracle.safetensors", []
    recipe = small(recipe, learning_rate=lambda done: shares.append(done) or 1e-3)

    def stop_late(done, _status):
        if done > 0.8:
            raise Stopped

    with pytest.raises(Stopped):
        train_oracle("hybrid", TREES, recipe=recipe, out=out, progress=stop_late)
    assert load_oracle(out).training["updates"] in (10, 20)
    with pytest.raises(ParseGymError, match="resume=True"):
        train_oracle("hybrid", TREES, recipe=recipe, out=out)
    with pytest.raises(ParseGymError, match="differ from its run: seed"):
        train_oracle("hybrid", TREES, recipe=recipe, out=out, resume=True, seed=1)
    shares.clear()
    train_oracle("hybrid", TREES, recipe=recipe, out=out, resume=True)
    assert (min(shares), max(shares)) == (20 / 30, 29 / 30)
    assert list(tmp_path.iterdir()) == [out]

    finished = out.read_bytes()
    with pytest.raises(ParseGymError, match="overwrite=True"):
        train_oracle("hybrid", TREES, recipe=recipe, out=out)
    train_oracle("hybrid", TREES, recipe=recipe, out=out, resume=True)
    assert out.read_bytes() == finished
    with pytest.raises(ParseGymError, match="differ from its run: updates, treebank"):
        train_oracle("hybrid", TREES[:100], recipe=recipe, updates=31, out=out, resume=True)


def test_a_live_run_keeps_its_file_from_another_process(cli, tmp_path):
    out = tmp_path / "oracle.safetensors"
    with oracle_run(out).claim(resume=False, overwrite=False):
        assert "still running" in cli("oracle", "train", "--out", out, "--overwrite", ok=False).stderr


@pytest.mark.parametrize(("version", "features", "units"), [(1, "extended-1", 4), (2, "extended-2", 2)])
def test_a_stored_checkpoint_resumes(version, features, units, tmp_path):
    """Never regenerate it: users have files like it."""
    folder, shares = shutil.copytree(Path(__file__).parent / "stored" / f"checkpoint-v{version}", tmp_path / "run"), []
    recipe = small(TUNED, learning_rate=lambda done: shares.append(done) or 1e-3)
    recipe = recipe.with_network(features, [units])
    oracle = train_oracle("hybrid", [[2, 0, 2]], recipe=recipe, out=folder / "oracle.safetensors", resume=True)
    assert (min(shares[1:]), oracle.training["updates"]) == (20 / 30, 30)


def test_the_command_trains_within_a_budget_and_skips_what_it_is_told_to(cli, tmp_path):
    path, out = tmp_path / "toy.conllu", tmp_path / "oracle.safetensors"
    write_sentences(toy_treebank(30), path)
    path.write_text("1\tlonely\n\n" + path.read_text())
    command = ["oracle", "train", path, "--system", "standard", "--minutes", "0.01", "--out", out]
    assert "toy.conllu, line 1" in cli(*command, ok=False).stderr
    messages = cli(*command, "--skip-invalid", "--tensorboard", tmp_path / "curves").stderr
    assert "line 1" in messages
    assert "cut the oracle's training short" in messages
    assert load_oracle(out, "standard").training["updates"] < TUNED.updates
    assert list((tmp_path / "curves").glob("*/events.*"))


def test_an_unusable_device_is_refused():
    with pytest.raises(ParseGymError, match="device 'abacus'"):
        train_oracle("swap", TREES, device="abacus")
