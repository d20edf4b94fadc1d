"""Teach a language model to parse with TRL's GRPO trainer. It needs `pip install trl`.

python examples/trl_grpo.py --steps 2
"""

import argparse

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import parse_gym

parser = argparse.ArgumentParser(description="The reward is the share of words that a reply gives the right head.")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--treebank", help="CoNLL-U; by default, the toy treebank")
parser.add_argument("--max-length", type=int, default=4, help="words in a sentence")
parser.add_argument("--replies", type=int, default=4, help="to each prompt")
parser.add_argument("--tokens", type=int, default=16, help="in a reply")
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--out", default="runs/grpo")
arguments = parser.parse_args()

problems = parse_gym.text_problems("standard", arguments.treebank, max_length=arguments.max_length)
# Without a worked example, a model this small names no moves, so all its replies tie at 0 and it learns nothing.
worked = [
    {"role": "user", "content": "Give all the moves that parse the sentence: 1:Old 2:dogs 3:bark"},
    {"role": "assistant", "content": "Moves: shift shift left shift left right"},
]
problems = [row | {"prompt": worked + row["prompt"]} for row in problems]
config = GRPOConfig(
    arguments.out,
    max_steps=arguments.steps,
    num_generations=arguments.replies,
    per_device_train_batch_size=arguments.replies,
    max_completion_length=arguments.tokens,
    learning_rate=1e-5,
    logging_steps=1,
    use_cpu=not torch.cuda.is_available(),
    bf16=torch.cuda.is_available(),
    gradient_checkpointing=False,
)
GRPOTrainer(arguments.model, parse_gym.text_reward, config, Dataset.from_list(problems)).train()
