import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st

from parse_gym import ParseGymError, State
from parse_gym.observations.features import Features
from parse_gym.transitions.state import rows_of
from tests.reference import systems, trees


def lit(state):
    features = Features("extended-1", state.system)
    return {name for name, bit in zip(features.names, features(rows_of(state, state.system))[0], strict=True) if bit}


def after(system, heads, moves):
    state = State.initial(system, heads)
    for move in moves.split():
        state = state.apply(move)
    return state


def test_a_worked_state():
    # The arcs 3>1 and 4>2 cross. Word 5 hangs from its neighbour 4, so it is folded away.
    assert lit(after("standard", [3, 4, 4, 0, 4], "shift shift")) == {
        *("s0.head=b1", "s0.crossings>0", "s0.above-s0"),
        *("s1.head=b0", "s1.crossings>0", "s1.cut"),
        *("b0.head=b1", "b0.dependents-before>0", "b0.cut-dependents>0"),
        *("b1.head=root", "b1.dependents-before>0", "b1.dependents-before>1", "b1.above-s0"),
        *("cuts>0", "plain-play-loses>0", "plain-play=shift", "loses(left)>0", "loses(right)>0"),
        *("legal=shift", "legal=left", "legal=right"),
    }


def test_a_long_easy_phrase_looks_like_a_short_one():
    def with_chain_of(length):
        return after("swap", [length + 3, length + 3, *range(2, length + 2), 0], "shift")

    assert lit(with_chain_of(500)) == lit(with_chain_of(1))
    assert "s0.head=b1" in lit(with_chain_of(500))


@settings(max_examples=40)
@given(systems, trees(max_words=45), st.randoms(use_true_random=True))
def test_the_bits_of_each_action_are_true_in_any_state(system, heads, random):
    assume(not system.has_kind("reduce", "pass", "swap-buffer", "attach-return"))
    state = State.initial(system, heads)
    while not state.done:
        names, legal = lit(state), np.flatnonzero(state.action_mask)
        assert {name for name in names if name.startswith("legal=")} == {f"legal={system.moves[a].name}" for a in legal}
        assert sum(f"plain-play={system.moves[action].name}" in names for action in legal) == 1
        for action in legal:
            lost = state.apply(action).arcs_lost - state.arcs_lost
            assert sum(name.startswith(f"loses({system.moves[action].name})") for name in names) == min(lost, 6)
        shift = system.action_names.index("shift")
        state = state.apply(shift if shift in legal and random.random() < 0.5 else random.choice(legal))
    assert lit(state) == set()


def test_systems_that_its_play_out_does_not_know_are_refused():
    with pytest.raises(ParseGymError, match="use extended-2"):
        lit(State.initial("arc-eager", [0]))
