"""For RL researchers: train an agent, and measure its excess loss over the true optimum."""

import torch

from parse_gym import evaluate_oracle
from parse_gym_agents import AveragedDuelingDQN, make_vec_env

torch.set_num_threads(1)  # so small a network gains nothing from more
envs = make_vec_env("ParseEnv-Hybrid-v0", n_envs=64, fork=True, mid_start=0.5)
agent = AveragedDuelingDQN("MlpPolicy", envs, seed=0).learn(100_000)
print(evaluate_oracle(agent, system="hybrid"))
