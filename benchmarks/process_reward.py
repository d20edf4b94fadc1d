"""Does each move's true cost teach a language model faster than the final reward alone? It needs `pip install trl`.

    python benchmarks/process_reward.py

The model is a tiny Llama, whose prompt is the bare sentence. It first learns the rules from random legal parses, and
then both arms go on from there under TRL's GRPO trainer. The score is `text_reward` of greedy replies to unseen
sentences. Runs already in benchmarks/results/process_reward.json are skipped.
"""

import tempfile
from copy import deepcopy
from functools import cache, partial
from statistics import fmean

import numpy as np
import torch
from datasets import Dataset
from models import store
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import WhitespaceSplit
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, PrinterCallback
from trl import GRPOConfig, GRPOTrainer

from parse_gym import ExactOracle, StateBatch, load_system, text_reward
from parse_gym.treebank import toy_treebank

SYSTEM, LONGEST, TEST_SENTENCES = load_system("standard"), 7, 200
SEEDS, WARM_UP_STEPS, STEPS, PROMPTS, REPLIES, LEARNING_RATE = range(5), 200, 300, 8, 8, 1e-3
SIZES = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4}
MOVES, ORACLE = SYSTEM.action_names, ExactOracle(SYSTEM)

HEADS = {" ".join(one.forms): list(one.heads) for one in toy_treebank(4_000, seed=0) if len(one) <= LONGEST}
ROWS = [{"prompt": f"{text} Moves:", "system": SYSTEM.name, "gold_heads": heads} for text, heads in HEADS.items()]
TEST, TRAIN = ROWS[-TEST_SENTENCES:], ROWS[:-TEST_SENTENCES]

TOKENS = [*MOVES, "<pad>", "<end>", *sorted({word for row in ROWS for word in row["prompt"].split()} - set(MOVES))]
words = Tokenizer(WordLevel({token: number for number, token in enumerate(TOKENS)}, "<pad>"))
words.pre_tokenizer = WhitespaceSplit()
TOKENIZER = PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="<end>", padding_side="left")


class ProcessRewardTrainer(GRPOTrainer):
    """A token answers only for the costs from its own move on, as in the process supervision of Shao et al. (2024)."""

    def _generate_and_score_completions(self, inputs: list[dict]) -> dict:
        batch = super()._generate_and_score_completions(inputs)
        costs = np.zeros(batch["completion_ids"].shape)
        for own, tokens, row in zip(costs, batch["completion_ids"].tolist(), inputs, strict=True):
            found = move_costs(tokens, row["gold_heads"])
            own[: len(found)] = found
        to_come = costs[:, ::-1].cumsum(axis=1)[:, ::-1].reshape(PROMPTS, REPLIES, -1)
        is_said = batch["completion_mask"].numpy().reshape(to_come.shape)
        usual = (to_come * is_said).sum(axis=1, keepdims=True) / is_said.sum(axis=1, keepdims=True).clip(min=1)
        advantages = (usual - to_come) / (to_come[..., :1].std(axis=1, keepdims=True, ddof=1) + 0.1)
        return batch | {"advantages": torch.as_tensor(advantages.reshape(costs.shape), dtype=torch.float32)}


def move_costs(tokens: list[int], gold_heads: list[int]) -> list[float]:
    """They add up to the wrong heads that `text_reward` counts: a token that is no legal move loses the rest."""
    states, costs = StateBatch.initial(SYSTEM, [gold_heads]), []
    for token in tokens:
        if states.done[0] or token >= len(MOVES) or not states.action_masks[0, token]:
            return [*costs, (states.heads[0] != gold_heads).sum() - sum(costs)]
        costs.append(ORACLE.costs(states)[0, token])
        states = states.apply([token])
    return costs


def with_random_parses(rows: list[dict], rng: np.random.Generator) -> list[str]:
    states, texts = StateBatch.initial(SYSTEM, [row["gold_heads"] for row in rows]), [row["prompt"] for row in rows]
    while not states.done.all():
        moves = ((1 + rng.random(states.action_masks.shape)) * states.action_masks).argmax(axis=1)
        for index in np.flatnonzero(~states.done):
            texts[index] += f" {MOVES[moves[index]]}"
        states = states.apply(moves)
    return [f"{text} <end>" for text in texts]


@cache
def warmed_up(seed: int) -> LlamaForCausalLM:
    torch.manual_seed(seed)
    special = {"pad_token_id": TOKENIZER.pad_token_id, "eos_token_id": TOKENIZER.eos_token_id, "bos_token_id": None}
    model, rng = LlamaForCausalLM(LlamaConfig(vocab_size=len(TOKENS), **SIZES, **special)), np.random.default_rng(seed)
    optimizer = torch.optim.Adam(model.parameters(), 3e-3, fused=True)
    for _ in range(WARM_UP_STEPS):
        batch = TOKENIZER(with_random_parses(list(rng.choice(TRAIN, 32)), rng), padding=True, return_tensors="pt")
        optimizer.zero_grad()
        model(**batch, labels=batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)).loss.backward()
        optimizer.step()
    return model


def score(model: LlamaForCausalLM) -> float:
    columns = Dataset.from_list(TEST).to_dict()
    prompts = TOKENIZER(columns["prompt"], padding=True, return_tensors="pt")
    tokens = model.generate(**prompts, max_new_tokens=2 * LONGEST, do_sample=False)
    return round(100 * fmean(text_reward(TOKENIZER.batch_decode(tokens, skip_special_tokens=True), **columns)), 1)


def measure(trainer_type: type[GRPOTrainer], seed: int) -> dict:
    model = deepcopy(warmed_up(seed))
    with tempfile.TemporaryDirectory() as folder:
        sizes = {"num_generations": REPLIES, "per_device_train_batch_size": PROMPTS * REPLIES, "max_steps": STEPS}
        quiet = {"save_strategy": "no", "disable_tqdm": True}
        on_cpu = {"use_cpu": True, "bf16": False, "gradient_checkpointing": False}
        learning = {"learning_rate": LEARNING_RATE, "max_completion_length": 2 * LONGEST, "seed": seed}
        config = GRPOConfig(folder, **sizes, **quiet, **on_cpu, **learning)
        trainer = trainer_type(model, text_reward, config, Dataset.from_list(TRAIN), processing_class=TOKENIZER)
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return {"before": score(warmed_up(seed)), "after": score(model)}


if __name__ == "__main__":
    torch.set_num_threads(1)
    for seed in SEEDS:
        for reward, trainer_type in {"each move": ProcessRewardTrainer, "final": GRPOTrainer}.items():
            print(store("process_reward").run(partial(measure, trainer_type, seed), reward=reward, seed=seed))
