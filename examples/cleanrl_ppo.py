"""PPO with action masks and a GRU, in one file in the manner of CleanRL: copy it, and change what you like.

python examples/cleanrl_ppo.py --level memory-1
parse-gym bench examples/cleanrl_ppo.py:train --ladder 2
"""

import argparse
from dataclasses import replace

import numpy as np
import torch
from gymnasium import spaces
from torch import nn
from torch.distributions import Categorical

import parse_gym

NUM_ENVS, NUM_STEPS, MINIBATCHES, EPOCHS = 64, 8, 2, 3
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY_WEIGHT, VALUE_WEIGHT, MAX_GRAD_NORM = 5e-3, 0.8, 0.2, 0.01, 0.5, 0.5
HIDDEN, EMBEDDING = 64, 8


class Agent(nn.Module):
    def __init__(self, space):
        super().__init__()
        self.keys = list(space)
        tokens = {key: part for key, part in space.items() if isinstance(part, spaces.MultiDiscrete)}
        self.tables = nn.ModuleDict({key: nn.Embedding(part.nvec.max(), EMBEDDING) for key, part in tokens.items()})
        width = sum(part.shape[0] * (EMBEDDING if key in tokens else 1) for key, part in space.items())
        self.encoder = nn.Sequential(nn.Linear(width, HIDDEN), nn.LayerNorm(HIDDEN), nn.ReLU())
        self.gru = nn.GRUCell(HIDDEN, HIDDEN)
        self.actor, self.critic = nn.Linear(2 * HIDDEN, space["action_mask"].n), nn.Linear(2 * HIDDEN, 1)

    def forward(self, observations, starts, state):
        """The policies and values of some steps, and the state after them. The first axes are time and env."""
        parts = (
            self.tables[key](observations[key]).flatten(2) if key in self.tables else observations[key].float()
            for key in self.keys
        )
        inputs, states = self.encoder(torch.cat(list(parts), dim=2)), []
        for step, start in zip(inputs, starts, strict=True):
            states.append(state := self.gru(step, state * ~start[:, None]))
        hidden = torch.cat([inputs, torch.stack(states)], dim=2)
        logits = self.actor(hidden).masked_fill(observations["action_mask"] == 0, -1e9)
        return Categorical(logits=logits, validate_args=False), self.critic(hidden)[..., 0], state

    @torch.no_grad()
    def predict(self, observations, state=None, deterministic=True):
        """Stable-Baselines3's method, through which parse-gym scores a policy and hands its state back."""
        count = len(observations["action_mask"])
        state = torch.zeros(count, HIDDEN) if state is None else state
        policy, _, state = self(stack([observations]), torch.zeros(1, count, dtype=torch.bool), state)
        return (policy.mode if deterministic else policy.sample())[0].numpy(), state


def stack(observations):
    return {key: torch.as_tensor(np.stack([one[key] for one in observations])) for key in observations[0]}


def train(level, seed):
    torch.manual_seed(seed)
    envs = level.make_vec(NUM_ENVS, autoreset_mode="SameStep")
    agent, gamma = Agent(envs.single_observation_space), 0.99 if level.is_sparse else 0.9
    level.track(agent)
    optimizer = torch.optim.Adam(agent.parameters(), LEARNING_RATE, eps=1e-5)
    observation, _ = envs.reset(seed=seed)
    start, state = torch.ones(NUM_ENVS, dtype=torch.bool), torch.zeros(NUM_ENVS, HIDDEN)
    iterations = level.steps // (NUM_ENVS * NUM_STEPS)

    for iteration in range(iterations):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - iteration / iterations)
        first_state, seen, rollout = state, [], []
        with torch.no_grad():
            for _ in range(NUM_STEPS):
                policy, value, state = agent(stack([observation]), start[None], state)
                action = policy.sample()
                seen.append(observation)
                observation, reward, terminated, _, _ = envs.step(action[0].numpy())  # no episode is truncated
                reward, end = torch.as_tensor(reward).float(), torch.as_tensor(terminated)
                rollout.append((start, action[0], policy.log_prob(action)[0], value[0], reward, end))
                start = end
            next_value = agent(stack([observation]), start[None], state)[1][0]
        starts, actions, log_probs, values, rewards, ends = map(torch.stack, zip(*rollout, strict=True))

        advantages, advantage = torch.zeros_like(rewards), 0
        for step in reversed(range(NUM_STEPS)):
            ahead = gamma * ~ends[step] * (next_value + GAE_LAMBDA * advantage)
            advantages[step] = advantage = rewards[step] + ahead - values[step]
            next_value = values[step]
        returns, advantages = advantages + values, (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        observations = stack(seen)
        for _ in range(EPOCHS):
            for chosen in torch.randperm(NUM_ENVS).chunk(MINIBATCHES):  # whole envs, so that their steps stay in order
                batch = {key: part[:, chosen] for key, part in observations.items()}
                policy, value, _ = agent(batch, starts[:, chosen], first_state[chosen])
                ratio, gain = (policy.log_prob(actions[:, chosen]) - log_probs[:, chosen]).exp(), advantages[:, chosen]
                policy_loss = -torch.min(ratio * gain, ratio.clamp(1 - CLIP, 1 + CLIP) * gain)
                value_loss = (value - returns[:, chosen]).square() / 2
                optimizer.zero_grad()
                (policy_loss + VALUE_WEIGHT * value_loss - ENTROPY_WEIGHT * policy.entropy()).mean().backward()
                nn.utils.clip_grad_norm_(agent.parameters(), MAX_GRAD_NORM)
                optimizer.step()
    return agent


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train on a level of ladder 2, and score on its dev sentences.")
    parser.add_argument("--level", default="memory-1")
    parser.add_argument("--steps", type=int, default=2**15)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    level = replace(parse_gym.load_level(arguments.level), steps=arguments.steps)
    print(f"Excess loss: {level.score(train(level, arguments.seed), split='dev'):.1f}%")
