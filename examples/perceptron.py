"""An averaged perceptron with its own stack and buffer, taught by any oracle. It predicts heads, and no labels.

python examples/perceptron.py [--system swap] [--oracle static] [--train TRAIN.conllu --test TEST.conllu]
"""

import argparse
import zlib

import numpy as np

import parse_gym
from parse_gym.treebank import toy_treebank

NO_WORD = -1
# l and r are a word's leftmost and rightmost dependents.
SLOTS = ["s0", "s1", "s2", "b0", "b1", "b2", "s0l", "s0r", "s1l", "s1r", "b0l"]
ATOMS = [slot + column for slot in SLOTS for column in ("w", "t")] + ["s0s1", "s0b0", "s0h"]  # word, tag; 2 distances
TEMPLATES = """s0w s0t s0w+s0t s1w s1t s1w+s1t b0w b0t b0w+b0t b1w b1t s0t+s0h s0t+b0t+s0h
    s0t+s1t s0w+s1t s0t+s1w s0w+s1w s0t+b0t s0w+b0t s0t+b0w s0w+b0w b0t+b1t
    s0t+s1t+s2t s0t+s1t+b0t s0t+b0t+b1t b0t+b1t+b2t s0t+s1t+s0s1 s0t+b0t+s0b0
    s0t+s1t+s0lt s0t+s1t+s0rt s0t+s1t+s1lt s0t+s1t+s1rt s0t+b0t+s0lt s0t+b0t+s0rt s0t+b0t+b0lt"""
# A template's feature is a random linear hash of its atoms.
HASHES = np.array([[atom in template.split("+") for template in TEMPLATES.split()] for atom in ATOMS])
HASHES = HASHES * np.random.default_rng(0).integers(2**24, size=HASHES.shape)
FEATURES = 1_048_573  # a prime
BATCH = 32  # sentences that move in lock step, so that one call asks the oracle about them all


class Parse:
    """A configuration of arc-standard, with or without swap."""

    def __init__(self, sentence):
        words = zip(["<root>", *sentence.forms, "<none>"], ["<root>", *sentence.upos, "<none>"], strict=True)
        self.codes = [(zlib.crc32(form.lower().encode()), zlib.crc32(tag.encode())) for form, tag in words]
        self.stack, self.buffer, self.emptied = [0], list(range(1, len(sentence) + 1)), False
        self.gold, self.heads = sentence.heads, [None] * len(sentence)
        self.leftmost, self.rightmost = {}, {}

    def apply(self, move):
        if move == "shift":
            self.stack.append(self.buffer.pop(0))
        elif move == "swap":
            self.buffer.insert(0, self.stack.pop(-2))
        else:
            dependent = self.stack.pop(-2 if move == "left" else -1)
            self.attach(self.stack[-1], dependent)

    def attach(self, head, dependent):
        self.heads[dependent - 1] = head
        (self.leftmost if dependent < head else self.rightmost)[head] = dependent

    def atoms(self):
        s2, s1, s0 = [NO_WORD, NO_WORD, *self.stack[-3:]][-3:]
        b0, b1, b2 = [*self.buffer[:3], NO_WORD, NO_WORD, NO_WORD][:3]
        left, right = self.leftmost, self.rightmost
        ends = [
            side.get(word, NO_WORD) for side, word in ((left, s0), (right, s0), (left, s1), (right, s1), (left, b0))
        ]
        codes = [code for word in (s0, s1, s2, b0, b1, b2, *ends) for code in self.codes[word]]
        return [*codes, min(s0 - s1, 6), min(b0 - s0, 6), s0 > 0 and self.heads[s0 - 1] is not None]


class ArcEagerParse(Parse):
    def apply(self, move):
        s0 = self.stack[-1]
        if move == "left":
            self.attach(self.buffer[0], self.stack.pop())
        elif move in ("shift", "right"):
            self.stack.append(self.buffer.pop(0))
            self.emptied |= not self.buffer
            if move == "right":
                self.attach(s0, self.stack[-1])
        elif self.heads[self.stack.pop() - 1] is None:  # the input has ended, and s0 still needs a head
            self.buffer.append(s0) if len(self.stack) > 1 else self.attach(0, s0)


PARSES = {"standard": Parse, "swap": Parse, "arc-eager": ArcEagerParse}


class Perceptron:
    def __init__(self, system):
        self.system, self.moves = system, parse_gym.load_system(system).action_names
        self.weights = np.zeros((FEATURES, len(self.moves)))

    def train(self, sentences, oracle, epochs=8, exploration=0.9, seed=0):
        rng, timed_updates, time = np.random.default_rng(seed), np.zeros_like(self.weights), 0
        for epoch in range(epochs):
            order = rng.permutation(len(sentences)).tolist()
            for first in range(0, len(order), BATCH):
                parses = [PARSES[self.system](sentences[index]) for index in order[first : first + BATCH]]
                while parses:
                    states, features, scores = self.look_at(parses)
                    advice, time = oracle.advice(states), time + 1
                    own, target = scores.argmax(axis=1), np.where(advice.targets, scores, -np.inf).argmax(axis=1)
                    wrong = own != target
                    for actions, change in (target, 1), (own, -1):
                        cells = features[wrong], actions[wrong, None]
                        np.add.at(self.weights, cells, change)
                        np.add.at(timed_updates, cells, change * time)
                    # Only a dynamic oracle can lead on from a mistake. A move that costs nothing is none.
                    follow = (advice.costs[np.arange(len(own)), own] >= 1) & (rng.random(len(own)) < exploration)
                    parses = self.advance(parses, np.where(follow & (oracle.dynamic and epoch > 0), own, target))
        self.weights -= timed_updates / time  # which leaves their average over time

    def parse(self, sentences):
        parses = unfinished = [PARSES[self.system](sentence) for sentence in sentences]
        while unfinished:
            unfinished = self.advance(unfinished, self.look_at(unfinished)[2].argmax(axis=1))
        return [parse.heads for parse in parses]

    def look_at(self, parses):
        """The states as parse-gym sees them, their features, and the scores of their legal moves."""
        stacks, buffers, gold, heads, emptied = zip(
            *((one.stack, one.buffer, one.gold, one.heads, one.emptied) for one in parses), strict=True
        )
        states = parse_gym.StateBatch.from_configurations(
            self.system, stacks, buffers, gold, heads, buffers_emptied=emptied
        )
        features = np.array([parse.atoms() for parse in parses]) @ HASHES % FEATURES
        return states, features, np.where(states.action_masks, self.weights[features].sum(axis=1), -np.inf)

    def advance(self, parses, actions):
        for parse, action in zip(parses, actions.tolist(), strict=True):
            parse.apply(self.moves[action])
        return [parse for parse in parses if None in parse.heads]

    def uas(self, sentences):
        """The percentage of words that get their gold head."""
        found = self.parse([parse_gym.Sentence.from_words(one.forms, one.upos) for one in sentences])
        return 100 * np.mean(np.concatenate(found) == np.concatenate([one.heads for one in sentences]))


if __name__ == "__main__":
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("--system", choices=PARSES, default="arc-eager")
    command.add_argument("--oracle", default="learned")
    command.add_argument("--train", type=parse_gym.Treebank.load, default=toy_treebank(100, 0))
    command.add_argument("--test", type=parse_gym.Treebank.load, default=toy_treebank(100, 1))
    options = command.parse_args()
    perceptron = Perceptron(options.system)
    perceptron.train(options.train, parse_gym.load_oracle(options.oracle, options.system))
    print(f"UAS {perceptron.uas(options.test):.2f}" + " (synthetic data)" * options.test.synthetic)
