import copy
import runpy
import zlib
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from parse_gym import ParseGymError, StateBatch, load_level, load_oracle
from parse_gym.ladder.levels import chosen_levels
from parse_gym.ladder.meter import Meter

pytestmark = pytest.mark.slow

SHIFT, LEFT, RIGHT = range(3)
# Of the words and trees of each sweep. A level that changes needs a new ladder.
CHECKSUMS = {"compounding": 1660732756, "delay": 3126827137, "memory": 3197088776, "length": 95279401}


def choosing(is_high):
    """The policy that hangs b0 high where `is_high(bits)` after a shift."""

    def policy(observations):
        bits = observations["bits"] > 0
        attaches = np.where(bits[:, 2], is_high(bits), True)
        return np.stack([np.zeros(len(bits)), np.full(len(bits), -2), np.where(attaches, 1, -1)], axis=1)

    return policy


def random_episodes(level, count=5):
    """The rewards and infos of each step of some episodes, and the arcs that each loses."""
    env, rng = level.make(), np.random.default_rng(0)
    for sentence in range(count):
        _, info = env.reset(options={"sentence": sentence})
        rewards, infos, done = [], [info], False
        while not done:
            _, reward, done, _, info = env.step(rng.choice(3, p=info["action_mask"] / info["action_mask"].sum()))
            rewards.append(reward)
            infos.append(info)
        yield np.array(rewards), infos, env.unwrapped.state.arcs_lost


@pytest.mark.parametrize("sweep", CHECKSUMS)
def test_no_tree_is_in_two_sets_and_no_level_changes(sweep):
    checksum = 0
    for level in chosen_levels(2, [sweep]):
        sets = level.arguments["treebank"], level.sentences("dev"), level.sentences("test")
        trees = [{tuple(sentence.heads) for sentence in own} for own in sets]
        assert min(map(len, sets)) > 100
        assert all(first.isdisjoint(second) for first, second in combinations(trees, 2))
        checksum = zlib.crc32(repr([(one.forms, one.heads) for own in sets for one in own]).encode(), checksum)
    assert checksum == CHECKSUMS[sweep]


@pytest.mark.parametrize("name", ["compounding-16", "delay-8", "delay-end"])
def test_a_sparse_level_pays_its_twins_rewards_late_and_its_infos_give_nothing_away(name):
    level = load_level(name)
    assert level.sweep != "delay" or level.dense_twin == load_level("delay-1")
    for (late, infos, lost), (dense, *_) in zip(random_episodes(level), random_episodes(level.dense_twin), strict=True):
        paydays = [*range(level.delay - 1, len(late) - 1, level.delay), len(late) - 1]
        assert not np.delete(late, paydays).any()
        assert (late.cumsum() == dense.cumsum())[paydays].all()
        assert late.sum() == -lost < 0
        assert {key for info in infos for key in info} == {"action_mask", "illegal"}
    envs = level.make_vec(4, autoreset_mode="SameStep")
    _, infos = envs.reset(seed=0)
    while "final_info" not in infos:
        infos = envs.step(infos["action_mask"].argmax(axis=1))[-1]
    assert {key.strip("_") for key in infos["final_info"]} == {"action_mask", "illegal"}


def test_a_wrong_choice_is_charged_at_once_and_only_once():
    level = load_level("memory-1")
    assert all(rewards.sum() == -lost for rewards, _, lost in random_episodes(level))
    env = level.make()
    env.reset(options={"sentence": 0})
    heads = env.unwrapped.state.gold_heads
    assert [env.step(SHIFT)[1] for _ in heads] == [0, 0, *(-(head == 1) for head in heads[2:])]


def test_repeating_the_last_choice_fits_the_expert_best_and_its_errors_compound():
    following, repeating = choosing(lambda bits: bits[:, 1]), choosing(lambda bits: ~bits[:, 3])
    repeats = follows = 0
    for sentence in load_level("compounding-16").sentences("train"):
        high = np.equal(sentence.heads[1:], 1)
        repeats += (high[1:] == high[:-1]).sum()
        follows += (high[1:] == np.equal(sentence.forms[2:], "high")).sum()
    assert repeats > follows
    short, long = (load_level(f"compounding-{words}") for words in (16, 32))
    assert 0 < 2 * short.score(following) < short.score(repeating) < long.score(repeating)


def test_no_memoryless_policy_does_much_better_than_chance():
    """All of them are played: each gives a move, shift standing in for an illegal one, to each of five observations."""
    level = load_level("memory-1")
    tables, sentences = np.array(list(product(range(3), repeat=5))), list(level.sentences("test"))[:30]
    tables = tables[tables[:, 4] != SHIFT]  # the buffer is empty
    states = StateBatch.initial("standard", sentences)[np.tile(np.arange(len(sentences)), len(tables))]
    policies = np.repeat(tables, len(sentences), axis=0)
    while not states.done.all():
        seen, rows = level.observer(states, sentences * len(tables)), np.arange(len(states))
        low, high, shifted = seen["bits"].T
        moves, masks = policies[rows, np.where(low | high, high + 2 * shifted, 4)], seen["action_mask"]
        states = states.apply(np.where(masks[rows, moves], moves, masks.argmax(axis=1)))
    least = 100 * states.arcs_lost.reshape(len(tables), -1).sum(axis=1).min() / sum(map(len, sentences))
    assert least > 40


class Remembering:
    """Its state is the hint of the step before."""

    def predict(self, observations, state=None, deterministic=False):
        return choosing(lambda _: True if state is None else state)(observations), observations["bits"][:, 1] > 0


def test_a_recurrent_policy_gets_its_state_back_and_is_refused_under_wrappers():
    level = replace(load_level("memory-1"), steps=1).metered()  # scoring takes nothing from the budget
    assert level.score(Remembering()) == level.score(load_oracle("static", "standard")) == 0
    env = level.make()
    with pytest.raises(ParseGymError, match="recurrent policy cannot be scored under"):
        level.score(Remembering(), gym.wrappers.TransformObservation(env, dict, env.observation_space), "dev")


def test_all_envs_share_one_budget_in_which_illegal_steps_count_and_resets_do_not():
    level = replace(load_level("memory-1"), meter=Meter(160, lambda policy, env: policy))
    level.track(7)
    env, envs = copy.deepcopy(level.make()), gym.make_vec(level.env_id, 2, **level.arguments)
    env.reset(seed=0)
    assert all(env.step(LEFT)[-1]["illegal"] for _ in range(10))
    _, infos = envs.reset(options={"sentence": 0})
    steps = 2 * len(level.sentences("train")[0])
    for _ in range(steps + 1):  # the last one only resets
        infos = envs.step(infos["action_mask"].argmax(axis=1))[-1]
    assert level.meter.steps == 10 + 2 * steps
    for _ in range(160 - level.meter.steps):
        env.reset()
        env.step(SHIFT)
    with pytest.raises(ParseGymError, match="more than 160 steps"):
        env.step(SHIFT)
    assert level.meter.curve == dict.fromkeys(range(20, 160, 20), 7)


def test_the_example_learns_to_remember():
    train = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "cleanrl_ppo.py"))["train"]
    level = replace(load_level("memory-1"), steps=6_144)
    assert level.score(train(level, 0), split="dev") < 20
