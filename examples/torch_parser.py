"""A small labelled parser in torch, for any transition system. parse-gym keeps its states, a batch at a time.

python examples/torch_parser.py [--system covington] [--oracle static] [--train TRAIN.conllu --test TEST.conllu]
"""

import argparse
from collections import Counter

import numpy as np
import torch
from torch import nn

import parse_gym
from parse_gym.treebank import score, toy_treebank

UNITS, BATCH = 48, 16


class TorchParser(nn.Module):
    """It scores every pair of an action and a label, from a BiLSTM's vectors for s0, s1, s2 and b0."""

    def __init__(self, system, sentences):
        super().__init__()
        self.system, self.labels = system, sorted({label for one in sentences for label in one.deprels})
        counts = Counter(text for one in sentences for text in (*one.forms, *one.upos))
        self.numbers = {text: number for number, text in enumerate((text for text in counts if counts[text] > 1), 1)}
        self.embedding = nn.Embedding(len(self.numbers) + 1, UNITS)
        self.lstm = nn.LSTM(2 * UNITS, UNITS, bidirectional=True)
        self.scorer = nn.Sequential(
            nn.Linear(8 * UNITS, 2 * UNITS), nn.ReLU(), nn.Linear(2 * UNITS, len(system.moves) * len(self.labels))
        )

    def encode(self, sentences):
        """By sentence and word, where 0 is the root. The last column is padding, so it serves for -1, no word."""
        words = [[("", ""), *zip(one.forms, one.upos, strict=True)] for one in sentences]
        numbers = [torch.tensor([[self.numbers.get(text, 0) for text in word] for word in one]) for one in words]
        packed = nn.utils.rnn.pack_sequence([self.embedding(one).flatten(1) for one in numbers], enforce_sorted=False)
        columns = max(map(len, words)) + 1
        return nn.utils.rnn.pad_packed_sequence(self.lstm(packed)[0], batch_first=True, total_length=columns)[0]

    def scores(self, vectors, which, states):
        """By state, action and label. `which` are the numbers of the states' sentences."""
        slots = np.hstack([states.stacks[:, :3], states.buffers[:, :1]])
        scores = self.scorer(vectors[which[:, None], slots].flatten(1)).view(len(states), -1, len(self.labels))
        return scores.masked_fill(torch.tensor(states.action_masks == 0)[..., None], -torch.inf)

    def loss(self, sentences, oracle, exploration, rng):
        """A softmax-margin loss over the states on a walk through the sentences."""
        states, vectors = (
            parse_gym.StateBatch.initial(self.system, [one.heads for one in sentences]),
            self.encode(sentences),
        )
        which, loss = np.arange(len(sentences)), 0
        while len(states):
            scores, advice = self.scores(vectors, which, states), oracle.advice(states)
            wrong_labels = parse_gym.label_costs(states, [sentences[index].deprels for index in which], self.labels)
            margins = torch.tensor(np.nan_to_num(advice.margins, posinf=0)[..., None] + wrong_labels)
            right = scores.masked_fill(torch.tensor(~advice.targets[..., None] | (wrong_labels > 0)), -torch.inf)
            loss += ((scores + margins).logsumexp((1, 2)) - right.logsumexp((1, 2))).sum()
            own, target = (values.amax(2).argmax(1).numpy() for values in (scores, right))
            follow = (advice.costs[np.arange(len(own)), own] >= 1) & (rng.random(len(own)) < exploration)
            states = states.apply(np.where(follow, own, target))
            which, states = which[~states.done], states[~states.done]
        return loss

    def fit(self, sentences, oracle, epochs=6, seed=0):
        rng, optimizer = np.random.default_rng(seed), torch.optim.Adam(self.parameters(), 0.01)
        for epoch in range(epochs):
            exploration = 0.5 if oracle.dynamic and epoch > 1 else 0
            for batch in np.array_split(rng.permutation(len(sentences)), -(-len(sentences) // BATCH)):
                optimizer.zero_grad()
                self.loss([sentences[index] for index in batch.tolist()], oracle, exploration, rng).backward()
                optimizer.step()

    @torch.no_grad()
    def parse(self, sentences):
        states = parse_gym.StateBatch.initial(self.system, [[None] * len(one) for one in sentences])  # no gold heads
        vectors, which, arcs = self.encode(sentences), np.arange(len(sentences)), [{} for _ in sentences]
        while len(states):
            best = self.scores(vectors, which, states).flatten(1).argmax(1).numpy()
            actions, labels = np.divmod(best, len(self.labels))
            made = states.arcs[np.arange(len(states)), actions].tolist()
            for index, (head, dependent), label in zip(which, made, labels, strict=True):
                if dependent != -1:
                    arcs[index][dependent] = head, self.labels[label]
            states = states.apply(actions)
            which, states = which[~states.done], states[~states.done]
        columns = (zip(*(own[word] for word in sorted(own)), strict=True) for own in arcs)
        return [one.with_tree(*map(list, own)) for one, own in zip(sentences, columns, strict=True)]


if __name__ == "__main__":
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("--system", type=parse_gym.load_system, default="swap")
    command.add_argument("--oracle", default="learned")
    command.add_argument("--train", type=parse_gym.Treebank.load, default=toy_treebank(100, 0))
    command.add_argument("--test", type=parse_gym.Treebank.load, default=toy_treebank(100, 1))
    options = command.parse_args()
    torch.manual_seed(0)
    parser = TorchParser(options.system, options.train)
    parser.fit(options.train, parse_gym.load_oracle(options.oracle, options.system))
    result = score(options.test, parser.parse(options.test))
    print(f"UAS {result.uas:.2f} LAS {result.las:.2f}" + " (synthetic data)" * options.test.synthetic)
