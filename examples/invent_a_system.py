"""For parsing researchers: write down a transition system, and get a measured dynamic oracle for it."""

from parse_gym import Move, System, evaluate_oracle
from parse_gym_agents import train_oracle

system = System(
    "standard-with-left-2",
    [
        Move("shift", "shift"),
        Move("left", "attach", head="s0", dependent="s1"),
        Move("right", "attach", head="s1", dependent="s0"),
        Move("left-2", "attach", head="s0", dependent="s2"),
    ],
)
oracle = train_oracle(system, updates=600)  # seconds; leave `updates` out for the full recipe
print(evaluate_oracle(oracle, max_states=5000))
oracle.save("my-oracle.safetensors")
